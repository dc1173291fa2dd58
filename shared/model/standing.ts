import type { Fault } from '../base/errors.ts';
import type { Cluster } from './cluster.ts';
import type { Run } from './run.ts';

/** Why the cluster, as it stands, takes no such run. A plan is refused too, since it could not be applied. */
export function standingFaults(
  { name, exportedAt, destroying, isRestoring }: Cluster,
  { operation, inherits }: Pick<Run, 'operation' | 'inherits'>,
): Fault[] {
  if (operation === 'destroy' || operation === 'recover') return [];
  if (exportedAt) {
    const remedy =
      "Manage it there, or bring it back with 'keelson export' there and 'keelson import' here. If that home is lost, use 'keelson recover'.";
    return [{ cause: 'The cluster was exported, and belongs to another home.', remedy }];
  }
  if (destroying) {
    const remedy = `Finish with 'keelson destroy ${name}', then build it again.`;
    return [{ cause: 'The cluster is partly destroyed.', remedy }];
  }
  if (isRestoring && operation !== 'restore' && inherits !== 'snapshot') {
    const remedy = `Run 'keelson snapshot restore ${name}' again, or the takeover that it was part of.`;
    return [{ cause: "A restore was interrupted, and etcd's data may be only partly in place.", remedy }];
  }
  return [];
}
