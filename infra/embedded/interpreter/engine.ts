import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { messageOf } from '../../../shared/base/errors.ts';
import { checkArn, checkName, executionArn, stateMachineArn } from './arns.ts';
import { Driver } from './driver.ts';
import { ApiError, type Failure } from './errors.ts';
import type { Event, Status } from './history.ts';
import { callHandler, type Invoke } from './lambda.ts';
import { parseDefinition } from './language/parse.ts';
import { MAX_PAYLOAD_BYTES } from './limits.ts';
import type { Description, Journal } from './store/journal.ts';
import { type ListOptions, Store, type StoreOptions } from './store/store.ts';

export { stateMachineArn };

/** The counterpart of EventBridge's "Step Functions Execution Status Change", for terminal statuses. */
export interface FinishedEvent extends Failure {
  executionArn: string;
  stateMachineArn: string;
  name: string;
  status: Exclude<Status, 'RUNNING'>;
  input: string;
}

export interface EngineOptions extends StoreOptions {
  /** Definitions, as parsed JSON, by machine name. */
  machines: Record<string, unknown>;
  /** The definitions are known to be sound, so `open` need not spend time on them. */
  areChecked?: boolean;
  invoke: Invoke;
  /** Called at least once for each execution that ends: until it resolves, across restarts too. */
  onFinished?: (event: FinishedEvent) => Promise<void>;
}

export interface Machine {
  name: string;
  definition: unknown;
  loadedAt: number;
}

const LONGEST_REDELIVERY_MS = 60_000;

/** Runs state machines durably on one machine. */
export class Engine {
  private readonly drivers = new Map<Journal, Driver>();
  private readonly resumed = new WeakSet<Journal>();
  private readonly stalled = new Set<Journal>();
  private inFlight = 0;
  private closed = false;

  private constructor(
    private readonly options: EngineOptions,
    private readonly machines: Map<string, Machine>,
    private readonly store: Store,
  ) {}

  /** Checks the definitions and reports any ends still owed. Unfinished executions wait for `resume`. */
  static async open(options: EngineOptions): Promise<Engine> {
    const machines = new Map<string, Machine>();
    for (const [name, source] of Object.entries(options.machines)) {
      checkName(name);
      // What is checked must be what journals will hold.
      const definition: unknown = JSON.parse(JSON.stringify(source ?? null));
      if (!options.areChecked) parseDefinition(name, definition);
      machines.set(stateMachineArn(name), { name, definition, loadedAt: Date.now() });
    }
    const engine = new Engine(options, machines, new Store(options));
    for (const journal of engine.store.unarchived) if (!journal.running) engine.report(journal);
    return engine;
  }

  /** Executions being driven, plus handler calls and `onFinished` deliveries in flight. */
  get activeCount(): number {
    return this.drivers.size + this.inFlight;
  }

  /** Unfinished executions that are not being driven. */
  get dormantCount(): number {
    return this.dormant().length;
  }

  /** The inputs of the executions that were dormant, and are being driven. */
  get resumedInputs(): string[] {
    return [...this.drivers.keys()]
      .filter((journal) => this.resumed.has(journal))
      .map(({ origin }) => origin.input);
  }

  /** Continues every dormant execution, or those whose input is chosen. */
  resume(isChosen: (input: string) => boolean = () => true): void {
    if (this.closed) return;
    for (const journal of this.dormant().filter(({ origin }) => isChosen(origin.input))) {
      this.resumed.add(journal);
      this.drive(journal);
    }
  }

  /** Whether an execution fell dormant because its journal could not be written. */
  get isStalled(): boolean {
    return this.stalled.size > 0;
  }

  resumeStalled(): void {
    if (!this.closed) for (const journal of [...this.stalled]) this.drive(journal);
  }

  /** Deletes the histories that are past keeping. Opening and each execution's end do so too. */
  prune(): void {
    if (!this.closed) this.store.prune();
  }

  /** Stops driving and writing, at once. Executions stay unfinished, for the next engine to resume. */
  close(): void {
    this.closed = true;
    for (const driver of this.drivers.values()) driver.halt();
    this.drivers.clear();
  }

