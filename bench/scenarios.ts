import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { publishKubernetes } from '../infra/lab/index.ts';
import { QUICK_KUBERNETES_VERSION as VERSION } from '../infra/lab/shape.ts';
import type { Contender } from './contenders/contender.ts';
import { keelson } from './contenders/keelson.ts';
import { kubeadm } from './contenders/kubeadm.ts';
import { script } from './contenders/script.ts';
import { served } from './contenders/served.ts';
import { Site } from './site.ts';
import { type Sample, Stopwatch } from './stopwatch.ts';
import { awaitAnswer, awaitReady, retried } from './workload.ts';

const PREVIOUS_VERSION = '1.33.4';
const SETTLE_MS = 10_000;

export interface Scenario {
  title: string;
  rounds: number;
  runs: Record<string, () => Promise<Sample>>;
  close?(): Promise<void>;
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
  { workers = 2, version = VERSION, delayMs }: { workers?: number; version?: string; delayMs?: number },
  measure: (trial: Trial) => Promise<Sample>,
): Scenario['runs'] {
  const runOf = (make: (site: Site) => Contender) => async (): Promise<Sample> => {
    const site = await Site.open(workers, version);
    const contender = make(site);
    try {
      await contender.publish?.(version);
      if (delayMs) await site.delay(delayMs);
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
  await sleep(SETTLE_MS);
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

/** The samples alternate on one cluster, whose engine is running, once its start has settled. */
function reconciles(): Scenario {
  let cluster: Promise<{ site: Site; contender: Contender }> | undefined;
  const build = async (): Promise<{ site: Site; contender: Contender }> => {
    const site = await Site.open(2, VERSION);
    const contender = keelson(site);
    await contender.create(VERSION, site.workers, new Stopwatch());
    await sleep(SETTLE_MS);
    return { site, contender };
  };
  const timed = (work: (trial: Omit<Trial, 'creation'>, watch: Stopwatch) => unknown) => async () => {
    cluster ??= build();
    const trial = await cluster;
    const watch = new Stopwatch();
    await work(trial, watch);
    return watch.stop();
  };
  return {
    title: 'Reconcile 3 + 2 with no drift',
    rounds: 21,
    runs: {
      keelson: timed(({ contender }, watch) => contender.reconcile?.(watch)),
      ssh: timed(({ site }) => site.logInEverywhere()),
    },
    async close() {
      const { site, contender } = (await cluster) ?? {};
      await contender?.close?.();
      await site?.close();
    },
  };
}

function startOf(...args: string[]): () => Promise<Sample> {
  return async () => {
    // Node reads these certificates as it starts, which triples the baseline.
    const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env;
    const watch = new Stopwatch();
    execFileSync(process.execPath, args, { stdio: 'ignore', env });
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
  reconcile: reconciles(),
  delay: {
    title: 'Create 3 + 2, with 100 ms added to each round trip to a host',
    rounds: 3,
    runs: {
      ...onFreshHosts({ delayed: keelson }, { delayMs: 100 }, async ({ creation }) => creation),
      ...onFreshHosts({ direct: keelson }, {}, async ({ creation }) => creation),
    },
  },
  site: {
    title: 'Create 3 + 2 through the connector of a site',
    rounds: 3,
    runs: onFreshHosts(
      {
        connector: (site) => served(site, { hasConnector: true }),
        direct: (site) => served(site, { hasConnector: false }),
      },
      {},
      async ({ creation }) => creation,
    ),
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
