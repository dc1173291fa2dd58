import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { filesIn, PAGES, read } from './pages.ts';

const proseOf = (page: string): string => read(page).replace(/^```.*?^```/gms, '');

/** As GitHub makes them, with a number after one that repeats. */
function anchorsOf(page: string): string[] {
  const plain = [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
  return plain.map((anchor, index) => {
    const earlier = plain.slice(0, index).filter((other) => other === anchor).length;
    return earlier > 0 ? `${anchor}-${earlier}` : anchor;
  });
}

it.each(PAGES)('%s links only to files and headings that exist', (page) => {
  const links = [...proseOf(page).matchAll(/\]\((?!\w+:)([^)\s]+)\)/g)].map(([, link]) => link);
  const broken = links.filter((link) => {
    const [file, anchor] = link.split('#');
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

it('lists every page in the README', () => {
  const readme = read('README.md');
  expect(PAGES.slice(1).filter((page) => !readme.includes(`](${page})`))).toEqual([]);
});

it('quotes in Troubleshooting only messages that the code has', () => {
  const folders = ['cli', 'functions', 'infra', 'shared'];
  const code = folders
    .flatMap((folder) => filesIn(folder, /\.(ts|sh)$/))
    .map(read)
    .join('\n');
  const firstCells = proseOf('docs/guides/troubleshooting.md').match(/^\| `(?!keelson )[^|]+/gm);
  const messages = firstCells.flatMap((cell) => [...cell.matchAll(/`([^`]+)`/g)].map(([, text]) => text));

  expect(messages.filter((message) => !code.includes(message))).toEqual([]);
});
