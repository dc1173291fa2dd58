import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { homeAt } from '../../infra/embedded/home.ts';
import { stopEngine } from '../../infra/embedded/launcher.ts';
import { type Lab, type LabOptions, labCommand, labDown, labUp } from '../../infra/lab/index.ts';
import { paths } from '../../infra/lab/layout.ts';
import { inLabNetwork, labNetworkId } from '../../infra/lab/network.ts';
import { requireRecord } from '../../infra/lab/record.ts';
import { quote } from '../../shared/base/shell.ts';
import { print, printJson, tell } from '../terminal/output.ts';

export function kubeconfigPath(homeDirectory: string, cluster: string): string {
  return join(homeDirectory, `${cluster}.kubeconfig`);
}

export async function startLab(options: LabOptions): Promise<Lab> {
  const lab = await labUp({ ...options, log: tell });
  const cli = fileURLToPath(new URL('keelson.js', import.meta.url));
  const launcher = `#!/bin/sh\nexec ${quote(process.execPath)} ${quote(cli)} "$@"\n`;
  writeFileSync(join(paths.bin, 'keelson'), launcher, { mode: 0o755 });
  return lab;
}

type UpOptions = Omit<LabOptions, 'workers'> & { workers?: number; json?: boolean };

export async function up({ json, workers, ...options }: UpOptions): Promise<void> {
  const lab = await startLab({ ...options, workers: workers ?? (options.controlPlanes === 0 ? 0 : 2) });
  if (json) printJson(lab);
  else print(lab.specPath);
  tell(`Build a cluster on it with: keelson lab exec -- keelson up -f ${lab.specPath}`);
}

export async function down(): Promise<void> {
  await stopEngine(homeAt(paths.home), { force: true });
  await labDown();
  tell('The lab is down.');
}

export async function showConsole({ port }: { port: number }): Promise<void> {
  const { specPath } = requireRecord().lab;
  if (process.env.KEELSON_URL)
    throw new Error("KEELSON_URL selects a home elsewhere. Unset it to see the lab's.");
  process.env.KEELSON_HOME ||= paths.home;
  const { serveConsole } = await import('../console/console.ts');
  await serveConsole({ port, file: [specPath] }, { id: labNetworkId() ?? '', enter: inLabNetwork });
}

/** Unless told otherwise, the lab has a home of its own, which goes with it and never mixes with real clusters. */
export async function exec(command: string[]): Promise<void> {
  const { file, args, env } = labCommand(command);
  env.KEELSON_HOME ||= paths.home;
  const kubeconfig = kubeconfigPath(env.KEELSON_HOME, 'lab');
  if (existsSync(kubeconfig)) env.KUBECONFIG ||= kubeconfig;

  const child = spawn(file, args, { env, stdio: 'inherit' });
  // The terminal sends Ctrl-C to the child as well.
  process.on('SIGINT', () => {}).on('SIGTERM', () => child.kill());
  const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
  process.exitCode = code ?? 128 + constants.signals[signal];
}
