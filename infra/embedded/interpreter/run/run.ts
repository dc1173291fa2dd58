import { createHash } from 'node:crypto';
import { messageOf } from '../../../../shared/base/errors.ts';
import { executionArn, ROLE_ARN, stateMachineArn } from '../arns.ts';
import type { Event } from '../history.ts';
import { parseDefinition } from '../language/parse.ts';
import type { JsonObject } from '../language/paths.ts';
import type { Origin, Stimulus, Turn } from '../store/journal.ts';
import { type Effect, type Outcome, type Routine, Scheduler } from './scheduler.ts';
import { runGraph } from './states.ts';
import { Recorder, Trace } from './trace.ts';

/** An execution as a pure function of its origin and of what has happened to it. It does no I/O. */
export class Run {
  /** When the machine's TimeoutSeconds runs out. */
  readonly deadline: number;
  private readonly scheduler = new Scheduler();
  private readonly recorder = new Recorder();
  private readonly trace = new Trace(this.recorder);
  private readonly routine: Routine;

  constructor(origin: Origin) {
    const definition = parseDefinition(origin.machine, origin.definition);
    this.deadline = origin.startedAt + 1000 * (definition.TimeoutSeconds ?? Infinity);
    this.routine = runGraph(definition, JSON.parse(origin.input), {
      trace: this.trace,
      context: contextOf(origin),
      random: seededRandom(`${origin.machine}:${origin.name}:${origin.startedAt}`),
    });
  }

  /** Rebuilds a run from its journal, and throws unless that gives the recorded history. */
  static replay(origin: Origin, turns: Turn[]): Run {
    const run = new Run(origin);
    const outline = (events: Event[]): string =>
      events.map(({ id, type, details }) => `${id} ${type} ${details?.name}`).join();
    for (const [index, turn] of turns.entries()) {
      if (outline(run.advance(turn.at, turn.stimulus)) !== outline(turn.events)) {
        throw new Error(`turn ${index + 1} of its journal does not replay`);
      }
    }
    return run;
  }

  get pending(): ReadonlyMap<number, { effect: Effect }> {
    return this.scheduler.pending;
  }

  /** Runs until every branch waits, and gives the events of that turn. The first turn has no stimulus. */
  advance(at: number, stimulus?: Stimulus): Event[] {
    this.recorder.now = at;
    try {
      if (stimulus) this.scheduler.settle(stimulus.effect, stimulus.outcome);
      else this.scheduler.start(this.routine, (outcome) => this.end(outcome));
    } catch (error) {
      this.trace.previous = this.recorder.lastId;
      this.end({ failure: { error: 'States.Runtime', cause: messageOf(error) } });
    }
    return this.recorder.takeTurn();
  }

  private end(outcome: Outcome): void {
    const { previous } = this.trace;
    if ('failure' in outcome) this.recorder.add('ExecutionFailed', previous, outcome.failure);
    else this.recorder.add('ExecutionSucceeded', previous, { output: JSON.stringify(outcome.value) });
  }
}

function contextOf({ machine, name, input, startedAt }: Origin): JsonObject {
  return {
    Execution: {
      Id: executionArn(machine, name),
      Name: name,
      Input: JSON.parse(input),
      RoleArn: ROLE_ARN,
      StartTime: new Date(startedAt).toISOString(),
      RedriveCount: 0,
    },
    StateMachine: { Id: stateMachineArn(machine), Name: machine },
  };
}

/** Jitter must differ between executions, yet come out the same in a replay. */
function seededRandom(seed: string): () => number {
  let draws = 0;
  return () => createHash('sha256').update(`${seed}:${draws++}`).digest().readUInt32BE() / 2 ** 32;
}
