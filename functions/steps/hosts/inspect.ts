import { NOT_INSPECTED } from '../../../shared/contract/execution.ts';
import { inspectHost } from '../../../shared/host/inspect.ts';
import { inspectionScript } from '../../../shared/operations/takeover/scripts.ts';
import * as may from '../../runtime/may.ts';
import { hostStep, tasksFor } from '../../runtime/step.ts';

/** Gathers facts. A host that cannot be inspected fails the plan, not this step, so that all are reported together. */
export default hostStep(
  {
    name: 'inspect',
    title: 'Inspect host',
    needs: [may.dial, { put: ['RUN#*'], seal: ['facts'] }],
  },
  async (context, batch) => {
    const [draft, takeover] = await Promise.all([context.draft(), context.takeover()]);
    return tasksFor(batch, draft.nodes, async (node, name) => {
      if (context.run.skipNodes?.includes(name)) {
        await context.data.putObservation(name, { faults: [] });
        return 'skipped';
      }
      const fence = context.holdsLock;
      const observation = await inspectHost(context.connections(draft), node, context.writer(name), {
        fence,
        moreFacts: takeover && inspectionScript(takeover, node),
      });
      await context.data.putObservation(name, observation);
      return 'facts' in observation ? `${observation.facts.os}, ${observation.facts.machine}` : NOT_INSPECTED;
    });
  },
);