  machine(arn: string): Machine {
    checkArn(arn, 'stateMachine');
    const machine = this.machines.get(arn);
    if (!machine) throw new ApiError('StateMachineDoesNotExist', `State Machine Does Not Exist: '${arn}'`);
    return machine;
  }

  /** Starts an execution, or returns the running one that has the same name and input. */
  start(machineArn: string, name: string = randomUUID(), input = '{}'): Description {
    this.checkOpen();
    const { name: machine, definition } = this.machine(machineArn);
    checkName(name);
    checkInput(input);
    const existing = this.store.find(executionArn(machine, name));
    if (existing?.running && existing.origin.input === input) return existing.describe();
    if (existing) throw new ApiError('ExecutionAlreadyExists', `Execution Already Exists: '${existing.arn}'`);
    const journal = this.store.create({ machine, name, startedAt: Date.now(), definition, input });
    this.drive(journal);
    return journal.describe();
  }

  /** Aborts an execution, whether driven or dormant. One that has ended stays as it is. */
  stop(arn: string, reason: Failure = {}): Description {
    this.checkOpen();
    const journal = this.journal(arn);
    if (journal.running) {
      journal.end('ExecutionAborted', reason);
      this.release(journal);
    }
    return journal.describe();
  }

  describe(arn: string): Description {
    return this.journal(arn).describe();
  }

  history(arn: string): readonly Event[] {
    return this.journal(arn).events;
  }

  /** The definition that the execution began with. */
  definitionOf(arn: string): unknown {
    return this.journal(arn).origin.definition;
  }

  list(machineArn: string, options: ListOptions): ReturnType<Store['list']> {
    return this.store.list(this.machine(machineArn).name, options);
  }

  private checkOpen(): void {
    if (this.closed) throw new Error('The engine is closed.');
  }

  private journal(arn: string): Journal {
    checkArn(arn, 'execution');
    const journal = this.store.find(arn);
    if (!journal) throw new ApiError('ExecutionDoesNotExist', `Execution Does Not Exist: '${arn}'`);
    return journal;
  }

  private dormant(): Journal[] {
    return this.store.unarchived.filter((journal) => journal.running && !this.drivers.has(journal));
  }

  private drive(journal: Journal): void {
    // A call that was still queued at `close` is left for the next engine.
    const invoke: Invoke = async (resource, payload) =>
      this.closed ? null : this.options.invoke(resource, payload);
    const driver = new Driver(journal, {
      call: (resource, payload) => this.track(() => callHandler(invoke, resource, payload)),
      released: () => this.release(journal),
    });
    this.stalled.delete(journal);
    this.drivers.set(journal, driver);
    driver.start();
  }

  private release(journal: Journal): void {
    this.drivers.get(journal)?.halt();
    this.drivers.delete(journal);
    this.stalled.delete(journal);
    if (journal.running) this.stalled.add(journal);
    else this.report(journal);
  }

  private async track<Result>(work: () => Promise<Result>): Promise<Result> {
    this.inFlight++;
    try {
      // Callbacks never run inside a turn, and a chain of quick ones cannot starve the endpoint.
      await setImmediate();
      return await work();
    } finally {
      this.inFlight--;
    }
  }

  /** The journal is archived only afterwards, which is what carries the delivery across a crash. */
  private report(journal: Journal, retryInMs = 1000): void {
    const { startedAt, stoppedAt, output, ...event } = journal.describe();
    this.track(async () => {
      if (!this.closed) await this.options.onFinished?.(event as FinishedEvent);
      if (!this.closed) this.store.archive(journal);
    }).catch((error: unknown) => {
      console.error(`Could not report the end of ${journal.arn}, and will try again: ${messageOf(error)}`);
      setTimeout(
        () => this.report(journal, Math.min(2 * retryInMs, LONGEST_REDELIVERY_MS)),
        retryInMs,
      ).unref();
    });
  }
}

function checkInput(input: string): void {
  if (Buffer.byteLength(input) > MAX_PAYLOAD_BYTES) {
    throw new ApiError('ValidationException', `The input is larger than ${MAX_PAYLOAD_BYTES} bytes.`);
  }
  try {
    JSON.parse(input);
  } catch {
    throw new ApiError('InvalidExecutionInput', 'Invalid State Machine Execution Input: it is not JSON.');
  }
}
