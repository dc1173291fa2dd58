import { X509Certificate } from 'node:crypto';
import { afterAll, describe, expect, it } from 'vitest';
import { z } from 'zod';
import type { Execution } from '../../../shared/contract/execution.ts';
import { apiErrorSchema, MAX_REQUEST_BYTES } from '../../../shared/contract/requests.ts';
import { addressOf } from '../../../shared/contract/route.ts';
import { routes } from '../../../shared/contract/routes.ts';
import type { Condition, Key } from '../../../shared/store/table.ts';
import { specAt, TestHome } from '../../support/home.ts';
import { closedPort } from '../../support/loopback.ts';

const home = await TestHome.open();
const { client } = home;
const spec = specAt(await closedPort());
afterAll(() => home.close());

const put = (body: unknown): RequestInit => ({
  method: 'PUT',
  headers: { 'content-type': 'application/json' },
  body: typeof body === 'string' ? body : JSON.stringify(body),
});

describe('refusals', () => {
  it.each(Object.values(routes).map(addressOf))(
    '$method $path refuses a request without a caller',
    async ({ method, path }) => {
      const bindings = { services: home.services, caller: undefined };
      const response = await home.app.request(path.replace(/{\w+}/g, 'x'), { method }, bindings);
      expect([response.status, (await response.json()).error.code]).toEqual([403, 'Unauthenticated']);
    },
  );

  it.each<[string, string, RequestInit, number, string]>([
    ['an unknown route', '/v2', {}, 404, 'NotFound'],
    ['an unknown cluster', '/v1/clusters/none', {}, 404, 'NotFound'],
    ['an unknown execution', '/v1/clusters/none/executions/1', {}, 404, 'NotFound'],
    ['a bad name', '/v1/clusters/a_b', {}, 400, 'InvalidRequest'],
    ['too long a page', '/v1/clusters?limit=501', {}, 400, 'InvalidRequest'],
    ['broken JSON', '/v1/clusters/none', put('{'), 400, 'InvalidRequest'],
    ['a misspelt field', '/v1/clusters/none', put({ spec, expectedGenration: 1 }), 400, 'InvalidRequest'],
    ['an empty spec', '/v1/clusters/none', put({ spec: {} }), 400, 'InvalidSpec'],
    [
      "another cluster's spec",
      '/v1/clusters/none',
      put({ spec: { ...spec, cluster_name: 'b' } }),
      400,
      'InvalidSpec',
    ],
    [
      'a path to read',
      '/v1/clusters/none',
      put({ spec: { ...spec, ssh_key: { file: 'key' } } }),
      400,
      'InvalidSpec',
    ],
    [
      'a spec over its limit',
      '/v1/clusters/none',
      put({ spec: { a: 'x'.repeat(2 ** 20) } }),
      400,
      'InvalidSpec',
    ],
    [
      'a body of 400,000 levels',
      '/v1/clusters/none',
      { ...put({}), body: `{"spec":{"a":${'['.repeat(400_000)}${']'.repeat(400_000)}}}` },
      400,
      'InvalidRequest',
    ],
    ['a body over its limit', '/v1/clusters/none', put('x'.repeat(MAX_REQUEST_BYTES + 1)), 413, 'TooLarge'],
    [
      'an old generation',
      '/v1/clusters/none',
      put({ spec, expectedGeneration: 1 }),
      409,
      'GenerationChanged',
    ],
  ])('answers %s in the one format, and stores nothing', async (_, path, init, status, code) => {
    const response = await home.request(path, init);
    expect([response.status, apiErrorSchema.parse(await response.json()).error.code]).toEqual([status, code]);
    expect(await home.store.clusters.get('none')).toBeUndefined();
    expect(await client.executions('none')).toEqual([]);
  });

  it('neither repairs nor exports a generation that was not applied whole', async () => {
    await home.seed('partial', spec, { generation: 2 });
    await expect(client.reconcile('partial')).rejects.toMatchObject({ code: 'NotRepairable' });
    await expect(client.exportCluster('partial')).rejects.toMatchObject({ code: 'NotApplied' });
  });
});

describe('idempotency keys', () => {
  it('start one execution for a request, however and whenever it is repeated', async () => {
    const apply = () => client.apply('once', { spec }, 'key');
    const [first, second] = await Promise.all([apply(), apply()]);
    await home.ended(first);
    expect(second.id).toBe(first.id);
    expect(await apply()).toMatchObject({ id: first.id, status: 'FAILED' });
    expect(await client.executions('once')).toHaveLength(1);
  });

  it('leave a readable draft when a repeat of a first plan overtakes the original', async () => {
    const { services } = home;
    const table = Object.create(services.table);
    let repeat: Execution | undefined;
    table.put = async (key: Key, item: object, condition?: Condition) => {
      if (key.sk === 'SCRATCH#DRAFT') {
        repeat = await home.ended(client.plan('twice', spec, 'key'));
        await home.idle();
      }
      return services.table.put(key, item, condition);
    };
    const headers = { 'content-type': 'application/json', 'idempotency-key': 'key' };
    const request = { method: 'POST', headers, body: JSON.stringify({ spec }) };

    await home.app.request('/v1/clusters/twice/plan', request, {
      services: { ...services, table },
      caller: 'alice',
      isTrusted: true,
    });

    const run = await home.store.runs.get({ cluster: 'twice', id: repeat?.id ?? '' });
    expect(run && (await home.store.dataOf(run).draft())).toMatchObject({ cluster_name: 'twice' });
  });

  it('are refused for another request', async () => {
    await client.plan('reused', spec, 'key');
    await expect(client.apply('reused', { spec }, 'key')).rejects.toMatchObject({
      code: 'IdempotencyKeyReused',
    });
  });
});

describe('lists', () => {
  it('come in pages, which the client joins', async () => {
    const names = Array.from({ length: 101 }, (_, index) => `z${100 + index}`);
    await Promise.all(names.map((name) => home.store.clusters.getOrCreate(name)));
    const page = await (await home.request('/v1/clusters?limit=2&after=z100')).json();
    expect(page).toMatchObject({ items: [{ name: 'z101' }, { name: 'z102' }], next: 'z102' });
    expect((await client.list()).map(({ name }) => name).slice(-101)).toEqual(names);
  });

  it('show the newest execution first', async () => {
    await home.ended(client.plan('ordered', spec));
    const newest = await client.plan('ordered', spec);
    expect(await client.executions('ordered', 1)).toMatchObject([{ id: newest.id }]);
  });
});

describe('credentials', () => {
  it("are issued in the caller's name by the cluster's CA, and go on record", async () => {
    await home.seed('built', spec);
    const { clientCert, caCrt } = await client.outputs('built');
    const certificate = new X509Certificate(clientCert);
    expect(certificate.subject).toBe('O=keelson:admins\nCN=alice');
    expect(certificate.verify(new X509Certificate(caCrt).publicKey)).toBe(true);
    await client.kubeconfig('built');
    expect(
      await home.services.table.all({ pk: 'AUDIT#built' }, { name: 'item', shape: z.unknown() }),
    ).toMatchObject([
      { action: 'outputs', by: 'alice' },
      { action: 'kubeconfig', by: 'alice' },
    ]);
  });

  it('are refused for a cluster that has no keys yet', async () => {
    await home.store.clusters.getOrCreate('blank');
    await expect(client.kubeconfig('blank')).rejects.toMatchObject({ code: 'NotBuilt' });
  });
});
