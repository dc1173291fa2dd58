import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { createConsole } from '../../cli/console/app.ts';
import { DraftStore } from '../../cli/console/drafts.ts';
import { loadSpecText } from '../../cli/spec/spec-file.ts';
import { draftFrom } from '../../functions/api/clusters/draft.ts';
import { newRunId } from '../../shared/model/run.ts';
import { basisOf } from '../../shared/plan/basis.ts';
import { generationOf } from '../support/fixtures.ts';
import { SSH_KEY, specAt, TestHome } from '../support/home.ts';
import { closedPort } from '../support/loopback.ts';

const ORIGIN = 'http://127.0.0.1:4000';
const folder = mkdtempSync(join(tmpdir(), 'keelson-'));
const file = join(folder, 'edge.yml');
const forwarded = [];
const intents = [];
let onOpen = () => {};
let home;
let app;
let text;

function call(path, { body, headers, origin = ORIGIN, method = body ? 'POST' : 'GET' } = {}) {
  const all = { authorization: 'Bearer right', 'content-type': 'application/json', ...headers };
  return app.request(origin + path, { method, headers: all, body: body && JSON.stringify(body) });
}

beforeAll(async () => {
  home = await TestHome.open();
  const endpoint = await closedPort();
  for (const name of ['edge', 'fileless']) await home.seed(name, specAt(endpoint, { cluster_name: name }));
  const nodes = [
    { ...endpoint, internal_address: '192.0.2.1', user: 'ops', role: ['etcd', 'controlplane', 'worker'] },
  ];
  text = stringify({ cluster_name: 'edge', ssh_key_path: 'key', nodes });
  writeFileSync(file, text);
  writeFileSync(join(folder, 'key'), SSH_KEY, { mode: 0o600 });
  const transport = async ({ path, ...request }) => {
    forwarded.push(request);
    const response = await home.request(path, request);
    return { status: response.status, body: await response.text() };
  };
  app = createConsole({
    token: 'right',
    files: [],
    folder,
    assets: 'dist/console',
    transport,
    openTransport: async (intent) => {
      intents.push(intent);
      onOpen();
      return transport;
    },
    home: {},
    drafts: new DraftStore(join(folder, 'drafts')),
  });
});

afterAll(async () => {
  await home.close();
  rmSync(folder, { recursive: true });
});

describe('the guards', () => {
  it('forward a read, without the token', async () => {
    const response = await call('/v1/clusters?limit=1', { headers: { origin: ORIGIN } });
    expect((await response.json()).items).toMatchObject([{ name: 'edge' }]);
    expect(response.headers.get('content-security-policy')).toContain("default-src 'none'");
    expect(response.headers.get('access-control-allow-origin')).toBeNull();
    expect(JSON.stringify(forwarded)).not.toContain('right');
  });

  it.each([
    ['no token', 401, '/v1/clusters', { headers: { authorization: '' } }],
    ['a wrong token', 401, '/local/specs/edge', { headers: { authorization: 'Bearer wrong' } }],
    ['another origin', 403, '/v1/clusters', { headers: { origin: 'http://127.0.0.1:4001' } }],
    ['a sandboxed page', 403, '/v1/clusters', { headers: { origin: 'null' } }],
    ['a rebound name', 403, '/v1/clusters', { origin: 'http://rebound.example:4000' }],
    ['a destroy', 403, '/v1/clusters/edge', { method: 'DELETE' }],
    ['an export', 403, '/v1/clusters/edge/export', { method: 'POST' }],
    ["a path out of the page's folder", 404, '/%2e%2e/build.json', {}],
  ])('turn away %s', async (_, status, path, options) => {
    const before = forwarded.length;
    expect((await call(path, options)).status).toBe(status);
    expect(forwarded).toHaveLength(before);
  });
});

