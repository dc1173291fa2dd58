import { TransientError } from '../../../shared/base/errors.ts';
import { cleanHost } from '../../../shared/host/clean.ts';
import { moveOff } from '../../../shared/kube/drain.ts';
import { deleteNode } from '../../../shared/kube/nodes.ts';
import type { NodeRecord } from '../../../shared/model/node.ts';
import { membersOf } from '../../../shared/plan/batches.ts';
import { removalOptions } from '../../../shared/plan/evictions.ts';
import { betweenGates } from '../../runtime/gates.ts';
import { inLegs } from '../../runtime/legs.ts';
import * as may from '../../runtime/may.ts';
import { recordedHost, whyUnreachable } from '../../runtime/recorded-host.ts';
import { hostStep } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';

/** Why the host is left as it is, if it is. Only one that the plan or `--force` gave up on may be. */
async function excuseFor(context: StepContext, record: NodeRecord): Promise<string | undefined> {
  const { operation, force, skipNodes } = context.run;
  if (skipNodes?.includes(record.name)) return 'It is skipped.';
  const fault = await whyUnreachable(context, record);
  if (!fault) return undefined;
  if (force || (await context.plan()).uncleaned?.includes(record.name)) return fault.cause;
  const alternative =
    operation === 'destroy'
      ? 'Or add --force to forget the host without cleaning it.'
      : 'It answered when this run was planned, so it is still a node. If it is gone for good, run the command again.';
  throw new TransientError({ ...fault, remedy: `${fault.remedy} ${alternative}` });
}

async function movePods(context: StepContext, record: NodeRecord): Promise<void> {
  if (context.run.operation !== 'converge') return;
  const options = removalOptions((await context.generation()).spec);
  if (!options) return;
  await moveOff(await context.kube(), (await recordedHost(context, record)).node, options, context.run.id);
}

async function clean(context: StepContext, record: NodeRecord): Promise<string> {
  const { node, connections } = await recordedHost(context, record);
  return cleanHost(await connections.to(node), context.writer(record.name), {
    isEtcd: node.role.includes('etcd'),
  });
}

/** Cleans a host, and only then forgets it. */
export default hostStep(
  {
    name: 'remove',
    title: 'Remove node',
    needs: [may.dial, may.readKeys, may.readPlan, may.updateNodes, { delete: ['CLUSTER#*', 'KEYS#*'] }],
  },
  async (context, batch) =>
    membersOf(batch, (await context.plan()).removals).map((name) => {
      const work = async (): Promise<string> => {
        const record = await context.state.node(name);
        if (!record) return 'already removed';
        const excuse = await excuseFor(context, record);
        const leave = async (): Promise<string> => {
          await movePods(context, record);
          const outcome = excuse
            ? `NOT cleaned; 'keelson node reset' does that once it is back. ${excuse}`
            : await clean(context, record);
          if (context.run.operation !== 'destroy') await deleteNode(await context.kube(), name);
          return outcome;
        };
        const outcome = (await context.plan()).gated?.includes(name)
          ? await inLegs(
              context,
              name,
              'removal',
              betweenGates(context, (await context.generation()).spec, name, [leave]),
            )
          : await leave();
        await context.state.deleteNode(name);
        return outcome;
      };
      return { name, work };
    }),
);
