import { setCordon } from '../../../shared/kube/cordon.ts';
import { drain } from '../../../shared/kube/drain.ts';
import type { NodeSpec, Spec } from '../../../shared/spec/schema.ts';
import { gateLegs } from '../../runtime/gates.ts';
import { inLegs, type Leg } from '../../runtime/legs.ts';
import * as may from '../../runtime/may.ts';
import { rebootLegs } from '../../runtime/reboot.ts';
import { present } from '../../runtime/services.ts';
import { hostStep, tasksFor } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';

function legsOf(context: StepContext, spec: Spec, node: NodeSpec, wasReady: boolean): Leg[] {
  const name = node.hostname_override;
  const action = present(context.run.maintenance, 'What to do');
  // To work on a node that is down takes nothing away, and may be what lets the gates pass.
  const before = gateLegs(context, spec, name, 'before').map((leg): Leg => (wasReady ? leg : async () => ''));
  const after = gateLegs(context, spec, name, 'after');
  const setService: Leg = async () => {
    const kube = await context.kube();
    if (action === 'drain') await drain(kube, node, spec.upgrade_strategy.node_drain_input, context.run.id);
    await setCordon(kube, name, action === 'drain');
    if (action === 'uncordon') return 'takes pods again';
    return wasReady ? 'drained' : 'cordoned; it is not Ready, so its pods were not evicted';
  };
  if (action === 'drain') return [...before, setService];
  if (action === 'uncordon') return [setService, ...after];
  return [...before, ...rebootLegs(context, spec, node, action), ...after];
}

export default hostStep(
  { name: 'maintain', title: 'Maintain node', needs: [may.dial, may.readKeys, may.updateNodes] },
  async (context, batch) => {
    const { spec } = await context.generation();
    return tasksFor(batch, spec.nodes, async (node, name) => {
      const wasReady = (await context.state.node(name))?.state === 'Ready';
      return inLegs(context, name, 'maintenance', legsOf(context, spec, node, wasReady));
    });
  },
);
