import { runJob } from '../shared/host/jobs.ts';
import { removalCommands } from '../shared/operations/takeover/scripts.ts';
import { membersOf } from '../shared/plan/batches.ts';
import { present } from './services.ts';
import { hostStep } from './step.ts';

export const handler = hostStep('remove-rke', async (context, batch) => {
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
});
