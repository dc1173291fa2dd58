// What the schedule does about the drift that a check has found.

import { describeFault } from '../../base/errors.ts';
import type { Notice } from '../../contract/events.ts';
import { isClusterUnseen, type Plan } from '../../contract/plan.ts';
import { MAX_DRIFT_LISTED } from '../../contract/repair.ts';
import type { Cluster } from '../../model/cluster.ts';
import { MAX_REPEATS, recent, recurring, seenAgain, withRepair } from '../../model/recurrence.ts';
import { DEFAULT_CHECK_SECONDS } from '../../model/schedule.ts';

const MAX_ITEM_LENGTH = 200;

export interface Response {
  action: 'none' | 'repair' | 'report' | 'wait' | 'halt';
  changes: Pick<Cluster, 'drift' | 'repairCounts' | 'repairHalt'>;
  notice?: Pick<Notice, 'kind' | 'message'>;
}

function subjectsOf({ hosts, addons }: Plan): string[] {
  const onHosts = hosts.flatMap(({ name, changes }) => changes.map(({ subject }) => `${name}: ${subject}`));
  return [...onHosts, ...addons.map(({ object }) => object)].map((each) => each.slice(0, MAX_ITEM_LENGTH));
}

function haltMessage(subjects: string[]): string {
  return describeFault({
    cause: `Repair has stopped, because this came back after ${MAX_REPEATS} repairs: ${subjects.slice(0, 5).join(', ')}.`,
    remedy: "Find what keeps changing it, then run 'keelson resume'.",
  });
}

/** `plan` is undefined if something kept the check from making one, and then what was known before stands. */
export function respond(cluster: Cluster, plan: Plan | undefined, nowMs: number): Response {
  if (!plan) return { action: 'none', changes: {} };
  const subjects = subjectsOf(plan);
  const waiting = (plan.deferred ?? []).map(
    ({ host, subject, reason }) => `${host}: ${subject} (waits: ${reason})`,
  );
  const found = [...subjects, ...waiting];
  if (found.length === 0 && isClusterUnseen(plan)) return { action: 'none', changes: {} };
  const since = cluster.drift?.since ?? new Date(nowMs).toISOString();
  const drift =
    found.length > 0 ? { since, count: found.length, items: found.slice(0, MAX_DRIFT_LISTED) } : undefined;
  const counts = recent(
    seenAgain(cluster.repairCounts ?? [], cluster.repairHalt ? subjects : [], nowMs),
    nowMs,
    cluster.checkSeconds ?? DEFAULT_CHECK_SECONDS,
  );
  const changes = { drift, repairCounts: counts, repairHalt: undefined };
  if (!drift) return { action: 'none', changes };

  if (cluster.repairPolicy === 'report' || subjects.length === 0) {
    const isNews = drift.items.some((item) => !cluster.drift?.items.includes(item));
    const notice = isNews ? { kind: 'DriftFound', message: drift.items.join('\n') } : undefined;
    return { action: cluster.repairPolicy === 'report' ? 'report' : 'wait', changes, notice };
  }
  const stubborn = recurring(counts, subjects);
  if (stubborn.length === 0)
    return { action: 'repair', changes: { ...changes, repairCounts: withRepair(counts, subjects, nowMs) } };
  const message = haltMessage(stubborn);
  const notice = cluster.repairHalt ? undefined : { kind: 'RepairHalted', message };
  return { action: 'halt', changes: { ...changes, repairHalt: message }, notice };
}
