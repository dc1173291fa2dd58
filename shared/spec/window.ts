import { DAYS, type MaintenanceWindow } from './blocks/reconcile.ts';

const DAY_MINUTES = 24 * 60;

function minutesOf(time: string): number {
  const [hours = 0, minutes = 0] = time.split(':').map(Number);
  return hours * 60 + minutes;
}

/** A window that ends when it begins lasts the whole day. */
export function lengthInMinutes({ from, until }: MaintenanceWindow): number {
  return (minutesOf(until) - minutesOf(from) + DAY_MINUTES) % DAY_MINUTES || DAY_MINUTES;
}

/** By the clock on the wall there. A window that runs past midnight belongs to the day on which it opens. */
export function isOpen(window: MaintenanceWindow, nowMs: number): boolean {
  const options = { weekday: 'short', hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const;
  const parts = new Intl.DateTimeFormat('en', { ...options, timeZone: window.time_zone }).formatToParts(
    nowMs,
  );
  const part = (type: string): string => parts.find((each) => each.type === type)?.value ?? '';
  const today = (DAYS as readonly string[]).indexOf(part('weekday').toLowerCase());
  const sinceOpening = minutesOf(`${part('hour')}:${part('minute')}`) - minutesOf(window.from);
  const day = DAYS.at(sinceOpening < 0 ? today - 1 : today);
  const elapsed = (sinceOpening + DAY_MINUTES) % DAY_MINUTES;
  return window.days.some((each) => each === day) && elapsed < lengthInMinutes(window);
}
