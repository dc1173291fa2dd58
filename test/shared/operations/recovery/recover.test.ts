// On simulated hosts, which keep the files that they are given and run none of Keelson's scripts.
import { afterAll, beforeAll, expect, it } from 'vitest';
import { BenchHome } from '../../../../bench/simulation/home.ts';
import { Simulation } from '../../../../bench/simulation/simulation.ts';
import { generateRecoveryKey } from '../../../../shared/pki/recovery-key.ts';

const homes: BenchHome[] = [];
let simulation: Simulation;
let owner: BenchHome;
let spec;
let recoveryKey;

async function newHome() {
  homes.push(await BenchHome.open());
  return homes.at(-1);
}

async function refusal(request) {
  const home = await newHome();
  const { failure } = await home.ended(home.client.recovery.survey('edge', { spec, ...request }));
  expect(await home.client.list()).toEqual([]);
  return failure?.message;
}

async function recoverInto(home, request) {
  const { id, recovery } = await home.succeeded(home.client.recovery.survey('edge', { spec, ...request }));
  await home.succeeded(home.client.recovery.start('edge', { spec, ...request, survey: id }));
  owner = home;
  return recovery;
}

const planOf = async (home, draft = spec) => (await home.succeeded(home.client.plan('edge', draft))).plan;

beforeAll(async () => {
  simulation = new Simulation();
  owner = await newHome();
  spec = await simulation.addCluster('edge', { nodes: 3, servers: 2 });
  await owner.succeeded(owner.client.apply('edge', { spec }));
  recoveryKey = await owner.client.snapshots.recoveryKey('edge');
});

afterAll(() => Promise.all([...homes.map((home) => home.close()), simulation.close()]));

it("refuses another cluster's key, a wrong one, a renamed node and, without the key, an unlisted one", async () => {
  const { id } = await owner.client.status('edge');
  const [first, second, worker] = spec.nodes;

  expect(await refusal({ recoveryKey: generateRecoveryKey(crypto.randomUUID()) })).toContain(
    "another cluster's",
  );
  expect(await refusal({ recoveryKey: generateRecoveryKey(id) })).toContain('does not open');
  expect(
    await refusal({ spec: { ...spec, nodes: [first, second, { ...worker, hostname_override: 'w9' }] } }),
  ).toContain('It is the node "w1"');
  expect(await refusal({ spec: { ...spec, nodes: [first, second] } })).toContain('which the spec lacks');
  expect((await planOf(owner)).hasChanges).toBe(false);
});

it('has nothing to recover in the home that manages the cluster', async () => {
  const { id, recovery } = await owner.succeeded(owner.client.recovery.survey('edge', { spec }));

  expect(recovery).toMatchObject({ source: 'home', next: 'nothing' });
  await expect(owner.client.recovery.start('edge', { spec, survey: id })).rejects.toMatchObject({
    status: 409,
  });
});

it('gives a home back a spec that it has lost', async () => {
  const { id } = await owner.client.status('edge');
  await owner.runtime.services.table.delete({ pk: `CLUSTER#${id}`, sk: 'GENERATION#00000001' });

  expect(await recoverInto(owner, {})).toMatchObject({ source: 'copy', lacksKeys: false });
  expect((await planOf(owner)).hasChanges).toBe(false);
});

it('takes the state as it was applied, whatever the spec says now, and turns the last home away for good', async () => {
  const [last, changed] = [
    owner,
    { ...spec, nodes: spec.nodes.slice(0, 2).map((node) => ({ ...node, role: [...node.role, 'worker'] })) },
  ];

  const recovery = await recoverInto(await newHome(), { spec: changed, recoveryKey });

  expect(recovery).toMatchObject({ source: 'copy', lacksKeys: false, next: 'nothing' });
  expect(recovery.nodes.at(-1)).toMatchObject({ name: 'w1', standing: 'unlisted' });
  expect((await planOf(owner, changed)).removals).toEqual(['w1']);
  for (const _ of [1, 2, 3])
    expect((await last.ended(last.client.apply('edge', { spec }))).failure?.message).toContain(
      'Another home',
    );
  expect((await last.ended(last.client.destroy('edge'))).failure?.message).toContain('Another home');

  await recoverInto(last, {});
  expect(await planOf(last)).toMatchObject({ hasChanges: false, differences: [] });
});

it('refuses to recover from a survey that the cluster has moved on from', async () => {
  const home = await newHome();
  const { id } = await home.succeeded(home.client.recovery.survey('edge', { spec, recoveryKey }));
  spec.nodes[2].labels = { newer: 'yes' };
  await owner.succeeded(owner.client.apply('edge', { spec }));

  const { failure } = await home.ended(home.client.recovery.start('edge', { spec, recoveryKey, survey: id }));

  expect(failure?.message).toContain('has changed since');
  expect((await planOf(owner)).hasChanges).toBe(false);
});

it('goes on without the key, under CAs that issue nothing until a rotation has replaced them', async () => {
  const recovery = await recoverInto(await newHome(), {});
  const renamed = {
    ...spec,
    nodes: spec.nodes.with(2, { ...spec.nodes[2], role: ['controlplane', 'worker'] }),
  };

  expect(recovery).toMatchObject({ lacksKeys: true, next: 'rotate' });
  expect((await planOf(owner)).rotations).toEqual([{ kind: 'internal-ca' }]);
  expect((await owner.client.status('edge')).warnings).toContainEqual(
    expect.objectContaining({ kind: 'AuthorityKeyLost' }),
  );
  expect((await owner.ended(owner.client.plan('edge', renamed))).failure?.message).toContain('were lost');
  expect(
    (await owner.ended(owner.client.rotate('edge', { kind: 'certificates' }))).failure?.message,
  ).toContain('were lost');
  expect(await owner.client.snapshots.recoveryKey('edge')).not.toBe(recoveryKey);
});
