// The specs in a folder, apart from the files that they extend.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { MAX_SPECS } from '../../shared/contract/staged.ts';
import type { Spec } from '../../shared/spec/schema.ts';
import { locate } from '../connection/files.ts';
import { basesIn, checkSpecFile } from '../spec/parse-file.ts';
import { loadSpecFile } from '../spec/spec-file.ts';
import { formatProblems, tell } from '../terminal/output.ts';

export interface NamedSpec {
  file: string;
  name: string;
  spec: Spec;
}

/** By file, the cluster that it names. One that cannot be read names none, and is reported when it is loaded. */
async function survey(folder: string): Promise<Map<string, string | undefined>> {
  const files = readdirSync(folder)
    .filter((name) => /^[^.].*\.ya?ml$/.test(name))
    .sort();
  const bases = new Set<string>();
  const readBase = (path: string): string => {
    bases.add(locate(path, folder));
    return basesIn(folder).readBase(path);
  };
  const names = new Map<string, string | undefined>();
  const broken = new Set<string>();
  for (const file of files) {
    const { spec, problems } = await checkSpecFile(join(folder, file), { readBase });
    names.set(file, spec?.cluster_name);
    if (problems.some(({ path }) => path === 'extends')) broken.add(file);
  }
  // A cluster's spec may be another's base too, and files that extend each other are all bases.
  return new Map(
    [...names].filter(
      ([file, name]) => name !== undefined || broken.has(file) || !bases.has(locate(file, folder)),
    ),
  );
}

function unfitFor({ cluster_name, fleet, dind }: Spec): string | undefined {
  if (fleet) return 'is a fleet file. Keep it in another folder, and apply it by itself.';
  if (!cluster_name) return 'has no cluster_name.';
  return dind ? "has dind, which only 'keelson up' starts." : undefined;
}

/** Reports the problems of every file before it refuses. */
export async function loadFolder(folder: string, skip: string[]): Promise<NamedSpec[]> {
  const found = await survey(folder);
  if (found.size === 0) throw new Error(`${folder} has no spec. Its files have to end in .yml or .yaml.`);
  const unknown = skip.find((name) => ![...found.values()].includes(name));
  if (unknown !== undefined)
    throw new Error(`--skip ${unknown}: no spec in ${folder} has this cluster_name.`);
  const files = [...found]
    .filter(([, name]) => !skip.some((each) => each === name))
    .map(([file]) => join(folder, file));
  if (files.length > MAX_SPECS)
    throw new Error(`${folder} has ${files.length} specs, and a rollout takes at most ${MAX_SPECS}.`);

  const specs = new Map<string, NamedSpec>();
  // A problem in a base would otherwise be told once for each spec.
  const lines = new Set<string>();
  for (const file of files) {
    const { ok, problems, spec } = await loadSpecFile(file);
    for (const line of formatProblems(file, problems)) lines.add(line);
    if (!ok || !spec) continue;
    const name = spec.cluster_name ?? '';
    const twin = specs.get(name);
    const complaint = unfitFor(spec) ?? (twin && `is for "${name}", and so is ${twin.file}.`);
    if (complaint) lines.add(`${file} ${complaint}`);
    else specs.set(name, { file, name, spec });
  }
  for (const line of lines) tell(line);
  if (specs.size < files.length) throw new Error(`${folder} has errors. Nothing was changed.`);
  return [...specs.values()];
}
