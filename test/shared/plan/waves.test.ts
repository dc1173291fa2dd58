import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { type Change, type Phase, phaseSchema } from '../../../shared/contract/plan.ts';
import { batchesOf, MAP_WIDTH, membersOf } from '../../../shared/plan/batches.ts';
import { budgetFaults, planWaves, type WaveHost } from '../../../shared/plan/waves.ts';
import type { Role, Spec } from '../../../shared/spec/schema.ts';
import { ALL_ROLES, anyRoles, nodeAt, SEEDED, specWith } from '../../support/fixtures.ts';

const change = (phase: Phase, action: Change['action']): Change => ({
  phase,
  action,
  subject: 'x',
  details: [],
});

function hostsOf(spec: Spec, stateOf: (index: number) => Partial<WaveHost> | undefined): WaveHost[] {
  return spec.nodes.map(({ hostname_override: name, address, role: roles }, index) => {
    return { name, address, roles, isNew: false, isAiling: false, changes: [], ...stateOf(index) };
  });
}

const anyChange = fc
  .tuple(
    fc.constantFrom(...phaseSchema.options),
    fc.constantFrom('install', 'start', 'restart', 'update', 'remove'),
  )
  .map(([phase, action]) => change(phase, action));
const anyState = fc.record({ roles: anyRoles, isAiling: fc.boolean(), changes: fc.array(anyChange) });

/** Checks the waves of every phase of random changes to running clusters. */
function forAllWaves(
  check: (waves: WaveHost[][], context: { phase: Phase; hosts: WaveHost[]; budget: number }) => void,
) {
  const states = fc.array(anyState, { minLength: 4, maxLength: 14 });
  const property = fc.property(states, fc.integer({ min: 1, max: 3 }), (list, budget) => {
    const nodes = [...list.map(({ roles }, index) => nodeAt(index + 1, roles)), nodeAt(99, ALL_ROLES)];
    const upgrade_strategy = {
      max_unavailable_worker: `${budget + 1}`,
      max_unavailable_controlplane: `${budget}`,
    };
    const spec = specWith({ nodes, upgrade_strategy });
    const hosts = hostsOf(spec, (index) => list[index]);
    const planned = planWaves(hosts, spec, false);
    for (const phase of phaseSchema.options) {
      const waves = planned[phase].map((wave) =>
        wave.flatMap((name) => hosts.filter((host) => host.name === name)),
      );
      check(waves, { phase, hosts, budget });
    }
  });
  fc.assert(property, SEEDED);
}

const goingDown = (wave: WaveHost[], phase: Phase): WaveHost[] =>
  wave.filter(({ changes }) => changes.some((c) => c.phase === phase && /restart|remove/.test(c.action)));

describe('waves', () => {
  it('hold each changing host once, and no other', () =>
    forAllWaves((waves, { phase, hosts }) => {
      const changing = hosts.filter(({ changes }) => changes.some((each) => each.phase === phase));
      expect(
        waves
          .flat()
          .map(({ name }) => name)
          .sort(),
      ).toEqual(changing.map(({ name }) => name).sort());
    }));

  it('keep to the budgets, and restart etcd members singly', () =>
    forAllWaves((waves, { phase, budget }) => {
      for (const down of waves.map((wave) => goingDown(wave, phase))) {
        const count = (role: Role): number => down.filter(({ roles }) => roles.includes(role)).length;
        expect(count('controlplane')).toBeLessThanOrEqual(budget);
        expect(count('worker')).toBeLessThanOrEqual(budget + 1);
        if (phase === 'etcd') expect(down.length).toBeLessThanOrEqual(1);
      }
    }));

  it('restart ailing hosts before any healthy one', () =>
    forAllWaves((waves, { phase }) => {
      const kinds = waves.map((wave) =>
        goingDown(wave, phase)
          .map(({ isAiling }) => (isAiling ? 'a' : 'h'))
          .join(''),
      );
      expect(kinds.join(' ')).toMatch(/^[a ]*(?<!a)[h ]*$|^[a ]*$/);
    }));

  it('use the whole of a percentage, rounded down', () => {
    const workers = Array.from({ length: 25 }, (_, index) => nodeAt(index + 2, ['worker']));
    const spec = specWith({ nodes: [nodeAt(1, ['etcd', 'controlplane']), ...workers] });
    const hosts = hostsOf(spec, () => ({ changes: [change('node', 'restart')] }));
    expect(planWaves(hosts, spec, false).node.map((wave) => wave.length)).toEqual([
      1,
      ...Array(12).fill(2),
      1,
    ]);
  });

  it('install everywhere at once, and restart together the etcd members that never had quorum', () => {
    const spec = specWith({ nodes: [1, 2, 3].map((number) => nodeAt(number, ALL_ROLES)) });
    const hosts = hostsOf(spec, () => ({ changes: [change('etcd', 'restart'), change('node', 'install')] }));
    const together = [['n1', 'n2', 'n3']];
    expect(planWaves(hosts, spec, true)).toMatchObject({ etcd: together, node: together });
  });
});

describe('batches', () => {
  it('fit one Map, and lead back to exactly their hosts', () => {
    const property = fc.property(fc.nat(1000), fc.integer({ min: 1, max: 5 }), (size, stride) => {
      const roster = Array.from({ length: size }, (_, index) => `n${index}`);
      const names = roster.filter((_, index) => index % stride === 0);
      const batches = batchesOf(names, roster);
      expect(batches.flatMap((batch) => membersOf(batch, roster))).toEqual(names);
      expect(batches.length).toBeLessThanOrEqual(MAP_WIDTH);
      if (names.length <= MAP_WIDTH) expect(batches.map(({ label }) => label)).toEqual(names);
    });
    fc.assert(property, SEEDED);
  });
});

it('halts a change when nodes that stay down have spent the budget of the role that it would restart', () => {
  const nodes = [
    nodeAt(1, ['etcd', 'controlplane']),
    ...[2, 3, 4].map((number) => nodeAt(number, ['worker'])),
  ];
  const restart = { phase: 'node', action: 'restart', subject: 'kubelet', details: [] };
  const faults = (host, max_unavailable_worker = '1') =>
    budgetFaults(
      [{ name: 'n2', roles: ['worker'], isAiling: false, changes: [restart], ...host }],
      specWith({ nodes, upgrade_strategy: { max_unavailable_worker } }),
      new Set(['n4']),
    );
  expect(faults({})).toMatchObject([{ cause: expect.stringContaining('budget of 1: n4') }]);
  expect(faults({}, '2')).toEqual([]);
  expect(faults({ isAiling: true })).toEqual([]);
  expect(faults({ name: 'n1', roles: ['controlplane'] })).toEqual([]);
});
