import { expect, it } from 'vitest';
import { TransientError } from '../../../shared/base/errors.ts';
import { blankCluster } from '../../../shared/model/cluster.ts';
import type { Generation } from '../../../shared/model/generation.ts';
import type { Facts, Observation } from '../../../shared/model/observation.ts';
import type { PlanInput } from '../../../shared/plan/input.ts';
import { makePlan } from '../../../shared/plan/planner.ts';
import type { Spec } from '../../../shared/spec/schema.ts';
import {
  ALL_ROLES,
  digestsOf,
  factsOf,
  generationOf,
  HOME_WITHOUT_FLEET,
  holding,
  nodeAt,
  render,
  specWith,
} from '../../support/fixtures.ts';

/** Its digests are pinned, so that planning needs no host. */
const pinned = (fields: object = {}): Spec =>
  specWith({ artifacts: { sha256: digestsOf(render(specWith())) }, ...fields });

const seen = (spec: Spec, facts: Partial<Facts> = {}): Observation[] =>
  spec.nodes.map((node) => ({ facts: factsOf(node, facts), hostKey: '', allowsTunnel: true }));

function plan(
  draft: Spec,
  stored?: Generation,
  fields: Partial<PlanInput> = {},
): ReturnType<typeof makePlan> {
  const records =
    stored?.spec.nodes.map((node) => ({ name: node.hostname_override, roles: node.role })) ?? [];
  const state = { generation: async () => stored, keys: async () => undefined, nodes: async () => records };
  const connections = { to: () => Promise.reject(new TransientError({ cause: 'Dialled.', remedy: '' })) };
  const input = {
    home: HOME_WITHOUT_FLEET,
    cluster: blankCluster('edge', 'id'),
    state,
    connections,
    draft,
    observations: seen(draft),
    ...fields,
  };
  return makePlan(input as PlanInput);
}

it('creates a cluster in one wave per role', async () => {
  const { waves, notes } = (await plan(pinned())).plan;
  expect(waves).toEqual({
    prepare: [['n1', 'n2']],
    etcd: [['n1']],
    controlplane: [['n1']],
    node: [['n1', 'n2']],
  });
  expect(notes.join()).not.toContain('NetworkPolicy');
});

it("reports every host's faults together", async () => {
  const draft = pinned();
  const observations = seen(draft, { machine: 'mips' }).with(1, {
    faults: [{ host: 'n2', cause: 'Off.', remedy: '' }],
  });
  await expect(plan(draft, undefined, { observations })).rejects.toMatchObject({
    faults: [{ host: 'n2' }, { host: 'n1 (192.0.2.1)' }],
  });
});

it('refuses one machine under two names', async () => {
  const observations = seen(pinned(), { bootId: 'same' });
  await expect(plan(pinned(), undefined, { observations })).rejects.toThrow('same machine as n1');
});

it('removes the stored nodes that the spec no longer names', async () => {
  const { generation } = await plan(pinned());
  expect((await plan(pinned({ nodes: [nodeAt(1, ALL_ROLES)] }), generation)).plan.removals).toEqual(['n2']);
});

it('repairs to the stored generation, and to nothing that renders otherwise', async () => {
  const { generation } = await plan(pinned());
  expect((await plan(pinned(), generation, { repair: 'requested' })).generation).toEqual(generation);
  await expect(
    plan(pinned(), { ...generation, rendering: 'older' }, { repair: 'requested' }),
  ).rejects.toThrow('never applied');
});

