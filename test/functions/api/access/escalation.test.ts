import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { packArchive } from '../../../../shared/store/archive.ts';
import { Workflows } from '../../../../shared/store/workflows.ts';
import { FORBIDDEN, fleetFileFor, MISSING, openTeams, specFor } from './teams.ts';

let teams;
beforeEach(async () => {
  teams = await openTeams();
});
afterEach(() => teams.home.close());

const up = (client, name, labels, fields) => client.apply(name, { spec: specFor(name, labels, fields) });
const refusedFor = (words) => ({ ...FORBIDDEN, message: expect.stringContaining(words) });

describe('labels', () => {
  it('let an operator create a cluster only inside their grant, which is theirs before it is built', async () => {
    const operator = await teams.granted('op', 'operator');

    for (const labels of [undefined, { team: 'b' }])
      await expect(up(operator, 'new', labels)).rejects.toMatchObject(refusedFor("this spec's labels"));
    await expect(up(operator, 'theirs', { team: 'a' })).rejects.toMatchObject(refusedFor('exists already'));
    expect(await teams.home.store.clusters.get('new')).toBeUndefined();

    const { id } = await up(operator, 'new', { team: 'a' });
    expect(await operator.execution('new', id)).toMatchObject({ requestedBy: 'op' });
    expect((await operator.list()).map(({ name }) => name)).toEqual(['new', 'ours']);
  });

  it("may change only while the same grants match, whether they are the caller's or another's", async () => {
    const operator = await teams.granted('op', 'operator');
    await teams.granted('op', 'admin', 'tier=lab');
    await teams.granted('auditor', 'viewer', '!hidden');

    for (const label of [{ tier: 'lab' }, { hidden: '' }])
      await expect(up(operator, 'ours', { team: 'a', ...label })).rejects.toMatchObject(
        refusedFor('which grants'),
      );
    const agent = { labels: [{ label: 'tier', value: 'lab' }] };
    await expect(up(operator, 'ours', { team: 'a' }, { agent })).rejects.toMatchObject(FORBIDDEN);
    const restore = { snapshot: 'daily', spec: specFor('ours', { team: 'a', tier: 'lab' }) };
    await expect(operator.snapshots.restore('ours', restore)).rejects.toMatchObject(FORBIDDEN);

    await up(operator, 'ours', { team: 'a', site: 'north' });
    await up(await teams.granted('boss', 'admin', '*'), 'ours', { team: 'b' });
  });

  it("bring an operator of every cluster no grant of their own, also where IAM's policy admits them", async () => {
    await teams.granted('op', 'admin');
    await teams.granted('alice', 'admin');
    const operator = await teams.granted('op', 'operator', '*');

    await expect(up(operator, 'theirs', { team: 'a' })).rejects.toMatchObject(FORBIDDEN);
    await expect(up(teams.owner, 'theirs', { team: 'a' })).rejects.toMatchObject(
      refusedFor('a grant to alice'),
    );
    await up(teams.owner, 'theirs', { team: 'c' });
  });

  it('stop a run that has waited for the lock while the cluster passed to another team', async () => {
    const { home } = teams;
    const started = await (await teams.granted('op', 'operator')).destroy('ours');
    await home.store.clusters.updateIfIdle(await home.cluster('ours'), { labels: { team: 'b' } });
    await Workflows.prototype.start.call(home.services.workflows, await home.store.runs.get(started));

    expect((await home.ended(started)).failure).toMatchObject({
      step: 'Lock',
      message: expect.stringContaining('labels have changed'),
    });
    expect((await home.cluster('ours')).lifecycle).toBeUndefined();
  });

  it("do not pull in another's fleet configuration, with its secrets", async () => {
    const operator = await teams.granted('op', 'operator');
    for (const [name, selector] of Object.entries({ pay: 'app=pay', shop: 'team=a,app=shop', base: 'team' }))
      await teams.owner.fleet.apply(name, { spec: fleetFileFor(name, selector), skip: ['ours', 'theirs'] });

    for (const name of ['ours', 'new'])
      await expect(up(operator, name, { team: 'a', app: 'pay' })).rejects.toMatchObject(
        refusedFor('fleet configuration'),
      );
    await up(operator, 'new', { team: 'a', app: 'shop' });
  });

  it('answer a repeated request alike, though the first has changed them', async () => {
    const { home } = teams;
    const operator = await teams.granted('op', 'operator');
    const labels = { team: 'a', site: 'north' };
    const send = () => operator.apply('ours', { spec: specFor('ours', labels) }, 'key');
    const { id } = await send();
    await home.store.clusters.updateIfIdle(await home.cluster('ours'), { labels });

    expect((await send()).id).toBe(id);
    expect(await teams.owner.history.trail({ by: 'op' })).toMatchObject([{ action: 'up', cluster: 'ours' }]);
  });
});

