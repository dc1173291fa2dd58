import fc from 'fast-check';
import { expect, it } from 'vitest';
import { restrain } from '../../../shared/plan/deferral.ts';
import { planWaves } from '../../../shared/plan/waves.ts';
import { budgetRoleOf, budgetsOf } from '../../../shared/spec/budget.ts';
import { ALL_ROLES, anyNodes, nodeAt, specWith } from '../../support/fixtures.ts';

const NOON = Date.parse('2026-01-01T12:00Z');
const change = (action, subject, phase = 'node') => ({ phase, action, subject, details: [] });
const hostOf = ({ hostname_override: name, address, role: roles }, ...changes) => {
  return { name, address, roles, isNew: false, isAiling: false, changes };
};
const situation = (fields = {}) => ({ nowMs: NOON, down: new Set(), runningEtcd: new Set(), ...fields });

it('starts what is down outside the window, and leaves restarts for it', () => {
  const spec = specWith({ reconcile: { window: { from: '02:00', until: '04:00' } } });
  const host = hostOf(spec.nodes[1], change('start', 'kubelet'), change('restart', 'kube-proxy'));
  expect(restrain([host], spec, situation())).toMatchObject({
    hosts: [{ changes: [{ subject: 'kubelet' }] }],
    deferred: [{ host: 'n2', subject: 'kube-proxy', reason: 'the maintenance window is closed' }],
  });
  expect(restrain([host], spec, situation({ nowMs: NOON - 9 * 3_600_000 })).hosts).toEqual([host]);
});

it.each([
  [1, [], false],
  [2, ['n2'], false],
  [3, ['n2'], false],
  [3, ['n2', 'n3'], true],
])('restarts one of %i etcd members while %j run: %s', (count, running, expected) => {
  const spec = specWith({ nodes: Array.from({ length: count }, (_, at) => nodeAt(at + 1, ALL_ROLES)) });
  const host = hostOf(spec.nodes[0], change('restart', 'etcd', 'etcd'));
  expect(restrain([host], spec, situation({ runningEtcd: new Set(running) })).hosts.length > 0).toBe(
    expected,
  );
});

it('never takes a healthy node down beyond the budget, whichever are down already', () => {
  const names = Array.from({ length: 8 }, (_, at) => `n${at + 1}`);
  fc.assert(
    fc.property(anyNodes, fc.subarray(names), fc.constantFrom('1', '2', '50%'), (nodes, down, budget) => {
      const upgrade_strategy = { max_unavailable_worker: budget, max_unavailable_controlplane: budget };
      const spec = specWith({ nodes, upgrade_strategy });
      const all = spec.nodes.map((node) => hostOf(node, change('restart', 'kubelet')));
      const { hosts, deferred, spent } = restrain(all, spec, situation({ down: new Set(down) }));
      expect(hosts.length + deferred.length).toBe(all.length);
      for (const wave of planWaves(hosts, spec, false, spent).node) {
        const taken = all.filter(({ name }) => wave.includes(name) && !down.includes(name));
        for (const role of taken.map(({ roles }) => budgetRoleOf(roles))) {
          const away = all.filter(
            ({ name, roles }) => budgetRoleOf(roles) === role && [...wave, ...down].includes(name),
          );
          expect(away.length).toBeLessThanOrEqual(budgetsOf(spec)[role]);
        }
      }
    }),
    { seed: 7 },
  );
});
