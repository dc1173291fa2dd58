import type { Plan } from '../contract/plan.ts';
import { type Batch, batchesOf, FULL_BATCH } from './batches.ts';

type Work = Pick<Plan, 'waves' | 'removals' | 'snapshotOn' | 'etcdMembers' | 'skipped'>;

type MapItems = Record<'prepare' | 'stopped' | 'snapshot' | 'removals', Batch[]> &
  Record<'lostMembers' | 'leavingMembers' | 'etcd' | 'controlplane' | 'node', Batch[][]>;

/** A plan as the machines' Maps follow it. Every later state carries this, so it has to stay small. */
export function mapItemsOf(
  { waves, removals, snapshotOn, etcdMembers, skipped = [] }: Work,
  roster: string[],
  { isRepair, isRestore, site }: { isRepair?: boolean; isRestore?: boolean; site?: string },
): MapItems {
  const { lost = [], leaving = [] } = etcdMembers ?? {};
  const singly = (names: string[]): Batch[][] =>
    names.map((name) => batchesOf([name], [...lost, ...leaving]));
  // On AWS, a step for each host could leave the relay's function none of the account's concurrency.
  const together = (names: string[]): Batch[] => batchesOf(names, roster, site ? FULL_BATCH : 1);
  const batched = (phase: string[][]): Batch[][] => phase.map(together);
  return {
    // Every host is told of a new generation, so that any of them can turn a stale home away.
    prepare: together(isRepair ? waves.prepare.flat() : roster.filter((name) => !skipped.includes(name))),
    stopped: together(isRestore ? roster : []),
    snapshot: batchesOf(snapshotOn ? [snapshotOn] : [], roster),
    lostMembers: singly(lost),
    leavingMembers: singly(leaving),
    etcd: batched(waves.etcd),
    controlplane: batched(waves.controlplane),
    node: batched(waves.node),
    removals: batchesOf(removals, removals),
  };
}
