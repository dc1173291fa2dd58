import type { HostDiagnosis } from '../../shared/contract/history.ts';
import type { Tone } from '../ui/tone.ts';

export type Unit = HostDiagnosis['units'][number];

export function toneOf({ name, state }: Unit): Tone {
  if (state === 'active') return 'good';
  // A timer starts it, and it rests in between.
  return name === 'keelson-backup' && state === 'inactive' ? 'idle' : 'bad';
}

/** A unit that was rolled back runs again, so one whose journal the error points to counts as failing too. */
export function failingFirst(units: Unit[], error: string): Unit[] {
  const blamed = [...error.matchAll(/journalctl -u ([\w@-]+)/g)].map(([, name]) => name);
  const rank = (unit: Unit): number => {
    if (blamed.includes(unit.name)) return 0;
    if (toneOf(unit) === 'bad') return 1;
    return error.includes(unit.name) ? 2 : 3;
  };
  return units.toSorted((a, b) => rank(a) - rank(b));
}

/** The weightiest first: a program's last words, systemd's verdict, then any logged error. */
const FAULTS = [
  /: (Error: |panic: |F\d{4} )|"level":"(fatal|panic)"/,
  /Failed with result|Main process exited/,
  /: E\d{4} |level=error|"level":"error"/,
];

export function isFault(line: string): boolean {
  return FAULTS.some((pattern) => pattern.test(line));
}

export function tellingLine(lines: string[]): number {
  const found = FAULTS.map((pattern) => lines.findLastIndex((line) => pattern.test(line)));
  return found.find((index) => index >= 0) ?? lines.length - 1;
}
