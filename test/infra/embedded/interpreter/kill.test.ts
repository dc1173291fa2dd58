import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { afterEach, expect, it, vi } from 'vitest';
import { graph, map, parallel, task } from './cases/case.ts';
import { idle, Sandbox } from './harness.ts';

const sandbox = new Sandbox();
afterEach(() => sandbox.clean());

const provision = task('provision', {
  Parameters: { 'host.$': '$', 'try.$': '$$.State.RetryCount' },
  Retry: [{ ErrorEquals: ['Busy'] }],
});
const definition = graph({
  Both: parallel([
    {
      Waves: map(
        { Hosts: map({ Provision: provision }, { MaxConcurrency: 1 }) },
        { ItemsPath: '$.waves', MaxConcurrency: 1 },
      ),
    },
    { Extras: map({ Extra: provision }, { ItemsPath: '$.extras', MaxConcurrency: 1 }) },
  ]),
});
const input = { waves: [['a'], ['b', 'flaky-stuck', 'c'], ['d']], extras: ['x', 'stuck'] };

async function runAndKill(directory: string): Promise<void> {
  const outfile = join(sandbox.directory(), 'doomed-engine.mjs');
  const entry = fileURLToPath(new URL('doomed-engine.ts', import.meta.url));
  await build({ entryPoints: [entry], outfile, bundle: true, platform: 'node', format: 'esm' });
  const args = [outfile, directory, JSON.stringify(definition), JSON.stringify(input)];
  const child = spawn(process.execPath, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  const exit = once(child, 'exit');
  let held = 0;
  for await (const _line of createInterface(child.stdout)) if (++held === 2) child.kill('SIGKILL');
  expect(await exit).toEqual([null, 'SIGKILL']);
}

it('resumes nested Maps and a Parallel after SIGKILL, with their results and retry counts', async () => {
  const directory = sandbox.directory();
  await runAndKill(directory);
  const calls: string[] = [];
  const onFinished = vi.fn(async () => {});
  const engine = await sandbox.open({
    directory,
    onFinished,
    invoke: async (_resource, payload) => {
      const { host, try: attempt } = payload as { host: string; try: number };
      calls.push(`${host} ${attempt}`);
      return `${host} after`;
    },
  });

  engine.resume();
  await idle(engine);

  const arn = 'arn:aws:states:local:000000000000:execution:m:run';
  const history = engine.history(arn);
  expect(calls.sort()).toEqual(['c 0', 'd 0', 'flaky-stuck 1', 'stuck 0']);
  expect(JSON.parse(String(engine.describe(arn).output))).toEqual([
    [['a before'], ['b before', 'flaky-stuck after', 'c after'], ['d after']],
    ['x before', 'stuck after'],
  ]);
  expect(history.every(({ id, previousEventId }, index) => id === index + 1 && previousEventId < id)).toBe(
    true,
  );
  expect(history.filter(({ type }) => type === 'LambdaFunctionStarted')).toHaveLength(8);
  expect(onFinished).toHaveBeenCalledOnce();
});
