import { stripVTControlCharacters } from 'node:util';
import { describe, expect, it, vi } from 'vitest';
import { formatStatus } from '../../cli/status/format-status.ts';
import { clusterStatusSchema } from '../../shared/contract/cluster.ts';
import { desk, isInstalled } from './terminal.ts';

const ESC = '\u001b';
const at = new Date().toISOString();
const execution = {
  id: 'e1',
  cluster: 'edge',
  operation: 'converge',
  status: 'RUNNING',
  requestedBy: 'ops',
  startedAt: at,
  executionArn: 'arn',
};
const events = [
  ['Lock', undefined, 'started'],
  ['Lock', undefined, 'done'],
  ['Provision etcd', 'c1', 'started'],
  ['Provision etcd', 'c2', 'started'],
  ['Provision etcd', 'c3', 'started'],
  ['Provision etcd', 'c1', 'done'],
  ['Provision etcd', 'c3', 'waiting'],
].map(([step, host, state], index) => ({ id: `${at}#${index}`, at, step, host, state, message: 'so far' }));
const node = (name: string, state: string, message: string) => {
  return { name, address: '192.0.2.1', roles: ['worker'], state, message, os: '', hostKey: '' };
};
const status = {
  name: 'edge',
  id: 'id',
  generation: 1,
  appliedGeneration: 1,
  nodeCount: 2,
  conditions: [{ type: 'Ready', status: 'True', reason: 'Applied', message: '', observedGeneration: 1 }],
  nodes: [node('w1', 'Ready', ''), node('w2', 'Failed', `${ESC}[2Jwiped`)],
  certificatesExpireAt: new Date(Date.now() + 30.5 * 86_400_000).toISOString(),
  takeover: 'trial',
};
const rollout = {
  ...execution,
  operation: 'rollout',
  waves: [
    [{ cluster: 'edge', action: 'gain', executionId: 'e1', status: 'RUNNING' }],
    [{ cluster: 'shop', action: 'gain' }],
  ],
};

async function busyDesk() {
  const me = desk();
  await me.serve((path) => {
    if (path.endsWith('/progress')) return { items: events };
    if (path.includes('/rollouts/')) return rollout;
    if (path.startsWith('/v1/fleet'))
      return { name: 'apps', state: 'RollingOut', rolloutId: 'e1', clusterCount: 0, clusters: [] };
    return path.endsWith('/e1') ? execution : status;
  });
  return me;
}

const shows = (read: () => string, text: string) => vi.waitFor(() => expect(read()).toContain(text), 60_000);

it('shows when certificates expire, and how a takeover ends', async () => {
  const { stdout } = await (await busyDesk()).keelson('status', 'edge');
  expect(stdout).toMatch(/Certificates: the first expires at \S+, in 30 day/);
  expect(stdout).toMatch(/Takeover: on trial.*'keelson takeover --finish edge'/);
});

it('points at the spec for a missing agent only once that spec has been applied whole', () => {
  const blamesSpec = ([generation, appliedGeneration]) =>
    formatStatus(clusterStatusSchema.parse({ ...status, generation, appliedGeneration })).includes(
      '`agent` in the spec',
    );
  expect(
    [
      [0, 0],
      [1, 0],
      [2, 1],
      [2, 2],
    ].map(blamesSpec),
  ).toEqual([false, false, false, true]);
});

describe('SIGINT', () => {
  it('says which steps are running on which hosts, and how to follow or stop them', async () => {
    const { child, seen, done } = (await busyDesk()).start([
      'keelson',
      'executions',
      'edge',
      'e1',
      '--follow',
    ]);
    await shows(() => seen.stderr, 'waiting: so far');
    child.kill('SIGINT');
    const { code, stdout, stderr } = await done;
    expect([code, stdout]).toEqual([130, '']);
    expect(stderr).not.toContain(ESC);
    expect(stderr.slice(stderr.indexOf('The execution')).split('\n')).toEqual([
      'The execution goes on.',
      'Still running:',
      '  Provision etcd on c2, c3',
      'Follow it:  keelson executions edge e1 --follow',
      'Stop it:    keelson cancel edge e1',
      '',
    ]);
  });

  it("says the same of a rollout's clusters", async () => {
    const { child, seen, done } = (await busyDesk()).start(['keelson', 'fleet', 'remove', 'apps', '--yes']);
    await shows(() => seen.stderr, 'Wave 1 of 2');
    child.kill('SIGINT');
    const { code, stderr } = await done;
    expect(code).toBe(130);
    expect(stderr).toContain(
      '  edge (execution e1)\n    Provision etcd on c2, c3\n1 more cluster will follow.',
    );
    expect(stderr).toContain('keelson fleet cancel apps');
  });
});

describe('on a terminal', () => {
  const needsScript = (skip: (condition: boolean, note: string) => void): void =>
    skip(!isInstalled('script'), "util-linux's script is not installed");

  it("adds colours and nothing else, and keeps a host's escape codes out", async ({ skip }) => {
    needsScript(skip);
    const { onTerminal } = await busyDesk();
    const [coloured = '', ...plain] = await Promise.all(
      ['keelson status edge', 'keelson status edge | cat', 'NO_COLOR=1 keelson status edge'].map(
        async (command) => (await onTerminal(command).done).stdout,
      ),
    );
    expect(coloured).toContain(`${ESC}[31mFailed${ESC}[39m`);
    expect(coloured).toContain('?[2Jwiped');
    expect(plain).toEqual(Array(2).fill(stripVTControlCharacters(coloured)));
  });

  it('colours a plan by the sign of each line', async ({ skip }) => {
    needsScript(skip);
    const { onTerminal, serve } = desk();
    const plan = {
      cluster: 'edge',
      generation: 1,
      kubernetesVersion: '',
      hasChanges: true,
      hosts: [],
      addons: [],
      notes: [],
      waves: { prepare: [], etcd: [], controlplane: [], node: [] },
      removals: ['w2'],
      differences: [{ path: 'a', after: '1' }],
    };
    await serve((path) => (path.endsWith('/progress') ? { items: [] } : { ...execution, plan }));
    const { stdout } = await onTerminal('keelson executions edge e1').done;
    expect(stdout).toContain(`${ESC}[32m  + a: 1${ESC}[39m`);
    expect(stdout).toContain(`${ESC}[31m- w2: removed`);
  });

  it('colours problems and errors', async ({ skip }) => {
    needsScript(skip);
    const { onTerminal, write } = desk();
    write('cluster.yml', 'nodes: 3\n');
    const { stdout } = await onTerminal('keelson plan').done;
    expect(stdout).toContain(`cluster.yml:1: ${ESC}[31merror${ESC}[39m`);
    expect(stdout).toContain(`${ESC}[31mcluster.yml has errors`);
  });

  it.for(['xterm', 'dumb'])(
    'follows until Ctrl-C, with a live line only if TERM=%s allows',
    async (TERM, { skip }) => {
      needsScript(skip);
      const { child, seen, done } = (await busyDesk()).onTerminal(
        'exec keelson executions edge e1 --follow',
        { TERM },
      );
      await shows(
        () => seen.stdout,
        TERM === 'dumb' ? 'waiting: so far' : 'Provision etcd c2, Provision etcd c3 ...',
      );
      child.stdin.write('\u0003');
      const { code, stdout } = await done;
      expect([code, stdout.includes(ESC)]).toEqual([130, TERM !== 'dumb']);
      expect(stdout).toContain('Provision etcd on c2, c3');
    },
  );
});
