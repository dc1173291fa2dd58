import { existsSync } from 'node:fs';
import { open, rename, rm } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { currentHome, type Home, type HomeReport, homeReportSchema } from '../../infra/embedded/home.ts';
import { syncDirectory } from '../../infra/embedded/interpreter/store/files.ts';
import { attachEngine, runningEngine, socketTransport, stopEngine } from '../../infra/embedded/launcher.ts';
import { packHome } from '../../infra/embedded/storage/backup.ts';
import { checkHome, discardFiles } from '../../infra/embedded/storage/check.ts';
import { codeOf, explained } from '../../infra/embedded/storage/faults.ts';
import { frozenSchema } from '../../infra/embedded/storage/freeze.ts';
import { lockHome } from '../../infra/embedded/storage/lock.ts';
import { refuseUsedHome, restoreHome } from '../../infra/embedded/storage/restore.ts';
import { isUnused, openStorage } from '../../infra/embedded/storage/storage.ts';
import { counted } from '../../shared/contract/counted.ts';
import { apiErrorSchema } from '../../shared/contract/requests.ts';
import { remoteHome } from '../connect.ts';
import { print, printJson, tell } from '../terminal/output.ts';
import { openBackup, writeBackup } from './home-backup-file.ts';
import { type PassphraseOptions, readPassphrase } from './passphrase.ts';

interface Reporting {
  json?: boolean;
}

function embeddedHome(): Home {
  if (!remoteHome()) return currentHome();
  if (remoteHome() === 'a shared home')
    throw new Error(
      "This works on a home's own files. Run it on the shared home's machine, without KEELSON_URL.",
    );
  throw new Error(
    'KEELSON_URL selects a home on AWS, whose table and bucket keep their own history. Unset it for the embedded home.',
  );
}

/** A mistyped KEELSON_HOME must not pass for a home that is whole, nor give a backup of nothing. */
function existingHome(): Home {
  const home = embeddedHome();
  if (isUnused(home)) throw new Error(`There is no home in ${home.directory}. Check KEELSON_HOME.`);
  return home;
}

async function askEngine(home: Home, method: string, path: string): Promise<unknown> {
  const { status, body } = await socketTransport(home)({ method, path, headers: {} });
  if (status === 200) return JSON.parse(body);
  if (status !== 404) throw new Error(apiErrorSchema.parse(JSON.parse(body)).error.message);
  throw new Error(
    `An earlier Keelson serves ${home.directory}. Restart it with this one, or let its executions end.`,
  );
}

async function withoutEngine<Result>(home: Home, action: () => Promise<Result>): Promise<Result> {
  if (!(await stopEngine(home)))
    throw new Error(
      `The engine of ${home.directory} is at work. Stop 'keelson serve', or let its executions end.`,
    );
  return action().catch((error: unknown) => {
    throw explained(error, home.directory);
  });
}

export async function backup(options: PassphraseOptions & Reporting & { output: string }): Promise<void> {
  const { output } = options;
  const home = existingHome();
  const passphrase = await readPassphrase(options);
  if (existsSync(output))
    throw new Error(`${output} exists, and a backup replaces no file. Choose another name.`);
  await attachEngine(home, {});
  const frozen = frozenSchema.parse(await askEngine(home, 'POST', '/engine/freeze'));
  // So that a file of the chosen name is always a whole backup.
  const draft = `${output}.${process.pid}.partial`;
  try {
    const file = await open(draft, 'wx', 0o600);
    await writeBackup(file, passphrase, () => packHome(home, frozen)).finally(() => file.close());
    await rename(draft, output);
    syncDirectory(dirname(output));
  } catch (error) {
    await rm(draft, { force: true });
    if (codeOf(error) === 'ENOENT' && !existsSync(dirname(output)))
      throw new Error(`Cannot write ${output}: there is no such folder.`);
    throw explained(error, resolve(output));
  } finally {
    await rm(frozen.folder, { recursive: true, force: true });
  }
  if (options.json) printJson({ home: home.directory, file: output });
  else print(output);
  tell(
    'It holds every key of every cluster in this home, encrypted with your passphrase. Keep the two apart.',
  );
}

export async function restore(options: PassphraseOptions & Reporting & { file: string }): Promise<void> {
  const home = embeddedHome();
  if (!existsSync(options.file)) throw new Error(`Cannot read ${options.file}: there is no such file.`);
  // Before an engine that others may be using is stopped. It is asked again under the lock.
  await refuseUsedHome(home);
  const { takenAt, openTar } = await openBackup(options.file, await readPassphrase(options));
  const files = await withoutEngine(home, () => restoreHome(home, openTar));
  if (options.json) printJson({ home: home.directory, takenAt, files });
  else print(`${home.directory} is restored, as it was at ${takenAt}.`);
  tell(
    "If a cluster has changed since then, bring this home up to date with 'keelson recover -f cluster.yml'.",
  );
}

/** It needs no engine, which would refuse to start on some of what this can discard. */
async function checkAtRest(home: Home, discard: boolean): Promise<HomeReport> {
  const lock = await lockHome(home);
  try {
    const storage = await openStorage(home);
    try {
      const report = await checkHome(home, storage);
      const paths = report.damaged.map(({ path }) => path);
      if (discard) discardFiles(home, storage, paths);
      return report;
    } finally {
      await storage.records.close();
    }
  } finally {
    await lock.close();
  }
}

export async function check({ discard = false, json }: Reporting & { discard?: boolean }): Promise<void> {
  const home = existingHome();
  const { files, damaged } =
    !discard && (await runningEngine(home))
      ? homeReportSchema.parse(await askEngine(home, 'GET', '/engine/check'))
      : await withoutEngine(home, () => checkAtRest(home, discard));
  const lines = damaged.map(({ path, problem }) => `${path} ${problem}.`);
  if (json) printJson({ home: home.directory, files, damaged });
  else print(lines.join('\n') || `${home.directory} is whole: ${counted(files, 'file')} read.`);
  if (damaged.length === 0) return;
  const count = counted(damaged.length, 'file');
  if (discard) return tell(`The home goes on without ${count}. What was left is in ${home.discarded}.`);
  tell(
    `The home lacks ${count}. Put back a copy, or go on by 'keelson home check --discard', or run 'keelson home restore' in a new home.`,
  );
  process.exitCode = 1;
}
