import fc from 'fast-check';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { withoutCredentials } from '../../../shared/host/masking.ts';
import { SEEDED } from '../../support/fixtures.ts';
import { specAt, TestHome } from '../../support/home.ts';
import { closedPort } from '../../support/loopback.ts';

let home;
let history;

beforeAll(async () => {
  home = await TestHome.open();
  ({ history } = home.client);
  const private_registries = [{ url: 'registry.example', user: 'ops', password: 'hunter2-hunter2' }];
  await home.seed('edge', specAt(await closedPort(), { private_registries }));
});
afterAll(() => home.close());

it("gives an execution's machine and all its events, in pages and from where a reader stopped", async () => {
  const { id } = await home.ended(home.client.reconcile('edge'));
  await home.idle();
  const events = await history.events('edge', id);
  expect(events.map((event) => event.id)).toEqual(events.map((_, index) => index + 1));
  expect(events).toContainEqual(expect.objectContaining({ type: 'TaskStateEntered', name: 'Plan' }));
  expect(events).toContainEqual(
    expect.objectContaining({ type: 'LambdaFunctionFailed', error: 'Keelson.Failed' }),
  );
  expect(await history.events('edge', id, 5)).toEqual(events.slice(5));
  expect(await history.definition('edge', id)).toMatchObject({ StartAt: 'Converge' });

  const page = async (query) =>
    (await home.request(`/v1/clusters/edge/executions/${id}/history?limit=2${query}`)).json();
  expect((await page(`&after=${(await page('')).next}`)).items).toEqual(events.slice(-4, -2).reverse());
  expect((await home.request(`/v1/clusters/edge/executions/${id}/history?after=made-up`)).status).toBe(400);
});

it('says so when the engine no longer has an execution', async () => {
  const { id } = await home.seedLockHolder('old');
  await expect(history.events('old', id)).rejects.toMatchObject({ status: 404 });
});

it('gives a stored spec without its secrets, and says who read credentials', async () => {
  const { yaml } = await history.spec('edge', 1);
  expect(yaml).toContain('registry.example');
  expect(yaml).not.toMatch(/hunter2|PRIVATE KEY/);
  await expect(history.spec('edge', 2)).rejects.toMatchObject({ status: 404 });
  await home.client.kubeconfig('edge');
  expect(await history.audit('edge')).toMatchObject([
    { action: 'kubeconfig', by: 'alice' },
    { action: 'read spec', detail: 'generation 1' },
  ]);
});

it('diagnoses beside a run that holds the lock, and reports a host that is off', async () => {
  await home.seedLockHolder('edge');
  const { id, status } = await home.ended(history.diagnose('edge'));
  expect(status).toBe('SUCCEEDED');
  expect(await history.diagnosis('edge', id)).toEqual([
    { host: 'n1', units: [], error: expect.stringContaining('unreachable') },
  ]);
  await expect(history.diagnose('edge', ['n9'])).rejects.toThrow('has no node "n9"');
});

it('masks credentials in journals, and leaves other lines whole', () => {
  const forms = [
    (secret) => `Authorization: Bearer ${secret}`,
    (secret) => `proxy http://ops:${secret}@proxy.example:3128`,
    (secret) => `GET /manifest?X-Amz-Signature=${secret}&a=b`,
    (secret) => `{"password":"${secret}"}`,
    (secret) => `--oidc-client-secret=${secret}`,
    (secret) => `token eyJhbGciOiJSUzI1.${secret}.${secret} expired`,
    (secret) => `-----BEGIN EC PRIVATE KEY-----\n${secret}`,
    (secret) =>
      `stdout F ${'aB'.repeat(32)}\nstdout F ${secret.replace(/[-_]/g, '+')}\nstdout F -----END EC PRIVATE KEY-----`,
    (secret) => `  password: ${secret}`,
    (secret) => `  secret: "${secret}"`,
    (secret) => `api_key=${secret}`,
    (secret) => `192.0.2.9 - - "GET /reset?code=${secret} HTTP/1.1" 200`,
    (secret) => `refused keelson_${secret.padEnd(43, 'x')}`,
  ];
  fc.assert(
    fc.property(fc.stringMatching(/^[\w-]{16,40}$/), fc.constantFrom(...forms), (secret, form) => {
      expect(withoutCredentials(form(secret))).not.toContain(secret);
      expect(withoutCredentials(form(secret))).not.toMatch(/aBaBaBaB|F [\w+]{16}/);
    }),
    SEEDED,
  );
  const plain =
    'E1227 "Failed to get Secret" secret="default/web" url="https://127.0.0.1:6444/api"' +
    ` invalid token: expired sha256:${'0f'.repeat(32)}`;
  expect(withoutCredentials(plain)).toBe(plain);
});
