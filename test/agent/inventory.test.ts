import { expect, it } from 'vitest';
import { MAX_HEARTBEAT_BYTES, MAX_LISTED } from '../../shared/contract/heartbeat.ts';
import { closedPort } from '../support/loopback.ts';
import { startAgent, startControlPlane, startKubernetes } from './harness.ts';

const SOURCE = '/apis/source.toolkit.fluxcd.io';
const KUSTOMIZE = '/apis/kustomize.toolkit.fluxcd.io';
const HELM = '/apis/helm.toolkit.fluxcd.io';
const READY = { type: 'Ready', status: 'True', observedGeneration: 2 };

async function reportOn(served: Parameters<typeof startKubernetes>[0]) {
  const [plane, kubernetes] = [await startControlPlane(), await startKubernetes(served)];
  startAgent(plane.url, kubernetes.env);
  return { ...(await plane.heartbeat()), plane, kubernetes };
}

function times(length: number, make: (index: number) => object): object[] {
  return Array.from({ length }, (_, index) => make(index));
}

function node(name: string, ...conditions: object[]): object {
  return { metadata: { name }, status: { conditions, nodeInfo: { kubeletVersion: 'v1.34.3' } } };
}

function object(name: string, spec: object, status: object = {}): object {
  return { metadata: { namespace: 'apps', name, generation: 2 }, spec, status };
}

function group(...versions: string[]) {
  return { status: 200, body: { versions: versions.map((version) => ({ version })) } };
}

it('counts every node, in pages, and lists the unwell first', async () => {
  const { inventory, kubernetes } = await reportOn({
    '/api/v1/nodes': [
      ...times(150, (index) => node(`n${index}`, READY)),
      node('full', READY, { type: 'DiskPressure', status: 'True' }),
      node('lost', { type: 'Ready', status: 'Unknown', message: 'Kubelet stopped posting node status.' }),
      { metadata: { name: 'new' } },
    ],
  });

  expect(inventory).toMatchObject({ kubernetesVersion: 'v1.34.3', nodes: { total: 153, ready: 151 } });
  expect(inventory?.nodes.items).toHaveLength(MAX_LISTED.nodes);
  expect(inventory?.nodes.items.slice(0, 4)).toEqual([
    {
      name: 'lost',
      ready: false,
      kubeletVersion: 'v1.34.3',
      message: 'Kubelet stopped posting node status.',
    },
    { name: 'new', ready: false, kubeletVersion: '', message: 'The kubelet has not reported.' },
    { name: 'full', ready: true, kubeletVersion: 'v1.34.3', message: 'DiskPressure' },
    { name: 'n0', ready: true, kubeletVersion: 'v1.34.3' },
  ]);
  expect(kubernetes.requests.filter(({ url }) => url?.startsWith('/api/v1/nodes')).length).toBeGreaterThan(1);
});

it('lists the workloads that lack replicas, worst first, and asks for nothing else', async () => {
  const { inventory, problem, kubernetes } = await reportOn({
    '/apis/apps/v1/deployments': [
      object('web', { replicas: 3 }, { readyReplicas: 2 }),
      object('idle', { replicas: 0 }),
    ],
    '/apis/apps/v1/statefulsets': [object('db', { replicas: 1 }, { readyReplicas: 1 })],
    '/apis/apps/v1/daemonsets': [object('logs', {}, { desiredNumberScheduled: 4, numberReady: 0 })],
  });

  expect(inventory?.workloads).toEqual({
    total: 4,
    ready: 2,
    unready: [
      { kind: 'DaemonSet', namespace: 'apps', name: 'logs', ready: 0, desired: 4 },
      { kind: 'Deployment', namespace: 'apps', name: 'web', ready: 2, desired: 3 },
    ],
  });
  expect([inventory?.flux, problem]).toEqual([undefined, undefined]);
  expect(kubernetes.requests.map(({ url }) => url?.split('?')[0])).toEqual([
    '/version',
    '/api/v1/nodes',
    ...['deployments', 'statefulsets', 'daemonsets'].map((resource) => `/apis/apps/v1/${resource}`),
    SOURCE,
    KUSTOMIZE,
    HELM,
  ]);
});

