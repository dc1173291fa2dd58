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
import { awaitAnswer, awaitReady, deployWorkload, retried } from './workload.ts';

const PREVIOUS_VERSION = '1.33.4';
const SETTLE_MS = 10_000;

/** It is given the names of all the scenarios that are being run. */
type Run = (chosen: string[]) => Promise<Sample>;
type Contenders = Record<string, (site: Site) => Contender>;

export interface Scenario {
  title: string;
  rounds: number;
  runs: Record<string, Run>;
  close?(): Promise<void>;
}

interface Trial {
  name: string;
  chosen: string[];
  site: Site;
  contender: Contender;
  /** Of the cluster that the trial starts with. */
  creation: Sample;
}

interface Shape {
  workers?: number;
  /** Hosts that are left out of the cluster at first. */
  spares?: number;
  version?: string;
  delayMs?: number;
}

/** Every sample has hosts of its own. */
function onFreshHosts(
  contenders: Contenders,
  { workers = 2, spares = 0, version = VERSION, delayMs }: Shape,
  measure: (trial: Trial) => Promise<Sample>,
): Scenario['runs'] {
  const runOf =
    (name: string, make: Contenders[string]): Run =>
    async (chosen) => {
      const site = await Site.open(workers + spares, version);
      const contender = make(site);
      try {
        await contender.publish?.(version);
        if (delayMs) await site.delay(delayMs);
        // Or the set-up's writes would slow the first fsync of the run.
        execFileSync('sync');
        const first = site.workers.slice(0, workers);
        const watch = new Stopwatch();
        await contender.create(version, first, watch);
        await watch.step('Ready, and a pod answers', () =>
          Promise.all([awaitReady(site, [...site.servers, ...first]), awaitAnswer(site)]),
        );
        return await measure({ name, chosen, site, contender, creation: watch.stop() });
      } finally {
        await contender.close?.();
        await site.close();
      }
    };
  return Object.fromEntries(Object.entries(contenders).map(([name, make]) => [name, runOf(name, make)]));
}

async function addWorker({ site, contender }: Trial): Promise<Sample> {
  const added = site.workers.slice(-1);
  await sleep(SETTLE_MS);
  const watch = new Stopwatch();
  for (const worker of added) await contender.addWorker?.(VERSION, worker, watch);
  await watch.step('Ready', () => awaitReady(site, added));
  return watch.stop();
}

async function upgrade({ site, contender }: Trial): Promise<Sample> {
  await publishKubernetes(VERSION);
  await contender.publish?.(VERSION);
  await deployWorkload(site);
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
  const timed =
    (work: (trial: Pick<Trial, 'site' | 'contender'>, watch: Stopwatch) => unknown) => async () => {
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

/** A run of both scenarios builds each cluster once: it gets its worker as soon as its creation has been timed. */
function growing(suffix: string, workers: number, contenders: Contenders): Record<string, Scenario> {
  const [create, add] = [`create${suffix}`, `add-worker${suffix}`];
  const shape = { workers, spares: 1 };
  const additions: Record<string, Sample[]> = {};
  const creating = onFreshHosts(contenders, shape, async (trial) => {
    const { name, contender, chosen } = trial;
    if (contender.addWorker && chosen.includes(add))
      additions[name] = [...(additions[name] ?? []), await addWorker(trial)];
    return trial.creation;
  });
  const adding = Object.entries(onFreshHosts({ keelson, kubeadm }, shape, addWorker)).map(
    ([name, run]): [string, Run] => [name, async (chosen) => additions[name]?.shift() ?? run(chosen)],
  );
  return {
    [create]: {
      title: `Create 3 + ${workers}, to a pod answering through a Service`,
      rounds: 5,
      runs: creating,
    },
    [add]: {
      title: `Add one worker to 3 + ${workers}, until it is Ready`,
      rounds: 5,
      runs: Object.fromEntries(adding),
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
  ...growing('', 2, { keelson, kubeadm, script }),
  ...growing('-15', 12, { keelson, kubeadm }),
  upgrade: {
    title: `Upgrade 3 + 2 from ${PREVIOUS_VERSION} to ${VERSION}, draining each node`,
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
