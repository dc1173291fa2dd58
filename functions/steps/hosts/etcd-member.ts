import { call } from '../../../shared/base/shell.ts';
import { etcdMembers, peerUrl } from '../../../shared/host/components/etcd.ts';
import { runJob } from '../../../shared/host/jobs.ts';
import etcdScript from '../../../shared/host/scripts/etcd.sh?raw';
import { membersOf } from '../../../shared/plan/batches.ts';
import { recordedNode } from '../../../shared/plan/etcd/survey.ts';
import * as may from '../../runtime/may.ts';
import { present } from '../../runtime/services.ts';
import { hostStep } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';

async function removeMember(context: StepContext, name: string, departing: string[]): Promise<string> {
  const { state } = context;
  const [{ spec }, records] = await Promise.all([context.generation(), state.nodes()]);
  const members = etcdMembers(spec);
  const served = records.filter((record) => record.etcdJoined && !departing.includes(record.name));
  const via = present(
    members.find((node) => served.some((record) => record.name === node.hostname_override)),
    'A member that stays',
  );
  const url = peerUrl(present(await recordedNode(state, name), `Node ${name}`));
  const job = { name: `leave-${name}`, script: `${etcdScript}\n${call('remove_member', url)}` };
  await runJob(await context.connections(spec).to(via), context.writer(via.hostname_override), job);
  const rejoins = members.some((node) => node.hostname_override === name);
  await state.updateNode(name, { etcdJoined: false, etcdListed: rejoins });
  return `removed through ${via.hostname_override}`;
}

/** Takes one member off etcd's list, through one that stays. The member's own host may be dead. */
export default hostStep(
  {
    name: 'etcd-member',
    title: 'Remove etcd member',
    needs: [may.dial, may.readPlan, may.listNodes, may.updateNodes],
  },
  async (context, batch) => {
    const { lost, leaving } = present((await context.plan()).etcdMembers, "The change of etcd's members");
    const departing = [...lost, ...leaving];
    return membersOf(batch, departing).map((name) => {
      // A lost member that has joined afresh by now is as good as any other.
      const work = (): Promise<string> =>
        removeMember(context, name, lost.includes(name) ? departing : leaving);
      return { name, work };
    });
  },
);
