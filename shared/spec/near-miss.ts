import { distance } from 'fastest-levenshtein';

/** The candidate that `typed` is a misspelling of, if it is close enough to one. */
export function nearestTo(typed: string, candidates: string[]): string | undefined {
  const [nearest] = candidates
    .map((candidate) => ({ candidate, edits: distance(typed, candidate) }))
    .sort((a, b) => a.edits - b.edits);
  const allowed = Math.min(Math.floor(typed.length / 2), typed.length > 9 ? 3 : 2);
  return nearest && nearest.edits <= allowed ? nearest.candidate : undefined;
}

/** One letter off, or two swapped: near enough to correct without asking. */
export function isSlip(typed: string, meant: string): boolean {
  const letters = (text: string): string => [...text].sort().join('');
  return distance(typed, meant) <= (letters(typed) === letters(meant) ? 2 : 1);
}
