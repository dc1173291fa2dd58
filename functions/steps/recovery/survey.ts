import { counted } from '../../../shared/contract/counted.ts';
import { type Found, findCluster } from '../../../shared/operations/recovery/find.ts';
import * as may from '../../runtime/may.ts';
import { clusterStep } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';

export async function surveyHosts(context: StepContext): Promise<Found> {
  const { cluster, state, data, run } = context;
  const [draft, recoveryKey] = await Promise.all([context.draft(), data.recoveryKey()]);
  const observations = await context.observations(draft);
  const input = {
    draft,
    observations,
    connections: context.connections(draft),
    skipNodes: run.skipNodes ?? [],
    recoveryKey,
  };
  return findCluster(input, cluster, state);
}

export default clusterStep(
  {
    name: 'survey',
    title: 'Survey hosts',
    needs: [may.dial, may.readKeys, may.listKeys, may.listNodes, may.writePlan],
  },
  async (context) => {
    const { survey, recovery } = await surveyHosts(context);
    await context.data.putRecovery(recovery);
    return {
      summary: `generation ${recovery.seen.generation}, on ${counted(survey.members.length, 'host')}`,
    };
  },
);
