import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { executionArn, stateMachineArn } from '../arns.ts';
import type { Status } from '../history.ts';
import { RETENTION_MS } from '../limits.ts';
import { type FileRegister, NO_REGISTER, sumOf, syncDirectory } from './files.ts';
import { Journal, type Origin, type Summary } from './journal.ts';

/** What the name of an archived journal says, so that listing and pruning need not open it. */
interface Entry {
  key: string;
  machineKey: string;
  status: Status;
  startedAt: number;
  stoppedAt?: number;
}

export interface ListOptions {
  status?: string;
  limit: number;
  /** The `next` of the page before. */
  after?: string;
}

export interface StoreOptions {
  /** Holds the journals. Only one engine may have it open. */
  directory: string;
  files?: FileRegister;
  /** For machines that run often: how many of their finished executions to keep, by machine name. */
  keepNewest?: Record<string, number>;
}

const ARCHIVED = /^(\w+)-(\w+)-([A-Z_]+)-(\d+)-(\d+)\.jsonl$/;

/** Names can be too long for a file name, and some file systems ignore case. */
function keyOf(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 32);
}

function entryOf(journal: Journal): Entry {
  const { status, startedAt, stoppedAt } = journal.describe();
  return { key: keyOf(journal.arn), machineKey: keyOf(journal.origin.machine), status, startedAt, stoppedAt };
}

/** Sorts by start time, and stays valid as a page token while executions come and go. */
function positionOf({ startedAt, key }: Entry): string {
  return `${String(startedAt).padStart(15, '0')}-${key}`;
}

/** The journals in a directory: `open/` while anything is owed for them, then `finished/`. */
export class Store {
  private readonly open = new Map<string, Journal>();
  private readonly finished = new Map<string, Entry>();
  /** Paging through a history asks for the same journal again and again. */
  private lastRead?: Journal;

  private readonly directory: string;
  private readonly files: FileRegister;
  private readonly keepNewest: Record<string, number>;

  constructor({ directory, files = NO_REGISTER, keepNewest = {} }: StoreOptions) {
    this.directory = directory;
    this.files = files;
    this.keepNewest = keepNewest;
    const open = this.pathsIn('open');
    for (const path of open.filter((each) => each.endsWith('.jsonl'))) {
      const journal = Journal.read(path, files);
      this.open.set(keyOf(journal.arn), journal);
    }
    for (const path of this.pathsIn('finished')) {
      const [, machineKey, key, status, start, stop] = ARCHIVED.exec(basename(path)) ?? [];
      // A copy of a running home may have caught a journal before its move, and the register after it.
      if (!machineKey || !key || this.open.has(key)) continue;
      const times = { startedAt: Number(start), stoppedAt: Number(stop) };
      this.finished.set(key, { key, machineKey, status: status as Status, ...times });
    }
    syncDirectory(directory);
    for (const path of open.filter((each) => each.endsWith('.jsonl.tmp'))) rmSync(path);
    this.prune();
    this.registerStrays();
  }

  /** The executions that are unfinished, or whose end has not been reported yet. */
  get unarchived(): Journal[] {
    return [...this.open.values()];
  }

  create(origin: Origin): Journal {
    const key = keyOf(executionArn(origin.machine, origin.name));
    const journal = Journal.create(join(this.directory, 'open', `${key}.jsonl`), origin, this.files);
    this.open.set(key, journal);
    return journal;
  }

  find(arn: string): Journal | undefined {
    const key = keyOf(arn);
    const entry = this.finished.get(key);
    if (!entry) return this.open.get(key);
    const path = this.pathOf(entry);
    if (this.lastRead?.path !== path) this.lastRead = Journal.read(path, this.files);
    if (this.lastRead.running) throw new Error(`${path} is damaged: the end of the execution is missing.`);
    return this.lastRead;
  }

  archive(journal: Journal): void {
    const entry = entryOf(journal);
    // An earlier attempt failed after the move.
    if (this.finished.has(entry.key)) return;
    const path = this.pathOf(entry);
    this.files.forget([journal.path]);
    renameSync(journal.path, path);
    this.open.delete(entry.key);
    this.finished.set(entry.key, entry);
    syncDirectory(join(this.directory, 'finished'));
    this.files.note(path, journal.sum);
    this.prune();
  }

  /** A page of a machine's executions, newest first. */
  list(machine: string, { status, limit, after }: ListOptions): { executions: Summary[]; next?: string } {
    const machineKey = keyOf(machine);
    const matching = [...this.unarchived.map(entryOf), ...this.finished.values()]
      .filter((entry) => entry.machineKey === machineKey && (!status || entry.status === status))
      .map((entry) => ({ entry, position: positionOf(entry) }))
      .filter(({ position }) => after === undefined || position < after)
      .sort((a, b) => (a.position < b.position ? 1 : -1));
    const executions = matching.slice(0, limit).map(({ entry }): Summary => {
      const name = this.open.get(entry.key)?.origin.name ?? Journal.nameIn(this.pathOf(entry));
      return {
        executionArn: executionArn(machine, name),
        stateMachineArn: stateMachineArn(machine),
        name,
        status: entry.status,
        startedAt: entry.startedAt,
        stoppedAt: entry.stoppedAt,
      };
    });
    return { executions, next: matching.length > limit ? matching[limit - 1]?.position : undefined };
  }

  prune(): void {
    const cutoff = Date.now() - RETENTION_MS;
    const entries = [...this.finished.values()];
    const surplus = Object.entries(this.keepNewest).flatMap(([machine, count]) => {
      const machineKey = keyOf(machine);
      return entries
        .filter((entry) => entry.machineKey === machineKey)
        .sort((a, b) => b.startedAt - a.startedAt)
        .slice(count);
    });
    const ended = [...surplus, ...entries.filter(({ stoppedAt = Infinity }) => stoppedAt < cutoff)];
    this.files.forget(ended.map((entry) => this.pathOf(entry)));
    for (const entry of ended) {
      rmSync(this.pathOf(entry), { force: true });
      this.finished.delete(entry.key);
    }
  }

  /** With those that should be there, so that reading one that is not says so. */
  private pathsIn(name: 'open' | 'finished'): string[] {
    const folder = join(this.directory, name);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const present = readdirSync(folder).map((file) => join(folder, file));
    return [...new Set([...present, ...this.files.pathsIn(folder)])];
  }

  /** Those of an earlier release, and any that a crash kept from being noted. */
  private registerStrays(): void {
    if (this.files === NO_REGISTER) return;
    for (const journal of this.open.values()) if (!this.files.has(journal.path)) journal.register();
    for (const entry of this.finished.values()) {
      const path = this.pathOf(entry);
      if (!this.files.has(path)) this.files.note(path, sumOf(this.files.read(path)));
    }
  }

  private pathOf({ machineKey, key, status, startedAt, stoppedAt }: Entry): string {
    return join(this.directory, 'finished', `${machineKey}-${key}-${status}-${startedAt}-${stoppedAt}.jsonl`);
  }
}
