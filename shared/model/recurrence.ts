// A repair that is needed again and again is a fight with someone else, or does not work. Either needs a person.
import { z } from 'zod';

export const MAX_REPEATS = 3;
const DAY_MS = 24 * 60 * 60 * 1000;
/** With the back-off, this many intervals pass before the same drift is found a fourth time. */
const INTERVALS = 8;
/** Keeps the cluster's item small. Of a fault that is everywhere, any part will do to recognise it. */
const MAX_TRACKED = 50;

export const repairCountsSchema = z.array(
  z.object({ subject: z.string(), count: z.number(), at: z.number() }),
);
export type RepairCounts = z.infer<typeof repairCountsSchema>;

/** Forgets what was last found more than a day ago, or longer where checks are rare. */
export function recent(counts: RepairCounts, nowMs: number, intervalSeconds: number): RepairCounts {
  return counts.filter(({ at }) => nowMs - at <= Math.max(DAY_MS, INTERVALS * intervalSeconds * 1000));
}

export function recurring(counts: RepairCounts, subjects: string[]): string[] {
  return counts
    .filter(({ subject, count }) => count >= MAX_REPEATS && subjects.includes(subject))
    .map(({ subject }) => subject);
}

/** Notes that these were found, so that a halt does not lapse while its cause is there. */
export function seenAgain(counts: RepairCounts, subjects: string[], nowMs: number): RepairCounts {
  return counts.map((entry) => (subjects.includes(entry.subject) ? { ...entry, at: nowMs } : entry));
}

export function withRepair(counts: RepairCounts, subjects: string[], nowMs: number): RepairCounts {
  const before = new Map(counts.map(({ subject, count }) => [subject, count]));
  const repaired = [...new Set(subjects)].map((subject) => ({
    subject,
    count: (before.get(subject) ?? 0) + 1,
    at: nowMs,
  }));
  return [...repaired, ...counts.filter(({ subject }) => !subjects.includes(subject))]
    .sort((a, b) => b.count - a.count)
    .slice(0, MAX_TRACKED);
}
