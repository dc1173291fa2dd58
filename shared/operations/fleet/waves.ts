import { type Labels, matches } from '../../contract/selector.ts';
import { isSize, MAX_WAVE_SIZE } from '../../spec/waves.ts';

/** How long to wait before looking at a wave again. */
export function pollSeconds(elapsedSeconds: number): number {
  return Math.min(Math.max(Math.ceil(elapsedSeconds / 4), 1), 60);
}

function sizeOf(step: string, total: number): number {
  const amount = Number.parseInt(step, 10);
  return step.endsWith('%') ? Math.ceil((total * amount) / 100) : amount;
}

/** Each step takes its clusters from those that are left. A size in last place repeats; after a selector, the rest follow. */
export function splitIntoWaves<Item extends { labels?: Labels }>(
  clusters: Item[],
  steps: string[],
): Item[][] {
  const waves: Item[][] = [];
  const left = new Set(clusters);
  const take = (step: string): void => {
    const taken = isSize(step)
      ? [...left].slice(0, Math.min(sizeOf(step, clusters.length), MAX_WAVE_SIZE))
      : [...left].filter(({ labels = {} }) => matches(step, labels));
    for (const cluster of taken) left.delete(cluster);
    while (taken.length > 0) waves.push(taken.splice(0, MAX_WAVE_SIZE));
  };
  steps.forEach(take);
  const last = steps.at(-1) ?? '';
  while (left.size > 0) take(isSize(last) ? last : '100%');
  return waves;
}
