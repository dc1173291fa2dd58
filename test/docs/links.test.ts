import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, it } from 'vitest';
import { filesIn, PAGES, proseOf, read } from './pages.ts';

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

it.each([...PAGES, 'CHANGELOG.md'])('%s links only to files and headings that exist', (page) => {
  const links = [...proseOf(page).matchAll(/\]\((?!\w+:)([^)]+)\)/g)].map(([, link]) => link);
  const broken = links.filter((link) => {
    const [file, anchor] = link.split('#');
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

it('lists every page in the index', () => {
  const index = read('docs/README.md');
  const pages = filesIn('docs', /\/.*\/.*\.md$/).map((page) => relative('docs', page));

  expect(pages.filter((page) => !index.includes(`](${page})`))).toEqual([]);
});

it.each(filesIn('docs/guides', /\.md$/))('%s begins with its commands', (page) => {
  expect(read(page)).toMatch(/^# .+\n\n```sh\n/);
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
