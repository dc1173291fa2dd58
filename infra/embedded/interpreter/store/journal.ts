import { fdatasyncSync, readSync, renameSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { z } from 'zod';
import { attempt } from '../../../../shared/base/attempt.ts';
import { executionArn, ROLE_ARN, stateMachineArn } from '../arns.ts';
import type { Failure } from '../errors.ts';
import { type Event, type Status, statusAfter } from '../history.ts';
import type { Outcome } from '../run/scheduler.ts';
import { type FileRegister, type FileSum, NO_REGISTER, sumOf, syncDirectory, withFile } from './files.ts';

/** Raise this when the lines change shape, or when a replay would give other events than before. */
const FORMAT = 1;

const header = z.object({ machine: z.string(), name: z.string(), startedAt: z.number() });
const body = z.object({ definition: z.unknown(), input: z.string() });

/** What an execution started with. It takes two lines, so that a listing reads only the short first. */
export type Origin = z.infer<typeof header> & z.infer<typeof body>;

/** A task's result, or the end of a wait. */
export interface Stimulus {
  effect: number;
  outcome: Outcome;
}

/** A stimulus and all the events that followed from it. It is one line, so it is kept whole or not at all. */
export interface Turn {
  at: number;
  stimulus?: Stimulus;
  events: Event[];
}

export interface Summary {
  executionArn: string;
  stateMachineArn: string;
  name: string;
  status: Status;
  startedAt: number;
  stoppedAt?: number;
}

export interface Description extends Summary, Failure {
  input: string;
  output?: string;
}

function parseLine(line: Buffer): unknown {
  return attempt(() => JSON.parse(line.toString()));
}

/** The lines that were written to their end. */
function completeLines(bytes: Buffer): Buffer[] {
  const lines: Buffer[] = [];
  for (let start = 0, end = bytes.indexOf('\n'); end >= 0; end = bytes.indexOf('\n', start)) {
    lines.push(bytes.subarray(start, end + 1));
    start = end + 1;
  }
  return lines;
}

function parseOpening<Shape>(path: string, schema: z.ZodType<Shape>, line: Buffer | undefined): Shape {
  const value = line && parseLine(line);
  if (z.object({ format: z.number().gt(FORMAT) }).safeParse(value).success) {
    throw new Error(`${path} was written by a newer Keelson. Upgrade this one to continue.`);
  }
  const { data } = schema.safeParse(value);
  if (!data) throw new Error(`${path} is not a readable journal. Move it elsewhere to continue.`);
  return data;
}

function isTurn(value: unknown): value is Turn {
  return Array.isArray((value as Partial<Turn> | undefined)?.events);
}

/** The append-only record of one execution. */
export class Journal {
  readonly arn: string;
  readonly turns: Turn[] = [];
  readonly events: Event[];
  /** Whether a line before the last is unreadable. No crash does that, and it hides finished tasks. */
  damaged = false;

  private constructor(
    readonly path: string,
    readonly origin: Origin,
    /** Of the lines that count. */
    public sum: FileSum,
    private readonly files: FileRegister,
  ) {
    this.arn = executionArn(origin.machine, origin.name);
    const details = { input: origin.input, roleArn: ROLE_ARN };
    this.events = [{ id: 1, previousEventId: 0, at: origin.startedAt, type: 'ExecutionStarted', details }];
  }

  static create(path: string, origin: Origin, files: FileRegister): Journal {
    const { definition, input, ...head } = origin;
    const text = `${JSON.stringify({ format: FORMAT, ...head })}\n${JSON.stringify({ definition, input })}\n`;
    withFile(`${path}.tmp`, 'w', (file) => {
      writeFileSync(file, text);
      fdatasyncSync(file);
    });
    renameSync(`${path}.tmp`, path);
    syncDirectory(dirname(path));
    const journal = new Journal(path, origin, sumOf(Buffer.from(text)), files);
    journal.register();
    return journal;
  }

  static read(path: string, files: FileRegister = NO_REGISTER): Journal {
    const [first, second, ...lines] = completeLines(files.read(path));
    const origin = { ...parseOpening(path, header, first), ...parseOpening(path, body, second) };
    const journal = new Journal(path, origin, sumOf(Buffer.concat([first, second] as Buffer[])), files);
    for (const [index, line] of lines.entries()) {
      const turn = parseLine(line);
      if (!isTurn(turn)) {
        journal.damaged = index < lines.length - 1;
        break;
      }
      journal.keep(turn, line);
    }
    return journal;
  }

  /** Reads the execution's name, and nothing more. */
  static nameIn(path: string): string {
    const start = Buffer.alloc(2048);
    withFile(path, 'r', (file) => readSync(file, start));
    return parseOpening(path, header, completeLines(start)[0]).name;
  }

  get last(): Event {
    return this.events.at(-1) as Event;
  }

  get running(): boolean {
    return statusAfter(this.last.type) === 'RUNNING';
  }

  describe(): Description {
    const { machine, name, startedAt, input } = this.origin;
    return {
      executionArn: this.arn,
      stateMachineArn: stateMachineArn(machine),
      name,
      status: statusAfter(this.last.type),
      startedAt,
      input,
      ...(!this.running && { stoppedAt: this.last.at, ...this.last.details }),
    };
  }

  /** Returns once the turn is on disk, so nothing acts on a result that a crash could take back. */
  append(turn: Turn): void {
    const line = Buffer.from(`${JSON.stringify(turn)}\n`);
    const { size } = statSync(this.path);
    if (size < this.sum.size) throw new Error(`${this.path} was cut short while the engine ran.`);
    // A torn line would swallow the next one.
    if (size > this.sum.size) truncateSync(this.path, this.sum.size);
    withFile(this.path, 'a', (file) => {
      writeFileSync(file, line);
      fdatasyncSync(file);
    });
    this.keep(turn, line);
    this.register();
  }

  register(): void {
    try {
      this.files.note(this.path, { ...this.sum, grows: true });
    } catch {
      // The turn is on disk, and must count. What was noted before is still true, and the next turn notes this one.
    }
  }

  /** Ends the execution from outside its states. */
  end(type: 'ExecutionAborted' | 'ExecutionTimedOut' | 'ExecutionFailed', details: Failure): void {
    const at = this.now();
    this.append({ at, events: [{ id: this.last.id + 1, previousEventId: this.last.id, at, type, details }] });
  }

  /** The time for the next turn. History never runs backwards, even when the clock does. */
  now(): number {
    return Math.max(Date.now(), this.last.at);
  }

  private keep(turn: Turn, line: Buffer): void {
    this.turns.push(turn);
    this.events.push(...turn.events);
    this.sum = sumOf(line, this.sum);
  }
}
