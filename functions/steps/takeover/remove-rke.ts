import { runJob } from '../../../shared/host/jobs.ts';
import { removalCommands } from '../../../shared/operations/takeover/scripts.ts';
import { membersOf } from '../../../shared/plan/batches.ts';
import * as may from '../../runtime/may.ts';
import { present } from '../../runtime/services.ts';
import { hostStep } from '../../runtime/step.ts';

export default hostStep(
  {
    name: 'remove-rke',
    title: 'Remove RKE',
    needs: [may.dial],
  },
  async (context, batch) => {
    const { spec, dockerSockets } = await context.generation();
    return membersOf(batch, spec.nodes).map((node) => {
      const name = node.hostname_override;
      const work = async (): Promise<string> => {
        const script = removalCommands(spec, node, present(dockerSockets?.[name], "Docker's socket"));
        await runJob(await context.connections(spec).to(node), context.writer(name), {
          name: 'remove-rke',
          script,
        });
        return 'its containers and keys are removed';
      };
      return { name, work };
    });
  },
);
