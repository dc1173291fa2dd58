import { setTimeout as sleep } from 'node:timers/promises';
import type { KeelsonClient } from '../../shared/contract/client.ts';
import { counted } from '../../shared/contract/counted.ts';
import type { Rollout, RolloutTarget } from '../../shared/contract/fleet.ts';
import { EXIT_INTERRUPTED } from '../executions/follow.ts';
import { formatRunning } from '../executions/format-running.ts';
import { paint, paintState } from '../terminal/colour.ts';
import { indent, tell } from '../terminal/output.ts';

const POLL_MS = 1000;
/** Whoever presses Ctrl-C wants the prompt back. */
const LAST_LOOK_MS = 1500;
const MAX_DESCRIBED = 10;

async function describeTarget(
  client: KeelsonClient,
  { cluster, executionId = '' }: RolloutTarget,
): Promise<string> {
  const events = await Promise.race([
    client.progress(cluster, executionId).catch(() => []),
    sleep(LAST_LOOK_MS, []),
  ]);
  return [`${cluster} (execution ${executionId})`, ...formatRunning(events).map(indent)].join('\n');
}

async function describeInterruption(
  client: KeelsonClient,
  name: string,
  targets: RolloutTarget[],
): Promise<string> {
  const running = targets.filter(({ status }) => status === 'RUNNING');
  const waiting = targets.filter(({ status }) => !status).length;
  const lines = await Promise.all(
    running.slice(0, MAX_DESCRIBED).map((target) => describeTarget(client, target)),
  );
  if (running.length > lines.length) lines.push(`and ${running.length - lines.length} more`);
  return [
    paint('yellow', 'The rollout goes on.'),
    ...(lines.length > 0 ? ['Still running:', ...lines.map(indent)] : []),
    ...(waiting > 0 ? [`${counted(waiting, 'more cluster')} will follow.`] : []),
    `See it:   keelson fleet show ${name}`,
    `Stop it:  keelson fleet cancel ${name}`,
  ].join('\n');
}

/** Tells of each cluster as its execution begins and ends, until the rollout has ended. */
export async function followRollout(client: KeelsonClient, name: string, id: string): Promise<Rollout> {
  let targets: RolloutTarget[] = [];
  let leaving: Promise<never> | undefined;
  const interrupted = (): void => {
    leaving = describeInterruption(client, name, targets).then((text) => {
      tell(text);
      process.exit(EXIT_INTERRUPTED);
    });
  };
  process.once('SIGINT', interrupted);
  const told = new Set<string>();
  const tellOnce = (line: string): void => {
    if (!told.has(line)) tell(line);
    told.add(line);
  };
  try {
    for (;;) {
      const rollout = await client.fleet.rollout(name, id);
      await leaving;
      const { waves, consoleUrl } = rollout;
      targets = waves.flat();
      tellOnce(`Rollout ${id} of ${name}${consoleUrl ? `\n${consoleUrl}` : ''}`);
      for (const [index, wave] of waves.entries()) {
        for (const { cluster, action, status, executionId } of wave) {
          if (!status) continue;
          tellOnce(
            `Wave ${index + 1} of ${waves.length}: ${cluster} (${action}, execution ${executionId}) ${paintState(status)}`,
          );
        }
      }
      if (rollout.status !== 'RUNNING') return rollout;
      await sleep(POLL_MS);
    }
  } finally {
    process.off('SIGINT', interrupted);
  }
}
