// Which clusters a staged rollout takes, and in which waves. It needs the clusters' heads alone.
import { sha256 } from '../../base/digest.ts';
import { refuse } from '../../base/errors.ts';
import type { StagedPreview } from '../../contract/staged.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { Task } from '../../model/rollout.ts';
import { isOlder } from '../../spec/version-table.ts';
import { MAX_WAVES } from '../../spec/waves.ts';
import { describeTask, hopsOf, obstacleTo, versionOf } from './task.ts';
import { reasonToWait } from './turn.ts';
import { splitIntoWaves } from './waves.ts';

export interface Staging {
  task: Task;
  waves: string[];
  soakSeconds: number;
  approveAfter: number[];
  skip: string[];
  /** By cluster, the unfinished rollout of the same kind that has it. */
  taken: Map<string, string>;
}

type Member = StagedPreview['clusters'][number];

export function stepsOf(task: Task, cluster: Cluster): string[] {
  if (task.kind !== 'upgrade') return [task.kind];
  return [...hopsOf(task, cluster).map((version) => `v${version}`), ...(task.patches ? ['patch'] : [])];
}

function memberOf(cluster: Cluster, { task, skip, taken }: Staging): Member {
  const { name } = cluster;
  const version = versionOf(cluster);
  const member = { cluster: name, version: version ? `v${version}` : undefined, steps: [] };
  const steps = stepsOf(task, cluster);
  const other = taken.get(name);
  const obstacle = skip.includes(name)
    ? 'It is skipped on request.'
    : (obstacleTo(task, cluster) ??
      (other && steps.length > 0 ? `The rollout ${other} has not finished with it.` : undefined));
  if (obstacle) return { ...member, note: obstacle };
  if (steps.length > 0) return { ...member, steps, note: reasonToWait(cluster, task) };
  return task.to && isOlder(task.to, version)
    ? { ...member, note: 'It is newer, and is never downgraded.' }
    : member;
}

/** `clusters` come in the order of their names. Those that would have to wait go last, so that none is the canary by chance. */
export function previewStaged(staging: Staging, clusters: Cluster[]): StagedPreview {
  const { task, soakSeconds, approveAfter } = staging;
  const found = clusters.map((cluster) => ({ labels: cluster.labels, member: memberOf(cluster, staging) }));
  const changing = found
    .filter(({ member }) => member.steps.length > 0)
    .sort((a, b) => Number(a.member.note !== undefined) - Number(b.member.note !== undefined));
  const waves = splitIntoWaves(changing, staging.waves);
  if (waves.length > MAX_WAVES)
    refuse([
      {
        cause: `This would take ${waves.length} waves, and a rollout has at most ${MAX_WAVES}.`,
        remedy: 'Make the last wave larger.',
      },
    ]);
  for (const [index, wave] of waves.entries()) for (const { member } of wave) member.wave = index + 1;
  const steps = changing.map(({ member: { cluster, steps, wave } }) => [cluster, steps, wave]);
  return {
    title: describeTask(task),
    soakSeconds,
    approveAfter: approveAfter.filter((wave) => wave < waves.length),
    clusters: found.map(({ member }) => member),
    digest: sha256(JSON.stringify([task, steps])),
  };
}
