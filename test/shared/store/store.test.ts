import { randomBytes } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { DynamoDBClient, UpdateItemCommand } from '@aws-sdk/client-dynamodb';
import { afterAll, describe, expect, it } from 'vitest';
import { z } from 'zod';
import { TABLE_NAME } from '../../../infra/embedded/database.ts';
import { localClientConfig } from '../../../infra/embedded/sockets.ts';
import type { SealContext } from '../../../shared/base/cipher.ts';
import { FORMAT_VERSION } from '../../../shared/format/migrations.ts';
import { blankCluster, type Lock } from '../../../shared/model/cluster.ts';
import { UNISSUED_KEYS } from '../../../shared/pki/cluster-keys.ts';
import { Vault } from '../../../shared/store/vault.ts';
import { generationOf, specWith } from '../../support/fixtures.ts';
import { recordOf, TestHome } from '../../support/home.ts';

const home = await TestHome.open();
const { clusters, runs } = home.store;
afterAll(() => home.close());

const TEXT = { name: 'text', shape: z.string() };
const lockOf = (runId: string): Lock => ({ runId, operation: 'converge', executionArn: runId });

describe('the vault', () => {
  const vault = (): Vault => new Vault(home.services.dataKeys, home.services.blobs);
  const context: SealContext = { cluster: 'a', purpose: 'keys' };

  it('opens a value only for the cluster and purpose that it was sealed for', async () => {
    const sealed = await vault().seal('secret', context);
    expect(await vault().open(sealed, context, TEXT)).toBe('secret');
    await expect(vault().open(sealed, { ...context, cluster: 'b' }, TEXT)).rejects.toThrow('authenticate');
    await expect(vault().open(sealed, { ...context, purpose: 'plan' }, TEXT)).rejects.toThrow('authenticate');
  });

  it.each(['data', 'wrappedKey'] as const)('notices a changed bit anywhere in the %s', async (field) => {
    const sealed = (await vault().seal('secret', context)) as { data: string; wrappedKey: string };
    const bytes = Buffer.from(sealed[field], 'base64');
    for (const [index, byte] of bytes.entries()) {
      const tampered = { ...sealed, [field]: Buffer.from(bytes.with(index, byte ^ 1)).toString('base64') };
      await expect(vault().open(tampered, context, TEXT)).rejects.toThrow('authenticate');
    }
  });

  it('keeps a value that is too large for an item in a blob, until it is discarded', async () => {
    const value = randomBytes(400_000).toString('base64');
    const sealed = await vault().seal(value, context);
    expect(JSON.stringify(sealed).length).toBeLessThan(1000);
    expect(await vault().open(sealed, context, TEXT)).toBe(value);
    await vault().discard(sealed);
    expect(readdirSync(home.paths.blobs)).toEqual([]);
  });
});

describe('the store on dynalite', () => {
  it('gives racing creators one id, and racing contenders one lock', async () => {
    const read = await Promise.all(Array.from({ length: 10 }, () => clusters.getOrCreate('race')));
    expect(new Set(read.map(({ id }) => id)).size).toBe(1);
    const won = await Promise.all(
      read.map((cluster, index) => clusters.takeLock(cluster, lockOf(`r${index}`))),
    );
    expect(won.filter(Boolean)).toHaveLength(1);
    expect(await home.cluster('race')).toMatchObject({ lock: lockOf(`r${won.indexOf(true)}`) });
  });

  it('lets a superseded holder neither write, release nor delete the cluster', async () => {
    await clusters.takeLock(await clusters.getOrCreate('stale'), lockOf('old'));
    const old = await home.cluster('stale');
    await clusters.takeLock(old, lockOf('new'));

    await expect(clusters.update(old, { generation: 9 })).rejects.toThrow('no longer holds the lock');
    await expect(clusters.delete(old)).rejects.toThrow('no longer holds the lock');
    await clusters.release(old, { generation: 9 });
    expect(await home.cluster('stale')).toMatchObject({ generation: 0, lock: lockOf('new') });
  });

  it('does not let a check write once a run has come and gone', async () => {
    const read = await clusters.getOrCreate('checked');
    await clusters.takeLock(read, lockOf('run'));
    await clusters.release(await home.cluster('checked'), {});
    expect(await clusters.updateIfIdle(read, { troubledChecks: 1 })).toBe(false);
    expect(await clusters.updateIfIdle(await home.cluster('checked'), { troubledChecks: 1 })).toBe(true);
  });

  it('refuses an older epoch every item that a newer one has written', async () => {
    const at = (epoch: number) => home.store.stateOf({ ...blankCluster('fenced', 'fenced'), epoch });
    const writes = (epoch: number) => [
      () => at(epoch).putGeneration(1, generationOf(specWith())),
      () => at(epoch).putNode(recordOf('n1')),
      () => at(epoch).putCertificates('n1', {}),
      () => at(epoch).updateNode('n1', { message: `from ${epoch}` }),
    ];
    for (const write of writes(2)) await write();
    for (const write of [...writes(1), () => at(1).deleteNode('n1'), () => at(1).deleteAll()]) {
      await expect(write()).rejects.toThrow('no longer holds the lock');
    }
    expect(await at(2).nodes()).toMatchObject([{ message: 'from 2' }]);
  });

  it('never replaces keys', async () => {
    const state = home.store.stateOf(blankCluster('keys'));
    const results = await Promise.all(
      ['a', 'b', 'c'].map((id) => state.createKeys({ ...UNISSUED_KEYS, id })),
    );
    expect(new Set([...results, await state.keys()].map((keys) => keys?.id)).size).toBe(1);
  });

  it("keeps a run's first result", async () => {
    const run = await home.seedLockHolder('result');
    expect(await runs.update(run, { status: 'ABORTED' })).toBe(true);
    expect(await runs.update(run, { status: 'SUCCEEDED' })).toBe(false);
    expect(await runs.get(run)).toMatchObject({ status: 'ABORTED' });
  });

  it('refuses an item that a newer Keelson wrote', async () => {
    await clusters.getOrCreate('future');
    const client = new DynamoDBClient(localClientConfig(home.paths.tableSocket));
    await client.send(
      new UpdateItemCommand({
        TableName: TABLE_NAME,
        Key: { pk: { S: 'CLUSTERS' }, sk: { S: 'future' } },
        AttributeUpdates: { format: { Value: { N: `${FORMAT_VERSION + 1}` } } },
      }),
    );
    client.destroy();
    await expect(clusters.getOrCreate('future')).rejects.toThrow('written by a newer Keelson');
  });
});
