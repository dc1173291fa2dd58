import { messageOf } from '../../../shared/base/errors.ts';
import { counted } from '../../../shared/contract/counted.ts';
import { Run } from './run/run.ts';
import type { Effect, Outcome } from './run/scheduler.ts';
import type { Journal, Stimulus } from './store/journal.ts';

export interface DriverHooks {
  call(resource: string, payload: string): Promise<Outcome>;
  /** The driver has let go: the execution ended, or its journal cannot be written. */
  released(): void;
}

type Cancel = () => void;

// Timers overflow after 24 days and stand still while a laptop sleeps, so the clock is read again.
const LONGEST_TIMER_MS = 60_000;

function alarm(time: number, ring: () => void): Cancel {
  const arm = (): NodeJS.Timeout =>
    setTimeout(check, Math.max(0, Math.min(time - Date.now(), LONGEST_TIMER_MS)));
  const check = (): void => {
    if (Date.now() >= time) ring();
    else timer = arm();
  };
  let timer = arm();
  return () => clearTimeout(timer);
}

/** Connects one run to the world: writes each turn to the journal, then starts the calls and timers it asks for. */
export class Driver {
  private readonly started = new Map<number, Cancel>();
  private cancelDeadline?: Cancel;

  constructor(
    private readonly journal: Journal,
    private readonly hooks: DriverHooks,
  ) {}

  start(): void {
    this.act(() => {
      const run = this.replay();
      if (!run) return;
      if (Date.now() >= run.deadline) return this.timeOut();
      this.cancelDeadline = alarm(run.deadline, () => this.act(() => this.timeOut()));
      if (this.journal.turns.length === 0) this.advance(run);
      else this.startEffects(run);
    });
  }

  /** Stops listening. As with Lambda, handlers already called run on, and their results are dropped. */
  halt(): void {
    this.cancelDeadline?.();
    for (const cancel of this.started.values()) cancel();
    this.started.clear();
  }

  private act(action: () => void): void {
    try {
      action();
      if (this.journal.running) return;
    } catch (error) {
      // The run is now ahead of its journal, so it is dropped; a later resume replays what was written.
      console.error(`Paused ${this.journal.arn}, whose journal cannot be written: ${messageOf(error)}`);
    }
    this.halt();
    this.hooks.released();
  }

  private replay(): Run | undefined {
    try {
      if (this.journal.damaged) throw new Error('its journal is damaged');
      return Run.replay(this.journal.origin, this.journal.turns);
    } catch (error) {
      const cause = `The execution cannot be resumed: ${messageOf(error)}. Start it again.`;
      this.journal.end('ExecutionFailed', { error: 'States.Runtime', cause });
      return undefined;
    }
  }

  private timeOut(): void {
    this.journal.end('ExecutionTimedOut', {});
  }

  private advance(run: Run, stimulus?: Stimulus): void {
    const at = this.journal.now();
    this.journal.append({ at, stimulus, events: run.advance(at, stimulus) });
    if (this.journal.running) this.startEffects(run);
  }

  private startEffects(run: Run): void {
    for (const [id, cancel] of this.started) {
      if (run.pending.has(id)) continue;
      cancel();
      this.started.delete(id);
    }
    for (const [id, { effect }] of run.pending) {
      if (this.started.has(id)) continue;
      const settle = (outcome: Outcome): void => {
        if (!this.started.has(id)) return;
        this.act(() =>
          Date.now() >= run.deadline ? this.timeOut() : this.advance(run, { effect: id, outcome }),
        );
      };
      this.started.set(id, this.perform(effect, settle));
    }
  }

  private perform(effect: Effect, settle: (outcome: Outcome) => void): Cancel {
    if (effect.kind === 'sleep') return alarm(effect.until, () => settle({ value: null }));
    void this.hooks.call(effect.resource, effect.payload).then(settle);
    // Counted from this call: a task that is run again after a crash gets its whole time again.
    const { timeoutSeconds = Infinity } = effect;
    const failure = {
      error: 'States.Timeout',
      cause: `The task ran for over ${counted(timeoutSeconds, 'second')}.`,
    };
    return alarm(Date.now() + 1000 * timeoutSeconds, () => settle({ failure }));
  }
}
