import keepBackup from '../functions/steps/backup/keep-backup.ts';
import snapshot from '../functions/steps/backup/snapshot.ts';
import checkPorts from '../functions/steps/hosts/check-ports.ts';
import etcdMember from '../functions/steps/hosts/etcd-member.ts';
import certificates from '../functions/steps/keys/certificates.ts';
import enrol from '../functions/steps/parts/enrol.ts';
import flux from '../functions/steps/parts/flux.ts';
import manifests from '../functions/steps/parts/manifests.ts';
import lock from '../functions/steps/run/lock.ts';
import plan from '../functions/steps/run/plan.ts';
import storeSpec from '../functions/steps/run/store-spec.ts';
import validate from '../functions/steps/run/validate.ts';
import verify from '../functions/steps/run/verify.ts';
import check from '../functions/steps/schedule/check.ts';
import {
  applyKubeVip,
  inspectHosts,
  keepChange,
  keepKeys,
  keepResult,
  linkAgent,
  prepareHosts,
  provisionServers,
  provisionWorkers,
  removeNodes,
} from './phases.ts';
import {
  at,
  atBest,
  call,
  eachHost,
  independently,
  inWaves,
  onlyIf,
  unlessWell,
  type Workflow,
} from './stages.ts';

/** Creates, changes and repairs a cluster: observe, plan, act. */
export const converge: Workflow = {
  title: 'Converge',
  timeoutHours: 24,
  stages: [
    validate,
    lock,
    unlessWell('A reconcile on request?', at(validate, 'checksFirst'), check, [
      inspectHosts,
      plan,
      checkPorts,
      storeSpec,
      onlyIf('A cluster that exists?', at(plan, 'isLinked'), [enrol]),
      onlyIf('Anything to change on hosts?', at(plan, 'hasChanges'), [
        certificates,
        eachHost('Snapshot first', snapshot, at(plan, 'snapshot')),
        prepareHosts,
        keepKeys,
        call(checkPorts, { title: 'Check ports behind firewalls' }),
        inWaves(
          'lost etcd members',
          call(etcdMember, { title: 'Remove lost etcd member' }),
          at(plan, 'lostMembers'),
        ),
        provisionServers,
        inWaves('leaving etcd members', etcdMember, at(plan, 'leavingMembers')),
        provisionWorkers,
        removeNodes,
      ]),
      independently('Apply manifests, link agent, apply kube-vip and configure Flux', at(plan, 'parts'), {
        Addons: manifests,
        Agent: linkAgent,
        KubeVip: applyKubeVip,
        Flux: flux,
      }),
      keepChange,
      verify,
      keepResult,
    ]),
    atBest(keepBackup),
  ],
};

/** The first steps of `converge`, with no lock and no write. */
export const preview: Workflow = {
  title: 'Preview',
  timeoutHours: 1,
  stages: [validate, inspectHosts, plan],
};
