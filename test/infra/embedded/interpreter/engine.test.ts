import { afterEach, describe, expect, it, vi } from 'vitest';
import {
  type Engine,
  type EngineOptions,
  stateMachineArn,
} from '../../../../infra/embedded/interpreter/engine.ts';
import { graph, map, parallel, pass, task, wait } from './cases/case.ts';
import { handle, throwing } from './cases/handlers.ts';
import { idle, never, Sandbox, until } from './harness.ts';

const sandbox = new Sandbox();
afterEach(() => {
  sandbox.clean();
  vi.useRealTimers();
  vi.restoreAllMocks();
});

async function begin(
  definition: object,
  input: unknown,
  options: Partial<EngineOptions> = {},
): Promise<[Engine, string]> {
  const engine = await sandbox.open({ machines: { m: definition }, invoke: handle, ...options });
  return [engine, engine.start(stateMachineArn('m'), 'run', JSON.stringify(input)).executionArn];
}

const typesOf = (engine: Engine, arn: string): string[] => engine.history(arn).map(({ type }) => type);

/** Handlers that return only when told to. */
function heldCalls(): { held: (() => void)[]; invoke: EngineOptions['invoke'] } {
  const held: (() => void)[] = [];
  return {
    held,
    invoke: (_resource, payload) => new Promise((resolve) => held.push(() => resolve(payload))),
  };
}

describe('Map', () => {
  it.each([
    [3, 3],
    [0, 40],
    [100, 40],
  ])('with MaxConcurrency %i runs %i items at once, and keeps their order', async (MaxConcurrency, width) => {
    const items = [...Array(45).keys()];
    const { held, invoke } = heldCalls();
    const [engine, arn] = await begin(graph({ Each: map({ Call: task('a') }, { MaxConcurrency }) }), items, {
      invoke,
    });

    expect(typesOf(engine, arn).filter((type) => type === 'LambdaFunctionStarted')).toHaveLength(width);
    await until(() => {
      expect(held.length).toBeLessThanOrEqual(width);
      held.pop()?.();
      return engine.activeCount === 0;
    });
    expect(engine.describe(arn).output).toBe(JSON.stringify(items));
  });

  it('aborts the other items when one fails, and stays active until their handlers return', async () => {
    const { held, invoke } = heldCalls();
    const [engine, arn] = await begin(
      graph({
        Each: map(
          { Both: parallel([{ Call: task('script') }, { Sleep: wait({ Seconds: 3600 }) }]) },
          { MaxConcurrency: 2 },
        ),
      }),
      [{}, { errors: ['Broken'] }, {}],
      {
        invoke: (resource, payload) => ('errors' in (payload as object) ? handle : invoke)(resource, payload),
      },
    );
    await until(() => engine.describe(arn).status === 'FAILED' && engine.activeCount === 1);

    expect(held).toHaveLength(1);
    held[0]?.();
    await idle(engine);

    expect(typesOf(engine, arn).slice(-10)).toEqual([
      'LambdaFunctionFailed',
      'WaitStateAborted',
      'ParallelStateFailed',
      'MapIterationFailed',
      'TaskStateAborted',
      'WaitStateAborted',
      'ParallelStateAborted',
      'MapIterationAborted',
      'MapStateFailed',
      'ExecutionFailed',
    ]);
  });

  it("links each item's events to that item's own", async () => {
    const [engine, arn] = await begin(graph({ Each: map({ Call: task('echo') }) }), [0, 1, 2]);
    await idle(engine);

    const history = engine.history(arn);
    const ends = history.filter(({ type }) => type === 'MapIterationSucceeded');
    const starts = ends.map((end) => {
      let event = history[end.previousEventId - 1];
      while (event && event.type !== 'MapIterationStarted') event = history[event.previousEventId - 1];
      return event?.details;
    });
    expect(starts).toEqual([0, 1, 2].map((index) => ({ name: 'Each', index })));
  });
});

