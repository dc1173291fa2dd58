import type { IChainable } from 'aws-cdk-lib/aws-stepfunctions';
import { applyKubeVip } from './kube-vip.ts';
import {
  inspectAndPlan,
  keepBackup,
  keepCopy,
  prepareHosts,
  provisionServers,
  provisionWorkers,
  validateAndLock,
  verify,
} from './phases.ts';
import type { States } from './states.ts';

/** Creates, changes and repairs a cluster: observe, plan, act. */
export function converge(states: States): IChainable {
  const change = states
    .step('certificates')
    .next(states.eachHost('Snapshot first', 'snapshot', '$.plan.snapshot'))
    .next(prepareHosts(states))
    .next(keepCopy(states, 'of the keys'))
    .next(states.step('check-ports', { title: 'Check ports behind firewalls' }))
    .next(states.inWaves('lost etcd members', 'etcd-member', '$.plan.lostMembers', 'Remove lost etcd member'))
    .next(provisionServers(states))
    .next(states.inWaves('leaving etcd members', 'etcd-member', '$.plan.leavingMembers'))
    .next(provisionWorkers(states))
    .next(states.eachHost('Remove nodes', 'remove', '$.plan.removals'));

  const planAndAct = inspectAndPlan(states)
    .next(states.step('check-ports'))
    .next(states.step('store-spec'))
    .next(states.onlyIf('A cluster that exists?', '$.plan.isLinked', states.step('enrol')))
    .next(states.onlyIf('Anything to change on hosts?', '$.plan.hasChanges', change))
    .next(
      states.independently('Apply manifests, link agent, apply kube-vip and configure Flux', {
        Addons: states.until('manifests'),
        Agent: states.until('agent'),
        KubeVip: applyKubeVip(states),
        Flux: states.until('flux'),
      }),
    )
    .next(keepCopy(states, 'of the change'))
    .next(verify(states))
    .next(keepCopy(states, 'of the result'));

  const isReconcile = { question: 'A reconcile on request?', path: '$.draft.checksFirst' };
  return states.recorded(
    'Converge',
    validateAndLock(states)
      .next(states.unlessWell(isReconcile, 'check', planAndAct))
      .next(keepBackup(states)),
  );
}
