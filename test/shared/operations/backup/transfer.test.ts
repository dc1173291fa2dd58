// Real bash and the real scripts, behind an SSH server on loopback, against an embedded home's table and blobs.
import { execFileSync } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import {
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, it, onTestFinished, vi } from 'vitest';
import { backupFunctions, keylessFunctions } from '../../../../shared/host/backup-script.ts';
import { blankCluster } from '../../../../shared/model/cluster.ts';
import { dropSentBackup, fetchBackup, sendBackup } from '../../../../shared/operations/backup/transfer.ts';
import { generateClusterKeys } from '../../../../shared/pki/cluster-keys.ts';
import { generateRecoveryKey, successorOf } from '../../../../shared/pki/recovery-key.ts';
import { Connections } from '../../../../shared/ssh/connections.ts';
import { PART_BYTES } from '../../../../shared/store/backup-copies.ts';
import { renderInput } from '../../../support/fixtures.ts';
import { specAt, TestHome } from '../../../support/home.ts';
import { startServer } from '../../ssh/server.ts';

const home = await TestHome.open();
afterAll(() => home.close());

const recoveryKey = generateRecoveryKey(randomUUID());
const keys = { ...(await generateClusterKeys('cluster.local')), recoveryKey };
const NEVER = Number.POSITIVE_INFINITY;

async function setUp() {
  const folder = mkdtempSync(join(tmpdir(), 'keelson-'));
  const spec = specAt((await startServer()).endpoint);
  const node = { ...spec.nodes[0], user: 'root' };
  const connections = new Connections(spec, { node: async () => undefined, bastion: async () => undefined });
  onTestFinished(() => {
    connections.close();
    vi.restoreAllMocks();
    rmSync(folder, { recursive: true });
  });
  const cluster = blankCluster('edge');
  const copies = home.store.copiesOf(cluster);
  const host = {
    session: await connections.to(node),
    functions: `${keylessFunctions(spec, node)}\nfolder=${folder}`,
  };
  const pathOf = (name) => join(folder, `${name}.backup`);
  let saved = 0;
  return {
    folder,
    host,
    copies,
    pathOf,
    blobs: () => readdirSync(home.paths.blobs).filter((name) => name.includes(cluster.id)),
    names: async () => (await copies.whole()).map(({ name }) => name),
    save(name, bytes = 100) {
      writeFileSync(join(folder, 'data'), randomBytes(bytes));
      const functions = backupFunctions({ ...renderInput(spec), keys });
      execFileSync('bash', [
        '-ec',
        `${functions}\nfolder=${folder}\nlock_folder\npack ${folder}/data ${name}`,
      ]);
      const savedAt = new Date(Date.UTC(2030, 0, ++saved)).toISOString();
      return { name, host: 'n1', savedAt, bytes: statSync(pathOf(name)).size };
    },
    fetch: (original, changes = {}) =>
      fetchBackup(original, { from: host, copies, recoveryKey, deadlineMs: NEVER, ...changes }),
  };
}

it('moves a backup to the home and back a part at a time, and offers it only once it is whole', async () => {
  const { folder, host, copies, pathOf, names, save, fetch } = await setUp();
  const original = save('large', 2 * PART_BYTES);
  const put = vi.spyOn(home.services.blobs, 'put');

  expect([await fetch(original, { deadlineMs: 0 }), await names()]).toEqual([false, []]);
  expect(await fetch(original, { recoveryKey: successorOf(recoveryKey) })).toBe(true);
  expect(put.mock.calls.map(([, part]) => part.length)).toEqual([
    PART_BYTES,
    PART_BYTES,
    original.bytes % PART_BYTES,
  ]);

  const [copy] = await copies.whole();
  const send = (deadlineMs) => sendBackup(copy, { to: host, copies, file: '.incoming-2', deadlineMs });
  const received = join(folder, '.incoming-2');
  writeFileSync(join(folder, '.incoming-1'), 'from an earlier restore');
  expect([await send(0), await send(0)]).toEqual([false, false]);
  truncateSync(received, PART_BYTES + 5);
  expect(await send(NEVER)).toBe(true);
  expect(readFileSync(received).equals(readFileSync(pathOf('large')))).toBe(true);
  expect(statSync(received).mode & 0o777).toBe(0o600);
  await dropSentBackup(host);
  expect(readdirSync(folder).sort()).toEqual(['data', 'large.backup']);
});

it('never takes the bytes that a script left unread for commands', async () => {
  const { folder, host } = await setUp();
  const input = Buffer.from(`touch ${folder}/ran\n`.repeat(50_000));
  expect(await host.session.run('exit 3', { input })).toMatchObject({ code: 3 });
  expect(readdirSync(folder)).toEqual([]);
});

it('keeps nothing of a copy that fails, and loses no older one to it', async () => {
  const { pathOf, blobs, names, save, fetch } = await setUp();
  for (const name of ['a', 'b', 'c']) await fetch(save(name));
  const before = blobs();
  const { put } = home.services.blobs;
  const flipped = (bytes) =>
    Buffer.concat([bytes.subarray(0, -70), Buffer.from([~bytes.at(-70)]), bytes.subarray(-69)]);
  const inHome = (write) => vi.spyOn(home.services.blobs, 'put').mockImplementationOnce(write);
  const faults = [
    ['is damaged', (path) => writeFileSync(path, flipped(readFileSync(path)))],
    ['is damaged', (path) => truncateSync(path, 100)],
    ['was deleted', (path) => rmSync(path)],
    ['is damaged', () => inHome((name, part) => put(name, flipped(part)))],
    ['no space', () => inHome(() => Promise.reject(new Error('no space')))],
  ];
  for (const [message, cause] of faults) {
    const original = save('d');
    cause(pathOf('d'));
    await expect(fetch(original)).rejects.toThrow(message);
  }
  await expect(fetch(save('d'), { recoveryKey: generateRecoveryKey(randomUUID()) })).rejects.toThrow(
    'a recovery key that this home lacks',
  );

  expect([await names(), blobs()]).toEqual([['c', 'b', 'a'], before]);
});

it('keeps the newest three, one to a name, and drops a copy that nobody goes on with', async () => {
  const { copies, blobs, names, save, fetch } = await setUp();
  for (const name of ['a', 'b', 'c', 'd', 'c']) await fetch(save(name));
  const abandoned = await copies.begin(save('e'));
  await copies.putPart(abandoned, 0, Buffer.from('part'));

  await copies.prune(Date.now());
  expect([await names(), blobs().length]).toEqual([['c', 'd', 'b'], 4]);
  await copies.prune(Date.now() + 3_600_000);
  expect(await copies.putPart(abandoned, 0, Buffer.from('late'))).toBe(false);
  expect([await copies.markWhole(abandoned), blobs().length]).toEqual([false, 3]);
  await copies.deleteAll();
  expect([await names(), blobs()]).toEqual([[], []]);
});
