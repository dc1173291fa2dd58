import pMap from 'p-map';
import { PermanentError } from '../../../shared/base/errors.ts';
import { counted } from '../../../shared/contract/counted.ts';
import type { Cluster } from '../../../shared/model/cluster.ts';
import { transitions } from '../../../shared/model/lifecycle.ts';
import type { Marks } from '../../../shared/model/marks.ts';
import { readKeyPairs } from '../../../shared/operations/recovery/certificates.ts';
import type { Found } from '../../../shared/operations/recovery/find.ts';
import { lastingSchema, newestOf } from '../../../shared/operations/recovery/state.ts';
import { withUsableSuccessors } from '../../../shared/operations/rotation/stages.ts';
import type { ClusterKeys } from '../../../shared/pki/cluster-keys.ts';
import { adoptCertificates } from '../../../shared/pki/node-certificates.ts';
import { generateRecoveryKey, successorOf } from '../../../shared/pki/recovery-key.ts';
import type { NodeSpec } from '../../../shared/spec/schema.ts';
import { endpointOf } from '../../../shared/ssh/connections.ts';
import * as may from '../../runtime/may.ts';
import { present } from '../../runtime/services.ts';
import { clusterStep } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';
import { surveyHosts } from './survey.ts';

const HOSTS_AT_ONCE = 32;

/** What a home that was out of date may have noted, and is no longer so. */
const CLEARED: Partial<Cluster> = {
  ...Object.fromEntries(Object.keys(lastingSchema.shape).map((name) => [name, undefined])),
  ...transitions.settle(),
  failure: undefined,
  drift: undefined,
  repairHalt: undefined,
  warnings: undefined,
  parts: undefined,
  nextCheckAt: undefined,
};

/** The hosts may have heard of a generation that went no further. The newest in the copy then takes its number. */
async function storeState(
  context: StepContext,
  { state }: Found,
  keys: ClusterKeys,
  renumber: (number: number) => number,
): Promise<void> {
  const { cluster, store } = context;
  await context.state.putKeys(keys);
  for (const [number, generation] of Object.entries(state.generations))
    await context.state.putGeneration(renumber(Number(number)), generation);
  for (const [name, value] of Object.entries(state.secrets)) await context.state.putSecret(name, value);
  if (state.agent) await store.agents.change(cluster.id, () => state.agent);

  const names = new Set(state.nodes.map(({ name }) => name));
  const gone = (await context.state.nodes()).filter(({ name }) => !names.has(name));
  await pMap(gone, ({ name }) => context.state.deleteNode(name), { concurrency: 16 });
  await pMap(
    state.nodes,
    (record) => context.state.putNode({ ...record, generation: renumber(record.generation) }),
    { concurrency: 16 },
  );
}

async function storeCertificates(
  context: StepContext,
  { survey, state }: Found,
  keys: ClusterKeys,
): Promise<number> {
  const { spec } = newestOf(state);
  const { connections } = survey;
  const members = new Map(survey.members.map((member) => [member.name, member]));
  const adopt = async (node: NodeSpec): Promise<number> => {
    const name = node.hostname_override;
    const member = members.get(name);
    const onHost = member ? await readKeyPairs(await connections.to(member.node), member.facts) : [];
    connections.release(node);
    const certificates = adoptCertificates(spec, node, keys, [
      ...onHost,
      ...Object.values(state.certificates[name] ?? {}),
    ]);
    await context.state.putCertificates(name, certificates);
    return Object.keys(certificates).length;
  };
  return (await pMap(spec.nodes, adopt, { concurrency: HOSTS_AT_ONCE })).reduce(
    (sum, count) => sum + count,
    0,
  );
}

/** Inspection has fenced every host, unless another home has moved one on since the survey. */
function refuseIfChanged({ survey, recovery }: Found, claim: Marks, expectsKeys: boolean): void {
  const isFenced = survey.members.every(({ facts }) => facts.tenure === claim.tenure);
  if (isFenced && recovery.seen.generation <= claim.generation && !(expectsKeys && recovery.lacksKeys))
    return;
  throw new PermanentError({
    cause: 'The cluster has changed since it was looked at, or this request is not the one that looked.',
    remedy: "Run 'keelson recover' again.",
  });
}

/** A home that is out of date may hold backups, which a successor of its key still opens. */
async function newRecoveryKey({ cluster, state }: StepContext): Promise<string> {
  const earlier = (await state.keys())?.recoveryKey;
  return earlier ? successorOf(earlier) : generateRecoveryKey(cluster.id);
}

async function adopt(context: StepContext, claim: Marks): Promise<string> {
  const { cluster, store, run, services } = context;
  const found = await surveyHosts(context);
  refuseIfChanged(found, claim, run.expectsKeys ?? false);
  const { survey, state } = found;
  const { spec } = newestOf(state);
  const keys = {
    ...(await withUsableSuccessors(state.keys, spec)),
    recoveryKey: state.keys.recoveryKey ?? (await newRecoveryKey(context)),
  };
  const renumber = (number: number): number =>
    number === state.cluster.generation ? claim.generation : number;
  await storeState(context, found, keys, renumber);
  const kept = await storeCertificates(context, found, keys);

  const { bastionHostKey: hostKey } = present(survey.members[0], 'A host');
  const isKeyKept = keys.recoveryKey === survey.recoveryKey;
  // Last, since until this write the hosts turn this home away like any that is out of date.
  await services.flush();
  await store.clusters.update(cluster, {
    ...CLEARED,
    ...state.cluster,
    ...claim,
    appliedGeneration: renumber(state.cluster.appliedGeneration),
    bastion: spec.bastion_host && hostKey ? { endpoint: endpointOf(spec.bastion_host), hostKey } : undefined,
    ...((isKeyKept || !state.keys.recoveryKey) && {
      recoveryKeyReadAt: isKeyKept ? run.startedAt : undefined,
    }),
  });
  await services.flush();
  return `generation ${claim.generation}, with ${counted(kept, 'certificate')} as the hosts have them`;
}

/** Stores what the hosts hold. */
export default clusterStep(
  {
    name: 'recover',
    title: 'Store what the hosts hold',
    output: '$.plan',
    needs: [
      may.dial,
      may.readKeys,
      may.writeKeys,
      may.listNodes,
      may.updateCluster,
      may.changeAgent,
      { put: ['CLUSTER#*'], delete: ['CLUSTER#*', 'KEYS#*'], update: ['RUNS#*'], seal: ['spec'] },
    ],
  },
  async (context) => {
    const { cluster, store, run } = context;
    const claim = present(run.claim, "The survey's result");
    const summary = cluster.tenure === claim.tenure ? 'stored already' : await adopt(context, claim);
    await store.runs.update(run, { generation: claim.generation });
    // An agent reports to the home that installed it. In a change that is unfinished, it waits for the next `up`.
    const { appliedGeneration } = present(await store.clusters.get(cluster.name), 'The cluster');
    const { agent } = await context.generation(claim.generation);
    return { summary, parts: { Agent: agent !== undefined && appliedGeneration === claim.generation } };
  },
);