it('judges Flux objects by their Ready condition, in whichever version serves them', async () => {
  const kustomization = (name: string, conditions: object[], status = {}, spec = {}) =>
    object(
      name,
      { sourceRef: { kind: 'GitRepository', name: 'git' }, ...spec },
      { observedGeneration: 2, lastAppliedRevision: 'main@2', conditions, ...status },
    );
  const failed = { ...READY, status: 'False', reason: 'BuildFailed', message: 'bad YAML' };
  const retrying = [{ type: 'Reconciling', status: 'True' }, { type: 'Healthy', status: 'True' }, failed];
  const { inventory } = await reportOn({
    [SOURCE]: group('v1', 'v1beta2'),
    [KUSTOMIZE]: group('v1'),
    [HELM]: group('v2'),
    [`${SOURCE}/v1/gitrepositories`]: [
      object('git', {}, { conditions: [READY], artifact: { revision: 'main@2' } }),
    ],
    [`${SOURCE}/v1beta2/gitrepositories`]: [object('git', {})],
    [`${SOURCE}/v1beta2/helmrepositories`]: [object('oci-charts', { type: 'oci' })],
    [`${KUSTOMIZE}/v1/kustomizations`]: [
      kustomization('applied', [READY]),
      kustomization('older-flux', [{ type: 'Ready', status: 'True' }]),
      kustomization('suspended', [failed], {}, { suspend: true }),
      kustomization('unreadable', [], { conditions: 'none' }),
      kustomization('new', []),
      kustomization('stale', [{ ...failed, observedGeneration: 1 }]),
      kustomization('working', [{ ...READY, status: 'Unknown' }]),
      kustomization('waiting', [{ ...failed, reason: 'DependencyNotReady' }]),
      kustomization('behind', [READY], { lastAppliedRevision: 'main@1' }),
      kustomization('broken', retrying),
      kustomization('never-applied', retrying, { observedGeneration: -1 }),
    ],
    [`${HELM}/v2/helmreleases`]: [
      object('chart', {}, { conditions: [READY], history: [{ chartVersion: '1.2.3' }] }),
    ],
  });

  const items = inventory?.flux?.items ?? [];
  expect(items.map(({ name, compliance }) => `${compliance} ${name}`)).toEqual([
    'Non-Compliant broken',
    'Non-Compliant never-applied',
    'Unknown unreadable',
    ...['new', 'stale', 'working', 'waiting', 'behind'].map((name) => `Pending ${name}`),
    'Suspended suspended',
    ...['git', 'oci-charts', 'applied', 'older-flux', 'chart'].map((name) => `Compliant ${name}`),
  ]);
  expect(inventory?.flux).toMatchObject({ total: 14, compliant: 5 });
  expect(items[0]).toMatchObject({ kind: 'Kustomization', revision: 'main@2', message: 'bad YAML' });
  expect(items.at(-1)).toMatchObject({ kind: 'HelmRelease', revision: '1.2.3' });
});

it('stays within the limits when every list is full of long text', async () => {
  const name = 'n'.repeat(253);
  const failed = { ...READY, status: 'False', message: '💥'.repeat(1000) };
  const { inventory, plane } = await reportOn({
    '/api/v1/nodes': times(120, () => node(name, failed)),
    '/apis/apps/v1/deployments': times(120, () => object(name, { replicas: 1 })),
    [SOURCE]: group('v1'),
    [`${SOURCE}/v1/buckets`]: times(120, () =>
      object(name, {}, { conditions: [failed], artifact: { revision: name + name } }),
    ),
  });

  const bytes = Buffer.byteLength(plane.received[0]?.body ?? '');
  expect(bytes).toBeLessThanOrEqual(MAX_HEARTBEAT_BYTES);
  expect(bytes).toBeGreaterThan(0.95 * MAX_HEARTBEAT_BYTES);
  expect(inventory).toMatchObject({ nodes: { total: 120 }, workloads: { total: 120 }, flux: { total: 120 } });
  expect(inventory?.nodes.items[0]?.message).toMatch(/^(💥)+…$/u);
});

it('says why when Kubernetes refuses', async () => {
  const { inventory, problem } = await reportOn({
    '/api/v1/nodes': { status: 403, body: { message: 'nodes is forbidden' } },
  });
  expect(inventory).toBeUndefined();
  expect(problem).toBe('Cannot read /api/v1/nodes from Kubernetes: HTTP 403 nodes is forbidden');
});

it('still reports the nodes when only Flux cannot be read', async () => {
  const { inventory, problem } = await reportOn({
    [HELM]: group('v2'),
    [`${HELM}/v2/helmreleases`]: { status: 500 },
  });
  expect(inventory?.nodes.total).toBe(0);
  expect(problem).toContain('helmreleases from Kubernetes: HTTP 500');
});

it('sends a heartbeat when Kubernetes is down', async () => {
  const [plane, { address, port }] = [await startControlPlane(), await closedPort()];
  startAgent(plane.url, { KUBERNETES_SERVICE_HOST: address, KUBERNETES_SERVICE_PORT: `${port}` });
  expect((await plane.heartbeat()).problem).toContain('ECONNREFUSED');
});
