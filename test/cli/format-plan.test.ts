import { expect, it } from 'vitest';
import { formatPlan } from '../../cli/apply/format-plan.ts';
import type { HostPlan, Plan } from '../../shared/contract/plan.ts';

const host = (name: string, detail = 'flags'): HostPlan => ({
  name,
  address: '192.0.2.1',
  roles: ['worker'],
  isNew: false,
  changes: [{ phase: 'node', action: 'restart', subject: 'kubelet', details: [detail] }],
});
const plan: Plan = {
  cluster: 'edge',
  generation: 7,
  kubernetesVersion: 'v1.34.3',
  hasChanges: true,
  hosts: [],
  waves: { prepare: [], etcd: [], controlplane: [], node: [] },
  addons: [],
  removals: [],
  notes: [],
};

it('shows differences, then hosts with those that are alike as one, then a summary', () => {
  const differences = [
    { path: 'a', after: '1' },
    { path: 'b', before: '"x"', after: '"y"' },
    { path: 'ssh_key', before: '"********"', after: '"********"' },
    { path: 'c', before: 'true' },
  ];
  const hosts = [
    host('w1'),
    host('w2', 'other'),
    host('w3'),
    host('w4'),
    host('w5'),
    { ...host('w6'), isNew: true },
  ];
  expect(formatPlan({ ...plan, differences, hosts, removals: ['w7'] }).split('\n')).toEqual([
    'Plan for edge (Kubernetes v1.34.3), against generation 7:',
    '',
    'Differences from the stored spec:',
    '  + a: 1',
    '  ~ b: "x" -> "y"',
    '  ~ ssh_key: (a secret, changed)',
    '  - c: true',
    '',
    '~ w1, w3, w4, w5 (4 hosts; worker)',
    '    ~ restart kubelet: flags',
    '~ w2 (192.0.2.1; worker)',
    '    ~ restart kubelet: other',
    '+ w6 (192.0.2.1; worker)',
    '- w7: removed from the cluster, and cleaned',
    '',
    'In all: 1 host to add, 5 hosts to change, 1 host to remove.',
  ]);
});

it('says "No changes" only when nothing differs, nothing waits and everything was seen', () => {
  const same = { ...plan, hasChanges: false, differences: [] };
  expect(formatPlan(same)).toBe('No changes: edge matches its spec.');
  const cases: [Partial<Plan>, RegExp][] = [
    [{ differences: [{ path: 'a', after: '1' }] }, /only the stored settings change.*\+ a: 1/s],
    [{ unknown: [{ subject: 'Nodes', reason: 'Timed out.' }] }, /incomplete.*Unknown: Nodes\. Timed out\./s],
    [{ deferred: [{ host: 'w1', subject: 'kubelet', reason: 'it is late' }] }, /has to wait.*kubelet waits/s],
  ];
  for (const [fields, expected] of cases) {
    expect(formatPlan({ ...same, ...fields })).toMatch(expected);
    expect(formatPlan({ ...same, ...fields })).not.toContain('No changes');
  }
  expect(formatPlan({ ...same, skipped: ['w1'] })).toBe('No changes to edge, leaving out w1.');
});

it('names the pods that it evicts, and promises to clean only hosts that answer', () => {
  const pods = [{ name: 'shop/web-1', owner: 'ReplicaSet shop/web' }, { name: 'shop/debug' }];
  const evictions = [{ node: 'w1', cause: 'its removal', pods }];
  expect(
    formatPlan({ ...plan, removals: ['w1', 'w2'], uncleaned: ['w2'], evictions })
      .split('\n')
      .slice(1),
  ).toEqual([
    '- w1: removed from the cluster, and cleaned',
    '- w2: removed from the cluster, and NOT cleaned unless it answers by then',
    '~ w1: its removal evicts 2 pods, within their disruption budgets',
    '    - shop/web-1',
    '    - shop/debug (nothing starts it again)',
    '',
    'In all: 2 hosts to remove, 2 pods to evict.',
  ]);
});
