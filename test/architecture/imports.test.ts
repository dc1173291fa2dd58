import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** The project's folders that each one may import, besides itself. */
const MAY_IMPORT: Record<string, string[]> = {
  shared: [],
  functions: ['shared/'],
  workflows: ['functions/', 'shared/'],
  infra: ['workflows/', 'functions/', 'shared/'],
  cli: ['infra/', 'shared/'],
  agent: ['shared/contract/', 'shared/proxy/'],
  console: ['shared/contract/'],
};

const folders = Object.keys(MAY_IMPORT).filter((folder) => existsSync(join(ROOT, folder)));
const sources = folders
  .flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true }).map((path) => join(folder, `${path}`)),
  )
  .filter((path) => /\.tsx?$/.test(path));

/** Static, dynamic and type imports. A target is a path from the root, or a package. */
const imports = sources.flatMap((file) =>
  [...readFileSync(join(ROOT, file), 'utf8').matchAll(/(?:\bfrom |^import |\bimport\()'([^'\s]+)'/gm)].map(
    ([, name = '']) => ({ file, target: name.startsWith('.') ? join(dirname(file), name) : name }),
  ),
);

function importsOf(folder: string): typeof imports {
  const found = imports.filter(({ file }) => file.startsWith(folder));
  expect(found).not.toEqual([]);
  return found;
}

it.each(folders)('%s imports only from the layers below it', (folder) => {
  const allowed = [`${folder}/`, ...(MAY_IMPORT[folder] ?? [])];
  const isInProject = (target: string): boolean =>
    [...folders, 'test'].some((top) => target.startsWith(`${top}/`));
  const upward = importsOf(`${folder}/`).filter(
    ({ target }) => isInProject(target) && !allowed.some((prefix) => target.startsWith(prefix)),
  );
  expect(upward).toEqual([]);
});

it('keeps the contract free of Node and of the rest of shared', () => {
  const outside = importsOf('shared/contract/').filter(
    ({ target }) => isBuiltin(target) || /^shared\/(?!contract\/)/.test(target),
  );
  expect(outside).toEqual([]);
});

it("keeps what the agent shares to Node's own modules", () => {
  const outside = importsOf('shared/proxy/').filter(({ target }) => !/^(node:|shared\/proxy\/)/.test(target));
  expect(outside).toEqual([]);
});

it('keeps CDK out of the steps and the domain', () => {
  const all = [...importsOf('functions/'), ...importsOf('shared/')];
  expect(all.filter(({ target }) => /^(aws-cdk|constructs)/.test(target))).toEqual([]);
});

it('has no utils in shared', () => {
  expect(sources.filter((path) => /^shared\/(.*\/)?utils?\b/.test(path))).toEqual([]);
});
