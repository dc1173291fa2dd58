import { afterEach, describe, expect } from 'vitest';
import { describeInLab, eventually, on } from '../../../support/lab.ts';
import { suppliedProgram } from '../../../support/upstream/supplied-programs.ts';

export const CONTROL_PLANES = ['c1', 'c2', 'c3'];

async function printStateOf(host) {
  const script =
    'ip -brief address; cat /var/log/pods/*kube-vip*/kube-vip/*.log | tail -n 15 | cut -d " " -f 4-';
  console.error(`${host}:\n${await on(host, script).catch(String)}`);
}

/** A suite on three control planes, for the real kube-vip. A test that fails prints its logs. */
export function describeWithKubeVip(title, body) {
  const { skipReason } = suppliedProgram('kube-vip');
  if (skipReason) return describe.skip(`${title} (skipped: ${skipReason})`, () => body({}));
  return describeInLab(title, { controlPlanes: CONTROL_PLANES.length, workers: 0 }, (world) => {
    afterEach(async ({ task }) => {
      if (task.result?.state === 'fail') await Promise.all(CONTROL_PLANES.map(printStateOf));
    });
    body(world);
  });
}

export async function holdersOf(address, hosts = CONTROL_PLANES) {
  const held = await Promise.all(hosts.map((host) => on(host, `ip -o address show to ${address}/32`)));
  return hosts.filter((_, index) => held[index] !== '');
}

/** Runs kubectl over and over during `action`, and returns the longest time without an answer, in seconds. */
export async function longestGap(me, action) {
  const answers = [];
  let isOver = false;
  const probing = (async () => {
    while (!isOver) {
      const { code } = await me.inLab([
        'timeout',
        '1',
        'kubectl',
        'get',
        '--raw',
        '/api/v1/namespaces/default',
      ]).done;
      if (code === 0) answers.push(Date.now());
      await new Promise((wake) => setTimeout(wake, 100));
    }
  })();
  const anotherAnswer = (count = answers.length + 1) =>
    eventually(() => expect(answers.length).toBeGreaterThan(count));
  try {
    await anotherAnswer();
    await action();
    await anotherAnswer();
  } finally {
    isOver = true;
    await probing;
  }
  return Math.max(...answers.slice(1).map((time, index) => time - answers[index])) / 1000;
}

/** Not for a host that has rebooted: an API server refuses everyone until it has read the roles. */
export async function expectNothingRefused(hosts = CONTROL_PLANES) {
  for (const host of hosts) {
    expect(await on(host, 'cat /var/log/pods/*kube-vip*/kube-vip/*.log')).not.toContain('forbidden');
  }
}

export function loadBalancer(address) {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'public', annotations: { 'kube-vip.io/loadbalancerIPs': address } },
    spec: { type: 'LoadBalancer', selector: { app: 'web' }, ports: [{ port: 80, targetPort: 8080 }] },
  };
}

export function expectWebAt(me, address) {
  return eventually(async () => {
    const { stdout } = await me.inLab(['curl', '--silent', '--max-time', '2', `http://${address}`]).done;
    expect(stdout.trim()).toBe('hello');
  });
}
