import { afterAll, expect, it } from 'vitest';
import { openExport, sealExport } from '../../../cli/home/export-file.ts';
import { specAt, TestHome } from '../../support/home.ts';
import { closedPort } from '../../support/loopback.ts';

const [from, to] = [await TestHome.open(), await TestHome.open()];
const spec = specAt(await closedPort());
afterAll(() => Promise.all([from.close(), to.close()]));

async function stateIn(home: TestHome, name: string): Promise<unknown[]> {
  const cluster = await home.cluster(name);
  const state = home.store.stateOf(cluster);
  return Promise.all([cluster.id, state.generation(), state.keys(), state.nodes(), state.certificates('n1')]);
}

async function exported(name: string): Promise<string> {
  await from.seed(name, spec);
  return from.client.exportCluster(name);
}

it('moves the id, spec, keys and pins, under a later tenure, and starts a repair', async () => {
  const started = await to.client.importCluster('moving', await exported('moving'));
  expect(await to.ended(started)).toMatchObject({ repair: true, failure: { step: 'Plan' } });
  expect(await stateIn(to, 'moving')).toEqual(await stateIn(from, 'moving'));
  expect((await to.cluster('moving')).tenure).toBeGreaterThan((await from.cluster('moving')).tenure ?? 0);
  expect((await to.client.kubeconfig('moving')).user).toBe('alice');
});

it('leaves the old home able only to forget the cluster, without dialling its hosts', async () => {
  await exported('gone');
  const { client } = from;
  expect((await from.ended(client.apply('gone', { spec }))).failure?.message).toContain(
    'belongs to another home',
  );
  expect((await from.ended(client.plan('gone', spec))).failure?.message).toContain('belongs to another home');
  await expect(client.reconcile('gone')).rejects.toMatchObject({ code: 'NotRepairable' });
  await expect(client.kubeconfig('gone')).rejects.toMatchObject({ code: 'Exported' });
  expect(await from.ended(client.destroy('gone'))).toMatchObject({
    status: 'SUCCEEDED',
    plan: { removals: [] },
  });
});

it('lets the old home export again, and take the cluster back', async () => {
  await exported('back');
  await from.ended(from.client.importCluster('back', await from.client.exportCluster('back')));
  expect((await from.cluster('back')).lifecycle).toBeUndefined();
});

it('does not export under a run', async () => {
  await from.seed('busy', spec);
  await from.seedLockHolder('busy');
  await expect(from.client.exportCluster('busy')).rejects.toMatchObject({ code: 'Busy' });
});

it('imports neither over a cluster, under another name, nor from a damaged archive', async () => {
  const archive = await exported('taken');
  const own = await to.seed('taken', spec);
  await expect(to.client.importCluster('taken', archive)).rejects.toMatchObject({ code: 'AlreadyExists' });
  await expect(to.client.importCluster('other', archive)).rejects.toMatchObject({ code: 'InvalidArchive' });
  await expect(to.client.importCluster('taken', archive.slice(0, -40))).rejects.toMatchObject({
    code: 'InvalidArchive',
  });
  expect(await to.cluster('taken')).toEqual(own);
});

it('opens an exported file only with its passphrase and its name', () => {
  const archive = btoa('every key');
  const file = sealExport('edge', archive, 'a long passphrase');
  expect(openExport(file, 'a long passphrase')).toEqual({ cluster: 'edge', archive });
  expect(() => openExport(file, 'another passphrase')).toThrow('passphrase is wrong');
  expect(() => openExport(file.replace('"edge"', '"core"'), 'a long passphrase')).toThrow('damaged');
  expect(() => openExport('nodes: []', 'a long passphrase')).toThrow("not written by 'keelson export'");
});
