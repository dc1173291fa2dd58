import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { blankCluster } from '../../../shared/model/cluster.ts';
import type { Generation } from '../../../shared/model/generation.ts';
import { planCluster } from '../../../shared/operations/plan-cluster.ts';
import { differencesFrom, MAX_DIFFERENCES, MAX_VALUE_LENGTH } from '../../../shared/plan/differences.ts';
import type { PlanInput } from '../../../shared/plan/input.ts';
import type { Spec } from '../../../shared/spec/schema.ts';
import {
  ALL_ROLES,
  digestsOf,
  factsOf,
  generationOf,
  HOME_WITHOUT_FLEET,
  nodeAt,
  render,
  specWith,
} from '../../support/fixtures.ts';

const MASKED = '"********"';
const compare = (before: object, after: object) =>
  differencesFrom({ spec: specWith(before) }, { spec: specWith(after) });
const between = (before: object, after: object) => compare(before, after).differences ?? [];
const kubelet = (settings: object) => ({ services: { kubelet: settings } });

it('matches nodes by name, wherever they stand', () => {
  const before = [nodeAt(1, ALL_ROLES), nodeAt(2, ['worker']), nodeAt(3, ['worker'])];
  const after = [nodeAt(4, ['worker']), nodeAt(3, ['worker'], { labels: { 'a.io/b': 'c' } }), before[0]];
  expect(between({ nodes: before }, { nodes: after })).toEqual([
    { path: 'nodes[n2]', before: '{"address":"192.0.2.2","role":["worker"]}' },
    { path: 'nodes[n3].labels["a.io/b"]', after: '"c"' },
    { path: 'nodes[n4]', after: '{"address":"192.0.2.4","role":["worker"]}' },
  ]);
});

it('lists the versions that follow from the spec', () => {
  const [before, after] = ['v1.33.5', 'v1.34.3'].map((version) =>
    generationOf(specWith({ kubernetes_version: version })),
  );
  expect(differencesFrom(before, after).differences).toContainEqual({
    path: 'resolved.kubernetes',
    before: '"1.33.5"',
    after: '"1.34.3"',
  });
});

it('shows that a secret changed, even beside another change in its list', () => {
  const [before, after] = [1, 2].map((n) => kubelet({ extra_env: [`TOKEN=hunter${n}`, `LEVEL=${n}`] }));
  expect(between(before, after)).toEqual([
    { path: 'services.kubelet.extra_env[0]', before: '"TOKEN=********"', after: '"TOKEN=********"' },
    { path: 'services.kubelet.extra_env[1]', before: '"LEVEL=1"', after: '"LEVEL=2"' },
  ]);
});

it('cuts a long value around its change, and counts the differences that do not fit', () => {
  const long = (middle: string) =>
    kubelet({ extra_args: { vmodule: `${'a'.repeat(500)}${middle}${'z'.repeat(500)}` } });
  expect(between(long('old'), long('new'))).toMatchObject([
    { before: expect.stringMatching(/^"\.{3}a+oldz+\.{3}"$/), after: expect.stringContaining('anewz') },
  ]);
  const labels = Object.fromEntries(Array.from({ length: MAX_DIFFERENCES + 5 }, (_, n) => [`l${n}`, 'x']));
  const { differences, notes } = compare(
    { nodes: [nodeAt(1, ALL_ROLES)] },
    { nodes: [nodeAt(1, ALL_ROLES, { labels })] },
  );
  expect([differences?.length, notes]).toEqual([MAX_DIFFERENCES, [expect.stringContaining('5 more')]]);
});

it('finds a difference exactly when there is one, either way round, in bounds and without a secret', () => {
  const secret = fc.nat(2).map((n) => `hunter-${n}${'#'.repeat(n * 100)}`);
  const settings = fc.record({
    password: secret,
    token: fc.option(secret, { nil: undefined }),
    note: fc.constantFrom('', 'a', 'b'.repeat(300), `${'b'.repeat(300)}c`),
    isPasted: fc.boolean(),
    workers: fc.shuffledSubarray([2, 3, 4]),
  });
  const fieldsOf = ({ password, token, note, isPasted, workers }) => ({
    nodes: [...workers.map((n: number) => nodeAt(n, ['worker'])), nodeAt(1, ALL_ROLES)],
    private_registries: [{ url: 'registry.example.com', user: 'ops', password }],
    ...kubelet({
      extra_args: {
        vmodule: `-${note}`,
        ...(token && { 'manifest-url': `https://a:${token}@b` }),
        ...(isPasted && { 'provider-id': `x${password}` }),
      },
      extra_env: token ? [`TOKEN=${token}`] : [],
    }),
  });
  const edited = fc.tuple(
    settings,
    settings,
    fc.subarray(['password', 'token', 'note', 'isPasted', 'workers']),
  );
  fc.assert(
    fc.property(edited, ([one, source, keys]) => {
      const other = { ...one, ...Object.fromEntries(keys.map((key) => [key, source[key]])) };
      const differences = between(fieldsOf(one), fieldsOf(other));
      const sorted = (each: typeof one) => ({ ...each, workers: each.workers.toSorted() });
      expect(differences.length === 0).toBe(isDeepStrictEqual(sorted(one), sorted(other)));
      expect(JSON.stringify(differences)).not.toMatch(/hunter|#/);
      if (one.password !== other.password)
        expect(differences).toContainEqual({
          path: 'private_registries[0].password',
          before: MASKED,
          after: MASKED,
        });
      for (const value of differences.flatMap(({ before, after }) => [before ?? '0', after ?? '0']))
        expect(String(JSON.parse(value)).length).toBeLessThanOrEqual(MAX_VALUE_LENGTH + 6);
      const undone = between(fieldsOf(other), fieldsOf(one)).map(({ path, before, after }) => ({
        path,
        before: after,
        after: before,
      }));
      expect(new Set(undone)).toEqual(new Set(differences));
    }),
    { seed: 9, numRuns: 60 },
  );
});

describe('in a plan', () => {
  const plan = (draft: Spec, stored?: Generation, isRepair = false) => {
    const input = {
      home: { ...HOME_WITHOUT_FLEET, gateway: { addressFor: async () => ({}) } },
      cluster: blankCluster('edge', 'id'),
      state: { generation: async () => stored, keys: async () => undefined, nodes: async () => [] },
      connections: {},
      draft,
      observations: draft.nodes.map((node) => ({ facts: factsOf(node), hostKey: '', allowsTunnel: true })),
      repair: isRepair ? 'requested' : undefined,
    };
    return planCluster(input as PlanInput);
  };
  const built = { artifacts: { sha256: digestsOf(render(specWith())) } };
  const linked = { nodes: undefined, agent: { externally_managed: true } };

  it.each([
    ['built', built],
    ['linked', linked],
  ])('of a %s cluster, they come with a change, and not with a creation or a repair', async (_, fields) => {
    const spec = specWith({ ...fields, timeouts: { update: '1h' } });
    const created = await plan(spec);
    const same = await plan(spec, created.generation);
    const changed = await plan(specWith({ ...fields, timeouts: { update: '2h' } }), created.generation);
    expect(created.plan.differences).toBeUndefined();
    expect(same.plan.differences).toEqual([]);
    expect(changed.plan).toEqual({
      ...same.plan,
      certificatesExpireAt: changed.plan.certificatesExpireAt,
      differences: [{ path: 'timeouts.update', before: '"1h"', after: '"2h"' }],
    });
    expect((await plan(spec, created.generation, true)).plan.differences).toBeUndefined();
  });
});
