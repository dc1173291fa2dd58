import { secondsOf } from '../base/duration.ts';
import type { Cluster } from '../model/cluster.ts';
import type { Generation } from '../model/generation.ts';
import { standingOf } from '../parts/flux/fleet-standing.ts';
import { homeIntervalOf } from '../spec/backup-settings.ts';
import { isLinked, labelsOf, timeoutOf } from '../spec/schema.ts';
import { isMinorAlone } from '../spec/version-table.ts';

/** What a cluster's item says of its newest generation, for readers who may not open that. */
export function headOf(
  stored: Generation,
  generation: number,
  earlier?: Cluster['specRestore'],
): Partial<Cluster> & { generation: number } {
  const { spec, release } = stored;
  const snapshot = spec.restore?.restore ? spec.restore.snapshot_name : undefined;
  const since = earlier?.snapshot === snapshot ? earlier?.generation : undefined;
  const kubernetesVersion = `v${release.versions.kubernetes}`;
  return {
    generation,
    ...(isLinked(spec) ? { linked: true } : { kubernetesVersion, nodeCount: spec.nodes.length }),
    followsMinor: (spec.kubernetes_version && isMinorAlone(spec.kubernetes_version)) || undefined,
    labels: (spec.agent ?? spec.labels) && labelsOf(spec),
    site: spec.site,
    fleet: standingOf(stored),
    checkSeconds: secondsOf(spec.reconcile.interval),
    repairPolicy: spec.reconcile.policy,
    homeBackupSeconds: homeIntervalOf(spec),
    destroySeconds: timeoutOf(spec, 'delete'),
    specRestore: snapshot === undefined ? undefined : { snapshot, generation: since ?? generation },
  };
}
