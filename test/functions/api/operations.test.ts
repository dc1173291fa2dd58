import { randomUUID } from 'node:crypto';
import { afterAll, expect, it } from 'vitest';
import { generateRecoveryKey } from '../../../shared/pki/recovery-key.ts';
import { specAt, TestHome } from '../../support/home.ts';
import { closedPort } from '../../support/loopback.ts';

const home = await TestHome.open();
const { client } = home;
const spec = specAt(await closedPort());
afterAll(() => home.close());

const failureOf = async (started) => (await home.ended(started)).failure.message;

it('refuses to back up or rotate what Keelson has not built, or no longer owns', async () => {
  const cases = {
    Linked: { linked: true },
    Exported: { lifecycle: 'exported', exportedAt: 'then' },
    NotBuilt: { appliedGeneration: 0 },
  };
  for (const [code, fields] of Object.entries(cases)) {
    const { name } = await home.seed(code.toLowerCase(), spec, fields);
    await expect(client.snapshots.save(name)).rejects.toMatchObject({ code });
    await expect(client.snapshots.recoveryKey(name)).rejects.toMatchObject({ code });
    await expect(client.rotate(name, { kind: 'ca' })).rejects.toMatchObject({ code });
  }
});

it('refuses names and options that make no sense', async () => {
  await home.seed('strict', spec);
  for (const name of ['../x', 'latest', 'generation-1', '2030', 'a b'])
    await expect(client.snapshots.save('strict', name)).rejects.toMatchObject({ status: 400 });
  for (const request of [
    { kind: 'ca', services: ['etcd'] },
    { kind: 'certificates', finish: true },
    { kind: 'ca', force: true },
  ])
    await expect(client.rotate('strict', request)).rejects.toMatchObject({ status: 400 });
  expect(await failureOf(client.rotate('strict', { kind: 'ca', finish: true }))).toContain(
    'no such rotation',
  );
});

it('changes no key while a host is out of reach, or a change is unfinished', async () => {
  const state = home.store.stateOf(await home.seed('away', spec));
  const before = await state.keys();
  expect(await failureOf(client.rotate('away', { kind: 'encryption-key' }))).toContain('unreachable');
  expect(await state.keys()).toEqual(before);
  await home.seed('half', spec, { appliedGeneration: 2 });
  expect(await failureOf(client.rotate('half', { kind: 'ca' }))).toContain('not applied whole');
});

it("takes a lost cluster's id from its recovery key, unless that id or name is in use", async () => {
  const id = randomUUID();
  const request = { snapshot: 'latest', spec, recoveryKey: generateRecoveryKey(id) };
  await expect(client.snapshots.restore('lost', { snapshot: 'latest', spec })).rejects.toThrow(
    'recovery key',
  );
  expect(await failureOf(client.snapshots.restore('lost', request))).toContain('unreachable');
  expect(await home.cluster('lost')).toMatchObject({ id, generation: 0 });
  await expect(client.snapshots.restore('twin', request)).rejects.toThrow('already, as "lost"');
  await home.seed('other', spec);
  await expect(client.snapshots.restore('other', request)).rejects.toMatchObject({ code: 'AlreadyExists' });
  expect(home.log.join()).not.toContain(request.recoveryKey.split('.')[2]);
});

it('lets nothing but a restore follow one that was interrupted', async () => {
  await home.seed('torn', spec, { lifecycle: 'restoring' });
  expect(await failureOf(client.apply('torn', { spec }))).toContain('A restore was interrupted');
  await expect(client.reconcile('torn')).rejects.toThrow('A restore has not finished');
  await expect(client.resume('torn')).rejects.toThrow('A restore has not finished');
});

it('pins a new host key for a node that exists, and not during a run', async () => {
  const request = { node: 'n1', fingerprint: `SHA256:${'B'.repeat(43)}` };
  await home.seed('rebuilt', spec);
  await client.trust('rebuilt', request);
  expect((await client.status('rebuilt')).nodes[0].hostKey).toBe(request.fingerprint);
  await expect(client.trust('rebuilt', { ...request, node: 'n9' })).rejects.toMatchObject({ status: 404 });
  await expect(client.trust('rebuilt', { ...request, node: undefined })).rejects.toThrow('no bastion');
  await home.seedLockHolder('rebuilt');
  await expect(client.trust('rebuilt', request)).rejects.toMatchObject({ code: 'Busy' });
});
