import adoptData from '../functions/steps/backup/adopt-data.ts';
import openBackup from '../functions/steps/backup/open-backup.ts';
import replaceData from '../functions/steps/backup/replace-data.ts';
import snapshots from '../functions/steps/backup/snapshots.ts';
import stageBackup from '../functions/steps/backup/stage-backup.ts';
import certificates from '../functions/steps/keys/certificates.ts';
import lock from '../functions/steps/run/lock.ts';
import plan from '../functions/steps/run/plan.ts';
import storeSpec from '../functions/steps/run/store-spec.ts';
import validate from '../functions/steps/run/validate.ts';
import verify from '../functions/steps/run/verify.ts';
import {
  applyKubeVip,
  inspectHosts,
  keepKeys,
  keepResult,
  linkAgent,
  prepareHosts,
  provisionServers,
  provisionWorkers,
  removeNodes,
} from './phases.ts';
import { at, eachHost, independently, type Workflow } from './stages.ts';

export const saveOrList: Workflow = {
  title: 'Snapshot',
  timeoutHours: 6,
  stages: [snapshots],
};

/** Builds the cluster again around a backup's data. Nothing is stopped until that has been checked and unpacked. */
export const restore: Workflow = {
  title: 'Restore',
  timeoutHours: 24,
  stages: [
    validate,
    lock,
    openBackup,
    inspectHosts,
    plan,
    storeSpec,
    certificates,
    prepareHosts,
    stageBackup,
    keepKeys,
    eachHost('Stop hosts', replaceData, at(plan, 'stopped')),
    provisionServers,
    adoptData,
    provisionWorkers,
    removeNodes,
    independently('Link agent and apply kube-vip', at(plan, 'parts'), {
      Agent: linkAgent,
      KubeVip: applyKubeVip,
    }),
    verify,
    keepResult,
  ],
};
