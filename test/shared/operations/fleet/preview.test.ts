import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { dropToken } from '../../../../shared/contract/fleet.ts';
import type { Cluster } from '../../../../shared/model/cluster.ts';
import { type Proposal, previewOf } from '../../../../shared/operations/fleet/preview.ts';
import { SEEDED } from '../../../support/fixtures.ts';
import { clusterWith, headAt, proposalOf } from './fixtures.ts';

const PROD = { env: 'prod' };
const halted = (name = 'apps'): Partial<Cluster> => ({ generation: 4, rolledOut: { name, generation: 4 } });

function outline(proposal: Proposal, clusters: Cluster[]): string[] {
  return previewOf(proposal, clusters).clusters.map(
    ({ cluster, action, wave = '-' }) => `${cluster} ${action} ${wave}`,
  );
}

it('says who gains, changes and drops out, and leaves other clusters out', () => {
  const clusters = [
    clusterWith('a', PROD),
    clusterWith('b', PROD, '1-a'),
    clusterWith('c', {}, '1-a'),
    clusterWith('d', {}),
  ];

  expect(outline(proposalOf(), clusters)).toEqual(['a gain 1', 'b change 2', 'c keep -']);
  expect(outline(proposalOf({}, { confirm: ['c@3'] }), clusters)).toEqual([
    'a gain 1',
    'b change 2',
    'c drop 3',
  ]);
});

it.each([
  [{}, false],
  [{ revision: undefined }, true],
  [{ selector: 'env=prod,!legacy' }, true],
  [{ waves: ['2'] }, true],
  [{ timeout: '1m' }, true],
])('with no cluster to move, sees whether %j changes the definition', (wanted, hasChanges) => {
  expect(previewOf(proposalOf({ revision: '1-a', ...wanted }), []).hasChanges).toBe(hasChanges);
});

it.each<[string, Partial<Cluster>]>([
  ['own spec', { fleet: { pins: [], own: ['apps'] } }],
  ['externally managed', { fleet: { pins: [], own: [], isExternal: true } }],
  ['exported', { lifecycle: 'exported', exportedAt: 'today' }],
  ['destroyed', { lifecycle: 'destroying' }],
  ['not been built', { appliedGeneration: 0 }],
  ['not applied whole', { generation: 4 }],
  ['not applied whole', { ...halted(), generation: 5 }],
  ['"other" has not finished', halted('other')],
])('skips a cluster: %s', (words, fields) => {
  expect(previewOf(proposalOf(), [clusterWith('a', PROD, undefined, fields)]).clusters).toEqual([
    {
      cluster: 'a',
      generation: expect.any(Number),
      action: 'skip',
      obstacle: expect.stringContaining(words),
    },
  ]);
});

describe('after a halt', () => {
  const head = headAt('2-b', '1-a');
  const clusters = [clusterWith('a', PROD, '1-a'), clusterWith('b', PROD, '2-b', halted())];

  it('moves only the clusters that moved, to go back', () => {
    expect(outline(proposalOf({ revision: '1-a' }, { head }), clusters)).toEqual([
      'a unchanged -',
      'b change 1',
    ]);
  });

  it('tries a correction where the last one failed', () => {
    expect(outline(proposalOf({}, { head }), clusters)).toEqual(['a change 2', 'b change 1']);
  });

  it("checks the same revision again, even where an 'up' has since succeeded", () => {
    const mended = [clusterWith('a', PROD, '1-a'), clusterWith('b', PROD, '2-b')];

    expect(outline(proposalOf({ revision: '2-b' }, { head }), mended)).toEqual(['a change 2', 'b recheck 1']);
  });

  it('goes on without a cluster that is skipped', () => {
    const proposal = proposalOf({ revision: '2-b' }, { head, skip: ['b'] });

    expect(outline(proposal, clusters)).toEqual(['a change 1', 'b skip -']);
  });

  it('asks again for a removal that broke off', () => {
    expect(outline(proposalOf(), [clusterWith('a', {}, undefined, halted())])).toEqual(['a keep -']);
  });
});

describe('a confirmation', () => {
  const clusters = [clusterWith('a', PROD, '1-a'), clusterWith('b', {}, '1-a')];

  it.each(['b@2', 'b', 'a@3', 'flux/apps/web@0', 'flux/other/web@1-a'])('is refused as %s', (token) => {
    expect(() => previewOf(proposalOf({}, { confirm: [token] }), clusters)).toThrow('confirms nothing');
  });

  it('is needed once for a kustomization that prunes', () => {
    const wanted = { kustomizations: ['api'] };
    const confirm = previewOf(proposalOf(wanted), clusters).unconfirmedPrunes;

    expect(confirm).toEqual(['flux/apps/web@1-a']);
    expect(previewOf(proposalOf(wanted, { confirm }), clusters).unconfirmedPrunes).toEqual([]);
    expect(previewOf(proposalOf(), clusters).unconfirmedPrunes).toEqual([]);
  });
});

it('refuses to skip a cluster that does not exist', () => {
  expect(() => previewOf(proposalOf({}, { skip: ['typo'] }), [])).toThrow('no cluster "typo"');
});

it('plans 1,000 clusters, and refuses more waves than a history can hold', () => {
  const clusters = Array.from({ length: 1000 }, (_, index) => clusterWith(`c${1000 + index}`, PROD, '1-a'));

  expect(previewOf(proposalOf(), clusters).clusters.at(-1)).toMatchObject({ action: 'change', wave: 11 });
  expect(() => previewOf(proposalOf({ waves: ['10'] }), clusters)).toThrow('100 waves');
});

it('drops exactly the confirmed clusters, last, and gives a wave to no cluster that it must leave alone', () => {
  const anyCluster = fc.record({
    env: fc.constantFrom('prod', 'test'),
    revision: fc.constantFrom(undefined, '1-a', '2-b'),
    isWhole: fc.constantFrom(true, true, true, false),
    isConfirmed: fc.boolean(),
  });
  fc.assert(
    fc.property(fc.array(anyCluster, { maxLength: 30, size: 'max' }), fc.boolean(), (drawn, isRemoval) => {
      const all = drawn.map((each, index) => ({
        ...each,
        cluster: `c${10 + index}`,
        generation: each.isWhole ? 3 : 4,
      }));
      const clusters = all.map(({ cluster, env, revision, generation }) =>
        clusterWith(cluster, { env }, revision, { generation }),
      );
      const whole = all.filter(({ isWhole }) => isWhole);
      const selected = whole.filter(({ env }) => !isRemoval && env === 'prod');
      const leaving = whole.filter((each) => each.revision && each.isConfirmed && !selected.includes(each));
      const fields = {
        head: headAt('2-b', '1-a'),
        confirm: leaving.map(dropToken),
        ...(isRemoval && { wanted: undefined }),
      };

      const moving = previewOf(proposalOf({}, fields), clusters).clusters.filter(({ wave }) => wave);

      const drops = moving.filter(({ action }) => action === 'drop');
      const updates = moving.filter(({ action }) => action !== 'drop');
      expect(drops.map(dropToken)).toEqual(leaving.map(dropToken));
      expect(updates.map(dropToken)).toEqual(selected.map(dropToken));
      const waves = (members: typeof moving): number[] => members.map(({ wave = 0 }) => wave);
      expect(Math.min(...waves(drops))).toBeGreaterThan(Math.max(0, ...waves(updates)));
    }),
    SEEDED,
  );
});
