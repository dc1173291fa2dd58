import { EventEmitter, once } from 'node:events';
import type { RunReference } from '../../shared/model/run.ts';
import type { Runs } from '../../shared/store/runs.ts';

/** Lets a request wait for the end of a run, which a client that polls would learn of late. */
export class RunEnds {
  private readonly ends = new EventEmitter().setMaxListeners(0);

  constructor(private readonly runs: Pick<Runs, 'get'>) {}

  announce(id: string): void {
    this.ends.emit(`ended ${id}`);
  }

  async wait(run: RunReference, atMostMs: number): Promise<void> {
    const signal = AbortSignal.timeout(atMostMs);
    // Listening comes before reading, or an end between the two would be missed.
    const ended = once(this.ends, `ended ${run.id}`, { signal }).catch(() => {});
    if ((await this.runs.get(run))?.status === 'RUNNING') await ended;
  }
}
