import { setTimeout as sleep } from 'node:timers/promises';
import type { KeelsonClient } from '../../shared/contract/client.ts';
import type { StagedDetail } from '../../shared/contract/staged.ts';
import { unlessMissing } from '../../shared/contract/transport.ts';
import { remoteHome } from '../connect.ts';
import { EXIT_INTERRUPTED } from '../executions/follow.ts';
import type { RunOptions } from '../executions/see-through.ts';
import { paintState } from '../terminal/colour.ts';
import { indent, print, printJson, tell } from '../terminal/output.ts';

const POLL_MS = 1000;
const EXIT_UNFINISHED = 2;
const MAX_DESCRIBED = 5;

/** Tells of each cluster as it moves on, until nothing is under way. */
async function untilAtRest(client: KeelsonClient, started: StagedDetail): Promise<StagedDetail> {
  const told = new Map<string, string>();
  for (let rollout = started; ; rollout = await client.rollouts.get(rollout.id)) {
    const { waves, state } = rollout;
    for (const [index, wave] of waves.entries()) {
      for (const { cluster, state, executionId, message = '' } of wave) {
        const detail = state === 'Running' ? `execution ${executionId}` : state === 'Failed' ? '' : message;
        const line = `Wave ${index + 1} of ${waves.length}: ${cluster} ${paintState(state)}${detail && `: ${detail}`}`;
        if (state !== 'Pending' && told.get(cluster) !== line) tell(line);
        told.set(cluster, line);
      }
    }
    if (state !== 'Running' && !waves.flat().some((target) => target.state === 'Running')) return rollout;
    await sleep(POLL_MS);
  }
}

/** A rollout keeps only the start of each failure, and a gate's output comes at the end. */
async function describeFailures(client: KeelsonClient, { waves }: StagedDetail): Promise<string[]> {
  const failed = waves.flat().filter(({ state }) => state === 'Failed');
  const describe = async ({
    cluster,
    executionId,
    message = '',
  }: (typeof failed)[number]): Promise<string> => {
    const execution = executionId
      ? await client.execution(cluster, executionId).catch(unlessMissing)
      : undefined;
    return indent(`${cluster}:\n${indent(execution?.failure?.message ?? message)}`);
  };
  return Promise.all(failed.slice(0, MAX_DESCRIBED).map(describe));
}

/** Exits with 0 once it has succeeded, 1 if it halts or is cancelled, and 2 if it has come to rest unfinished. */
export async function seeRolloutThrough(
  client: KeelsonClient,
  started: StagedDetail,
  { json, wait }: RunOptions,
): Promise<void> {
  const { id } = started;
  if (wait === false) return json ? printJson(started) : print(id);
  tell(`Rollout ${id}: ${started.title}`);
  const leave = (): void => {
    tell(`The rollout goes on.\nSee it:    keelson fleet show ${id}\nPause it:  keelson fleet pause ${id}`);
    process.exit(EXIT_INTERRUPTED);
  };
  process.once('SIGINT', leave);
  const rollout = await untilAtRest(client, started).finally(() => process.off('SIGINT', leave));
  const { state, message = '' } = rollout;
  if (json) printJson(rollout);
  if (state === 'Halted' || state === 'Cancelled')
    throw new Error(
      [
        `The rollout ${id} is ${state.toLowerCase()}.`,
        ...(await describeFailures(client, rollout)),
        message,
      ].join('\n'),
    );
  (json ? tell : print)(
    `${state === 'Succeeded' ? 'The rollout has succeeded' : 'The rollout is not finished'}. ${message}`,
  );
  if (state === 'Waiting')
    tell(
      `The schedule goes on with it${remoteHome() ? '' : ", while 'keelson serve' runs"}. 'keelson fleet resume ${id}' looks again now.`,
    );
  if (state !== 'Succeeded') process.exitCode = EXIT_UNFINISHED;
}
