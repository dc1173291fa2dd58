// On what these commits really stored. scripts/capture-release.mjs made the files in released/.
import { readFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { DynamoDBDocumentClient, GetCommand, PutCommand } from '@aws-sdk/lib-dynamodb';
import { afterAll, beforeEach, describe, expect, it } from 'vitest';
import { openExport } from '../../../cli/home/export-file.ts';
import { TABLE_NAME } from '../../../infra/embedded/database.ts';
import { localClientConfig } from '../../../infra/embedded/sockets.ts';
import { decrypt, encrypt } from '../../../shared/base/cipher.ts';
import { FORMAT_VERSION } from '../../../shared/format/migrations.ts';
import { renderHost } from '../../../shared/host/render.ts';
import { lifetimeMsOf } from '../../../shared/pki/node-certificates.ts';
import { openContents, sealContents } from '../../../shared/pki/recovery-key.ts';
import { restoreFaults } from '../../../shared/plan/restore.ts';
import { enforcesPolicy } from '../../../shared/spec/network-settings.ts';
import { probesNetwork } from '../../../shared/spec/probe.ts';
import { packArchive, unpackArchive } from '../../../shared/store/archive.ts';
import { factsOf } from '../../support/fixtures.ts';
import { TestHome } from '../../support/home.ts';

const RELEASES = ['8efeff0', '2a9e923'];
/** It has all that was added to format 1 after the releases. */
const LAST_OF_FORMAT_1 = 'a644697';
const CLUSTER_KEY = { pk: 'CLUSTERS', sk: 'old' };

const home = await TestHome.open();
const client = DynamoDBDocumentClient.from(new DynamoDBClient(localClientConfig(home.paths.tableSocket)));
afterAll(() => {
  client.destroy();
  return home.close();
});

const putRaw = (Item) => client.send(new PutCommand({ TableName: TABLE_NAME, Item }));
const getRaw = async (Key) => (await client.send(new GetCommand({ TableName: TABLE_NAME, Key }))).Item;
const unzipped = (packed: string) => JSON.parse(gunzipSync(Buffer.from(packed, 'base64')).toString());

function capturedBy(commit: string) {
  const captured = JSON.parse(readFileSync(`test/shared/format/released/${commit}.json`, 'utf8'));
  const { archive } = openExport(captured.exported, captured.passphrase);
  const master = Buffer.from(captured.key, 'base64');
  const load = async (): Promise<void> => {
    home.services.dataKeys = {
      generate: async (context) => ({ key: master, wrapped: encrypt(master, master, context) }),
      unwrap: async (wrapped, context) => decrypt(master, wrapped, context),
    };
    for (const { expires, ...item } of captured.items) await putRaw(item);
  };
  return { ...captured, archive, written: unzipped(archive), load };
}

describe.for([...RELEASES, LAST_OF_FORMAT_1])('what %s stored', (commit) => {
  const { archive, written, items, sealedKeys, load } = capturedBy(commit);
  const { format, cluster, ...contents } = written;
  const { health, ...head } = cluster;
  const opened = unpackArchive(archive);
  const { clusters } = home.store;
  beforeEach(load);

  it('opens as an export, with every field that it had', () => {
    expect(format).toBe(1);
    const { hasBackups, ...generation } = contents.generation;
    expect(opened).toMatchObject({ ...contents, generation, cluster: head, format: FORMAT_VERSION });
    expect(opened.generation.backupFormat).toBe(hasBackups ? 1 : undefined);
    expect(opened.cluster.health.checkedAt).toBe(health.checkedAt);
    expect(opened.cluster.health.checks).toContainEqual(
      expect.objectContaining({ type: 'Nodes', status: 'True' }),
    );
    expect(opened.nodes.map(({ record }) => [record.name, record.etcdListed])).toEqual([
      ['c1', true],
      ['w1', false],
    ]);
  });

  it('opens as a home, to the same state', async () => {
    const stored = await home.cluster('old');
    expect(unzipped(await packArchive(stored, home.store.stateOf(stored)))).toEqual(opened);
  });

  it('keeps its history', async () => {
    const itemsIn = (partition: string) => items.filter(({ pk }) => pk.startsWith(partition));
    const [{ id }] = itemsIn('RUNS#');
    const execution = await home.client.execution('old', id);

    expect(execution).toMatchObject({
      status: 'SUCCEEDED',
      plan: { hosts: [{ name: 'c1' }, { name: 'w1' }] },
    });
    const events = await home.store.runs.progress({ cluster: 'old', id }, {});
    expect(events.items).toHaveLength(itemsIn('PROGRESS#').length);
    expect((await home.store.audit.list('old', {})).items).toContainEqual(
      expect.objectContaining({ action: 'kubeconfig', at: itemsIn('AUDIT#')[0].at }),
    );
  });

  it('means what it meant, whatever the defaults are now', () => {
    const { spec } = opened.generation;
    const isRelease = RELEASES.includes(commit);
    expect([enforcesPolicy(spec), probesNetwork(spec)]).toEqual([!isRelease, !isRelease]);
    expect(spec.upgrade_strategy.drain).toBe(isRelease ? false : undefined);
    expect(spec.certificates.lifetime).toBe(isRelease ? '365d' : '36500d');
    // Otherwise a repair would issue them all again.
    const lifetimes = opened.nodes.flatMap(({ certificates }) =>
      Object.values(certificates).map((each) => each.lifetimeMs),
    );
    expect(new Set(lifetimes)).toEqual(new Set([lifetimeMsOf(spec)]));
  });

  it('is left as it is by a read', async () => {
    await home.client.status('old');
    expect(await getRaw(CLUSTER_KEY)).toEqual(items.find(({ pk }) => pk === 'CLUSTERS'));
  });

  it('is migrated whole by a change to a part of an item, and once if several race', async () => {
    const before = await home.cluster('old');
    const lock = { runId: 'r', operation: 'converge', executionArn: 'r' } as const;
    const [isHealthKept, ...locks] = await Promise.all([
      clusters.recordHealth(before, { checkedAt: '2000-01-01T00:00:00.000Z', checks: [] }),
      ...[1, 2, 3].map(() => clusters.takeLock(before, lock)),
    ]);
    await home.store.stateOf({ ...before, epoch: 2 }).updateNode('c1', { message: 'changed' });

    expect([isHealthKept, ...locks.sort()]).toEqual([false, false, false, true]);
    expect(await getRaw(CLUSTER_KEY)).toEqual({
      ...CLUSTER_KEY,
      ...before,
      lock,
      epoch: expect.toSatisfy((epoch) => epoch > before.epoch),
      revision: before.epoch,
      format: FORMAT_VERSION,
    });
    expect(await getRaw({ pk: `CLUSTER#${before.id}`, sk: 'NODE#c1' })).toMatchObject({
      format: FORMAT_VERSION,
      etcdListed: true,
      message: 'changed',
    });
  });

  if (!sealedKeys) return;

  it("opens as a backup, which fits the cluster's spec", () => {
    const backup = openContents(written.keys.recoveryKey, sealedKeys);
    expect(backup).toMatchObject({ cluster: 'old', keys: written.keys, release: written.generation.release });
    expect(restoreFaults(backup, opened.generation.spec)).toEqual([]);
  });

  it("is rendered into the hosts' timer as the same bytes, until an up raises its format", () => {
    const { generation, keys, nodes } = opened;
    const [node] = generation.spec.nodes;
    const input = {
      ...generation,
      clusterId: cluster.id,
      node,
      facts: factsOf(node),
      keys,
      certificates: nodes[0].certificates,
    };
    const rendered = (changes) => JSON.stringify(renderHost({ ...input, ...changes }).components);

    expect(rendered({})).toContain(`sealed_keys='${sealedKeys}'`);
    expect(rendered({ backupFormat: FORMAT_VERSION })).not.toContain(sealedKeys);
  });
});

describe('between formats', () => {
  const { written, items, sealedKeys, load } = capturedBy('2a9e923');
  const NEWER = `written by a newer Keelson (format ${FORMAT_VERSION + 1}`;
  const { clusters } = home.store;
  beforeEach(load);

  it('reads the health that a step of the old release writes after the item was migrated', async () => {
    await putRaw({
      ...(await getRaw(CLUSTER_KEY)),
      format: 2,
      health: { ...written.cluster.health, ready: false },
    });
    expect((await home.cluster('old')).health.checks).toMatchObject([{ type: 'Nodes', status: 'False' }]);
  });

  it.for([
    [{}, undefined],
    [{ isRekeying: true }, 'rekeying'],
    [{ isRekeying: true, isRestoring: true }, 'restoring'],
    [{ isRestoring: true, destroying: true }, 'destroying'],
    [{ destroying: true, exportedAt: '2026-01-01T00:00:00.000Z' }, 'exported'],
  ])('reads the flags %j as one state, and stores it so', async ([flags, lifecycle]) => {
    await putRaw({ ...(await getRaw(CLUSTER_KEY)), ...flags });
    const read = await home.cluster('old');
    expect([read.lifecycle, read.exportedAt]).toEqual([lifecycle, flags.exportedAt]);

    await clusters.updateIfIdle(read, { troubledChecks: 1 });
    const { destroying, isRestoring, isRekeying, ...stored } = await getRaw(CLUSTER_KEY);
    expect([stored.lifecycle, destroying ?? isRestoring ?? isRekeying]).toEqual([lifecycle, undefined]);
  });

  it('neither changes, replaces nor deletes an item of a newer format', async () => {
    const read = await home.cluster('old');
    const nodeKey = { pk: `CLUSTER#${read.id}`, sk: 'NODE#w1' };
    const newer = [];
    for (const key of [CLUSTER_KEY, nodeKey])
      newer.push({ ...(await getRaw(key)), format: FORMAT_VERSION + 1 });
    for (const item of newer) await putRaw(item);

    await expect(clusters.updateIfIdle(read, { troubledChecks: 1 })).rejects.toThrow(NEWER);
    expect(await clusters.replace(read, read)).toBe(false);
    await expect(home.store.stateOf(read).deleteNode('w1')).rejects.toThrow();
    expect([await getRaw(CLUSTER_KEY), await getRaw(nodeKey)]).toEqual(newer);
  });

  it('refuses a sealed value, an export and a backup of a newer format, and says so', async () => {
    const format = FORMAT_VERSION + 1;
    const item = items.find(({ sk }) => sk.startsWith('GENERATION#'));
    await putRaw({ ...item, sealed: { ...item.sealed, format } });
    const archive = gzipSync(JSON.stringify({ format })).toString('base64');
    const { recoveryKey } = written.keys;
    const backup = sealContents(recoveryKey, openContents(recoveryKey, sealedKeys), format);

    await expect(home.store.stateOf(await home.cluster('old')).generation()).rejects.toThrow(NEWER);
    await expect(home.client.importCluster('old', archive)).rejects.toThrow(NEWER);
    expect(() => openContents(recoveryKey, backup)).toThrow(NEWER);
  });
});
