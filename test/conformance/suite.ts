// Runs upstream's e2e.test with ginkgo, from the lab's network.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { labCommand } from '../../infra/lab/index.ts';
import { parseReport, type Result, resultsOf, type Spec, selectedIn } from './results.ts';
import { WANTS } from './wants.ts';

export interface Phase {
  name: string;
  title: string;
  filter: string[];
  isSerial?: boolean;
}

export const PHASES: Phase[] = [
  { name: 'parallel', title: 'Conformance, in parallel', filter: ['--label-filter=Conformance && !Serial'] },
  {
    name: 'serial',
    title: 'Conformance, one at a time',
    filter: ['--label-filter=Conformance && Serial'],
    isSerial: true,
  },
  {
    name: 'policy',
    title: 'NetworkPolicy',
    filter: ['--label-filter=!Conformance', '--focus-file=test/e2e/network/netpol/'],
  },
];

export interface Suite {
  /** The folder that holds ginkgo and e2e.test. */
  programs: string;
  kubeconfig: string;
  /** The file that sends every registry to the lab's. */
  registries: string;
  /** Where logs and reports go. */
  output: string;
  focus?: string;
  procs: number;
  /** Once it aborts, ginkgo reports what it has, and no more tests start. */
  stop: AbortSignal;
}

const ROLE_TAINTS = ['controlplane', 'etcd'].map((role) => `node-role.kubernetes.io/${role}`);

const LEFT_OUT = WANTS.filter(({ failure }) => !failure).map(
  ({ test }) => `--skip=${test.replace(/[^\w ]/g, '\\$&')}`,
);

async function ginkgo(suite: Suite, name: string, flags: string[], stop?: AbortSignal): Promise<Spec[]> {
  const { programs, output, focus } = suite;
  const { file, args, env } = labCommand([
    join(programs, 'ginkgo'),
    ...flags,
    ...(focus ? [`--focus=${focus}`] : []),
    ...['--no-color', '--silence-skips', '--timeout=6h', `--output-dir=${output}`],
    `--json-report=${name}.json`,
    join(programs, 'e2e.test'),
    '--',
    '--provider=skeleton',
    `--kubeconfig=${suite.kubeconfig}`,
    `--non-blocking-taints=${ROLE_TAINTS.join(',')}`,
    // The dump would log in to the nodes.
    '--disable-log-dump',
  ]);
  const log = openSync(join(output, `${name}.log`), 'w');
  // In a group of its own, so that each of its processes is interrupted exactly once: a second time loses the report.
  const child = spawn(file, args, {
    env: { ...env, KUBE_TEST_REPO_LIST: suite.registries, KUBECACHEDIR: `${suite.kubeconfig}.cache` },
    stdio: ['ignore', log, log],
    detached: true,
  });
  const interrupt = (): void => void (child.pid && process.kill(-child.pid, 'SIGINT'));
  stop?.addEventListener('abort', interrupt);
  await once(child, 'exit').finally(() => {
    stop?.removeEventListener('abort', interrupt);
    closeSync(log);
  });
  const report = join(output, `${name}.json`);
  return existsSync(report) ? parseReport(readFileSync(report, 'utf8')) : [];
}

/** The names of a phase's tests, by which a test that never ran is noticed. */
export async function listTests(suite: Suite, phase: Phase): Promise<string[]> {
  const name = `${phase.name}-list`;
  const dryRun = await ginkgo(suite, name, ['--dry-run', ...phase.filter]);
  if (dryRun.length === 0) throw new Error(`ginkgo listed no tests. See ${join(suite.output, name)}.log.`);
  for (const ending of ['json', 'log']) rmSync(join(suite.output, `${name}.${ending}`));
  return selectedIn(dryRun);
}

export async function runTests(suite: Suite, phase: Phase, selected: string[]): Promise<Result[]> {
  const procs = phase.isSerial ? 1 : Math.min(suite.procs, selected.length);
  const flags = [...phase.filter, ...LEFT_OUT, `--procs=${procs}`, '-v'];
  return resultsOf(selected, suite.stop.aborted ? [] : await ginkgo(suite, phase.name, flags, suite.stop));
}
