import { expect, it } from 'vitest';
import { formatPlan } from '../../cli/format-plan.ts';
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

it('still says "No changes" when only the spec differs', () => {
  const same = { ...plan, hasChanges: false, differences: [] };
  expect(formatPlan(same)).toBe('No changes: edge matches its spec.');
  expect(formatPlan({ ...same, differences: [{ path: 'a', after: '1' }] })).toMatch(/^No changes.*\+ a: 1/s);
});
