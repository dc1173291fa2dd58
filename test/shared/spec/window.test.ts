import fc from 'fast-check';
import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { DAYS } from '../../../shared/spec/blocks/reconcile.ts';
import { isOpen, lengthInMinutes } from '../../../shared/spec/window.ts';
import { parseSpec } from '../../../shared/validate/parse.ts';
import { ALL_ROLES, nodeAt } from '../../support/fixtures.ts';

const read = (reconcile) => parseSpec(stringify({ nodes: [nodeAt(1, ALL_ROLES)], reconcile }));

it.each([
  ['2026-07-04T20:59Z', false],
  ['2026-07-04T21:00Z', true],
  ['2026-07-04T23:59Z', true],
  ['2026-07-05T00:00Z', false],
  ['2026-07-05T21:30Z', false],
  // In winter, Berlin is an hour nearer to UTC.
  ['2026-12-26T21:30Z', false],
  ['2026-12-27T00:30Z', true],
])("at %s, Saturday night's window in Berlin is open: %s", (time, expected) => {
  const { spec } = read({ window: { days: 'Sat', from: '23:00', until: '2:00', timeZone: 'Europe/Berlin' } });
  expect(isOpen(spec.reconcile.window, Date.parse(time))).toBe(expected);
});

it('is open for its length on each of its days', () => {
  const time = fc.nat(23).map((hour) => `${hour}:00`);
  const window = fc.record({
    from: time,
    until: time,
    days: fc.subarray([...DAYS]),
    time_zone: fc.constantFrom('UTC', 'Asia/Tokyo'),
  });
  const hours = Array.from({ length: 7 * 24 }, (_, hour) => hour * 3_600_000);
  fc.assert(
    fc.property(window, (given) => {
      expect(hours.filter((at) => isOpen(given, at)).length * 60).toBe(
        lengthInMinutes(given) * given.days.length,
      );
    }),
    { seed: 7, numRuns: 15 },
  );
});

it.each([
  [{ window: { from: '24:00', until: '01:00' } }, 'error', 'Must be a time'],
  [{ window: { from: '01:00', until: '03:00', time_zone: 'Berlin' } }, 'error', 'Must be a time zone'],
  [{ window: { from: '01:00', until: '01:15' } }, 'error', 'at least 20 minutes'],
  [{ window: { from: '01:00', until: '03:00' }, policy: 'suspended' }, 'warning', 'Has no effect'],
])('%j gets a message', (reconcile, severity, message) => {
  expect(read(reconcile).problems).toMatchObject([{ severity, message: expect.stringContaining(message) }]);
});
