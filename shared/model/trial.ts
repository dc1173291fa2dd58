// While RKE's containers are kept, nothing may happen that they could not go on from.
import type { Fault } from '../base/errors.ts';
import type { Cluster } from './cluster.ts';
import type { Run } from './run.ts';

export function isMoved({ generation, appliedGeneration }: Cluster): boolean {
  return generation === appliedGeneration;
}

export function trialFault(cluster: Cluster): Fault {
  const [finish, undo] = ['finish', 'undo'].map((flag) => `'keelson takeover --${flag} ${cluster.name}'`);
  if (cluster.takeover === 'finishing')
    return { cause: "RKE's containers are partly removed.", remedy: `Run ${finish} again.` };
  if (cluster.takeover === 'undoing')
    return { cause: 'The cluster is partly handed back to RKE.', remedy: `Run ${undo} again.` };
  if (!isMoved(cluster)) {
    return {
      cause: 'The takeover from RKE has not reached every host.',
      remedy: `Run the same 'keelson takeover' again, or go back with ${undo}.`,
    };
  }
  return {
    cause: "RKE's containers are kept for a way back, so the cluster cannot be changed yet.",
    remedy: `Remove them with ${finish}, or go back with ${undo}.`,
  };
}

export function isAllowedOnTrial(cluster: Cluster, { operation, repair }: Run): boolean {
  if (cluster.takeover === 'finishing') return operation === 'retire';
  if (cluster.takeover === 'undoing') return operation === 'handback';
  if (operation === 'takeover' || operation === 'handback') return true;
  return (
    isMoved(cluster) &&
    (operation === 'retire' || operation === 'restore' || (operation === 'converge' && !!repair))
  );
}
