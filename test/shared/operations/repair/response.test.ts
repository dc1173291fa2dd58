import { expect, it } from 'vitest';
import { blankCluster } from '../../../../shared/model/cluster.ts';
import { respond } from '../../../../shared/operations/repair/response.ts';

const HOUR = 3_600_000;
const planOf = (...objects) => ({
  hosts: [],
  addons: objects.map((object) => ({ action: 'apply', object })),
});

/** The response to each check, as `action` or `action+notice`. */
function responses(plans, { everyMs = HOUR, ...fields } = {}) {
  let cluster = { ...blankCluster('edge'), ...fields };
  return plans.map((plan, index) => {
    const { action, changes, notice } = respond(cluster, plan, index * everyMs);
    cluster = { ...cluster, ...changes };
    return notice ? `${action}+${notice.kind}` : action;
  });
}

it('halts when the same drift comes back a fourth time, says so once, and stays halted for as long as it lasts', () => {
  const [drift, clean] = [planOf('a'), planOf()];
  const all = responses([drift, clean, drift, clean, drift, ...Array(60).fill(drift), clean, planOf('b')]);
  expect(all.slice(0, 6)).toEqual(['repair', 'none', 'repair', 'none', 'repair', 'halt+RepairHalted']);
  expect(new Set(all.slice(6, -2))).toEqual(new Set(['halt']));
  expect(all.slice(-2)).toEqual(['none', 'repair']);
});

it('goes on repairing what differs each time, or comes back only rarely', () => {
  expect(new Set(responses(['a', 'b', 'c', 'd', 'e'].map((name) => planOf(name))))).toEqual(
    new Set(['repair']),
  );
  expect(new Set(responses(Array(6).fill(planOf('a')), { everyMs: 25 * HOUR }))).toEqual(new Set(['repair']));
});

it('recognises a recurring fault in a thousand places, in a small record', () => {
  const everywhere = planOf(...Array.from({ length: 1000 }, (_, at) => `object ${at}`));
  expect(responses(Array(4).fill(everywhere)).at(-1)).toBe('halt+RepairHalted');
  expect(JSON.stringify(respond(blankCluster('edge'), everywhere, 0).changes).length).toBeLessThan(4000);
});

it('only reports under that policy, and announces only what is new', () => {
  const plans = [planOf('a'), planOf('a'), undefined, planOf('a', 'b'), planOf('b'), planOf()];
  expect(responses(plans, { repairPolicy: 'report' })).toEqual([
    'report+DriftFound',
    'report',
    'none',
    'report+DriftFound',
    'report',
    'none',
  ]);
});
