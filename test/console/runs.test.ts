import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { hasEnded, messageOf, mostTelling, runsOf } from '../../console/execution/runs.ts';
import { tracksOf } from '../../console/execution/spans.ts';
import type { HistoryEvent } from '../../shared/contract/history.ts';
import { SEEDED } from '../support/fixtures.ts';
import { specAt, TestHome } from '../support/home.ts';
import { silentPort } from '../support/loopback.ts';
import { historyOf } from './histories.ts';

const stepsOf = (events: HistoryEvent[]): string[] =>
  runsOf(events)
    .filter(({ type }) => type === 'Task')
    .map(({ name, label, status }) => `${name}${label ? ` on ${label}` : ''}: ${status}`);

describe("a home's own history", () => {
  let home: TestHome;
  beforeAll(async () => {
    home = await TestHome.open();
  });
  afterAll(() => home.close());

  it('shows a step at work on its host, and then cancelled', async () => {
    const { endpoint, dialled, hangUp } = await silentPort();
    const { id } = await home.client.apply('web', { spec: specAt(endpoint) });
    await dialled;
    const first = await home.client.history.events('web', id);
    expect(stepsOf(first)).toEqual(['Validate: succeeded', 'Lock: succeeded', 'Inspect host on n1: running']);
    expect(hasEnded(first)).toBe(false);

    const progress = await home.client.progress('web', id);
    await home.client.cancel('web', id);
    hangUp();
    const events = [...first, ...(await home.client.history.events('web', id, first.at(-1)?.id))];
    const run = mostTelling(runsOf(events));
    expect(hasEnded(events)).toBe(true);
    expect(run).toMatchObject({ name: 'Inspect host', status: 'aborted' });

    expect(
      tracksOf(progress, { status: 'ABORTED', finishedAt: new Date().toISOString() }, Date.now()),
    ).toMatchObject([
      { host: undefined, lanes: [[{ step: 'Validate' }, { step: 'Lock', status: 'succeeded' }]] },
      { host: 'n1', lanes: [[{ step: 'Inspect host', status: 'lingering' }]] },
    ]);
  });
});

describe('converge, with steps that answer in any order', () => {
  it('gives each host its own input, output and error', async () => {
    const host = fc.record({ turns: fc.nat(4), fails: fc.boolean() });
    const waves = fc.array(fc.array(host, { minLength: 1, maxLength: 4 }), { minLength: 1, maxLength: 3 });
    await fc.assert(
      fc.asyncProperty(waves, async (shape) => {
        const workers = shape.map((wave, w) => wave.map((item, h) => ({ ...item, label: `w${w}-${h}` })));
        const events = await historyOf({ workers });
        const runs = runsOf(events);
        const own = runs.filter(({ name }) => name === 'Provision worker');
        const lastWave = workers.findIndex((wave) => wave.some(({ fails }) => fails));
        const begun = workers.slice(0, lastWave < 0 ? undefined : lastWave + 1).flat();

        expect(own.map(({ label }) => label)).toEqual(begun.map(({ label }) => label));
        for (const [index, { label, status, attempts }] of own.entries()) {
          expect(JSON.parse(attempts[0].input).batch.label).toBe(label);
          expect([begun[index].fails ? 'failed' : 'succeeded', lastWave >= 0 && 'aborted']).toContain(status);
          if (status === 'succeeded') expect(JSON.parse(attempts[0].output).summary).toBe(label);
          if (status === 'failed') expect(messageOf(attempts[0])).toBe(`${label} broke`);
        }
        expect(runs.filter(({ status }) => status === 'running')).toEqual([]);
        expect(runs[0]).toMatchObject({ name: 'Converge', status: lastWave < 0 ? 'succeeded' : 'failed' });
        expect(mostTelling(runs)?.name).toBe(lastWave < 0 ? 'Record result' : 'Provision worker');

        // What a live page has seen to end stays as it ended.
        for (let length = 1; length < events.length; length += 7) {
          for (const [index, { status }] of runsOf(events.slice(0, length)).entries())
            expect(['running', runs[index].status]).toContain(status);
        }
      }),
      { ...SEEDED, numRuns: 15 },
    );
  });

  it('lists the attempts of a step that is retried, and counts it as succeeded', async () => {
    const events = await historyOf({ workers: [[{ label: 'n1', turns: 0, fails: false, waitsOnce: true }]] });
    const retried = (seen: HistoryEvent[]) => runsOf(seen).find(({ label }) => label === 'n1');
    expect(retried(events)).toMatchObject({
      status: 'succeeded',
      attempts: [{ error: 'Keelson.Pending' }, { output: expect.stringContaining('n1') }],
    });
    const untilFailure = events.slice(0, events.findIndex(({ error }) => error) + 1);
    expect(retried(untilFailure)?.status).toBe('running');
  });

  it('keeps a part that failed apart from those beside it, and counts the rounds of one that polls', async () => {
    const events = await historyOf({ parts: { Addons: 'polls', Flux: 'fails' } });
    expect(
      stepsOf(events).filter((step) => /^(Apply manifests|Configure Flux|Link agent)/.test(step)),
    ).toEqual(['Apply manifests: succeeded', 'Configure Flux: failed', 'Apply manifests: succeeded']);
    expect(mostTelling(runsOf(events))?.name).toBe('Configure Flux');
  });
});
