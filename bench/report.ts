import { indent, table } from '../cli/terminal/output.ts';
import type { Sample } from './stopwatch.ts';

/** By contender. The ratios are of the first to each of the others. */
export type Results = Record<string, Sample[]>;

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const [low = 0, high = 0] = [Math.floor, Math.ceil].map((round) => sorted[round((sorted.length - 1) / 2)]);
  return (low + high) / 2;
}

export function mediansOf(results: Results): Record<string, number> {
  const entries = Object.entries(results).map(([name, samples]) => [
    name,
    Number(median(samples.map(({ seconds }) => seconds)).toFixed(3)),
  ]);
  return Object.fromEntries(entries);
}

function shown(seconds: number): string {
  return seconds.toFixed(seconds < 1 ? 3 : 1);
}

function formatSteps(name: string, samples: Sample[]): string[] {
  const rows = Object.keys(samples[0]?.steps ?? {}).map((step) => [
    step,
    shown(median(samples.map(({ steps }) => steps[step] ?? 0))),
  ]);
  return rows.length > 0 ? [`${name}, by step:\n${indent(table(rows))}`] : [];
}

export function formatResults(title: string, results: Results): string {
  const medians = mediansOf(results);
  const [[first, reference] = ['', 0]] = Object.entries(medians);
  const rows = Object.entries(results).map(([name, samples]) => {
    const seconds = samples.map((sample) => sample.seconds);
    const own = medians[name] ?? 0;
    return [
      name,
      ...[own, Math.min(...seconds), Math.max(...seconds)].map(shown),
      (reference / own).toFixed(2),
      shown(median(samples.map(({ busySeconds }) => busySeconds))),
    ];
  });
  return [
    `${title}\n${table([['', 'MEDIAN S', 'LEAST', 'MOST', `${first} / THIS`, 'CPU S'], ...rows])}`,
    ...Object.entries(results).flatMap(([name, samples]) => formatSteps(name, samples)),
  ].join('\n\n');
}