describe('a fleet configuration', () => {
  const apply = (client, selector, name = 'apps') =>
    client.fleet.apply(name, { spec: fleetFileFor(name, selector) });

  it("needs an admin of all that it could ever select, not just of today's clusters", async () => {
    const admin = await teams.granted('lead', 'admin');

    await expect(apply(await teams.granted('op', 'operator', '*'), 'team=a')).rejects.toMatchObject(
      FORBIDDEN,
    );
    for (const selector of ['app=none', 'team', 'team!=b'])
      await expect(apply(admin, selector)).rejects.toMatchObject(refusedFor('could pick'));
    expect(await teams.owner.fleet.list()).toEqual([]);

    const { id } = await apply(admin, 'team=a');
    expect((await admin.fleet.rollout('apps', id)).waves).toMatchObject([[{ cluster: 'ours' }]]);
  });

  it("cannot be taken from another team, or off a cluster that is another's now", async () => {
    const admin = await teams.granted('lead', 'admin');
    await apply(teams.owner, 'team=b');
    const fleet = { pins: [{ name: 'old', revision: '1-a', pruning: [] }], own: [] };
    await teams.home.store.clusters.updateIfIdle(await teams.home.cluster('theirs'), { fleet });

    for (const name of ['apps', 'old'])
      await expect(apply(admin, 'team=a', name)).rejects.toMatchObject(FORBIDDEN);
    await expect(admin.fleet.remove('apps')).rejects.toMatchObject(MISSING);
    expect(await admin.fleet.list()).toEqual([]);
  });

  it('stays with its team while it is being removed', async () => {
    const admin = await teams.granted('lead', 'admin');
    await admin.fleet.cancel('apps', (await apply(admin, 'team=a,app=none')).id);
    const { id } = await admin.fleet.remove('apps');

    expect(await admin.fleet.list()).toMatchObject([{ name: 'apps', rolloutId: id }]);
    await expect(
      (await teams.granted('other', 'admin', 'team=b')).fleet.rollout('apps', id),
    ).rejects.toMatchObject(MISSING);
  });
});

describe("what is another's", () => {
  it.for([
    { ssh_agent_auth: true },
    { ssh_agent_key: `SHA256:${'A'.repeat(43)}` },
    { ssh_client: { identities: [{ agent_key: `SHA256:${'A'.repeat(43)}` }] } },
  ])("includes the owner's SSH agent, which no token's spec may use: %j", async (fields) => {
    const boss = await teams.granted('boss', 'admin', '*');
    const spec = specFor('ours', { team: 'a' }, fields);

    await expect(boss.plan('ours', spec)).rejects.toMatchObject(refusedFor('SSH agent'));
    await teams.owner.plan('ours', spec);
  });

  it("includes a cluster's id, under which an import would reach its keys", async () => {
    const { home, owner } = teams;
    const theirs = await home.cluster('theirs');
    const archive = await packArchive({ ...theirs, name: 'twin' }, home.store.stateOf(theirs));

    await expect(owner.importCluster('twin', archive)).rejects.toThrow('already, as "theirs"');
    expect(await home.store.clusters.get('twin')).toBeUndefined();
  });

  it('includes the past of a name that another team had', async () => {
    const { home } = teams;
    const [earlier, later] = [
      await teams.granted('bob', 'operator', 'team=b'),
      await teams.granted('op', 'operator'),
    ];
    await earlier.kubeconfig('theirs');
    const { id } = await earlier.destroy('theirs');
    await home
      .seedLockHolder('theirs')
      .then(({ id: holder }) => home.services.table.delete({ pk: 'RUNS#theirs', sk: holder }));
    await home.store.clusters.delete(await home.cluster('theirs'));

    expect(await earlier.executions('theirs')).toMatchObject([{ id }]);
    await expect(later.executions('theirs')).rejects.toMatchObject(MISSING);

    const { id: first } = await up(later, 'theirs', { team: 'a' });
    expect(await later.executions('theirs')).toMatchObject([{ id: first }]);
    expect(await later.history.audit('theirs')).toEqual([]);
    await expect(later.progress('theirs', id)).rejects.toMatchObject(MISSING);
    expect((await earlier.execution('theirs', id)).operation).toBe('destroy');
  });

  it("is not named by a page's cursor", async () => {
    await teams.seed('hidden', { team: 'b' });
    await teams.seed('zulu', { team: 'a' });
    const viewer = await teams.granted('eve', 'viewer');
    const page = (after) => viewer.call('listClusters', { query: { limit: 1, after } });

    expect(await page()).toMatchObject({ items: [{ name: 'ours' }], next: 'ours' });
    expect(await page('ours')).toEqual({ items: [expect.objectContaining({ name: 'zulu' })] });
  });
});

it('keeps a trail of refusals, reads of specs and runs, of which each sees their share', async () => {
  const [ours, theirs] = [
    await teams.granted('op', 'operator'),
    await teams.granted('bob', 'viewer', 'team=b'),
  ];
  await ours.history.spec('ours', 1);
  await ours.check('ours');
  await expect(ours.destroy('theirs')).rejects.toMatchObject(MISSING);
  await expect(ours.tokens.list()).rejects.toMatchObject(FORBIDDEN);
  const lines = async (client) =>
    (await client.history.trail())
      .map(({ by, action, cluster = 'home' }) => `${by} ${action} ${cluster}`)
      .sort();

  expect(await lines(ours)).toEqual(['op check ours', 'op read spec ours']);
  expect(await lines(theirs)).toEqual(['op refused theirs']);
  expect(await lines(teams.owner)).toEqual([
    ...['alice add grant home', 'alice add grant home', 'op check ours', 'op read spec ours'],
    ...['op refused home', 'op refused theirs'],
  ]);
  expect(await theirs.history.audit('theirs')).toMatchObject([
    { detail: expect.stringContaining('DELETE /v1/clusters/theirs') },
  ]);
});
