import * as may from '../../runtime/may.ts';
import { runStep } from '../../runtime/step.ts';

/** A step apart from the agent's own, since that runs in the VPC, from where API Gateway may be out of reach. */
export default runStep(
  {
    name: 'admit-agent',
    title: 'Admit agent',
    needs: [may.readGeneration, may.admitAgents, may.dismissAgents],
  },
  async (context) => {
    const { cluster, store } = context;
    const { agent } = await context.generation();
    if (agent) await store.gateway.quotas?.admit(cluster.id);
    else if (cluster.agent) await store.gateway.quotas?.dismiss(cluster.id);
    return { summary: agent ? 'admitted' : 'no agent' };
  },
);
