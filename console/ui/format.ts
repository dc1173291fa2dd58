const UNITS = [
  ['year', 365 * 86_400_000],
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;
const relative = new Intl.RelativeTimeFormat('en');

export function fromNow(at: string, now = Date.now()): string {
  const ms = Date.parse(at) - now;
  // Two of a unit, or "1 year" would stand for anything up to 23 months.
  const unit = UNITS.find(([name, size]) => Math.abs(ms) >= (name === 'minute' ? size : 2 * size));
  return unit ? relative.format(Math.trunc(ms / unit[1]), unit[0]) : 'just now';
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(1))} s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${seconds % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** A reason such as `NotFullyApplied`, as "Not fully applied". */
export function words(reason: string): string {
  return reason.replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
}