it("restarts a built cluster's etcd members singly, also while all its control planes are replaced", async () => {
  const nodes = [
    ...[1, 2, 3].map((number) => nodeAt(number, ['etcd'])),
    nodeAt(4, ['controlplane', 'worker']),
  ];
  const draft = pinned({ nodes, services: { etcd: { extra_args: { 'log-level': 'warn' } } } });
  const observations = draft.nodes.map((node) => {
    const installed = node.role.includes('etcd')
      ? holding(render(pinned({ nodes }), node.hostname_override))
      : {};
    return { facts: factsOf(node, installed), hostKey: '', allowsTunnel: true };
  });
  const cluster = { ...blankCluster('edge', 'id'), generation: 1, appliedGeneration: 1 };
  const { waves } = (await plan(draft, generationOf(draft), { cluster, observations })).plan;
  expect(waves.etcd).toEqual([['n1'], ['n2'], ['n3']]);
});

it('goes on without a host that is off only if it is scheduled, or the host is on hold', async () => {
  const draft = pinned();
  const { generation } = await plan(draft);
  const observations = seen(draft).with(1, { faults: [{ host: 'n2', cause: 'Off.', remedy: '' }] });
  const repair = { repair: 'requested', observations };
  const without = { plan: { skipped: ['n2'], hosts: [{ name: 'n1' }] }, generation };
  const cluster = { ...blankCluster('edge', 'id'), heldNodes: ['n2'] };
  expect(await plan(draft, generation, { ...repair, repair: 'scheduled' })).toMatchObject(without);
  expect(await plan(draft, generation, { ...repair, cluster })).toMatchObject(without);
  await expect(plan(draft, generation, repair)).rejects.toThrow('Off.');
  await expect(plan(draft, generation, { observations, cluster })).rejects.toThrow('Off.');
});

it('adds backups to hosts that have none, and restarts nothing for it', async () => {
  const draft = pinned();
  const observations = draft.nodes.map((node) => {
    const { components, ...rest } = render(draft, node.hostname_override);
    const held = holding({ ...rest, components: components.filter(({ name }) => name !== 'keelson-backup') });
    return { facts: factsOf(node, held), hostKey: '', allowsTunnel: true };
  });
  const { hosts } = (await plan(draft, generationOf(draft), { observations })).plan;
  const changes = hosts.flatMap((host) => host.changes).filter(({ subject }) => subject !== 'Node object');
  expect(changes).toMatchObject([{ action: 'install', subject: 'keelson-backup' }]);
});

it('changes workers alone under update_only, and refuses a spec that asks for more', async () => {
  const { generation } = await plan(pinned());
  const cluster = { ...blankCluster('edge', 'id'), generation: 1, appliedGeneration: 1 };
  const nodes = [nodeAt(1, ALL_ROLES), nodeAt(2, ['worker']), nodeAt(3, ['worker'])];
  const { hosts } = (await plan(pinned({ nodes, update_only: true }), generation, { cluster })).plan;
  expect(hosts.map(({ name }) => name)).toEqual(['n2', 'n3']);
  const services = { scheduler: { extra_args: { v: '2' } } };
  await expect(plan(pinned({ services, update_only: true }), generation, { cluster })).rejects.toThrow(
    'would change n1.',
  );
});

it('restores through one founder, starts every other host at once, and asks before it replaces data', async () => {
  const nodes = [1, 2, 3].map((number) => nodeAt(number, ALL_ROLES));
  const draft = pinned({ nodes });
  const observations = draft.nodes.map((node) => {
    const installed = holding(render(draft, node.hostname_override));
    return {
      facts: factsOf(node, { ...installed, has: ['systemd', 'cgroup2', 'etcdData'] }),
      hostKey: '',
      allowsTunnel: true,
    };
  });
  const stored = generationOf(draft);
  const backup = { name: 'good', founder: 'n2', isInS3: false, sealedKeys: '', release: stored.release };
  const result = await plan(draft, stored, { observations, backup });
  const all = [['n1', 'n2', 'n3']];
  expect(result.plan).toMatchObject({
    waves: { etcd: [['n2'], ['n1'], ['n3']], controlplane: all, node: all },
    prunes: ['cluster/edge'],
  });
  expect(result.generation.etcd).toEqual({
    founding: 'etcd-n2=https://192.0.2.2:2380',
    joiners: ['n1', 'n3'],
  });
});
