import { handler as addons } from './addons.ts';
import { handler as adoptData } from './adopt-data.ts';
import { handler as agent } from './agent.ts';
import { handler as awaitWave } from './await-wave.ts';
import { handler as certificates } from './certificates.ts';
import { handler as check } from './check.ts';
import { handler as checkClusters } from './check-clusters.ts';
import { handler as checkHealth } from './check-health.ts';
import { handler as checkKubeVip } from './check-kube-vip.ts';
import { handler as checkPorts } from './check-ports.ts';
import { handler as chooseHosts } from './choose-hosts.ts';
import { handler as controlPlane } from './control-plane.ts';
import { handler as diagnose } from './diagnose.ts';
import { handler as diagnoseCluster } from './diagnose-cluster.ts';
import { handler as enrol } from './enrol.ts';
import { handler as etcd } from './etcd.ts';
import { handler as etcdMember } from './etcd-member.ts';
import { handler as flux } from './flux.ts';
import { handler as handBack } from './hand-back.ts';
import { handler as inspect } from './inspect.ts';
import { handler as keepBackup } from './keep-backup.ts';
import { handler as keepCopy } from './keep-copy.ts';
import { handler as kubeVip } from './kube-vip.ts';
import { handler as listDue } from './list-due.ts';
import { handler as lock } from './lock.ts';
import { handler as manifests } from './manifests.ts';
import { handler as openBackup } from './open-backup.ts';
import { handler as pinRevision } from './pin-revision.ts';
import { handler as plan } from './plan.ts';
import { handler as planDestroy } from './plan-destroy.ts';
import { handler as planTakeoverEnd } from './plan-takeover-end.ts';
import { handler as prepare } from './prepare.ts';
import { handler as readHoldings } from './read-holdings.ts';
import { handler as record } from './record.ts';
import { handler as recover } from './recover.ts';
import { handler as releaseRevision } from './release-revision.ts';
import { handler as remove } from './remove.ts';
import { handler as removeRke } from './remove-rke.ts';
import { handler as replaceData } from './replace-data.ts';
import { handler as resetHost } from './reset-host.ts';
import { handler as rotate } from './rotate.ts';
import type { Handler } from './services.ts';
import { handler as snapshot } from './snapshot.ts';
import { handler as snapshots } from './snapshots.ts';
import { handler as stageBackup } from './stage-backup.ts';
import { handler as startWave } from './start-wave.ts';
import type { StepName } from './step-names.ts';
import { handler as storeSpec } from './store-spec.ts';
import { handler as survey } from './survey.ts';
import { handler as takeoverObjects } from './takeover-objects.ts';
import { handler as unlink } from './unlink.ts';
import { handler as validate } from './validate.ts';
import { handler as verify } from './verify.ts';
import { handler as workers } from './workers.ts';

/** Every step, for a home that runs them all in one process. */
export const STEP_HANDLERS: Record<StepName, Handler> = {
  validate,
  lock,
  check,
  'check-health': checkHealth,
  inspect,
  plan,
  'check-ports': checkPorts,
  'store-spec': storeSpec,
  enrol,
  unlink,
  certificates,
  prepare,
  snapshot,
  etcd,
  'etcd-member': etcdMember,
  'control-plane': controlPlane,
  workers,
  addons,
  manifests,
  agent,
  'kube-vip': kubeVip,
  'check-kube-vip': checkKubeVip,
  flux,
  'plan-destroy': planDestroy,
  remove,
  'read-holdings': readHoldings,
  'reset-host': resetHost,
  snapshots,
  'keep-backup': keepBackup,
  'open-backup': openBackup,
  'stage-backup': stageBackup,
  'replace-data': replaceData,
  'adopt-data': adoptData,
  'plan-takeover-end': planTakeoverEnd,
  'takeover-objects': takeoverObjects,
  'remove-rke': removeRke,
  'hand-back': handBack,
  'choose-hosts': chooseHosts,
  diagnose,
  'diagnose-cluster': diagnoseCluster,
  rotate,
  survey,
  recover,
  'keep-copy': keepCopy,
  verify,
  record,
  'start-wave': startWave,
  'await-wave': awaitWave,
  'pin-revision': pinRevision,
  'release-revision': releaseRevision,
  'list-due': listDue,
  'check-clusters': checkClusters,
};
