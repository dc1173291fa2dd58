import type { HostDiagnosis } from '../../shared/contract/history.ts';
import type { Tone } from '../ui/tone.ts';

export type Unit = HostDiagnosis['units'][number];

export function toneOf({ name, state }: Unit): Tone {
  if (state === 'active') return 'good';
  // A timer starts it, and it rests in between.
  return name === 'keelson-backup' && state === 'inactive' ? 'idle' : 'bad';
}

/** A unit that was rolled back runs again, so those that the error names count as failing, the first named first. */
export function failingFirst(units: Unit[], error: string): Unit[] {
  const rank = (unit: Unit): number => {
    const named = error.split('\n')[0]?.indexOf(unit.name) ?? -1;
    if (named >= 0) return named;
    return error.length + (toneOf(unit) === 'bad' ? 0 : error.includes(unit.name) ? 1 : 2);
  };
  return units.toSorted((a, b) => rank(a) - rank(b));
}
