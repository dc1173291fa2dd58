// The text that the console's editor starts from, and the file that it goes back to.

import { readdir } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { isMap, parseDocument, visit } from 'yaml';
import type { KeelsonClient } from '../../shared/contract/client.ts';
import type { EditableSpec } from '../../shared/contract/console.ts';
import { parseSpec } from '../../shared/validate/parse.ts';
import { basesIn, parseFile } from '../spec/parse-file.ts';

const STORED_NOTE = ` This is the stored spec, since no file here has this cluster_name.
 Give each masked secret again, as {file: PATH} or {env: NAME}, and ssh_key_path unless the key is your default.`;

export interface SpecPlaces {
  /** Searched first. */
  files: string[];
  folder: string;
}

async function readIfFor(name: string, path: string): Promise<Required<EditableSpec>[]> {
  let text = '';
  const { spec } = await parseFile(path, (read) => {
    text = read;
    return parseSpec(read, basesIn(dirname(path)));
  });
  return spec?.cluster_name === name ? [{ path, text }] : [];
}

/** Of several files in the folder none is chosen: the wrong one would be applied, and overwritten. */
export async function findSpecFile(
  name: string,
  { files, folder }: SpecPlaces,
): Promise<Required<EditableSpec> | undefined> {
  const search = async (paths: string[]): Promise<Required<EditableSpec>[]> =>
    (await Promise.all(paths.map((path) => readIfFor(name, resolve(folder, path))))).flat();
  const [named] = await search(files);
  if (named) return named;
  const found = await search((await readdir(folder)).filter((file) => /\.ya?ml$/.test(file)));
  return found.length === 1
    ? found[0]
    : found.find(({ path }) => path === resolve(folder, `${name}.keelson.yml`));
}

export async function storedSpec(client: KeelsonClient, name: string): Promise<EditableSpec> {
  const { generation } = await client.status(name);
  const document = parseDocument((await client.history.spec(name, generation)).yaml);
  visit(document, (_, node) => {
    if (isMap(node)) node.delete('ssh_key');
  });
  document.commentBefore = STORED_NOTE;
  return { text: document.toString({ lineWidth: 0 }) };
}
