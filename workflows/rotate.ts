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

/** Each round stores one stage of the keys, and then brings every host to it as a repair would. */
export function rotate(states: States): IChainable {
  const round = inspectAndPlan(states)
    .next(states.step('certificates'))
    .next(prepareHosts(states))
    .next(keepCopy(states, 'of the keys'))
    .next(provisionServers(states))
    .next(provisionWorkers(states))
    .next(states.independently('Renew kube-vip', { KubeVip: applyKubeVip(states) }))
    .next(verify(states));
  return states.recorded(
    'Rotate',
    validateAndLock(states).next(states.inRounds('rotate', round)).next(keepCopy(states, 'of the result')),
  );
}
