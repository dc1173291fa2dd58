// Where a cluster is in its life, how it gets from one state to the next, and what each state allows.

import type { Fault } from '../base/errors.ts';
import type { Cluster } from './cluster.ts';
import { OPERATIONS, restoresData } from './operations.ts';
import type { Run } from './run.ts';

type Transition = Pick<Cluster, 'lifecycle' | 'exportedAt'>;

/** Each gives the changes to store. */
export const transitions = {
  beginRekeying: (): Transition => ({ lifecycle: 'rekeying' }),
  beginRestore: (): Transition => ({ lifecycle: 'restoring' }),
  /** The hosts of an exported cluster stay another home's, also if forgetting it has to be tried again. */
  beginDestroy: (cluster: Cluster): Transition => (isExported(cluster) ? {} : { lifecycle: 'destroying' }),
  export: (): Transition => ({ lifecycle: 'exported', exportedAt: new Date().toISOString() }),
  settle: (): Transition => ({ lifecycle: undefined, exportedAt: undefined }),
};

export function isExported({ lifecycle }: Pick<Cluster, 'lifecycle'>): boolean {
  return lifecycle === 'exported';
}

/** Why the cluster, as it stands, takes no such run. A plan is refused too, since it could not be applied. */
export function standingFaults(
  { name, lifecycle }: Cluster,
  run: Pick<Run, 'operation' | 'inherits'>,
): Fault[] {
  if (OPERATIONS[run.operation].startsFromAnyState) return [];
  if (lifecycle === 'exported') {
    const remedy =
      "Manage it there, or bring it back with 'keelson export' there and 'keelson import' here. If that home is lost, use 'keelson recover'.";
    return [{ cause: 'The cluster was exported, and belongs to another home.', remedy }];
  }
  if (lifecycle === 'destroying') {
    const remedy = `Finish with 'keelson destroy ${name}', then build it again.`;
    return [{ cause: 'The cluster is partly destroyed.', remedy }];
  }
  if (lifecycle === 'restoring' && !restoresData(run)) {
    const remedy = `Run 'keelson snapshot restore ${name}' again, or the takeover that it was part of.`;
    return [{ cause: "A restore was interrupted, and etcd's data may be only partly in place.", remedy }];
  }
  return [];
}

const NOT_REPAIRED: Record<NonNullable<Cluster['lifecycle']>, string> = {
  exported: 'It was exported, and belongs to another home.',
  destroying: 'It is being destroyed.',
  restoring: 'A restore has not finished.',
  rekeying: 'A rotation was interrupted.',
};

/** Why the cluster cannot be brought back to its stored generation unasked, or undefined if it can. */
export function whyNotRepairable({
  generation,
  appliedGeneration,
  lifecycle,
  takeover,
}: Cluster): string | undefined {
  if (lifecycle) return NOT_REPAIRED[lifecycle];
  if (takeover === 'undoing') return 'It is being handed back to RKE.';
  if (takeover === 'finishing') return 'Its takeover is being finished.';
  if (appliedGeneration === 0) return 'It has not been built yet.';
  return generation === appliedGeneration ? undefined : `Generation ${generation} was not applied whole.`;
}
