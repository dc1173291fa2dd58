import type { KeelsonClient } from '../../shared/contract/client.ts';
import { someOf } from '../../shared/contract/plan-text.ts';
import { isSelector, SELECTOR_SYNTAX } from '../../shared/contract/selector.ts';
import {
  type StagedPreview,
  type StagedRequest,
  type Steering,
  stagedSubject,
} from '../../shared/contract/staged.ts';
import { connect } from '../connect.ts';
import type { RunOptions } from '../executions/see-through.ts';
import { listOf } from '../program/values.ts';
import { confirmQuestion, print, printJson, requireTerminal, tell } from '../terminal/output.ts';
import { seeRolloutThrough } from './follow-staged.ts';
import { formatRollouts, formatStaged, formatStagedPreview } from './format-staged.ts';
import { type PaceOptions, paceOf } from './pace.ts';

interface StagedOptions extends RunOptions, PaceOptions {
  selector?: string;
  only?: string[];
  skip?: string[];
  ignoreWindows?: boolean;
  dryRun?: boolean;
}

interface UpgradeOptions extends StagedOptions {
  to: string;
  via?: string[];
  patch?: boolean;
  ignoreRemovedApis?: boolean;
}

const EXIT_HAS_CHANGES = 2;

export async function approveAndStart(
  client: KeelsonClient,
  request: StagedRequest,
  preview: StagedPreview,
  options: RunOptions,
): Promise<void> {
  tell(`${formatStagedPreview(preview)}\n`);
  if (!options.yes) await confirmQuestion('Roll this out?');
  await seeRolloutThrough(
    client,
    await client.rollouts.start({ ...request, expectedDigest: preview.digest }),
    options,
  );
}

async function stage(task: StagedRequest['task'], options: StagedOptions): Promise<void> {
  const { selector, ignoreWindows, dryRun, yes, json } = options;
  if (selector !== undefined && !isSelector(selector)) throw new Error(`--selector: ${SELECTOR_SYNTAX}`);
  const request = {
    task,
    ...paceOf(options),
    selector,
    only: listOf(options.only),
    skip: listOf(options.skip),
    ignoreWindows,
  };
  if (!yes && !dryRun) requireTerminal();
  const client = await connect({ dials: !dryRun });
  const preview = await client.rollouts.plan(request);
  const hasChanges = preview.clusters.some(({ wave }) => wave);
  if (hasChanges && !dryRun) return approveAndStart(client, request, preview, options);
  if (json) printJson(preview);
  else print(formatStagedPreview(preview));
  if (hasChanges) process.exitCode = EXIT_HAS_CHANGES;
}

export function upgrade(options: UpgradeOptions): Promise<void> {
  const { to, via, patch, ignoreRemovedApis } = options;
  return stage({ kind: 'upgrade', to, via: listOf(via), patch, ignoreRemovedApis }, options);
}

export function patch(options: StagedOptions): Promise<void> {
  return stage({ kind: 'patch' }, options);
}

export async function list({ json, limit }: RunOptions & { limit: number }): Promise<void> {
  const rollouts = await (await connect()).rollouts.list(limit);
  if (json) printJson(rollouts);
  else print(formatRollouts(rollouts));
}

export async function show(id: string, { json }: RunOptions): Promise<void> {
  const rollout = await (await connect()).rollouts.get(id);
  if (json) printJson(rollout);
  else print(formatStaged(rollout));
}

export async function stop(id: string, action: 'pause' | 'cancel', { json }: RunOptions): Promise<void> {
  const rollout = await (await connect()).rollouts.steer(id, { action });
  const running = rollout.waves.flat().filter(({ state }) => state === 'Running');
  if (json) printJson(rollout);
  else print(`${id}: ${rollout.message}`);
  if (running.length > 0)
    tell(
      `The executions on ${someOf(
        running.map(({ cluster }) => cluster),
        5,
      )} go on to their ends, since half a change is worse than a whole one.`,
    );
}

/** An embedded home may have been stopped in the middle of it, and resumes only the executions that it is told to. */
export async function goOn(id: string, steering: Steering, options: RunOptions): Promise<void> {
  const client = await connect({ resumes: stagedSubject(id) });
  const { waves } = await client.rollouts.get(id);
  for (const { cluster, state } of waves.flat()) if (state === 'Running') await connect({ resumes: cluster });
  await seeRolloutThrough(client, await client.rollouts.steer(id, steering), options);
}
