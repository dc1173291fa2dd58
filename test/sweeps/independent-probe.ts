// Uses a cluster as its owner would, through kubectl and pods of its own. It shares no code with Keelson's checks.
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../support/lab.ts';

const WORKERS = ['w1', 'w2'];
const PAGE_BYTES = 20_000;

function site(node, image) {
  const labels = { app: `site-${node}` };
  const serve = `mkdir -p /www; head -c ${PAGE_BYTES} /dev/zero >/www/index.html; exec httpd -f -p 8080 -h /www`;
  const containers = [{ name: 'site', image, command: ['sh', '-c', serve] }];
  const spec = {
    nodeSelector: { 'kubernetes.io/hostname': node },
    terminationGracePeriodSeconds: 0,
    containers,
  };
  const metadata = { name: labels.app };
  return [
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata,
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
    },
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata,
      spec: { selector: labels, ports: [{ port: 80, targetPort: 8080 }] },
    },
  ];
}

export class IndependentProbe {
  rounds = 0;

  constructor(me, image) {
    this.me = me;
    this.image = image;
  }

  async deploy() {
    await this.me.apply(...WORKERS.flatMap((node) => site(node, this.image)));
    await this.awaitPassing();
  }

  async works(...args) {
    return (await this.me.inLab(['timeout', '8', 'kubectl', ...args]).done).code === 0;
  }

  /** From a pod on one worker to a Service on the other, by name. */
  fetches(from, to) {
    const fetch = `test $(timeout 5 wget -qO- http://site-${to}.default.svc.cluster.local | wc -c) = ${PAGE_BYTES}`;
    return this.works('exec', `deployment/site-${from}`, '--', 'sh', '-c', fetch);
  }

  /** A write, which the controller manager, the scheduler and a kubelet have to carry through. */
  async runsJob() {
    const name = `round-${++this.rounds}`;
    if (!(await this.works('create', 'job', name, `--image=${this.image}`, '--', 'true'))) return false;
    const hasRun = await this.works('wait', `job/${name}`, '--for=jsonpath={.status.succeeded}=1');
    await this.works('delete', `job/${name}`, '--wait=false');
    return hasRun;
  }

  async passes() {
    const results = await Promise.all([this.fetches('w1', 'w2'), this.fetches('w2', 'w1'), this.runsJob()]);
    return results.every(Boolean);
  }

  awaitPassing() {
    return eventually(async () => {
      if (!(await this.passes())) throw new Error('The probe still fails.');
    });
  }

  /** Goes on for as long as `work` does. It failed throughout if no round that overlapped it passed. */
  async during(work) {
    let isDone = false;
    const result = work().finally(() => {
      isDone = true;
    });
    let hasPassed = false;
    while (!isDone && !hasPassed) {
      hasPassed = await this.passes();
      await sleep(100);
    }
    return { result: await result, failedThroughout: !hasPassed };
  }
}
