import { describeFault, type Fault, PermanentError } from '../../../shared/base/errors.ts';
import { controlPlanesOf } from '../../../shared/model/generation.ts';
import { reachabilityFault } from '../../../shared/parts/kube-vip/reachability.ts';
import { kubeVipVerdict } from '../../../shared/parts/kube-vip/verdict.ts';
import { withoutNodes } from '../../../shared/plan/skip-node.ts';
import { timeoutSecondsOf } from '../../../shared/spec/kube-vip/settings.ts';
import * as may from '../../runtime/may.ts';
import { type PollResult, pollingStep } from '../../runtime/polling-step.ts';

/** Waits until the API answers on the virtual IP. */
export default pollingStep(
  {
    name: 'check-kube-vip',
    title: 'Check virtual IP',
    needs: [may.dial, may.readKeys],
  },
  async (context, { elapsedSeconds }) => {
    const spec = withoutNodes((await context.generation()).spec, context.run.skipNodes);
    const settings = spec.kube_vip;
    if (!settings) return { done: 'there is none' };
    const waitFor = (fault: Fault): PollResult => {
      if (elapsedSeconds >= timeoutSecondsOf(settings)) throw new PermanentError(fault);
      return {
        waiting: describeFault({ host: fault.host, cause: fault.cause.split('\n')[0] ?? '' }),
        stage: '',
      };
    };

    const fault = await reachabilityFault(context.connections(spec), controlPlanesOf(spec), settings);
    if (fault) return waitFor(fault);
    const { status, message } = await kubeVipVerdict(await context.kube(), spec, settings);
    if (status === 'True') return { done: message };
    return waitFor({
      cause: message,
      remedy: "Read kube-vip's log in /var/log/pods, and 'journalctl -u kubelet', on a control plane.",
    });
  },
);