describe('on a simulated clock', () => {
  async function retryDelays(retrier: object): Promise<number[]> {
    vi.useFakeTimers({ toFake: ['Date', 'setTimeout', 'clearTimeout'] });
    const Retry = [{ ErrorEquals: ['A'], IntervalSeconds: 2, BackoffRate: 3, MaxAttempts: 4, ...retrier }];
    const [engine, arn] = await begin(
      graph({ Call: task('script', { Parameters: throwing(...'AAAA'), Retry }) }),
      {},
    );
    await until(() => {
      if (typesOf(engine, arn).at(-1) === 'LambdaFunctionFailed') vi.advanceTimersToNextTimer();
      return engine.activeCount === 0;
    });
    const times = engine
      .history(arn)
      .flatMap(({ type, at }) => (type === 'LambdaFunctionScheduled' ? [at] : []));
    return times.slice(1).map((time, index) => (time - Number(times[index])) / 1000);
  }

  it('retries back off up to MaxDelaySeconds', async () => {
    expect(await retryDelays({ MaxDelaySeconds: 30 })).toEqual([2, 6, 18, 30]);
  });

  it('jitter shortens each delay by a different amount', async () => {
    const delays = await retryDelays({ IntervalSeconds: 50, BackoffRate: 1, JitterStrategy: 'FULL' });
    expect(Math.max(...delays)).toBeLessThanOrEqual(50);
    expect(new Set(delays).size).toBeGreaterThan(1);
  });

  it('a wait can be longer than a timer', async () => {
    vi.useFakeTimers({ toFake: ['Date', 'setTimeout', 'clearTimeout'] });
    const month = 30 * 86_400;
    const [engine, arn] = await begin(graph({ Sleep: wait({ Seconds: month }) }), {});

    vi.advanceTimersByTime(month * 1000 - 1);
    expect(engine.describe(arn).status).toBe('RUNNING');
    vi.advanceTimersByTime(1);
    expect(engine.describe(arn).status).toBe('SUCCEEDED');
  });

  it('the result of a task that timed out is dropped', async () => {
    vi.useFakeTimers({ toFake: ['Date', 'setTimeout', 'clearTimeout'] });
    const { held, invoke } = heldCalls();
    const Catch = [{ ErrorEquals: ['States.Timeout'], Next: 'Sleep' }];
    const definition = graph({ Call: task('a', { TimeoutSeconds: 5, Catch }), Sleep: wait({ Seconds: 60 }) });
    const [engine, arn] = await begin(definition, {}, { invoke });
    await until(() => held.length === 1);

    vi.advanceTimersByTime(5000);
    held[0]?.();
    await until(() => engine.activeCount === 1);

    expect(typesOf(engine, arn).slice(-3)).toEqual([
      'LambdaFunctionTimedOut',
      'TaskStateExited',
      'WaitStateEntered',
    ]);
  });

  it('a failed onFinished is called again', async () => {
    vi.useFakeTimers({ toFake: ['Date', 'setTimeout', 'clearTimeout'] });
    const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
    const onFinished = vi.fn(async () => {}).mockRejectedValueOnce(new Error('table is busy'));
    const [engine] = await begin(graph({ Done: pass() }), {}, { onFinished });
    await idle(engine);

    vi.runAllTimers();
    await idle(engine);

    expect(onFinished).toHaveBeenCalledTimes(2);
    expect(logged).toHaveBeenCalledWith(expect.stringContaining('table is busy'));
  });
});

describe('the history limit', () => {
  const counting = graph({
    Add: pass({ Parameters: { 'left.$': 'States.MathAdd($.left, -1)' }, Next: 'More' }),
    More: {
      Type: 'Choice',
      Choices: [{ Variable: '$.left', NumericGreaterThan: 0, Next: 'Add' }],
      Default: 'Done',
    },
    Done: pass(),
  });

  it('lets an execution succeed with event 25,000', async () => {
    const [engine, arn] = await begin(counting, { left: 6249 });
    await idle(engine);
    expect(engine.history(arn).at(-1)).toMatchObject({ id: 25_000, type: 'ExecutionSucceeded' });
  });

  it('fails one that needs more, past any Catch', async () => {
    const Catch = [{ ErrorEquals: ['States.ALL'], Next: 'Caught' }];
    const definition = graph({
      Outer: { Type: 'Parallel', Branches: [counting], Catch, End: true },
      Caught: pass(),
    });
    const [engine, arn] = await begin(definition, { left: 7000 });
    await idle(engine);

    expect(engine.history(arn)).toHaveLength(25_000);
    expect(engine.describe(arn)).toMatchObject({
      status: 'FAILED',
      error: 'States.Runtime',
      cause: expect.stringContaining('(25000)'),
    });
  });

  it('is not reached in one piece by a loop over a large payload, which can be stopped', async () => {
    const spin = {
      Type: 'Choice',
      Choices: [{ Variable: '$', IsString: true, Next: 'Spin' }],
      Default: 'Done',
    };
    const [engine, arn] = await begin(graph({ Spin: spin, Done: pass() }), 'x'.repeat(200_000));
    expect(engine.stop(arn).status).toBe('ABORTED');
  });
});

describe('a handler', () => {
  it.each<[string, EngineOptions['invoke'], object]>([
    ['returns nothing', async () => undefined, { status: 'SUCCEEDED', output: 'null' }],
    ['returns what JSON cannot hold', async () => 1n, { status: 'FAILED', error: 'TypeError' }],
    ['rejects with a string', () => Promise.reject('no'), { status: 'FAILED', error: 'string' }],
  ])('that %s ends as it would in Lambda', async (_what, invoke, expected) => {
    const [engine, arn] = await begin(graph({ Call: task('a') }), {}, { invoke });
    await idle(engine);
    expect(engine.describe(arn)).toMatchObject(expected);
  });

  it('cannot change the state through its payload', async () => {
    const invoke: EngineOptions['invoke'] = async (_resource, payload) => (payload as number[]).pop();
    const [engine, arn] = await begin(graph({ Call: task('a', { ResultPath: null }) }), [1], { invoke });
    await idle(engine);
    expect(engine.describe(arn).output).toBe('[1]');
  });
});

describe('onFinished', () => {
  it.each<[object, object]>([
    [{ status: 'SUCCEEDED' }, graph({ A: pass() })],
    [{ status: 'FAILED', error: 'E', cause: 'C' }, graph({ A: { Type: 'Fail', Error: 'E', Cause: 'C' } })],
    [{ status: 'TIMED_OUT' }, graph({ A: wait({ Seconds: 3600 }) }, { TimeoutSeconds: 1 })],
  ])('reports %j', async (expected, definition) => {
    const onFinished = vi.fn(async () => {});
    const [engine, executionArn] = await begin(definition, [1], { onFinished });
    await idle(engine);
    expect(onFinished.mock.calls).toEqual([
      [{ executionArn, stateMachineArn: stateMachineArn('m'), name: 'run', input: '[1]', ...expected }],
    ]);
  });

  it('keeps the engine active while it runs', async () => {
    const onFinished = vi.fn(never);
    const [engine] = await begin(graph({ A: pass() }), {}, { onFinished });
    await until(() => onFinished.mock.calls.length === 1);
    expect(engine.activeCount).toBe(1);
  });
});
