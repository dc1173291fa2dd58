// What a run waits for at its end, against a real API server and controller manager. Nothing schedules pods.
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { blockingFaults } from '../../../shared/health/finding.ts';
import { awaitProbes } from '../../../shared/health/network-probe.ts';
import { glance } from '../../../shared/health/observe.ts';
import { deleteNode } from '../../../shared/kube/nodes.ts';
import { addonChanges, applyAddonChanges } from '../../../shared/parts/addons/addons.ts';
import { PROBE_LABELS } from '../../../shared/spec/probe.ts';
import { pod } from '../../support/cluster/workloads.ts';
import { generationOf, nodeAt, specWith } from '../../support/fixtures.ts';
import { eventually } from '../../support/lab.ts';
import { apiServerSkipReason, startApiServer } from '../../support/servers/api-server.ts';

const skipReason = apiServerSkipReason();
const nodes = [nodeAt(1, ['controlplane', 'etcd']), ...[2, 3, 4].map((number) => nodeAt(number, ['worker']))];
const blueprint = { ...generationOf(specWith({ nodes })), departed: [] };

describe.skipIf(skipReason)(`the end of a run${skipReason ? ` (skipped: ${skipReason})` : ''}`, () => {
  let api;
  let kube;
  let pods;

  async function isAwaitedWithout(...skipped) {
    const { judgements } = await glance(kube, blueprint, skipped);
    expect(judgements.find(({ type }) => type === 'DNS').findings).toHaveLength(1);
    return blockingFaults(judgements, skipped).length > 0;
  }

  function markReady(name) {
    const status = { podIP: '10.42.0.2', conditions: [{ type: 'Ready', status: 'True' }] };
    const patch = ['--subresource=status', '-p', JSON.stringify({ status })];
    return api.kubectl('-n', 'kube-system', 'patch', 'pod', name, ...patch);
  }

  const bind = (name, node) =>
    kube.create(`/api/v1/namespaces/kube-system/pods/${name}/binding`, {
      apiVersion: 'v1',
      kind: 'Binding',
      metadata: { name },
      target: { name: node },
    });

  beforeAll(async () => {
    api = await startApiServer({ controllerManager: true });
    kube = await api.client();
    const status = { conditions: [{ type: 'Ready', status: 'True' }] };
    await api.apply(
      ...nodes.map((node) => ({
        apiVersion: 'v1',
        kind: 'Node',
        metadata: { name: node.hostname_override },
        status,
      })),
    );
    await applyAddonChanges(kube, await addonChanges(kube, blueprint));
    await eventually(async () => {
      const names = await api.kubectl(
        '-n',
        'kube-system',
        'get',
        'pods',
        '-o=jsonpath={.items[*].metadata.name}',
      );
      pods = names.split(' ');
      expect(pods).toHaveLength(2);
    });
  });
  afterAll(() => api?.stop());

  it('waits for CoreDNS while a pod has a worker to go to', async () => {
    await bind(pods[0], 'n2');

    expect(await isAwaitedWithout()).toBe(true);
    expect(await isAwaitedWithout('n2', 'n3')).toBe(true);
    expect(await isAwaitedWithout('n2', 'n3', 'n4')).toBe(false);
  });

  it('reports CoreDNS, and does not wait for it, once every pod is on a node that was left out', async () => {
    await bind(pods[1], 'n3');

    expect(await isAwaitedWithout('n2', 'n4')).toBe(true);
    expect(await isAwaitedWithout('n2', 'n3')).toBe(false);
  });

  it("waits for each node's probe to start", async () => {
    const start = async (node) => {
      const metadata = { name: `probe-${node}`, namespace: 'kube-system', labels: PROBE_LABELS };
      await api.apply({
        ...pod(metadata.name, node, 'image', 'true', { serviceAccountName: 'coredns' }),
        metadata,
      });
      await markReady(metadata.name);
    };
    await start('n2');
    let isOver = false;
    const waiting = awaitProbes(kube, ['n2', 'n3']).finally(() => {
      isOver = true;
    });

    expect(await awaitProbes(kube, ['n2'])).toBeUndefined();
    await api.kubectl('get', 'nodes');
    expect(isOver).toBe(false);
    await start('n3');
    expect(await waiting).toBeUndefined();
  });

  const placesIn = (namespace) =>
    api.kubectl('-n', namespace, 'get', 'pods', '-o=jsonpath={.items[*].spec.nodeName}');

  it("counts none of the system's pods on a node that was removed, and leaves the owner's to Kubernetes", async () => {
    await api.apply(pod('own', 'n2', 'image', 'true'));
    expect(await placesIn('kube-system')).toMatch(/n2/);

    await deleteNode(kube, 'n2');

    expect(await placesIn('kube-system')).toMatch(/^n3 +n3$/);
    expect(await placesIn('default')).toBe('n2');
  });

  const dnsFaults = async () => (await glance(kube, blueprint)).rollout.findings.map(({ cause }) => cause);

  it('removes a node although a webhook that is down guards its pods, and no longer counts its CoreDNS', async () => {
    await markReady(pods[1]);
    await eventually(async () => expect(await dnsFaults()).toEqual([]));
    const webhook = {
      name: 'pods.example.test',
      clientConfig: { url: 'https://127.0.0.1:9' },
      rules: [{ operations: ['DELETE'], apiGroups: [''], apiVersions: ['v1'], resources: ['pods'] }],
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
    };
    await api.apply({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name: 'down' },
      webhooks: [webhook],
    });
    const trial = '/api/v1/namespaces/kube-system/pods/probe-n3?dryRun=All';
    await eventually(() => expect(kube.delete(trial)).rejects.toThrow(/webhook/));

    await deleteNode(kube, 'n3');

    expect(await api.kubectl('get', 'nodes', '-o=name')).toBe('node/n1\nnode/n4');
    expect(await dnsFaults()).toEqual(['CoreDNS is not available: its pods are on nodes that were removed']);
  });
});
