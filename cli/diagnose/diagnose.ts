import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { readBuildInfo } from '../../infra/embedded/build-info.ts';
import type { HostDiagnosis } from '../../shared/contract/history.ts';
import { connect } from '../connect.ts';
import { follow, requireSuccess } from '../executions/follow.ts';
import { print, printJson, tell } from '../terminal/output.ts';
import { writePrivately } from '../terminal/private-file.ts';
import { bugReport } from './bug-report.ts';

interface DiagnoseOptions {
  node?: string[];
  output?: string;
  archive?: string;
  json?: boolean;
}

function formatHost({ host, error, system, units }: HostDiagnosis): string {
  const sections = units.map(
    ({ name, state, status, journal }) => `=== ${host}: ${name} (${state})\n${status}\n\n${journal}`,
  );
  return [`=== ${host}\n${error ?? system}`, ...sections].join('\n\n');
}

async function writeArchive(
  name: string,
  path: string,
  { node, output, json }: DiagnoseOptions,
): Promise<void> {
  if (output !== undefined) throw new Error('Give --archive or --output, not both.');
  // Which also keeps it from replacing a spec or a key.
  if (!/\.(tar\.gz|tgz)$/.test(path))
    throw new Error(`--archive ${path}: the name must end in .tar.gz or .tgz.`);
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const { content, gaps } = await bugReport(await connect({ dials: true }), name, readBuildInfo(), node);
  await writePrivately(path, content);
  for (const gap of gaps) tell(gap);
  tell('Secrets are masked. Names and addresses are not, so read it before you share it.');
  if (json) printJson([path]);
  else print(path);
}

export async function diagnose(name: string, options: DiagnoseOptions): Promise<void> {
  const { node, output, archive, json } = options;
  if (archive !== undefined) return writeArchive(name, archive, options);
  const client = await connect({ dials: true });
  const execution = await follow(client, await client.history.diagnose(name, node));
  requireSuccess(execution);
  const hosts = await client.history.diagnosis(name, execution.id);
  if (output === undefined) return json ? printJson(hosts) : print(hosts.map(formatHost).join('\n\n'));

  await mkdir(output, { recursive: true, mode: 0o700 });
  const [status, executions] = await Promise.all([client.status(name), client.executions(name)]);
  const files = [
    ['cluster.json', JSON.stringify({ status, executions }, undefined, 2)],
    ...hosts.map((host) => [`${host.host}.txt`, formatHost(host)]),
  ].map(([file = '', text]) => ({ path: join(output, file), text }));
  for (const { path, text } of files) await writePrivately(path, `${text}\n`);
  const paths = files.map(({ path }) => path);
  if (json) printJson(paths);
  else print(paths.join('\n'));
}
