import type { IChainable } from 'aws-cdk-lib/aws-stepfunctions';
import { applyKubeVip } from './kube-vip.ts';
import {
  inspectAndPlan,
  keepCopy,
  prepareHosts,
  provisionServers,
  provisionWorkers,
  validateAndLock,
  verify,
} from './phases.ts';
import type { States } from './states.ts';

/** Builds the cluster again around a backup's data. Nothing is stopped until that has been checked and unpacked. */
export function restore(states: States): IChainable {
  return states.recorded(
    'Restore',
    validateAndLock(states)
      .next(states.step('open-backup'))
      .next(inspectAndPlan(states))
      .next(states.step('store-spec'))
      .next(states.step('certificates'))
      .next(prepareHosts(states))
      .next(states.step('stage-backup'))
      .next(keepCopy(states, 'of the keys'))
      .next(states.eachHost('Stop hosts', 'replace-data', '$.plan.stopped'))
      .next(provisionServers(states))
      .next(states.step('adopt-data'))
      .next(provisionWorkers(states))
      .next(states.eachHost('Remove nodes', 'remove', '$.plan.removals'))
      .next(
        states.independently('Link agent and apply kube-vip', {
          Agent: states.until('agent'),
          KubeVip: applyKubeVip(states),
        }),
      )
      .next(verify(states))
      .next(keepCopy(states, 'of the result')),
  );
}
