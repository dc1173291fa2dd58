import { tagged } from '../../../shared/host/jobs.ts';
import { replacementScript } from '../../../shared/operations/backup/restore-scripts.ts';
import * as may from '../../runtime/may.ts';
import { hostStep, tasksFor } from '../../runtime/step.ts';

export default hostStep(
  {
    name: 'replace-data',
    title: 'Stop host and replace data',
    needs: [may.dial, may.readKeys, may.readPlan],
  },
  async (context, batch) => {
    const [{ spec, flux }, keys, backup, plan] = await Promise.all([
      context.generation(),
      context.keys(),
      context.backup(),
      context.plan(),
    ]);
    // What is set aside was written by the versions from before this run.
    const { release: before } = await context.generation(plan.generation || undefined);
    const { release } = await context.generation();
    return tasksFor(batch, spec.nodes, async (node, name) => {
      const script = replacementScript(
        { spec, node, keys, release: before },
        (await context.seen(node)).facts,
        {
          isFounder: name === backup.founder,
          savedAs: `before-restore-${context.run.id}_${name}`,
          containerd: flux && release.versions.containerd,
        },
      );
      const output = await context.runJob(spec, node, { name: 'replace', script });
      return ['stopped', ...tagged(output, 'saved').map((saved) => `its data is saved as ${saved}`)].join(
        '; ',
      );
    });
  },
);
