// A client that keeps writing and a workload that is kept under watch, to measure what a change interrupts.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { eventually, on } from '../lab.ts';
import { pod } from './workloads.ts';

/** Two replicas behind a Service, of which one always has to stay. */
export function website(image) {
  const serve = 'mkdir /www && echo hello >/www/index.html && exec httpd -f -p 8080 -h /www';
  const container = {
    readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1 },
    lifecycle: { preStop: { exec: { command: ['sleep', '5'] } } },
  };
  const { metadata, spec } = pod('web', undefined, image, serve, {
    container,
    tolerations: [],
    terminationGracePeriodSeconds: 6,
  });
  const selector = { matchLabels: metadata.labels };
  return [
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata,
      spec: { replicas: 2, selector, template: { metadata, spec } },
    },
    { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata, spec: { minAvailable: 1, selector } },
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata,
      spec: { selector: metadata.labels, ports: [{ port: 80, targetPort: 8080 }] },
    },
  ];
}

/** Calls `attempt` until stopped. The result has each attempt that succeeded, and the longest time between two. */
function keepTrying(attempt) {
  let isStopped = false;
  const result = (async () => {
    const tally = { succeeded: [], failures: 0, longestGapMs: 0 };
    for (let count = 0, last = Date.now(); !isStopped; count++, await sleep(100)) {
      if (!(await attempt(count))) {
        tally.failures++;
        continue;
      }
      tally.succeeded.push(count);
      tally.longestGapMs = Math.max(tally.longestGapMs, Date.now() - last);
      last = Date.now();
    }
    return tally;
  })();
  return () => {
    isStopped = true;
    return result;
  };
}

/** It knows every API server, and turns to the next when one fails. It verifies them, by the present kubeconfig. */
function writer({ me, lab }, prefix) {
  const servers = lab.hosts.filter(({ name }) => name.startsWith('c')).map(({ address }) => address);
  const { users, clusters } = parse(readFileSync(me.kubeconfig, 'utf8'));
  const { user } = users[0];
  const identity = me.write(
    'identity.pem',
    atob(user['client-certificate-data']) + atob(user['client-key-data']),
  );
  const ca = me.write('ca.pem', atob(clusters[0].cluster['certificate-authority-data']));
  const curl = ['curl', '-fs', '--max-time', '2', '--cacert', ca, '--cert', identity];
  let turn = 0;
  return async (count) => {
    const url = `https://${servers[turn % servers.length]}:6443/api/v1/namespaces/default/configmaps`;
    const { code } = await me.inLab([
      ...curl,
      '--json',
      JSON.stringify({ metadata: { name: `${prefix}-${count}` } }),
      url,
    ]).done;
    if (code !== 0) turn++;
    return code === 0;
  };
}

/** Expects `change` to lose no acknowledged write, while `website` answers every probe. Prints the longest API gap. */
export async function underTraffic(world, label, change) {
  const { me } = world;
  await me.kubectl('rollout', 'status', 'deployment/web');
  const service = await me.kubectl('get', 'service/web', '-o=jsonpath={.spec.clusterIP}');
  const probe = () => on('c1', `curl -fsS --max-time 5 http://${service}`);
  await eventually(probe);
  const stopWriting = keepTrying(writer(world, label));
  const stopProbing = keepTrying(() => probe().catch(() => false));
  const started = Date.now();
  const result = await change().finally(() => Promise.all([stopWriting(), stopProbing()]));
  const [writes, probes] = [await stopWriting(), await stopProbing()];
  console.info(
    `${label}: ${Math.round((Date.now() - started) / 1000)} s; ${writes.succeeded.length} writes, ` +
      `at most ${writes.longestGapMs} ms apart; ${probes.succeeded.length} probes`,
  );

  const stored = (await me.kubectl('get', 'configmaps', '-o=jsonpath={.items[*].metadata.name}')).split(' ');
  expect(writes.succeeded.length).toBeGreaterThan(0);
  expect(writes.succeeded.filter((count) => !stored.includes(`${label}-${count}`))).toEqual([]);
  expect(probes.failures).toBe(0);
  return result;
}
