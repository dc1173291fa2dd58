import { execFileSync } from 'node:child_process';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { Archive } from '../../cli/diagnose/archive.ts';
import { bugReport, byInterest } from '../../cli/diagnose/bug-report.ts';
import { unpack } from '../support/files.ts';
import { hostileText, SEEDED } from '../support/fixtures.ts';
import { recordOf, specAt, TestHome } from '../support/home.ts';
import { closedPort } from '../support/loopback.ts';

let home;
let spec;

beforeAll(async () => {
  home = await TestHome.open();
  spec = specAt(await closedPort());
  vi.stubEnv('KEELSON_HOME', home.paths.directory);
  vi.spyOn(process.stderr, 'write').mockReturnValue(true);
});
afterAll(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
  return home.close();
});

const reportOn = (name, nodes) => bugReport(home.client, name, { version: '1.0.0', id: 'build' }, nodes);

it("has a failed run, without the spec's values, and says that the host and the API are down", async () => {
  await home.seed('edge', spec);
  const run = await home.seedLockHolder('edge');
  const waves = { prepare: [], etcd: [], controlplane: [], node: [] };
  const plan = { cluster: 'edge', generation: 1, kubernetesVersion: '', hasChanges: true, waves };
  const differences = [{ path: 'agent.agent_env.LICENCE', after: '"private-value"' }];
  await home.store
    .dataOf(run)
    .putPlan({ ...plan, hosts: [], addons: [], removals: [], notes: [], differences });
  await home.store.runs.update(run, {
    status: 'FAILED',
    failure: { message: 'https://ops:private-word@mirror/ refused' },
  });

  const files = unpack((await reportOn('edge')).content);
  expect(files['README.txt']).toMatch(/API could not be read.*1 host could not be read: n1/s);
  expect([files['cluster/error.txt'], files['hosts/n1/error.txt']]).toEqual(
    Array(2).fill(expect.stringContaining('unreachable')),
  );
  expect(JSON.parse(files[`executions/${run.id}.json`]).failure.message).toBe(
    'https://ops:********@mirror/ refused',
  );
  expect(JSON.parse(files[`executions/${run.id}.plan.json`]).differences).toEqual([
    { path: 'agent.agent_env.LICENCE' },
  ]);
  expect(Object.values(files).join()).not.toMatch(/private-|PRIVATE KEY/);
  await expect(reportOn('edge', ['n9'])).rejects.toThrow('has no node "n9"');
  await expect(reportOn('nobody')).rejects.toThrow('no cluster named "nobody"');
});

it('is written for a create that failed in preflight, which no host can tell of', async () => {
  const { id } = await home.ended(home.client.apply('new', { spec }));
  const files = unpack((await reportOn('new')).content);
  expect(files['README.txt']).toContain('Nothing has been put on the hosts');
  expect(JSON.parse(files[`executions/${id}.json`]).progress).toContainEqual(
    expect.objectContaining({ step: 'Plan', state: 'failed' }),
  );
});

it('keeps within its size, cuts a long file, and goes on with what still fits', async () => {
  const archive = new Archive('report', 1_500_000);
  const added = [5_000_000, 900_000, 10].map((length) =>
    archive.add([{ name: `${length}.txt`, text: 'x'.repeat(length) }]),
  );
  const content = await archive.finish('index');
  expect([added, gunzipSync(content).length < 1_500_000]).toEqual([[true, false, true], true]);
  expect(unpack(content)).toEqual({
    'README.txt': 'index\n',
    '5000000.txt': expect.stringMatching(/x\n\[The rest is left out\.\]\n$/),
    '10.txt': 'xxxxxxxxxx\n',
  });
});

it("lets no host's name for a file lead out of the folder", async () => {
  const names = fc.sample(
    fc.array(fc.oneof(fc.constantFrom('..', '', '.'), hostileText), { minLength: 1 }),
    SEEDED,
  );
  const archive = new Archive('report', 1_000_000);
  archive.add(names.map((parts) => ({ name: parts.join('/'), text: '' })));
  const listed = execFileSync('tar', ['-tz'], { input: await archive.finish(''), encoding: 'utf8' })
    .trim()
    .split('\n');
  expect(listed).toHaveLength(names.length + 1);
  expect(listed.filter((name) => !/^report(\/[\w-][\w.-]*)+$/.test(name))).toEqual([]);
});

it('makes room for control planes first, and then for workers in trouble', () => {
  const nodes = ['w1', 'w2', 'w3'].map((name) => ({ ...recordOf(name), roles: ['worker'] }));
  const host = (name, state) => ({ host: name, units: [{ name: 'kubelet', state }] });
  const hosts = [host('w1', 'active'), host('w2', 'active'), host('w3', 'failed'), host('c1', 'active')];
  expect(byInterest(hosts, [...nodes, recordOf('c1')]).map((each) => each.host)).toEqual([
    'c1',
    'w3',
    'w1',
    'w2',
  ]);
});