describe('editing', () => {
  const confirm = { generation: 1, remove: [] };
  const path = file;

  /** Stores what a plan of the text would have left, had its host answered. */
  async function planned(draft) {
    const { id: clusterId, generation } = await home.cluster('edge');
    const run = { id: newRunId(), cluster: 'edge', clusterId, operation: 'plan', status: 'SUCCEEDED' };
    await home.store.runs.create({ ...run, requestedBy: 'alice', startedAt: '', executionArn: '' });
    const spec = await draftFrom(home, 'edge', (await loadSpecText(draft, folder)).spec);
    const waves = { prepare: [], etcd: [], controlplane: [], node: [] };
    const nothing = { hasChanges: false, hosts: [], waves, addons: [], removals: [], notes: [] };
    await home.store.dataOf(run).putPlan({ cluster: 'edge', generation, kubernetesVersion: '', ...nothing });
    await home.store.dataOf(run).putBasis(basisOf(spec, generationOf(spec)));
    return run.id;
  }
  const applies = async () =>
    (await home.client.executions('edge')).filter(({ operation }) => operation !== 'plan');

  it("starts from the user's file, or else from the stored spec without its key", async () => {
    expect(await (await call('/local/specs/edge')).json()).toEqual({ path: file, text, files: [file] });
    const stored = await (await call('/local/specs/fileless')).json();
    expect(stored).toEqual({ text: expect.stringContaining('cluster_name: fileless'), files: [] });
    expect(stored.text).not.toMatch(/^ssh_key:|PRIVATE KEY/m);
  });

  it('gives problems by line, and starts nothing', async () => {
    const outcome = await (
      await call('/local/specs/edge/plan', { body: { text: text.replace('etcd', 'boss') } })
    ).json();
    expect(outcome).toEqual({
      problems: expect.arrayContaining([expect.objectContaining({ severity: 'error', line: 9 })]),
    });
  });

  it('applies nothing over a file or a generation that has changed', async () => {
    const edit = { text: `# new\n${text}`, path, original: text, confirm, plan: await planned(text) };
    for (const body of [
      { ...edit, original: '# older' },
      { ...edit, confirm: { ...confirm, generation: 0 } },
    ])
      expect((await call('/local/specs/edge/apply', { body })).status).toBe(409);
    expect(readFileSync(file, 'utf8')).toBe(text);
    expect(await applies()).toEqual([]);
  });

  it('applies and saves nothing once a file that the spec refers to has changed since the plan', async () => {
    const include = (name) =>
      writeFileSync(
        join(folder, 'addon.json'),
        JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } }),
      );
    const draft = `${text}addons_include: [addon.json]\n`;
    include('shown');
    const body = { text: draft, path, original: text, confirm, plan: await planned(draft) };
    include('other');
    const response = await call('/local/specs/edge/apply', { body });
    expect([response.status, (await response.json()).error]).toEqual([
      409,
      { code: 'PlanOutdated', message: expect.stringContaining('addons_include') },
    ]);
    expect([readFileSync(file, 'utf8'), await applies()]).toEqual([text, []]);
  });

  it('saves what it applies', async () => {
    const body = { text: `# new\n${text}`, path, original: text, confirm, plan: await planned(text) };
    const { execution } = await (await call('/local/specs/edge/apply', { body })).json();
    expect(await home.ended(execution)).toMatchObject({ operation: 'converge' });
    expect(readFileSync(file, 'utf8')).toBe(body.text);
  });

  it('applies nothing that it cannot save', async () => {
    const { generation } = await home.client.status('edge');
    const body = {
      text,
      path,
      original: readFileSync(file, 'utf8'),
      confirm: { ...confirm, generation },
      plan: await planned(text),
    };
    onOpen = () => {
      onOpen = () => {};
      rmSync(file);
      mkdirSync(file);
    };
    const before = await applies();
    expect((await call('/local/specs/edge/apply', { body })).status).toBe(409);
    expect(await applies()).toEqual(before);
  });
});

it("resumes a cluster's interrupted executions for a repair, and not for a read", async () => {
  intents.length = 0;
  await call('/v1/clusters/fileless');
  await call('/v1/clusters/fileless/reconcile');
  expect(intents).toEqual([]);
  const response = await call('/v1/clusters/fileless/reconcile', { method: 'POST' });
  expect([response.status, intents]).toEqual([202, [{ resumes: 'fileless' }]]);
  await home.ended(await response.json());
});
