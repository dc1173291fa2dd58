import { messageOf } from '../../../shared/base/errors.ts';
import type { Finding } from '../../../shared/contract/history.ts';
import { fitToShow } from '../../../shared/host/masking.ts';
import { surveyCluster } from '../../../shared/operations/diagnosis/cluster.ts';
import * as may from '../../runtime/may.ts';
import { clusterStep } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';

/** With the logs, which are shorter, they all have to fit in one answer of the API. */
const MAX_FINDING_LENGTH = 200_000;

async function survey(context: StepContext): Promise<Finding[]> {
  const { spec } = await context.generation();
  if (context.cluster.linked && !spec.connection) throw new Error('Only its agent can reach it.');
  return surveyCluster(await context.kube(), { withLogs: context.cluster.linked === true });
}

/** Takes no lock. An API that does not answer is a finding, not a failure. */
export default clusterStep(
  {
    name: 'diagnose-cluster',
    title: 'Read events and pods',
    needsLock: false,
    needs: [may.dial, may.readKeys, may.writePlan],
  },
  async (context) => {
    // An event may still quote a secret of the generation before one that failed.
    await context.generation(context.cluster.appliedGeneration || undefined);
    const [summary, findings] = await survey(context).then(
      (found) => ['read', found] as const,
      (error: unknown) => ['could not be read', [{ name: 'error.txt', text: messageOf(error) }]] as const,
    );
    await context.data.putFindings(
      findings.map(({ name, text }) => {
        const shown = fitToShow(text, (raw) => context.redact(raw));
        const rest = shown.length > MAX_FINDING_LENGTH ? '\n... and more' : '';
        return { name, text: shown.slice(0, MAX_FINDING_LENGTH) + rest };
      }),
    );
    return { summary };
  },
);
