import { describeFault, PermanentError } from '../../base/errors.ts';
import { nameOf } from '../../base/kube-object.ts';
import { type StoredAgent, storedAgentSchema } from '../../model/agent.ts';
import {
  type Part,
  type PartObservation,
  type PartPlan,
  type PartPlanInput,
  type PartVerdict,
  storedAs,
} from '../part.ts';
import { agentDrift, foreignAgentFault, foreignLinkFault, liveRuntimeId } from './drift.ts';
import { agentObjects } from './objects.ts';
import { presentObjects } from './removal.ts';
import { agentStatus, verdictOf } from './status.ts';

const NO_WAY_HERE =
  'The cluster has no way to reach this home, so no agent is installed. It is optional: all else works without it.';

export const REVOKED = "The agent's credential is revoked, and stays so until 'keelson agent rotate'.";

async function planRemoval({ cluster, kube }: PartPlanInput): Promise<PartPlan['changes']> {
  if (!cluster.agent) return [];
  const present = kube ? await presentObjects(kube, cluster.id) : [];
  return [...present.map(nameOf), "the agent's credential"].map((object) => ({ action: 'remove', object }));
}

export async function planAgent(input: PartPlanInput): Promise<PartPlan<StoredAgent>> {
  const { cluster, spec, previous, isRepair, kube, home } = input;
  const { agent } = spec;
  if (!agent?.enabled) return { changes: await planRemoval(input) };

  const address = await home.gateway.addressFor(agent, cluster.id);
  if (!address && agent.externally_managed && !isRepair) {
    throw new PermanentError({
      cause:
        'An externally managed cluster is known only through its agent, which has no way to reach this home.',
      remedy: home.gateway.wayHere,
    });
  }
  if (!address)
    return {
      stored: isRepair ? previous?.agent : undefined,
      changes: isRepair ? [] : await planRemoval(input),
      notes: [`${NO_WAY_HERE} ${home.gateway.wayHere}`],
    };

  // Parsed as it will be when it is read back, since each object's digest depends on the order of its keys.
  const stored = isRepair
    ? previous?.agent
    : storedAgentSchema.parse({ objects: agentObjects(spec, agent, cluster.id) });
  if (!stored) return { changes: [] };
  if (agent.externally_managed) {
    const notes = [
      `Apply the agent yourself: keelson render agent --cluster ${cluster.name} | kubectl apply -f -`,
    ];
    return {
      stored,
      changes: cluster.agent ? [] : [{ action: 'apply', object: 'an externally managed link' }],
      notes,
    };
  }

  const foreign = kube && (await foreignAgentFault(kube, cluster));
  if (foreign && !isRepair) throw new PermanentError(foreign);
  // A repair goes on with everything else.
  if (foreign) return { stored, changes: [], notes: [describeFault(foreign)] };

  const record = await home.agents.get(cluster.id);
  if (record?.revokedAt) return { stored, changes: [], notes: [REVOKED] };
  const { drifted } = await agentDrift(kube, stored.objects, { cluster, address, record });
  return { stored, changes: drifted.map((object) => ({ action: 'apply', object: nameOf(object) })) };
}

export async function observeAgent({
  cluster,
  home,
  kube,
}: Omit<PartObservation, 'kube'> & Partial<PartObservation>): Promise<PartVerdict | undefined> {
  if (cluster.agent && kube) {
    const live = await liveRuntimeId(kube);
    await home.agents.change(cluster.id, (record) =>
      record && record.liveRuntimeId !== live ? { ...record, liveRuntimeId: live } : undefined,
    );
    if (live && live !== cluster.id)
      return { status: 'False', reason: 'ForeignAgent', message: describeFault(foreignLinkFault(live)) };
  }
  const status = await agentStatus(home, cluster);
  return status && verdictOf(status);
}

export const agentPart: Part = {
  name: 'Agent',
  plan: async (input) => storedAs('agent', await planAgent(input)),
  objectsOf: ({ agent }) => agent?.objects ?? [],
  isDue: ({ generation, hasChanges }) => generation.spec.agent !== undefined || hasChanges,
  observe: observeAgent,
};
