import type { PolicyRequest } from '../../shared/contract/staged.ts';
import { durationOf, listOf } from '../program/values.ts';

export interface PaceOptions {
  waves?: string[];
  soak?: string;
  approveAfter?: string[];
}

function waveNumber(text: string): number {
  if (!/^[1-9]\d?$/.test(text))
    throw new Error(`--approve-after ${text}: give the number of a wave, such as 1.`);
  return Number(text);
}

/** A selector has commas of its own, so only a list of sizes is split at them. */
function wavesIn(text: string): string[] {
  return /(^|,) *\d+%? *(,|$)/.test(text) ? (listOf([text]) ?? []) : [text];
}

export function paceOf({ waves, soak, approveAfter }: PaceOptions): Omit<PolicyRequest, 'selector'> {
  return {
    waves: waves?.flatMap(wavesIn),
    soakSeconds: durationOf('--soak', soak === '0' ? '0s' : soak),
    approveAfter: listOf(approveAfter)?.map(waveNumber),
  };
}

export function formatSeconds(seconds: number): string {
  const [unit, size] = Object.entries({ d: 86_400, h: 3600, m: 60 }).find(
    ([, size]) => seconds > 0 && seconds % size === 0,
  ) ?? ['s', 1];
  return `${seconds / size}${unit}`;
}
