import { removalCommands } from '../../../shared/operations/takeover/scripts.ts';
import * as may from '../../runtime/may.ts';
import { present } from '../../runtime/services.ts';
import { hostStep, tasksFor } from '../../runtime/step.ts';

export default hostStep(
  {
    name: 'remove-rke',
    title: 'Remove RKE',
    needs: [may.dial],
  },
  async (context, batch) => {
    const { spec, dockerSockets } = await context.generation();
    return tasksFor(batch, spec.nodes, async (node, name) => {
      const script = removalCommands(spec, node, present(dockerSockets?.[name], "Docker's socket"));
      await context.runJob(spec, node, { name: 'remove-rke', script });
      return 'its containers and keys are removed';
    });
  },
);
