const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };

/** The seconds in a duration such as `90s`, `1h30m` or `7d`. NaN for anything else. */
export function secondsOf(duration: string): number {
  if (!/^(\d{1,9}[smhd]){1,4}$/.test(duration)) return Number.NaN;
  const parts = [...duration.matchAll(/(\d+)(\w)/g)];
  return parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNIT_SECONDS[unit] ?? 0), 0);
}

const GO_UNIT_SECONDS: Record<string, number> = {
  ns: 1e-9,
  us: 1e-6,
  µs: 1e-6,
  μs: 1e-6,
  ms: 1e-3,
  s: 1,
  m: 60,
  h: 3600,
};
const GO_PART = /(\d{1,12}(?:\.\d{0,12})?|\.\d{1,12})(ns|[uµμm]s|[smh])/g;

/** The seconds in a duration as Go writes it, such as `1.5h` or `2m30s`. NaN for anything else. */
export function secondsOfGoDuration(duration: string): number {
  const parts = [...duration.matchAll(GO_PART)];
  if (parts.length === 0 || parts.map(([part]) => part).join('') !== duration.replace(/^\+/, ''))
    return Number.NaN;
  return parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (GO_UNIT_SECONDS[unit] ?? 0), 0);
}
