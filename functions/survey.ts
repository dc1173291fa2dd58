import { counted } from '../shared/contract/counted.ts';
import { type Found, findCluster } from '../shared/operations/recovery/find.ts';
import { clusterStep } from './step.ts';
import type { StepContext } from './step-context.ts';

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

export const handler = clusterStep('survey', async (context) => {
  const { survey, recovery } = await surveyHosts(context);
  await context.data.putRecovery(recovery);
  return { summary: `generation ${recovery.seen.generation}, on ${counted(survey.members.length, 'host')}` };
});
