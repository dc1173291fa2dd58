// A cluster's conditions, each brought down to what fits a table's cell.

import type { ClusterSummary, Condition, PartCondition } from '../../shared/contract/cluster.ts';
import type { RepairStatus } from '../../shared/contract/repair.ts';
import { fromNow, words } from '../ui/format.ts';
import type { Standing } from '../ui/tone.ts';

const DAY_MS = 86_400_000;

export function holds({ conditions }: ClusterSummary, type: Condition['type']): boolean {
  return conditions.some((condition) => condition.type === type && condition.status === 'True');
}

/** A change under way explains these, and no other reason for not being ready. */
const OF_A_CHANGE = ['NotBuilt', 'NotFullyApplied', 'Restoring', 'Destroying'];

/** Bad news stands while it is being repaired. */
export function healthOf(cluster: ClusterSummary): Standing {
  const reason = cluster.conditions.find(({ type }) => type === 'Ready')?.reason ?? 'Unknown';
  if (['Down', 'Degraded'].includes(reason)) return { tone: 'bad', text: reason };
  if (holds(cluster, 'Stalled')) return { tone: 'bad', text: 'Stalled' };
  const isReady = holds(cluster, 'Ready');
  if (holds(cluster, 'Reconciling') && (isReady || OF_A_CHANGE.includes(reason)))
    return { tone: 'busy', text: 'Reconciling' };
  return isReady ? { tone: 'good', text: 'Ready' } : { tone: 'warn', text: words(reason) };
}

export function repairOf({ state, isUnattended }: RepairStatus): Standing {
  if (isUnattended && state !== 'Suspended') return { tone: 'warn', text: "Off until 'keelson serve' runs" };
  return { tone: state === 'Active' ? 'good' : state === 'Halted' ? 'bad' : 'idle', text: words(state) };
}

export function partStanding({ status, reason }: Pick<PartCondition, 'status' | 'reason'>): Standing {
  return { tone: ({ True: 'good', False: 'bad', Unknown: 'warn' } as const)[status], text: words(reason) };
}

export function partOf({ parts }: ClusterSummary, type: PartCondition['type']): Standing | undefined {
  const part = parts.find((candidate) => candidate.type === type);
  return part && partStanding(part);
}

export function driftOf({ repair, appliedGeneration }: ClusterSummary): Standing | undefined {
  if (!repair || appliedGeneration === 0) return undefined;
  const { state, drift } = repair;
  if (state === 'Halted') return { tone: 'bad', text: 'Repair halted' };
  if (drift) return { tone: 'warn', text: `Drifted (${drift.count})` };
  if (state === 'ReportOnly') return { tone: 'idle', text: 'Report only' };
  // A suspended cluster is not checked, so nobody knows.
  return state === 'Suspended' ? { tone: 'idle', text: 'Suspended' } : { tone: 'good', text: 'None seen' };
}

export function expiryOf({ certificatesExpireAt: at }: ClusterSummary, now: number): Standing | undefined {
  if (!at) return undefined;
  const days = (Date.parse(at) - now) / DAY_MS;
  if (days <= 0) return { tone: 'bad', text: 'Expired' };
  return { tone: days < 7 ? 'bad' : days < 30 ? 'warn' : 'good', text: fromNow(at, now) };
}
