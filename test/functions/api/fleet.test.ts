// The routes and the rollout machine, on clusters that cannot be reached. test/sweeps/fleet.test.ts has ones that can.
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import type { FleetApplyRequest, Rollout } from '../../../shared/contract/fleet.ts';
import type { Labels } from '../../../shared/contract/selector.ts';
import type { Cluster } from '../../../shared/model/cluster.ts';
import type { Pin } from '../../../shared/model/fleet.ts';
import { planPins } from '../../../shared/parts/flux/pins.ts';
import { clusterWith, configurationAt, fleetFile } from '../../shared/operations/fleet/fixtures.ts';
import { generationOf, specWith } from '../../support/fixtures.ts';
import { eventually, specAt, TestHome } from '../../support/home.ts';
import { closedPort, silentPort } from '../../support/loopback.ts';

const PROD = { env: 'prod' };

let home: TestHome;
beforeEach(async () => {
  home = await TestHome.open();
});
afterEach(() => home.close());

/** No credential is stored for it, so whatever would dial it fails at once. */
async function seedUnreachable(
  name: string,
  labels: Labels = PROD,
  fields: Partial<Cluster> = {},
): Promise<void> {
  const { address, port } = await closedPort();
  const cluster = clusterWith(name, labels, undefined, { linked: true, ...fields });
  const spec = specWith({ nodes: [], connection: { host: `https://${address}:${port}` } });
  await home.store.stateOf(cluster).putGeneration(3, generationOf(spec));
  await home.store.clusters.replace(undefined, cluster);
}

function ended(id: string): Promise<Rollout> {
  return eventually(async () => {
    const rollout = await home.client.fleet.rollout('apps', id);
    expect(rollout.status).not.toBe('RUNNING');
    return rollout;
  });
}

async function apply(spec = fleetFile(), choices: Omit<FleetApplyRequest, 'spec'> = {}): Promise<Rollout> {
  return ended((await home.client.fleet.apply('apps', { spec, ...choices })).id);
}

const refusal = (status: number, code: string) => ({ status, code });

it('releases a configuration that no cluster matches, and knows it again however it is ordered', async () => {
  const rollout = await apply(fleetFile('v1', {}, { kustomizations: { a: {}, b: {} } }));

  expect(rollout).toMatchObject({ status: 'SUCCEEDED', waves: [] });
  const [summary] = await home.client.fleet.list();
  expect(summary).toMatchObject({ name: 'apps', state: 'Released', releasedRevision: summary?.revision });
  const spec = fleetFile('v1', {}, { kustomizations: { b: {}, a: {} } });
  expect(await home.client.fleet.plan('apps', { spec })).toMatchObject({
    hasChanges: false,
    revision: summary?.revision,
  });
});

it('halts after the wave that fails, starts no later one, and releases nothing', async () => {
  for (const name of ['a', 'b', 'c']) await seedUnreachable(name);

  const { status, failure, waves } = await apply(fleetFile('v1', { waves: [2] }));

  expect(status).toBe('FAILED');
  expect(failure?.message).toMatch(/Wave 1 of 2 failed on 2 of 2.*\na: .*no credential.*\nb: /s);
  expect(waves).toMatchObject([[{ status: 'FAILED' }, { status: 'FAILED' }], [{ cluster: 'c' }]]);
  expect(await home.client.executions('c')).toEqual([]);
  const detail = await home.client.fleet.get('apps');
  expect([detail.state, detail.releasedRevision, detail.clusterCount]).toEqual(['Halted', undefined, 0]);
  await eventually(() =>
    expect(home.events).toContainEqual(expect.objectContaining({ cluster: 'fleet_apps', status: 'FAILED' })),
  );
});

it('goes on with a rollout whose waves release 0.1.0 stored, from where they stand', async () => {
  for (const name of ['a', 'b', 'c']) await seedUnreachable(name);
  const { workflows, table } = home.services;
  vi.spyOn(workflows, 'start').mockResolvedValueOnce();
  const started = await home.client.fleet.apply('apps', { spec: fleetFile('v1', { waves: [1] }) });
  const [first] = await home.store.rollouts.waves(started.id);
  const passed = {
    cluster: 'a',
    action: 'gain',
    clusterId: (await home.cluster('a')).id,
    executionId: 'earlier',
    status: 'SUCCEEDED',
  };
  await table.put(
    { pk: `ROLLOUT#${started.id}`, sk: '0001' },
    { number: 1, assignment: first.assignment, targets: [passed] },
  );

  await workflows.start(started);

  const { failure, waves } = await ended(started.id);
  expect(failure?.message).toContain('Wave 2 of 3 failed');
  expect(waves.flat().map(({ status }) => status)).toEqual(['SUCCEEDED', 'FAILED', undefined]);
  expect([await home.client.executions('a'), await home.client.executions('c')]).toEqual([[], []]);
});

