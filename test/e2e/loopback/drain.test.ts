// Against a real API server. No kubelet runs, so the pods are given no time to end.
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { cordon, uncordon } from '../../../shared/kube/cordon.ts';
import { drain, foreseeDrains } from '../../../shared/kube/drain.ts';
import { pod } from '../../support/cluster/workloads.ts';
import { specWith } from '../../support/fixtures.ts';
import { apiServerSkipReason, startApiServer } from '../../support/servers/api-server.ts';

const skipReason = apiServerSkipReason();
const DEFAULTS = specWith().upgrade_strategy.node_drain_input;

describe.skipIf(skipReason)(`draining a node${skipReason ? ` (skipped: ${skipReason})` : ''}`, () => {
  let api;
  let kube;

  const setStatus = (object, status) =>
    api.kubectl('patch', object, '--subresource=status', '--type=merge', '-p', JSON.stringify({ status }));
  const podsOn = (name) =>
    api.kubectl(
      'get',
      'pods',
      `--field-selector=spec.nodeName=${name}`,
      '-o=jsonpath={.items[*].metadata.name}',
    );
  const isCordoned = async (name) =>
    (await api.kubectl('get', 'node', name, '-o=jsonpath={.spec.unschedulable}')) === 'true';
  const run = (name, options = {}) =>
    drain(kube, { hostname_override: name, address: name }, { ...DEFAULTS, ...options }, crypto.randomUUID());

  /** `pods` gives each pod's kind of controller, and any more of its spec. */
  async function nodeWith(name, pods, ready = 'True') {
    await api.apply({ apiVersion: 'v1', kind: 'Node', metadata: { name } });
    await setStatus(`node/${name}`, { conditions: [{ type: 'Ready', status: ready }] });
    for (const [podName, { kind, ...extra }] of Object.entries(pods)) {
      const object = pod(podName, name, 'image', 'true', extra);
      if (kind)
        object.metadata.ownerReferences = [
          { apiVersion: 'apps/v1', kind, name: 'owner', uid: 'uid', controller: true },
        ];
      await api.apply(object);
      await setStatus(`pod/${podName}`, {
        phase: 'Running',
        conditions: [{ type: 'Ready', status: 'True' }],
      });
    }
  }

  beforeAll(async () => {
    api = await startApiServer({ flags: ['--disable-admission-plugins=ServiceAccount'] });
    kube = await api.client();
  });
  afterAll(() => api?.stop());

  it('evicts nothing while a pod would be lost, and each option allows one kind', async () => {
    const scratch = { kind: 'ReplicaSet', volumes: [{ name: 'data', emptyDir: {} }] };
    await nodeWith('first', {
      bare: {},
      daemon: { kind: 'DaemonSet' },
      scratch,
      web: { kind: 'ReplicaSet' },
    });
    await expect(run('first')).rejects.toThrow(
      /default\/bare: no controller.*default\/scratch: it keeps data/s,
    );
    const allowed = { force: true, delete_local_data: true };
    await expect(run('first', { ...allowed, ignore_daemonsets: false })).rejects.toThrow('default/daemon');
    expect([await podsOn('first'), await isCordoned('first')]).toEqual(['bare daemon scratch web', false]);
    await run('first', allowed);
    expect([await podsOn('first'), await isCordoned('first')]).toEqual(['daemon', true]);
  });

  it('names the pod and the budget that block it, and puts the node back', async () => {
    await nodeWith('second', { db: { kind: 'StatefulSet' } });
    await api.kubectl('create', 'pdb', 'keep-db', '--selector=app=db', '--min-available=1');
    await setStatus('pdb/keep-db', {
      observedGeneration: 1,
      disruptionsAllowed: 0,
      currentHealthy: 1,
      desiredHealthy: 1,
      expectedPods: 1,
    });
    await expect(run('second', { timeout: 1 })).rejects.toThrow(
      /within 1 s.*default\/db: The disruption budget keep-db needs 1/s,
    );
    expect([await podsOn('second'), await isCordoned('second')]).toEqual(['db', false]);
  });

  it('foresees which pods would block it, and changes nothing', async () => {
    const scratch = { kind: 'ReplicaSet', volumes: [{ name: 'data', emptyDir: {} }] };
    await nodeWith('foreseen', { lone: {}, cache: scratch, marked: scratch, queue: { kind: 'StatefulSet' } });
    await api.kubectl('annotate', 'pod/marked', 'cluster-autoscaler.kubernetes.io/safe-to-evict=true');
    await api.kubectl('create', 'pdb', 'keep-queue', '--selector=app in (queue)', '--max-unavailable=1');
    await setStatus('pdb/keep-queue', {
      disruptionsAllowed: 0,
      currentHealthy: 2,
      desiredHealthy: 2,
      expectedPods: 3,
    });
    expect(await foreseeDrains(kube, new Set(['foreseen', 'second']), DEFAULTS)).toEqual({
      certain: [/cache: it keeps data/, /lone: no controller/, /db: the disruption budget keep-db/].map(
        (pattern) => expect.stringMatching(pattern),
      ),
      possible: [expect.stringContaining('default/queue: the disruption budget keep-queue')],
    });
    expect([await podsOn('foreseen'), await isCordoned('foreseen')]).toEqual([
      'cache lone marked queue',
      false,
    ]);
  });

  it('gives pods the grace period, and waits for them to end', async () => {
    await nodeWith('third', { slow: { kind: 'ReplicaSet' } });
    await expect(run('third', { timeout: 1, grace_period: 77 })).rejects.toThrow(
      'default/slow: it has not ended yet',
    );
    expect(await api.kubectl('get', 'pod/slow', '-o=jsonpath={.metadata.deletionGracePeriodSeconds}')).toBe(
      '77',
    );
  });

  it('does not wait for a node that is down', async () => {
    await nodeWith('fourth', { stuck: {} }, 'Unknown');
    await run('fourth');
    expect(await podsOn('fourth')).toBe('stuck');
  });

  it("lifts its own cordon in a later run, and never someone else's", async () => {
    await nodeWith('fifth', {});
    for (const isTheirs of [false, true]) {
      if (isTheirs) await api.kubectl('cordon', 'fifth');
      expect(await cordon(kube, 'fifth', 'one')).toBe(await cordon(kube, 'fifth', 'one'));
      await cordon(kube, 'fifth', 'two');
      await uncordon(kube, 'fifth');
      expect(await isCordoned('fifth')).toBe(isTheirs);
    }
  });
});
