import { afterEach, describe, expect, it, vi } from 'vitest';
import { failureOfError } from '../../agent/delivery/failure.ts';
import { probeStatus, Watchdog } from '../../agent/health.ts';
import { sendHeartbeats } from '../../agent/loop.ts';
import { bypassesProxy } from '../../shared/base/proxy/no-proxy.ts';
import type { DeliveryFailure } from '../../shared/contract/heartbeat.ts';
import { agentState } from '../../shared/parts/agent/status.ts';

type Outcome = DeliveryFailure['failure'] | 'delivered';

/** Runs the loop on a clock of its own, with every random number at one end of its range. */
async function play(outcomes: Outcome[], random: 0 | 1, problems: string[] = []) {
  vi.spyOn(Math, 'random').mockReturnValue(random);
  const seen = {
    pauses: [] as number[],
    listings: 0,
    events: [] as string[],
    sent: [] as number[],
    wasStuck: false,
  };
  let clock = 0;
  const watchdog = new Watchdog(() => clock);
  const loop = sendHeartbeats(60_000, {
    watchdog,
    now: () => clock,
    log: ({ event }: { event: string }) => seen.events.push(event),
    async compose() {
      return { runtimeId: 'r', installation: 'i', agentVersion: '1', problem: problems[seen.listings++] };
    },
    async deliver() {
      seen.sent.push(seen.pauses.length);
      const failure = outcomes[seen.pauses.length];
      return failure === 'delivered' ? undefined : { failure, detail: '' };
    },
    async sleep(ms) {
      clock += ms;
      seen.wasStuck ||= watchdog.isStuck;
      if (seen.pauses.push(Math.round(ms / 100) / 10) === outcomes.length) throw new Error('played');
    },
  });
  await expect(loop).rejects.toThrow('played');
  return seen;
}

afterEach(() => void vi.restoreAllMocks());

describe('the loop', () => {
  it.each<[Outcome, number[], number[]]>([
    ['delivered', [54, 54], [66, 66]],
    ['unreachable', [1, 2, 4, 7.5, 7.5], [2, 4, 8, 15, 15]],
    ['dns', [1, 2, 4, 7.5, 7.5], [2, 4, 8, 15, 15]],
    ['refused', [1, 2, 4, 8, 16, 32, 60, 60], [2, 4, 8, 16, 32, 64, 120, 120]],
    ['unavailable', [1, 2, 4, 8, 16, 32, 60, 60], [2, 4, 8, 16, 32, 64, 120, 120]],
  ])('pauses when %s for between %j and %j seconds, and is not stuck', async (outcome, least, most) => {
    const outcomes = least.map(() => outcome);
    expect(await play(outcomes, 0)).toMatchObject({ pauses: least, wasStuck: false });
    expect(await play(outcomes, 1)).toMatchObject({ pauses: most, wasStuck: false });
  });

  it('starts its back-off afresh after a delivery, and logs only changes and failures', async () => {
    const outcomes = ['delivered', 'tls', 'tls', 'tls', 'tls', 'delivered', 'tls', 'tls', 'tls'];
    expect(await play(outcomes, 0)).toMatchObject({
      pauses: [54, 54, 54, 1, 2, 54, 54, 54, 1],
      events: ['delivered', 'undelivered', 'undelivered', 'delivered', 'undelivered'],
    });
  });

  it('sends every third look while nothing changes, and news at the look that finds it', async () => {
    const problems = [...Array(7).fill(undefined), 'no route'];
    expect((await play(Array(13).fill('delivered'), 1, problems)).sent).toEqual([0, 3, 6, 7, 8, 11]);
  });

  it('is heard, with time to try again, before the home gives it up', async () => {
    const { pauses, sent } = await play(Array(4).fill('delivered'), 1);
    const silentMs = 1000 * pauses.slice(0, sent[1]).reduce((sum, pause) => sum + pause);
    const times = { nowMs: silentMs + 45_000, openForMs: Number.POSITIVE_INFINITY };
    const heard = { receivedAt: new Date(0).toISOString() };
    expect(agentState({ intervalSeconds: 60 }, heard, times).state).toBe('Connected');
  });

  it('lists the cluster once an interval during an outage', async () => {
    // Twelve attempts span 134 seconds.
    expect((await play(Array(12).fill('unreachable'), 1)).listings).toBe(3);
  });

  it('follows a heartbeat that has waited with a fresh one at once', async () => {
    expect(await play([...Array(4).fill('unreachable'), 'delivered', 'delivered'], 1)).toMatchObject({
      pauses: [2, 4, 8, 15, 0, 66],
      listings: 2,
    });
  });

  it('looks again soon after a problem, and then settles at the interval', async () => {
    expect((await play(Array(8).fill('delivered'), 0, Array(8).fill('no route'))).pauses).toEqual([
      1, 2, 4, 8, 16, 32, 54, 54,
    ]);
  });
});

it('is ready once the loop runs, and unhealthy only when the loop is long overdue', () => {
  let clock = 0;
  const watchdog = new Watchdog(() => clock);
  const probes = () => ['/healthz', '/readyz'].map((path) => probeStatus(path, watchdog));
  expect(probes()).toEqual([200, 503]);
  watchdog.expectWithin(600_000);
  clock = 610_000;
  expect(probes()).toEqual([200, 200]);
  clock = 700_000;
  expect(probes()).toEqual([503, 200]);
});

it.each([
  ['ENOTFOUND', 'connect', 'dns'],
  ['EAI_AGAIN', 'connect', 'dns'],
  ['ENOTFOUND', 'proxy', 'proxy'],
  ['EHOSTUNREACH', 'connect', 'unreachable'],
  ['CERT_HAS_EXPIRED', 'handshake', 'tls'],
  ['ABORT_ERR', 'handshake', 'unreachable'],
  ['ENOENT', 'credential', 'refused'],
] as const)('takes %s at the %s stage as %s', (code, stage, failure) => {
  expect(failureOfError(Object.assign(new Error('why'), { code }), stage)).toEqual({
    failure,
    detail: expect.stringContaining('why'),
  });
});

it('explains a failure at each of several addresses', () => {
  const cause = new AggregateError([new Error('first'), new Error('second')]);
  expect(failureOfError(cause, 'connect').detail).toBe('first; second');
});

it.each([
  ['api.example.com', '', false],
  ['api.example.com', '*', true],
  ['api.example.com', 'other.test, EXAMPLE.com', true],
  ['api.example.com', '.example.com', true],
  ['api.example.com', '*.example.com', true],
  ['api.example.com', 'ample.com', false],
  ['api.example.com', 'example.com:443', true],
  ['api.example.com:7443', 'example.com:443', false],
  ['203.0.113.9', '203.0.113.0/24', true],
  ['203.0.113.9', '203.0.113.9', true],
  ['203.0.113.9', '113.9,203.0.113.0/29,203.0.113.0/99,::/0', false],
  ['[2001:db8::1]:7443', '2001:db8::/32', true],
  ['[2001:db8::1]:7443', '[2001:db8::1]:7443', true],
])('for %s, NO_PROXY=%s bypasses the proxy: %s', (host, noProxy, expected) => {
  expect(bypassesProxy(new URL(`https://${host}/`), noProxy)).toBe(expected);
});
