import { beforeAll, expect, it } from 'vitest';
import { TransientError } from '../../../shared/base/errors.ts';
import { isClusterUnseen } from '../../../shared/contract/plan.ts';
import { blankCluster } from '../../../shared/model/cluster.ts';
import { respond } from '../../../shared/operations/repair/response.ts';
import { generateClusterKeys } from '../../../shared/pki/cluster-keys.ts';
import { makePlan } from '../../../shared/plan/planner.ts';
import {
  ALL_ROLES,
  digestsOf,
  factsOf,
  HOME_WITHOUT_FLEET,
  holding,
  nodeAt,
  render,
  specWith,
} from '../../support/fixtures.ts';

const configMap = (name, value) =>
  JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { value } });
const BASE = {
  artifacts: { sha256: digestsOf(render(specWith())) },
  addons: [configMap('one', '1'), configMap('two', '2')].join('\n---\n'),
  agent: {},
};
const BUILT = { ...blankCluster('edge', 'id'), generation: 1, appliedGeneration: 1 };
let keys;
let stored;

/** On hosts whose API server is active, and does not answer. */
function plan(fields, previous, more = {}) {
  const draft = specWith({ ...BASE, ...fields });
  const observations = draft.nodes.map((node) => ({
    facts: factsOf(node, previous ? holding(render(draft, node.hostname_override)) : {}),
    hostKey: '',
    allowsTunnel: true,
  }));
  return makePlan({
    home: {
      ...HOME_WITHOUT_FLEET,
      gateway: { addressFor: async () => ({ url: 'https://192.0.2.200:7443' }) },
      agents: { get: async () => undefined },
    },
    cluster: previous ? BUILT : blankCluster('edge', 'id'),
    state: {
      generation: async () => previous,
      keys: async () => keys,
      nodes: async () => [],
      certificates: async () => ({}),
    },
    connections: { to: () => Promise.reject(new TransientError({ host: 'n1', cause: 'It timed out.' })) },
    draft,
    observations,
    ...more,
  });
}

const nodeChanges = ({ hosts }) =>
  hosts.flatMap(({ name, changes }) =>
    changes
      .filter(({ subject }) => subject === 'Node object')
      .map(({ action, details }) => [name, action, ...details]),
  );

beforeAll(async () => {
  keys = await generateClusterKeys('cluster.local');
  stored = (await plan({})).generation;
});

it('lists every Node and object of a cluster that is yet to be built', async () => {
  const first = (await plan({})).plan;
  expect(first.unknown).toBeUndefined();
  expect(nodeChanges(first)).toEqual([
    ['n1', 'install'],
    ['n2', 'install'],
  ]);
  expect(new Set(first.addons.map(({ part }) => part))).toEqual(new Set([undefined, 'Addons', 'Agent']));
});

it.each([undefined, 'requested'])(
  'lists none as new when the API server is silent, and says why (repair: %s)',
  async (repair) => {
    const blind = (await plan({}, stored, { repair })).plan;
    expect([nodeChanges(blind), blind.addons, isClusterUnseen(blind)]).toEqual([[], [], true]);
    expect(blind.unknown[0].reason).toContain('n1: It timed out.');
    expect(blind.waves.node.flat()).toEqual(['n1', 'n2']);
  },
);

it('still lists what follows from the spec', async () => {
  const nodes = [
    nodeAt(1, ALL_ROLES),
    nodeAt(2, ['worker'], { labels: { tier: 'edge' } }),
    nodeAt(3, ['worker']),
  ];
  const addons = [configMap('one', '1'), configMap('two', 'changed')].join('\n---\n');
  const blind = (await plan({ nodes, addons, network: { enforce_policy: false } }, stored)).plan;
  expect(nodeChanges(blind)).toEqual([
    ['n2', 'update', 'label tier=edge'],
    ['n3', 'install'],
  ]);
  expect(blind.addons.map(({ action, object }) => `${action} ${object}`)).toEqual([
    'apply PodDisruptionBudget kube-system/keelson-coredns',
    'apply ConfigMap two',
    'remove ClusterRole keelson:network-policy',
    'remove ClusterRoleBinding keelson:network-policy',
  ]);
});

it('leaves the drift that is on record as it is', async () => {
  const blind = { ...(await plan({}, stored, { repair: 'requested' })).plan, hosts: [] };
  expect(respond(BUILT, blind, 0)).toEqual({ action: 'none', changes: {} });
});
