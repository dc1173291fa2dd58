import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { stateMachineArn } from '../../../../infra/embedded/interpreter/engine.ts';
import type { Event } from '../../../../infra/embedded/interpreter/history.ts';
import { graph, map, parallel, pass, task, wait } from './cases/case.ts';
import { handle, throwing } from './cases/handlers.ts';
import { Sandbox } from './harness.ts';

const ARN = 'arn:aws:states:local:000000000000:execution:m:run';

type Shape =
  | { kind: 'task'; failures: number }
  | { kind: 'wait'; seconds: number }
  | { kind: 'map'; width: number; catches: boolean; body: Shape[] }
  | { kind: 'parallel'; catches: boolean; branches: Shape[][] };

function sequences(depth: number): fc.Arbitrary<Shape[]> {
  const leaves: fc.Arbitrary<Shape>[] = [
    fc.record({ kind: fc.constant('task'), failures: fc.constantFrom(0, 0, 0, 1, 2, 3) }),
    fc.record({ kind: fc.constant('wait'), seconds: fc.integer({ min: 1, max: 5 }) }),
  ];
  if (depth === 0) return fc.array(fc.oneof(...leaves), { minLength: 1, maxLength: 2 });
  const [body, catches] = [sequences(depth - 1), fc.boolean()];
  const nested: fc.Arbitrary<Shape>[] = [
    fc.record({ kind: fc.constant('map'), width: fc.nat(2), catches, body }),
    fc.record({ kind: fc.constant('parallel'), catches, branches: fc.tuple(body, body) }),
  ];
  return fc.array(fc.oneof(...leaves, ...nested, ...nested), { minLength: 1, maxLength: 2 });
}

/** Each state adds its result to the data, so the output tells the whole story. */
function statesOf(shapes: Shape[], prefix: string): Record<string, object> {
  const states = shapes.map((shape, index): [string, object] => {
    const name = `${prefix}${index}`;
    const Next = `${prefix}${index + 1}`;
    const keep = { ResultPath: `$.${name}`, Next };
    if (shape.kind === 'wait') return [name, wait({ Seconds: shape.seconds, Next })];
    if (shape.kind === 'task') {
      const Parameters = { ...throwing(...Array(shape.failures).fill(name)), name };
      const Retry = [{ ErrorEquals: [name], MaxAttempts: 2, JitterStrategy: 'FULL' }];
      return [name, task('script', { ...keep, Parameters, Retry })];
    }
    const fields = { ...keep, Catch: shape.catches ? [{ ErrorEquals: ['States.ALL'], ...keep }] : [] };
    if (shape.kind === 'parallel') {
      return [
        name,
        parallel(
          shape.branches.map((branch, side) => statesOf(branch, `${name}b${side}_`)),
          fields,
        ),
      ];
    }
    const items = { ItemsPath: '$$.Execution.Input.items', ItemSelector: { 'item.$': '$$.Map.Item.Value' } };
    return [
      name,
      map(statesOf(shape.body, `${name}m`), { ...fields, ...items, MaxConcurrency: shape.width }),
    ];
  });
  return { ...Object.fromEntries(states), [`${prefix}${shapes.length}`]: pass() };
}

const sandbox = new Sandbox();
beforeEach(
  () => void vi.useFakeTimers({ toFake: ['Date', 'setTimeout', 'clearTimeout'], now: 1_800_000_000_000 }),
);
afterEach(() => {
  sandbox.clean();
  vi.useRealTimers();
});

/** Runs the execution in a directory to its end. Time moves only when no handler is running. */
async function complete(
  directory: string,
  definition?: object,
): Promise<{ history: readonly Event[]; calls: number }> {
  const invoke = vi.fn(handle);
  const engine = await sandbox.open({ directory, invoke, machines: definition ? { m: definition } : {} });
  if (definition) engine.start(stateMachineArn('m'), 'run', '{"items":["a","b"]}');
  else vi.setSystemTime(Number(engine.history(ARN).at(-1)?.at));
  engine.resume();
  // Timers that are due together all fire before the next handler returns, interrupted or not.
  vi.advanceTimersByTime(0);
  while (engine.activeCount > 0) {
    await setImmediate();
    if (engine.activeCount === 1 && engine.describe(ARN).status === 'RUNNING') vi.advanceTimersToNextTimer();
  }
  return { history: engine.history(ARN), calls: invoke.mock.calls.length };
}

function count(events: readonly Event[], pattern: RegExp): number {
  return events.filter(({ type }) => pattern.test(type)).length;
}

it('gives the same history from any prefix of a journal, and repeats only the calls in flight', async () => {
  const property = fc.asyncProperty(sequences(2), fc.nat(), async (shapes, tear) => {
    const directory = sandbox.directory();
    const whole = await complete(directory, graph(statesOf(shapes, 's')));
    const [file = ''] = readdirSync(join(directory, 'finished'));
    const lines = readFileSync(join(directory, 'finished', file), 'utf8').split(/(?<=\n)/);

    for (let kept = 2; kept <= lines.length; kept++) {
      const next = lines[kept] ?? '\n';
      const copy = sandbox.directory();
      mkdirSync(join(copy, 'open'));
      writeFileSync(
        join(copy, 'open', file),
        lines.slice(0, kept).join('') + next.slice(0, tear % next.length),
      );
      const before: Event[] = lines.slice(2, kept).flatMap((line) => JSON.parse(line).events);

      const resumed = await complete(copy);

      expect(JSON.stringify(resumed.history)).toBe(JSON.stringify(whole.history));
      expect(resumed.calls).toBeLessThanOrEqual(
        whole.calls - count(before, /^LambdaFunction(Succeeded|Failed)$/),
      );
    }
    sandbox.clean();
  });
  await fc.assert(property, { seed: 20_260_102, numRuns: 25, endOnFailure: true });
});
