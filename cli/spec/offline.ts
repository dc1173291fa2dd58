import { readFile, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { counted } from '../../shared/contract/counted.ts';
import { fleetFileOf } from '../../shared/spec/fleet-file.ts';
import { clusterNameSchema, isLinked } from '../../shared/spec/schema.ts';
import { checkSupport } from '../../shared/spec/support.ts';
import { SCHEMA_FILE, SCHEMA_LINES, starterSpec } from '../../shared/spec/template.ts';
import { formatProblems, print, printJson, tell } from '../terminal/output.ts';
import { checkSpecFile } from './parse-file.ts';

/** The package's copy is one folder above the bundles. */
async function writeSchema(path: string): Promise<void> {
  await writeFile(path, await readFile(new URL('../schema.json', import.meta.url)));
}

export async function init({ file, name }: { file: string; name: string }): Promise<void> {
  if (basename(file) === SCHEMA_FILE) {
    await writeSchema(file);
    return tell(`Wrote ${file}. A spec beside it can start with:\n${SCHEMA_LINES.split('\n')[0]}`);
  }
  const parsed = clusterNameSchema.safeParse(name);
  if (!parsed.success) throw new Error(`--name: ${parsed.error.issues[0]?.message}`);
  const text = starterSpec(parsed.data);
  if (file === '-') return print(text.trimEnd());
  await writeFile(file, SCHEMA_LINES + text, { flag: 'wx' }).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'EEXIST' ? new Error(`${file} exists already. Name another file with -f.`) : error;
  });
  await writeSchema(join(dirname(file), SCHEMA_FILE));
  tell(`Wrote ${file}, and beside it ${SCHEMA_FILE} for your editor.`);
  tell(`Put your machines in ${file}, then run 'keelson plan -f ${file}'.`);
}

export async function validate({ file, json }: { file: string; json?: boolean }): Promise<void> {
  const { ok, problems, spec } = await checkSpecFile(file, {
    finish: (each) => checkSupport(each, Date.now()),
  });
  if (json) {
    printJson({ ok, problems, spec });
  } else {
    for (const line of formatProblems(file, problems)) print(line);
    const subject = spec && isLinked(spec) ? 'a cluster to link' : counted(spec?.nodes.length ?? 0, 'node');
    const fleet = spec && fleetFileOf(spec);
    if (ok) print(`${file} is valid: ${fleet ? `the fleet configuration "${fleet.name}"` : subject}.`);
  }
  process.exitCode = ok ? 0 : 1;
}
