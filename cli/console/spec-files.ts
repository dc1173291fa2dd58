// The text that the console's editor starts from, and the file that it goes back to.

import { readdir } from 'node:fs/promises';
import { basename, dirname, resolve } from 'node:path';
import { isMap, parseDocument, visit } from 'yaml';
import type { KeelsonClient } from '../../shared/contract/client.ts';
import { parseSpec } from '../../shared/validate/parse.ts';
import { DEFAULT_SPEC } from '../program/define.ts';
import { basesIn, parseFile } from '../spec/parse-file.ts';

const STORED_NOTE = ` This is the stored spec. Give ssh_key_path again, unless the key is your default.
 Give each masked secret again as {file: PATH} or {env: NAME}, and in extra_env as - NAME: {file: PATH}.`;

const NAME_LINE = /^\s*["']?cluster_?name["']?\s*:\s*["']?([\w.-]*)/im;

export interface SpecPlaces {
  /** Searched first. */
  files: string[];
  folder: string;
}

export interface SpecFile {
  path: string;
  /** As it is on disk. */
  content: string;
}

/** As the editor has it. */
export function textOf({ content }: SpecFile): string {
  return content.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
}

/** With the file's own line endings, and its byte order mark. */
export function inStyleOf({ content }: SpecFile, text: string): string {
  const ending = /\r\n?|\n/.exec(content)?.[0] ?? '\n';
  return (content.startsWith('\ufeff') ? '\ufeff' : '') + text.replaceAll('\n', ending);
}

export function lineOfName(text: string): number {
  return Math.max(1, text.split('\n').findIndex((line) => NAME_LINE.test(line)) + 1);
}

/** A file with a syntax error is found too, since the editor is where to mend it. */
async function readIfFor(name: string, path: string): Promise<SpecFile[]> {
  let content = '';
  const { spec } = await parseFile(path, (read) => {
    content = read;
    return parseSpec(read, basesIn(dirname(path)));
  });
  return (spec?.cluster_name ?? NAME_LINE.exec(content)?.[1]?.toLowerCase()) === name
    ? [{ path, content }]
    : [];
}

/** Of several with no telling name none is `usual`: the wrong one would be applied, and overwritten. */
export async function findSpecFiles(
  name: string,
  { files, folder }: SpecPlaces,
): Promise<{ all: SpecFile[]; usual?: SpecFile }> {
  const given = files.map((file) => resolve(folder, file));
  const nearby = (await readdir(folder))
    .filter((file) => /\.ya?ml$/.test(file))
    .map((file) => resolve(folder, file));
  const all = (
    await Promise.all([...new Set([...given, ...nearby])].map((path) => readIfFor(name, path)))
  ).flat();
  const telling = [`${name}.keelson.yml`, DEFAULT_SPEC, `${name}.yml`, `${name}.yaml`];
  const [usual] = [
    ...all.filter(({ path }) => given.includes(path) || all.length === 1),
    ...telling.flatMap((file) => all.filter(({ path }) => basename(path) === file)),
  ];
  return { all, usual };
}

export async function storedSpec(client: KeelsonClient, name: string): Promise<string> {
  const { generation } = await client.status(name);
  const document = parseDocument((await client.history.spec(name, generation)).yaml);
  visit(document, (_, node) => {
    if (isMap(node)) node.delete('ssh_key');
  });
  document.commentBefore = STORED_NOTE;
  return document.toString({ lineWidth: 0 });
}
