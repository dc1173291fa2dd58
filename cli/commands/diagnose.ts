import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { HostDiagnosis } from '../../shared/contract/history.ts';
import { connect } from '../connect.ts';
import { follow, requireSuccess } from '../follow.ts';
import { print, printJson } from '../output.ts';
import { writePrivately } from '../private-file.ts';

interface DiagnoseOptions {
  node?: string[];
  output?: string;
  json?: boolean;
}

function formatHost({ host, error, system, units }: HostDiagnosis): string {
  const sections = units.map(
    ({ name, state, status, journal }) => `=== ${host}: ${name} (${state})\n${status}\n\n${journal}`,
  );
  return [`=== ${host}\n${error ?? system}`, ...sections].join('\n\n');
}

export async function diagnose(name: string, { node, output, json }: DiagnoseOptions): Promise<void> {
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
