import { execFileSync } from 'node:child_process';
import { publishKubernetes } from '../infra/lab/index.ts';
import { DEFAULT_KUBERNETES_VERSION as VERSION } from '../infra/lab/shape.ts';
import type { Contender } from './contenders/contender.ts';
import { keelson } from './contenders/keelson.ts';
import { kubeadm } from './contenders/kubeadm.ts';
import { script } from './contenders/script.ts';
import { Site } from './site.ts';
import { type Sample, Stopwatch } from './stopwatch.ts';
import { awaitAnswer, awaitReady, retried } from './workload.ts';

const PREVIOUS_VERSION = '1.33.4';

export interface Scenario {
  title: string;
  rounds: number;
  runs: Record<string, () => Promise<Sample>>;
}

interface Trial {
  site: Site;
  contender: Contender;
  /** Of the cluster of 3 + 2 that the trial starts with. */
  creation: Sample;
}

/** Every sample has hosts of its own. */
function onFreshHosts(
  contenders: Record<string, (site: Site) => Contender>,
  { workers = 2, version = VERSION }: { workers?: number; version?: string },
  measure: (trial: Trial) => Promise<Sample>,
): Scenario['runs'] {
  const runOf = (make: (site: Site) => Contender) => async (): Promise<Sample> => {
    const site = await Site.open(workers, version);
    const contender = make(site);
    try {
      await contender.publish?.(version);
      // Or the set-up's writes would slow the first fsync of the run.
      execFileSync('sync');
      const first = site.workers.slice(0, 2);
      const watch = new Stopwatch();
      await contender.create(version, first, watch);
      await watch.step('Ready, and a pod answers', () =>
        Promise.all([awaitReady(site, [...site.servers, ...first]), awaitAnswer(site)]),
      );
      return await measure({ site, contender, creation: watch.stop() });
    } finally {
      await contender.close?.();
      await site.close();
    }
  };
  return Object.fromEntries(Object.entries(contenders).map(([name, make]) => [name, runOf(make)]));
}

async function addWorker({ site, contender }: Trial): Promise<Sample> {
  const added = site.workers.slice(2);
  const watch = new Stopwatch();
  for (const worker of added) await contender.addWorker?.(VERSION, worker, watch);
  await watch.step('Ready', () => awaitReady(site, added));
  return watch.stop();
}

async function upgrade({ site, contender }: Trial): Promise<Sample> {
  await publishKubernetes(VERSION);
  await contender.publish?.(VERSION);
  execFileSync('sync');
  const watch = new Stopwatch();
  await contender.upgrade?.(VERSION, watch);
  await watch.step('Every node reports it', async () => {
    await retried(async () => {
      const versions = await site.exec(
        'kubectl',
        'get',
        'nodes',
        '-o=jsonpath={.items[*].status.nodeInfo.kubeletVersion}',
      );
      if (versions.includes(PREVIOUS_VERSION)) throw new Error(`The kubelets are at ${versions}.`);
    });
    await awaitReady(site, site.lab.hosts);
  });
  return watch.stop();
}

function startOf(...args: string[]): () => Promise<Sample> {
  return async () => {
    const watch = new Stopwatch();
    execFileSync(process.execPath, args, { stdio: 'ignore' });
    return watch.stop();
  };
}

export const SCENARIOS: Record<string, Scenario> = {
  create: {
    title: 'Create 3 + 2, to a pod answering through a Service',
    rounds: 3,
    runs: onFreshHosts({ keelson, kubeadm, script }, {}, async ({ creation }) => creation),
  },
  'add-worker': {
    title: 'Add one worker to 3 + 2, until it is Ready',
    rounds: 3,
    runs: onFreshHosts({ keelson, kubeadm }, { workers: 3 }, addWorker),
  },
  upgrade: {
    title: `Upgrade 3 + 2 from ${PREVIOUS_VERSION} to ${VERSION}, without draining`,
    rounds: 3,
    runs: onFreshHosts({ keelson, kubeadm }, { version: PREVIOUS_VERSION }, upgrade),
  },
  help: {
    title: 'keelson --help',
    rounds: 21,
    runs: { keelson: startOf('dist/keelson.js', '--help'), node: startOf('-e', '0') },
  },
  validate: {
    title: 'keelson validate',
    rounds: 21,
    runs: {
      keelson: startOf('dist/keelson.js', 'validate', '-f', 'examples/high-availability.yml'),
      node: startOf('-e', '0'),
    },
  },
};
