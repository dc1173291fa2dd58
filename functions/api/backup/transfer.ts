import { MAX_ARCHIVE_CHARACTERS } from '../../../shared/contract/requests.ts';
import type { Cluster } from '../../../shared/model/cluster.ts';
import { isExported, transitions, whyNotRepairable } from '../../../shared/model/lifecycle.ts';
import { laterThan } from '../../../shared/model/marks.ts';
import { packArchive, restoreArchive, unpackArchive } from '../../../shared/store/archive.ts';
import { Refusal } from '../../runtime/refusal.ts';
import { startRepair } from '../../runtime/start-run.ts';
import { refuseBorrowedKeys } from '../access/admit-spec.ts';
import { busy, refuseTwin, requireCluster } from '../clusters/lookup.ts';
import type { Handlers } from '../handler.ts';

/** Moves a cluster between homes. At no time can both write to its hosts. */
export const transferHandlers = {
  async exportCluster({ services, store, caller, params }) {
    const cluster = await requireCluster(store, params.name);
    if (cluster.lock) throw busy(cluster.name);
    // Exporting again is allowed, since the first answer may have been lost.
    const obstacle = whyNotRepairable({ ...cluster, ...(isExported(cluster) && transitions.settle()) });
    if (obstacle) throw new Refusal(409, 'NotApplied', `${obstacle} Run 'keelson up' before you export it.`);

    const archive = await packArchive(cluster, store.stateOf(cluster), await store.agents.get(cluster.id));
    if (archive.length > MAX_ARCHIVE_CHARACTERS) {
      throw new Refusal(
        413,
        'TooLarge',
        `Its state is over the ${MAX_ARCHIVE_CHARACTERS} bytes that can be imported.`,
      );
    }
    await store.audit.record(cluster, { action: 'export', by: caller });
    const frozen = { ...transitions.export(), epoch: cluster.epoch + 1 };
    if (!(await store.clusters.updateIfIdle(cluster, frozen))) throw busy(cluster.name);
    await services.flush();
    return { archive };
  },

  async importCluster(call) {
    const { services, store, caller, params, body } = call;
    const { name } = params;
    const archive = unpackArchive(body.archive);
    if (archive?.cluster.name !== name) {
      throw new Refusal(
        400,
        'InvalidArchive',
        `This is no export of "${name}", or a newer Keelson wrote it.`,
      );
    }
    refuseBorrowedKeys(call, archive.generation.spec);
    await refuseTwin(store, archive.cluster);
    const exists = new Refusal(409, 'AlreadyExists', `This home already has a cluster named "${name}".`);
    const existing = await store.clusters.get(name);
    if (existing && (existing.id !== archive.cluster.id || !isExported(existing) || existing.lock))
      throw exists;

    // The hosts turn the last home away by the tenure, and this export by its revision if the cluster has changed since.
    const epoch = laterThan(Math.max(archive.cluster.epoch, existing?.epoch ?? 0));
    const tenure = laterThan(archive.cluster.tenure);
    // An export holds no backups.
    const copies = {
      homeBackup: existing?.homeBackup,
      homeBackupTriedAt: undefined,
      homeBackupFailure: undefined,
    };
    const cluster: Cluster = {
      ...archive.cluster,
      ...copies,
      epoch,
      tenure,
      ...transitions.settle(),
      failure: undefined,
    };
    // Frozen while it fills, so that nothing runs on half a state, and an import that broke off can be repeated.
    const filling = { ...cluster, ...transitions.export() };
    if (!(await store.clusters.replace(existing, filling))) throw exists;
    await store.audit.record(cluster, { action: 'import', by: caller });
    await restoreArchive(archive, store.stateOf(cluster));
    if (archive.agent) await store.agents.change(cluster.id, () => archive.agent);
    if (!(await store.clusters.updateIfIdle(filling, transitions.settle()))) throw busy(name);
    // Its inspection tells every host the new tenure.
    return startRepair(services, cluster, { requestedBy: caller, isImport: true });
  },
} satisfies Partial<Handlers>;
