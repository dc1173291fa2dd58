import {
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import {
  type Engine,
  type EngineOptions,
  stateMachineArn,
} from '../../../../infra/embedded/interpreter/engine.ts';
import { graph, pass, task, wait } from './cases/case.ts';
import { handle } from './cases/handlers.ts';
import { idle, never, Sandbox, until } from './harness.ts';

const MACHINE = stateMachineArn('m');
const ARN = 'arn:aws:states:local:000000000000:execution:m:run';
const DAY_MS = 86_400_000;
const TWO_TASKS = graph({ First: task('echo', { Next: 'Second' }), Second: task('hang') });

const sandbox = new Sandbox();
let directory: string;

beforeEach(() => {
  directory = sandbox.directory();
  vi.useFakeTimers({ toFake: ['Date', 'setTimeout', 'clearTimeout'] });
});
afterEach(() => {
  sandbox.clean();
  vi.useRealTimers();
  vi.restoreAllMocks();
});

function open(options: Partial<EngineOptions> = {}): Promise<Engine> {
  return sandbox.open({ directory, machines: { m: graph({ New: pass() }) }, ...options });
}

/** Runs a definition until its history has so many events, then closes the engine. */
async function interrupt(definition: object, events: number): Promise<void> {
  const engine = await open({ machines: { m: definition }, invoke: handle, onFinished: never });
  engine.start(MACHINE, 'run');
  await until(() => engine.history(ARN).length >= events);
  engine.close();
}

function journalIn(folder: string): string {
  return join(directory, folder, String(readdirSync(join(directory, folder))[0]));
}

function editJournal(from: string, to: string): void {
  writeFileSync(journalIn('open'), readFileSync(journalIn('open'), 'utf8').replace(from, to));
}

describe('an unfinished execution', () => {
  it('lies dormant until it is resumed, once, on the definition it started with', async () => {
    await interrupt(TWO_TASKS, 9);
    const invoke = vi.fn(async (_resource: string) => 'done');

    const engine = await open({ invoke });
    expect([engine.describe(ARN).status, engine.dormantCount, engine.activeCount]).toEqual(['RUNNING', 1, 0]);
    engine.resume();
    engine.resume();
    await idle(engine);

    expect(invoke.mock.calls).toEqual([[expect.stringMatching(/:hang$/), {}]]);
    expect([engine.describe(ARN).output, engine.dormantCount]).toEqual(['"done"', 0]);
  });

  it('calls no handler once the engine is closed', async () => {
    const invoke = vi.fn(never);
    const engine = await open({ machines: { m: TWO_TASKS }, invoke });

    engine.start(MACHINE, 'run');
    engine.close();
    await idle(engine);

    expect(invoke).not.toHaveBeenCalled();
  });

  it('can be stopped while dormant', async () => {
    await interrupt(TWO_TASKS, 9);
    const [invoke, onFinished] = [vi.fn(never), vi.fn(async () => {})];
    const engine = await open({ invoke, onFinished });

    engine.stop(ARN, { error: 'Cancelled' });
    engine.resume();
    await idle(engine);

    expect(invoke).not.toHaveBeenCalled();
    expect(onFinished.mock.calls).toMatchObject([[{ status: 'ABORTED', error: 'Cancelled' }]]);
  });

  it.each([
    ['Wait', graph({ Sleep: wait({ Seconds: 100 }) }), 2],
    [
      'Retry',
      graph({
        Call: task('script', {
          Parameters: { errors: ['A'] },
          Retry: [{ ErrorEquals: ['A'], IntervalSeconds: 100 }],
        }),
      }),
      5,
    ],
  ])('waits only what is left of a %s', async (_what, definition, events) => {
    await interrupt(definition, events);
    vi.advanceTimersByTime(70_000);
    const engine = await open();
    engine.resume();

    vi.advanceTimersByTime(29_999);
    expect(engine.history(ARN)).toHaveLength(events);
    vi.advanceTimersByTime(1);
    expect(engine.history(ARN).length).toBeGreaterThan(events);
  });

  it.each([
    [
      'times out if its own time ran out',
      graph({ Call: task('hang') }, { TimeoutSeconds: 60 }),
      'TIMED_OUT',
      0,
    ],
    [
      'gives a task in flight its whole time again',
      graph({ Call: task('hang', { TimeoutSeconds: 60 }) }),
      'SUCCEEDED',
      1,
    ],
  ])('after a long pause %s', async (_what, definition, status, calls) => {
    await interrupt(definition, 4);
    vi.advanceTimersByTime(DAY_MS);
    const invoke = vi.fn(async () => 1);
    const engine = await open({ invoke });

    engine.resume();
    vi.advanceTimersByTime(59_000);
    await idle(engine);

    expect([engine.describe(ARN).status, invoke.mock.calls.length]).toEqual([status, calls]);
  });

  it.each([
    ['is damaged before its last line', '{"at"', '\0\0\0\0\0', 'damaged'],
    ['does not replay', '"name":"Second"', '"name":"Others"', 'does not replay'],
  ])('fails, calling nothing, if its journal %s', async (_what, from, to, cause) => {
    await interrupt(TWO_TASKS, 9);
    editJournal(from, to);
    const invoke = vi.fn(never);
    const engine = await open({ invoke });

    engine.resume();
    await idle(engine);

    expect(engine.describe(ARN)).toMatchObject({ status: 'FAILED', cause: expect.stringContaining(cause) });
    expect(invoke).not.toHaveBeenCalled();
  });

  it('is refused when a newer format holds it', async () => {
    await interrupt(TWO_TASKS, 9);
    editJournal('"format":1', '"format":2');
    await expect(open()).rejects.toThrow('written by a newer Keelson');
  });

  it('falls dormant while its journal cannot be written, and can be resumed afterwards', async () => {
    const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
    const engine = await open({ machines: { m: graph({ Call: task('a') }) } });
    engine.start(MACHINE, 'run');
    const path = journalIn('open');
    renameSync(path, `${path}.aside`);
    mkdirSync(path);
    await idle(engine);
    expect([engine.dormantCount, logged.mock.calls.length]).toEqual([1, 1]);

    rmdirSync(path);
    renameSync(`${path}.aside`, path);
    engine.resume();
    await idle(engine);

    expect(engine.describe(ARN).status).toBe('SUCCEEDED');
  });
});

describe('a finished execution', () => {
  async function finish(): Promise<void> {
    const engine = await open();
    engine.start(MACHINE, 'run');
    await idle(engine);
    engine.close();
  }

  it('is reported by the next engine if the last did not get through, and then no more', async () => {
    await interrupt(graph({ Done: pass() }), 4);
    const onFinished = vi.fn(async () => {});

    await idle(await open({ onFinished }));
    await idle(await open({ onFinished }));

    expect(onFinished.mock.calls).toMatchObject([[{ executionArn: ARN, status: 'SUCCEEDED' }]]);
  });

  it('is readable by its owner alone', async () => {
    await finish();
    expect(statSync(journalIn('finished')).mode & 0o777).toBe(0o600);
    expect(statSync(join(directory, 'finished')).mode & 0o777).toBe(0o700);
  });

  it('is not read when the engine opens', async () => {
    await finish();
    writeFileSync(journalIn('finished'), 'unreadable');
    const engine = await open();
    expect(() => engine.describe(ARN)).toThrow('not a readable journal');
  });

  it('is pruned after 90 days', async () => {
    await finish();
    vi.advanceTimersByTime(90 * DAY_MS);
    expect((await open()).describe(ARN).status).toBe('SUCCEEDED');

    vi.advanceTimersByTime(1);
    const engine = await open();

    expect(() => engine.describe(ARN)).toThrow('Does Not Exist');
    expect(readdirSync(join(directory, 'finished'))).toEqual([]);
  });
});
