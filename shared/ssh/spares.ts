// Connections that one step has finished with, kept a moment for the next step of its run.
import { within } from './patience.ts';
import { type Dialled, loginOf, type Target } from './target.ts';

/** About as long as a worker waits for the control planes to start. */
const KEPT_MS = 15_000;
const MAX_KEPT = 64;
const ANSWER_MS = 1000;

interface Spare {
  runId: string;
  login: string;
  dialled: Dialled;
  timer: NodeJS.Timeout;
}

/** One run's share of them. */
export interface Spares {
  /** Undefined unless there is one that logged in just as this target would, and whose host still answers. */
  take(target: Target): Promise<Dialled | undefined>;
  keep(target: Target, dialled: Dialled): void;
}

/** ssh2 has no ping. A server answers this request without starting anything, though with a refusal. */
function roundTrip({ client }: Dialled): Promise<unknown> {
  return new Promise((resolve) => client.unforwardIn('127.0.0.1', 1, resolve));
}

export class SpareConnections {
  private readonly spares = new Set<Spare>();

  of(runId: string): Spares {
    return {
      take: (target) => this.take(runId, loginOf(target)),
      keep: (target, dialled) =>
        this.keep(runId, loginOf({ ...target, hostKey: target.hostKey ?? dialled.hostKey }), dialled),
    };
  }

  closeFor(runId: string): void {
    for (const spare of this.spares) if (spare.runId === runId) this.close(spare);
  }

  private keep(runId: string, login: string, dialled: Dialled): void {
    const spare: Spare = {
      runId,
      login,
      dialled,
      timer: setTimeout(() => this.close(spare), KEPT_MS).unref(),
    };
    this.spares.add(spare);
    if (this.spares.size > MAX_KEPT) this.close(spare);
  }

  private async take(runId: string, login: string): Promise<Dialled | undefined> {
    const spare = [...this.spares].findLast((each) => each.runId === runId && each.login === login);
    if (!spare) return undefined;
    this.forget(spare);
    const { client } = spare.dialled;
    // A connection that closes also calls back whoever waited for an answer.
    let isOpen = true;
    const lose = (): void => {
      isOpen = false;
    };
    client.once('close', lose);
    await within(ANSWER_MS, roundTrip(spare.dialled)).catch(lose);
    client.off('close', lose);
    if (isOpen) return spare.dialled;
    client.destroy();
    return undefined;
  }

  private forget(spare: Spare): void {
    clearTimeout(spare.timer);
    this.spares.delete(spare);
  }

  private close(spare: Spare): void {
    this.forget(spare);
    spare.dialled.client.end();
  }
}
