import { describe, expect, it } from 'vitest';
import { RunEnds } from '../../../infra/embedded/run-ends.ts';
import type { Run } from '../../../shared/model/run.ts';

describe('a wait for the end of a run', () => {
  const run = { cluster: 'edge', id: '1' };
  const AN_HOUR = 3_600_000;
  const endsWith = (status: Run['status']): RunEnds => new RunEnds({ get: async () => ({ status }) as Run });

  it('lasts until that run ends', async () => {
    const ends = endsWith('RUNNING');
    const waiting = ends.wait(run, AN_HOUR).then(() => 'ended');
    ends.announce('2');
    expect(await Promise.race([waiting, ends.wait(run, 10).then(() => 'timed out')])).toBe('timed out');

    ends.announce(run.id);
    expect(await waiting).toBe('ended');
  });

  it('is over at once if the run has ended', async () => {
    await expect(endsWith('FAILED').wait(run, AN_HOUR)).resolves.toBeUndefined();
  });
});
