import { expect, it } from 'vitest';
import type { StateRun } from '../../console/execution/runs.ts';
import { failedHosts, runBehind, tracksOf } from '../../console/execution/spans.ts';
import { failingFirst, tellingLine } from '../../console/execution/units.ts';
import { hunksOf } from '../../console/spec/diff.ts';
import { sectionsOf } from '../../console/spec/plan-sections.ts';
import { duration } from '../../console/ui/format.ts';
import type { ProgressEvent } from '../../shared/contract/execution.ts';

const timeAt = (second: number): string => new Date(second * 1000).toISOString();

function event(second: number, step: string, state: ProgressEvent['state'], host?: string): ProgressEvent {
  return { id: `${second} ${step} ${host}`, at: timeAt(second), step, state, host, message: '' };
}

const BATCH = [
  ...['n1', 'n2', 'n3'].map((host) => event(1, 'Prepare host', 'started', host)),
  event(2, 'Prepare host', 'waiting', 'n1'),
  event(3, 'Prepare host', 'done', 'n1'),
  event(4, 'Prepare host', 'failed', 'n2'),
];

it('puts a host that failed first in the timeline, and ends what it cut short with the execution', () => {
  expect(tracksOf(BATCH, { status: 'FAILED', finishedAt: timeAt(9) }, 3_600_000)).toMatchObject([
    { host: 'n2', lanes: [[{ status: 'failed', from: 1000, to: 4000 }]] },
    { host: 'n1', lanes: [[{ status: 'succeeded', from: 1000, to: 3000 }]] },
    { host: 'n3', lanes: [[{ status: 'aborted', from: 1000, to: 9000 }]] },
  ]);
});

it('gives steps that run side by side a lane each', () => {
  const events = [event(1, 'Link agent', 'started'), event(2, 'Configure Flux', 'started')];
  expect(tracksOf(events, { status: 'RUNNING' }, 9000)[0].lanes).toHaveLength(2);
});

it('finds which host of a batch failed', () => {
  const run = { label: 'n1 and 2 more', startedAt: timeAt(0), endedAt: timeAt(5) } as StateRun;
  expect(failedHosts(run, '', BATCH)).toEqual(['n2']);
});

it('finds the hosts that a step for the whole cluster blames', () => {
  expect(failedHosts({} as StateRun, 'n3: No way to n1.\n  Try again.\nn22: Unknown.', BATCH)).toEqual([
    'n3',
  ]);
});

it('lists the unit that an error blames first, even when it runs again', () => {
  const states = {
    etcd: 'active',
    'keelson-backup': 'inactive',
    kubelet: 'failed',
    'kube-scheduler': 'active',
  };
  const units = Object.entries(states).map(([name, state]) => ({ name, state, status: '', journal: '' }));
  const listed = failingFirst(units, "Read 'journalctl -u kube-scheduler' on the host.");
  expect(listed.map(({ name }) => name)).toEqual(['kube-scheduler', 'kubelet', 'etcd', 'keelson-backup']);
});

it("opens a journal at a program's last words, though it was started again", () => {
  const lines = [
    'x[1]: Error: unknown flag',
    'systemd[1]: Failed with result',
    'x[2]: E0101 later',
    'x[2]: I0101 well',
  ];
  expect([0, 1, 2, 3].map((from) => tellingLine(lines.slice(from)))).toEqual([0, 0, 0, 0]);
  expect(tellingLine(['a', 'b'])).toBe(1);
});

it('finds the run behind a bar whose state has another name', () => {
  const runs = [
    { type: 'Task', name: 'Check ports', startedAt: timeAt(0), endedAt: timeAt(1) },
    { type: 'Task', name: 'Check ports behind firewalls', startedAt: timeAt(2) },
  ] as StateRun[];
  const [{ lanes }] = tracksOf([event(3, 'Check ports', 'started')], { status: 'RUNNING' }, 9000);
  expect(runBehind(lanes[0][0], undefined, runs)).toBe(runs[1]);
});

it('numbers the lines of a diff by the new text', () => {
  expect(hunksOf('a\nb\nc', 'a\nB\nc')).toEqual([
    [
      { sign: ' ', text: 'a', number: 1 },
      { sign: '-', text: 'b' },
      { sign: '+', text: 'B', number: 2 },
      { sign: ' ', text: 'c', number: 3 },
    ],
  ]);
});

it('says that a secret changed, instead of showing its mask twice', () => {
  const differences = [
    { path: 'ssh_key', before: '"***"', after: '"***"' },
    { path: 'port', before: '22', after: '23' },
  ];
  expect(sectionsOf({ differences, hosts: [], addons: [], removals: [], waves: {} })[0].lines).toEqual([
    { sign: '~', text: 'ssh_key: (a secret, changed)' },
    { sign: '-', text: 'port: 22' },
    { sign: '+', text: 'port: 23' },
  ]);
});

it('never rounds a duration to 60 seconds', () => {
  expect([999, 59_940, 59_960, 119_700, 3_600_000].map(duration)).toEqual([
    '999 ms',
    '59.9 s',
    '1 min 0 s',
    '2 min 0 s',
    '1 h 0 min',
  ]);
});
