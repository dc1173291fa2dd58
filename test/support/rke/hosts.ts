// Moves files to the lab's hosts, and runs kubectl against the cluster.
import { hostCommand, labCommand } from '../../../infra/lab/index.ts';
import { bash, run } from '../../../infra/lab/run.ts';
import { quote } from '../../../shared/base/shell.ts';
import { launch, succeeded } from '../lab.ts';

export type Kubectl = (args: string[], input?: string) => Promise<string>;

export const commandLine = (argv: string[]): string => argv.map(quote).join(' ');

/** Writes contents by path. They go by standard input, since an argument cannot hold a snapshot. */
export async function writeFiles(
  host: string,
  files: Record<string, string | Buffer>,
  mode = '600',
): Promise<void> {
  const lines = Object.entries(files).map(([path, content]) => {
    const encoded = Buffer.from(content).toString('base64');
    return `base64 -d <<<'${encoded}' | install -D -m ${mode} /dev/stdin ${quote(path)}\n`;
  });
  const { file, args } = hostCommand(host, ['bash', '-euo', 'pipefail', '-c', 'eval "$(cat)"']);
  succeeded(await launch(file, args, { input: lines.join('') }).done);
}

/** Copies paths below a directory of this machine to the same paths below a host's root. */
export async function copyTree(host: string, directory: string, paths: string[]): Promise<void> {
  const { file, args } = hostCommand(host, ['tar', '-xC', '/']);
  const pack = commandLine(['tar', '-cC', directory, ...paths]);
  await run(`copy files to ${host}`, bash(`set -o pipefail; ${pack} | "$@"`, file, ...args));
}

export function kubectlFor(kubeconfigPath: string, cacheDirectory: string): Kubectl {
  const options = ['--kubeconfig', kubeconfigPath, '--cache-dir', cacheDirectory, '--request-timeout=20s'];
  return async (argv, input = '') => {
    const { file, args, env } = labCommand(['kubectl', ...options, ...argv]);
    return succeeded(await launch(file, args, { env, input }).done);
  };
}
