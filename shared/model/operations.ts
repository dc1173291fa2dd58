import type { Operation } from '../contract/execution.ts';
import type { Run } from './run.ts';

/** What the code that all runs share has to know of an operation. */
interface Traits {
  /** The others only look, or work beside the lock's holder. */
  takesLock?: true;
  /** It compares every host with the spec. No other may clear what a check has found. */
  inspectsHosts?: true;
  /** It leaves the cluster's generation as far applied as it was. */
  appliesNothing?: true;
  /** It may work on hosts whose cluster this home does not have. */
  needsNoCluster?: true;
  /** It takes the spec from the hosts, so the stored one need not even be readable. */
  readsStateFromHosts?: true;
  /** It is a way out of whatever was left half done. */
  startsFromAnyState?: true;
  /** Its success deletes all that the home has of the cluster. */
  forgetsCluster?: true;
}

export const OPERATIONS: Record<Operation, Traits> = {
  plan: { needsNoCluster: true },
  converge: { takesLock: true, inspectsHosts: true },
  destroy: { takesLock: true, startsFromAnyState: true, forgetsCluster: true },
  rollout: {},
  configure: { takesLock: true },
  snapshot: {},
  restore: { takesLock: true, inspectsHosts: true },
  rotate: { takesLock: true, inspectsHosts: true },
  takeover: { takesLock: true, inspectsHosts: true },
  retire: { takesLock: true },
  handback: { takesLock: true, forgetsCluster: true },
  diagnose: {},
  check: {},
  bind: {},
  selftest: { needsNoCluster: true },
  reset: { needsNoCluster: true },
  survey: { needsNoCluster: true, readsStateFromHosts: true },
  maintain: { takesLock: true, appliesNothing: true },
  recover: { takesLock: true, readsStateFromHosts: true, startsFromAnyState: true },
};

/** A takeover from a snapshot is a restore too. */
export function restoresData({ operation, inherits }: Pick<Run, 'operation' | 'inherits'>): boolean {
  return operation === 'restore' || inherits === 'snapshot';
}

/** A repair keeps to the applied generation. This is why it was started. */
export type Repair = 'requested' | 'scheduled' | 'imported' | 'rotation';

export function repairOf({ operation, repair, scheduled, isImport }: Run): Repair | undefined {
  if (!repair) return undefined;
  if (operation === 'rotate') return 'rotation';
  if (isImport) return 'imported';
  return scheduled ? 'scheduled' : 'requested';
}