it("runs one rollout at a time, and cancels it with its wave's executions", async () => {
  const { endpoint, dialled, hangUp } = await silentPort();
  await home.seed('a', specAt(endpoint), { labels: PROD });
  const attempts = await Promise.allSettled(
    ['v1', 'v2', 'v3'].map((tag) => home.client.fleet.apply('apps', { spec: fleetFile(tag) })),
  );
  await dialled;

  const refused = attempts.flatMap((attempt) => (attempt.status === 'rejected' ? attempt.reason : []));
  expect(refused).toMatchObject([refusal(409, 'Busy'), refusal(409, 'Busy')]);
  await expect(home.client.fleet.remove('apps')).rejects.toMatchObject(refusal(409, 'Busy'));
  const { rolloutId } = await home.client.fleet.get('apps');
  await eventually(async () =>
    expect((await home.client.fleet.rollout('apps', rolloutId)).waves).toMatchObject([
      [{ status: 'RUNNING' }],
    ]),
  );

  expect(await home.client.fleet.cancel('apps', rolloutId)).toMatchObject({
    status: 'ABORTED',
    waves: [[{ status: 'ABORTED' }]],
  });
  hangUp();
  expect((await home.cluster('a')).lock).toBeUndefined();
  expect(await apply(fleetFile(), { skip: ['a'] })).toMatchObject({ status: 'SUCCEEDED' });
});

it('answers a repeated request with the first rollout, and refuses its key for another', async () => {
  const send = (tag: string) => home.client.fleet.apply('apps', { spec: fleetFile(tag) }, 'key');
  const [first, second] = await Promise.all([send('v1'), send('v1')]);
  await ended(first.id);

  expect([second.id, (await send('v1')).id]).toEqual([first.id, first.id]);
  await expect(send('v2')).rejects.toMatchObject(refusal(409, 'IdempotencyKeyReused'));
});

it('stores nothing if the plan has changed, or a confirmation is missing or stale', async () => {
  const spec = fleetFile();
  const { digest } = await home.client.fleet.plan('apps', { spec });
  await seedUnreachable('a', PROD, { fleet: clusterWith('a', PROD, '1-a').fleet });
  const send = (choices: object) => home.client.fleet.apply('apps', { spec, ...choices });

  await expect(send({ expectedDigest: digest })).rejects.toMatchObject(refusal(409, 'PlanChanged'));
  await expect(send({})).rejects.toThrow('--confirm flux/apps/web@0');
  await expect(send({ confirm: ['a@2'] })).rejects.toThrow('confirms nothing');
  expect(await home.client.fleet.list()).toEqual([]);
});

it('takes nothing from a cluster whose generation moves before its wave comes', async () => {
  const { endpoint, dialled, hangUp } = await silentPort();
  await home.seed('a', specAt(endpoint), { fleet: clusterWith('a', {}, '1-a').fleet });
  // Another run holds the lock, so the removal waits.
  const repair = await home.client.reconcile('a');
  await dialled;
  const { id } = await home.client.fleet.remove('apps', { confirm: ['a@1'] });
  await home.store.clusters.update(await home.cluster('a'), { generation: 2 });
  await home.client.cancel('a', repair.id);
  hangUp();

  expect((await ended(id)).failure?.message).toContain('moved from generation 1 to 2');
  expect(await home.client.fleet.get('apps')).toMatchObject({ state: 'Removing', clusterCount: 1 });
});

