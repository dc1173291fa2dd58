import fc from 'fast-check';
import { expect, it } from 'vitest';
import { decide } from '../../../../shared/operations/fleet/engine.ts';

/** A fleet in which each cluster takes one run and then soaks for a round. `away` says until which round each is offline. */
async function play(sizes, { away = {}, failing, approveAfter = [], waitsFor = 'cluster', rounds = 80 }) {
  let waves = sizes.map((size, index) => ({
    number: index + 1,
    targets: Array.from({ length: size }, (_, at) => ({ cluster: `${index + 1}.${at}`, action: 'change' })),
  }));
  const starts = [];
  let [standing, mostAtOnce] = ['busy', 0];
  for (let round = 0; round < rounds && standing !== 'done'; round++) {
    const turnOf = async ({ cluster, status, state }) => {
      if (status && cluster === failing) return { state: 'Failed' };
      if (status) return { state: state === 'Soaking' ? 'Passed' : 'Soaking' };
      if (round < (away[cluster] ?? 0)) return { state: 'Waiting', waitsFor, message: '' };
      return { state: 'Pending', order: { purpose: 'patch' } };
    };
    const rules = {
      turnOf,
      mayStart: true,
      newRunId: () => `run-${round}`,
      needsApprovalAfter: (wave) => approveAfter.includes(wave),
    };
    ({ waves, standing } = await decide(waves, rules));
    const targets = waves.flatMap((wave) => wave.targets);
    const unfinished = targets.filter(({ state }) => ['Running', 'Soaking'].includes(state));
    mostAtOnce = Math.max(mostAtOnce, unfinished.length);
    for (const target of targets.filter(({ isClaimed }) => isClaimed)) {
      starts.push({ cluster: target.cluster, wave: Number.parseInt(target.cluster, 10), round });
      Object.assign(target, { isClaimed: undefined, status: 'SUCCEEDED' });
    }
  }
  return { standing, starts, mostAtOnce, order: starts.map(({ cluster }) => cluster) };
}

const sizes = fc.array(fc.integer({ min: 1, max: 4 }), { minLength: 1, maxLength: 4 });
const cluster = fc.tuple(fc.integer({ min: 1, max: 4 }), fc.nat(3)).map((pair) => pair.join('.'));

it('starts each cluster once, after the earlier waves have soaked, and never more than a wave at once', async () => {
  const property = fc.asyncProperty(sizes, fc.dictionary(cluster, fc.nat(20)), async (shape, away) => {
    const { standing, starts, order, mostAtOnce } = await play(shape, { away });

    expect(standing).toBe('done');
    expect([order.length, new Set(order).size]).toEqual(
      Array(2).fill(shape.reduce((sum, size) => sum + size)),
    );
    expect(mostAtOnce).toBeLessThanOrEqual(Math.max(...shape));
    for (const later of starts) {
      const earlier = starts.filter(({ wave }) => wave < later.wave);
      // A run and its soak take two rounds.
      for (const each of earlier.filter(({ cluster }) => !away[cluster]))
        expect(later.round).toBeGreaterThan(each.round + 1);
      if (later.wave > 1) expect(earlier.some(({ round }) => round + 1 < later.round)).toBe(true);
    }
  });
  await fc.assert(property, { seed: 22 });
});

it('starts nothing once a cluster has failed', async () => {
  const property = fc.asyncProperty(
    sizes,
    fc.dictionary(cluster, fc.nat(20)),
    cluster,
    async (shape, away, failing) => {
      const { standing, starts } = await play(shape, { away, failing });
      const failed = starts.find((start) => start.cluster === failing);

      expect(standing).toBe(failed ? 'failed' : 'done');
      expect(starts.filter(({ round }) => round > (failed?.round ?? Number.POSITIVE_INFINITY))).toEqual([]);
    },
  );
  await fc.assert(property, { seed: 22 });
});

it('goes past a wave that is offline, and not past a canary that is, nor past a wave whose window is yet to open', async () => {
  expect((await play([1, 1, 1], { away: { '2.0': 30 } })).order).toEqual(['1.0', '3.0', '2.0']);
  expect((await play([1, 1, 1], { away: { '1.0': 30 } })).order).toEqual(['1.0', '2.0', '3.0']);
  expect((await play([1, 1, 1], { away: { '2.0': 30 }, waitsFor: 'window' })).order).toEqual([
    '1.0',
    '2.0',
    '3.0',
  ]);
});

it('waits for an approval, while those of the waves before it still catch up', async () => {
  const { standing, order } = await play([2, 2], { away: { '1.1': 10 }, approveAfter: [1] });

  expect([standing, order]).toEqual(['unapproved', ['1.0', '1.1']]);
});
