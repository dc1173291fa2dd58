// Where a staged rollout stands, in words, after its engine has decided.

import { counted } from '../../contract/counted.ts';
import { someOf } from '../../contract/plan-text.ts';
import { hasEnded } from '../../contract/staged.ts';
import type { Staged, Target, Task } from '../../model/rollout.ts';
import type { Decision } from './engine.ts';
import { soakEnd } from './turn.ts';

/** A soak that ends sooner is waited for. A longer one is left to the schedule. */
const SHORT_WAIT_MS = 15 * 60_000;

function wayBack({ kind }: Task, failed: Target[]): string {
  const name = failed.find(({ changedAt, refusedAt }) => changedAt ?? !refusedAt)?.cluster;
  if (!name) return 'It changed nothing there, so there is nothing to take back.';
  if (kind === 'patch') return 'Keelson does not take packages back.';
  if (kind === 'apply') return 'To go back, cancel it, and apply the specs as they were.';
  return (
    `To go back, cancel it. Until a control plane has kept the new minor, 'keelson fleet upgrade --only ${name} --to' with the earlier release undoes a failed upgrade.\n` +
    `After that, or after a whole one, restore the newest generation-N of 'keelson snapshot list ${name}'.`
  );
}

function namesOf(targets: Target[]): string {
  return someOf(
    targets.map(({ cluster }) => cluster),
    5,
  );
}

/** Whether an execution should stay with it. */
export function isActive(rollout: Staged, { waves, standing }: Decision, nowMs: number): boolean {
  const targets = waves.flatMap((wave) => wave.targets);
  if (targets.some(({ state }) => state === 'Running')) return true;
  if (standing !== 'busy' || hasEnded(rollout) || ['Paused', 'Halted'].includes(rollout.state)) return false;
  const soaking = targets.filter(({ state }) => state === 'Soaking');
  return soaking.length === 0 || soaking.some((target) => soakEnd(rollout, target) < nowMs + SHORT_WAIT_MS);
}

export function standingAfter(
  rollout: Staged,
  decision: Decision,
  nowMs: number,
): Pick<Staged, 'state' | 'message'> {
  const { id, state, message, task } = rollout;
  const { waves, standing, begun } = decision;
  const having = (wanted: Target['state']): Target[] =>
    waves.flatMap(({ targets }) => targets).filter((target) => target.state === wanted);
  if (hasEnded(rollout) || state === 'Halted') return { state, message };
  if (standing === 'failed') {
    const failed = having('Failed');
    const next = `'keelson fleet resume ${id}' tries again, and with --skip goes on without a cluster.`;
    return {
      state: 'Halted',
      message: `It failed on ${namesOf(failed)}, so nothing more is started. ${next}\n${wayBack(task, failed)}`,
    };
  }
  if (standing === 'done') {
    const skipped = having('Skipped').length;
    return {
      state: 'Succeeded',
      message: `${counted(having('Passed').length, 'cluster')} passed${skipped > 0 ? `, and ${skipped} skipped` : ''}.`,
    };
  }
  if (state === 'Paused') return { state, message };
  if (standing === 'unapproved')
    return {
      state: 'AwaitingApproval',
      message: `Wave ${begun} of ${waves.length} is through. 'keelson fleet approve ${id}' starts the next.`,
    };
  if (standing === 'held')
    return { state: 'Waiting', message: `It waits for ${namesOf(having('Waiting'))}.` };
  if (isActive(rollout, decision, nowMs))
    return { state: 'Running', message: `Wave ${begun} of ${waves.length}.` };
  return {
    state: 'Waiting',
    message: `Wave ${begun} of ${waves.length} soaks on ${namesOf(having('Soaking'))}.`,
  };
}