it('forgets a removed configuration with its revisions, and keeps only the released one before', async () => {
  const revisions: string[] = [];
  for (const tag of ['v1', 'v2']) {
    await apply(fleetFile(tag));
    revisions.push((await home.client.fleet.get('apps')).revision ?? '');
  }
  const stored = async () =>
    (await Promise.allSettled(revisions.map((each) => home.store.fleet.revision('apps', each)))).map(
      ({ status }) => status,
    );
  expect(await stored()).toEqual(['rejected', 'fulfilled']);

  expect(await ended((await home.client.fleet.remove('apps')).id)).toMatchObject({ status: 'SUCCEEDED' });

  expect(await stored()).toEqual(['rejected', 'rejected']);
  await expect(home.client.fleet.get('apps')).rejects.toMatchObject(refusal(404, 'NotFound'));
  await expect(home.client.fleet.remove('apps')).rejects.toMatchObject(refusal(404, 'NotFound'));
});

it('never takes a fleet file for a cluster, a cluster for a fleet file, or an empty request for a removal', async () => {
  await expect(home.client.apply('apps', { spec: fleetFile() })).rejects.toThrow('keelson fleet apply');
  for (const spec of [
    {},
    specAt(await closedPort()),
    { ...fleetFile(), flux: { other: configurationAt('v1') } },
  ]) {
    await expect(home.client.fleet.apply('apps', { spec })).rejects.toMatchObject(
      refusal(400, 'InvalidSpec'),
    );
  }
  const empty = { method: 'POST', body: '{}', headers: { 'content-type': 'application/json' } };
  expect((await home.request('/v1/fleet/apps/plan', empty)).status).toBe(400);
});

it('leaves the nodes of a cluster within reach when it is exported after a rollout', async () => {
  const spec = specAt(await closedPort());
  const cluster = await home.seed('a', spec, { generation: 2, appliedGeneration: 2 });
  await home.store.stateOf(cluster).putGeneration(2, generationOf(spec));
  await home.ended(home.client.importCluster('a', await home.client.exportCluster('a')));

  expect(await home.ended(home.client.destroy('a', { force: true }))).toMatchObject({ status: 'SUCCEEDED' });
});

describe("what 'up' pins", () => {
  async function pinsFor(
    labels: Labels,
    fleet?: Pin[],
    { isRepair = false, fields = {} } = {},
  ): Promise<Pin[]> {
    const agent = { labels: Object.entries(labels).map(([label, value]) => ({ label, value })) };
    const spec = specWith({ agent, ...fields });
    return (await planPins({ home: home.store, spec, previous: { ...generationOf(spec), fleet }, isRepair }))
      .pins;
  }
  const tagsOf = (pins: Pin[]) =>
    pins.map(({ configuration }) => configuration.git_repository?.repository_ref.tag);

  it('is the released revision, for a cluster that matches or is behind, and never in a repair', async () => {
    await apply();
    const first = await pinsFor(PROD);
    await apply(fleetFile('v2'));

    expect(tagsOf(first)).toEqual(['v1']);
    expect(tagsOf(await pinsFor(PROD, first))).toEqual(['v2']);
    expect(await pinsFor({})).toEqual([]);
    expect(await pinsFor(PROD, first, { isRepair: true })).toEqual(first);
    expect(await pinsFor(PROD, undefined, { isRepair: true })).toEqual([]);
  });

  it('is never a halted revision or selector, and takes none back', async () => {
    await apply();
    await seedUnreachable('a');
    await apply(fleetFile('v2', { selector: 'env' }));
    const halted = await home.store.fleet.revision(
      'apps',
      (await home.client.fleet.get('apps')).revision ?? '',
    );

    expect(tagsOf(await pinsFor(PROD))).toEqual(['v1']);
    expect(await pinsFor({ env: 'test' })).toEqual([]);
    expect(tagsOf(await pinsFor(PROD, [{ ...halted, labels: PROD }]))).toEqual(['v2']);
  });

  it('has new labels while the cluster matches', async () => {
    await apply();
    const labels = { ...PROD, site: 'north' };

    expect(await pinsFor(labels, await pinsFor(PROD))).toMatchObject([{ labels }]);
  });

  it("stays when the cluster drops out, and gives way to the cluster's own", async () => {
    await apply();
    const first = await pinsFor(PROD);
    await apply(fleetFile('v2'));

    expect(await pinsFor({}, first)).toEqual(first);
    expect(await pinsFor(PROD, first, { fields: { flux: { apps: configurationAt('mine') } } })).toEqual([]);
    await ended((await home.client.fleet.remove('apps')).id);
    expect(await pinsFor(PROD, first)).toEqual(first);
  });
});
