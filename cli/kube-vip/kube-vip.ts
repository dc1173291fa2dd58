import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { yaml } from '../../shared/base/yaml.ts';
import { renderManifest } from '../../shared/operations/render-kube-vip.ts';
import type { Reference } from '../../shared/spec/references.ts';
import { basesIn } from '../spec/parse-file.ts';
import { formatProblems, print, printJson, tell } from '../terminal/output.ts';
import { readInput } from '../terminal/read-input.ts';

interface RenderOptions {
  file: string;
  node?: string;
  rbac?: boolean;
  json?: boolean;
}

function contentOf(reference: Reference, directory: string): string {
  if ('store' in reference) throw new Error('Only a home on AWS reads this, and this command asks none.');
  const value =
    'file' in reference
      ? readInput(resolve(directory, reference.file.replace(/^~(?=\/)/, homedir))).replace(/[\r\n]+$/, '')
      : process.env[reference.env];
  if (!value) throw new Error('The variable or file that it names is missing or empty.');
  return value;
}

/** The Pod holds any BGP password in clear, since a manifest with a mask in it would not work. */
export async function renderKubeVip({ file, node, rbac, json }: RenderOptions): Promise<void> {
  const source = file === '-' ? await text(process.stdin) : readInput(file);
  const { manifest, problems } = renderManifest(source, {
    node,
    ...basesIn(dirname(file)),
    resolveReference: (reference) => contentOf(reference, dirname(file)),
  });
  for (const line of formatProblems(file, problems)) tell(line);
  if (!manifest) process.exitCode = 1;
  else if (json) printJson(manifest);
  else print([manifest.pod, ...(rbac ? manifest.rbac : [])].map(yaml).join('---\n').trimEnd());
}
