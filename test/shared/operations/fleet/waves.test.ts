import fc from 'fast-check';
import { expect, it } from 'vitest';
import { splitIntoWaves } from '../../../../shared/operations/fleet/waves.ts';
import { MAX_WAVE_SIZE } from '../../../../shared/spec/waves.ts';
import { SEEDED } from '../../../support/fixtures.ts';

const clustersOf = (count: number) =>
  Array.from({ length: count }, (_, index) => ({
    index,
    labels: { ring: index % 5 === 4 ? 'canary' : 'main' },
  }));

it.each([
  [10, ['1', '25%'], [1, 3, 3, 3]],
  [3, ['1', '25%'], [1, 1, 1]],
  [10, ['1', '2', '100%'], [1, 2, 7]],
  [10, ['ring=canary'], [2, 8]],
  [10, ['ring=none', '4'], [4, 4, 2]],
  [2, ['5', '5'], [2]],
  [0, ['1'], []],
  [1000, ['1', '25%'], [1, ...Array(9).fill(100), 99]],
  [600, ['ring=canary'], [100, 20, 100, 100, 100, 100, 80]],
])('splits %i clusters by %j', (count, steps, sizes) => {
  expect(splitIntoWaves(clustersOf(count), steps).map((wave) => wave.length)).toEqual(sizes);
});

it('takes those that a selector names out of their turn', () => {
  const waves = splitIntoWaves(clustersOf(6), ['ring=canary', '3']);

  expect(waves.map((wave) => wave.map(({ index }) => index))).toEqual([[4], [0, 1, 2], [3, 5]]);
});

it('puts each cluster in exactly one wave, and makes none empty or too large', () => {
  const size = fc.integer({ min: 1, max: 100 });
  const step = fc.oneof(
    size.map(String),
    size.map((n) => `${n}%`),
    fc.constantFrom('ring=canary', 'gpu', '!gpu'),
  );
  fc.assert(
    fc.property(fc.nat(700), fc.array(step, { maxLength: 5 }), (count, steps) => {
      const clusters = clustersOf(count);
      const waves = splitIntoWaves(clusters, steps);

      expect(waves.flat().sort((a, b) => a.index - b.index)).toEqual(clusters);
      expect(waves.filter((wave) => wave.length === 0 || wave.length > MAX_WAVE_SIZE)).toEqual([]);
    }),
    SEEDED,
  );
});
