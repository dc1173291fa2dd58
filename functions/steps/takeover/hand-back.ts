import { isExpected } from '../../../shared/base/errors.ts';
import { UNLESS_OURS } from '../../../shared/host/clean.ts';
import { tagged } from '../../../shared/host/jobs.ts';
import { awaitPods } from '../../../shared/operations/takeover/pods.ts';
import { handBackCommands } from '../../../shared/operations/takeover/scripts.ts';
import * as may from '../../runtime/may.ts';
import { present } from '../../runtime/services.ts';
import { hostStep, tasksFor } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';

const PODS_TIMEOUT_MS = 120_000;

/** Paces the waves. Neither a pod nor an API that is down may block the way back. */
async function describePods(context: StepContext, node: string, sinceMs: number): Promise<string> {
  try {
    const missing = await awaitPods(await context.kube(), { node, sinceMs, timeoutMs: PODS_TIMEOUT_MS });
    return missing ? `; not back yet: ${missing}` : '';
  } catch (error) {
    if (!isExpected(error)) throw error;
    return '; its pods could not be checked';
  }
}

export default hostStep(
  {
    name: 'hand-back',
    title: 'Hand back host',
    needs: [may.dial, may.readKeys],
  },
  async (context, batch) => {
    const { spec, dockerSockets } = await context.generation();
    return tasksFor(batch, spec.nodes, async (node, name) => {
      const script = handBackCommands(spec, node, present(dockerSockets?.[name], "Docker's socket"));
      const job = { name: 'hand-back', script, guard: UNLESS_OURS };
      const output = await context.runJob(spec, node, job);
      const [started] = tagged(output, 'started');
      return `RKE runs it${started ? await describePods(context, name, Number(started) * 1000) : ''}`;
    });
  },
);
