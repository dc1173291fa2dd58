import certificates from '../functions/steps/keys/certificates.ts';
import rotate from '../functions/steps/keys/rotate.ts';
import handOver from '../functions/steps/run/hand-over.ts';
import lock from '../functions/steps/run/lock.ts';
import plan from '../functions/steps/run/plan.ts';
import validate from '../functions/steps/run/validate.ts';
import verify from '../functions/steps/run/verify.ts';
import {
  applyKubeVip,
  inspectHosts,
  keepKeys,
  keepResult,
  prepareHosts,
  provisionServers,
  provisionWorkers,
} from './phases.ts';
import { at, independently, inRounds, type Workflow } from './stages.ts';

/** Each round stores one stage of the keys, and then brings every host to it as a repair would. */
export const rotation: Workflow = {
  title: 'Rotate',
  timeoutHours: 48,
  stages: [
    validate,
    lock,
    inRounds(rotate, [
      inspectHosts,
      plan,
      certificates,
      prepareHosts,
      keepKeys,
      provisionServers,
      provisionWorkers,
      independently('Renew kube-vip', at(plan, 'parts'), { KubeVip: applyKubeVip }),
      verify,
      handOver,
    ]),
    keepResult,
  ],
};
