import { randomUUID } from 'node:crypto';
import { sha256 } from '../../../shared/base/digest.ts';
import { secondsOfGoDuration } from '../../../shared/base/duration.ts';
import { PermanentError } from '../../../shared/base/errors.ts';
import { applyOwned } from '../../../shared/kube/owned.ts';
import type { StoredAgent } from '../../../shared/model/agent.ts';
import { diagnose } from '../../../shared/parts/agent/diagnose.ts';
import { agentDrift, foreignAgentFault } from '../../../shared/parts/agent/drift.ts';
import type { AgentAddress } from '../../../shared/parts/agent/gateway.ts';
import { installedObjects, newToken } from '../../../shared/parts/agent/installation.ts';
import { removeAgent } from '../../../shared/parts/agent/removal.ts';
import type { AgentSpec } from '../../../shared/spec/blocks/agent.ts';
import type { AgentRecord } from '../../../shared/store/agents.ts';
import * as may from '../../runtime/may.ts';
import { type PollResult, pollingStep } from '../../runtime/polling-step.ts';
import { present } from '../../runtime/services.ts';
import type { StepContext } from '../../runtime/step-context.ts';

async function remove(context: StepContext): Promise<PollResult> {
  const { cluster, store } = context;
  if (!cluster.agent) return { done: 'no agent is installed' };
  const done = await removeAgent(await context.kube(), cluster.id);
  await store.agents.delete(cluster.id);
  await store.clusters.update(cluster, { agent: undefined });
  return { done };
}

async function register(
  { cluster, store }: StepContext,
  agent: AgentSpec,
  { listen }: AgentAddress,
): Promise<AgentRecord> {
  await store.clusters.update(cluster, { agent: { listen } });
  if (listen) await store.gateway.open(listen);
  const settings = {
    intervalSeconds: secondsOfGoDuration(agent.heartbeat_interval),
    externallyManaged: agent.externally_managed,
  };
  return present(
    await store.agents.change(cluster.id, (record) => ({ credentials: [], ...record, ...settings })),
    'The agent',
  );
}

/** Any change makes a new installation. It and its token are on record before the cluster is given them. */
async function install(
  context: StepContext,
  { objects }: StoredAgent,
  address: AgentAddress,
  record: AgentRecord,
): Promise<void> {
  const { cluster, store } = context;
  const kube = await context.kube();
  const drift = await agentDrift(kube, objects, { cluster, address, record });
  if (drift.drifted.length === 0) return;

  const token = drift.needsToken ? newToken() : drift.token;
  const id = randomUUID();
  await store.agents.change(cluster.id, (current) => {
    if (!current || current.revokedAt) return undefined;
    const inUse = current.credentials.filter((digest) => digest === sha256(drift.token));
    const renewal = { credentials: [...inUse, sha256(token)], rotationDue: undefined };
    return { ...current, installation: id, ...(drift.needsToken && renewal) };
  });
  await context.services.flush();
  for (const object of installedObjects(objects, { cluster, address, id, token }))
    await applyOwned(kube, object);
}

async function awaitHeartbeat(
  context: StepContext,
  agent: AgentSpec,
  elapsedSeconds: number,
): Promise<PollResult> {
  const { installation, confirmed, revokedAt } = present(
    await context.store.agents.get(context.cluster.id),
    'The agent',
  );
  if (revokedAt) return { done: 'its credential is revoked' };
  if (confirmed === installation) return { done: 'linked' };
  const { cause, remedy } = await diagnose(await context.kube(), installation);
  if (elapsedSeconds < secondsOfGoDuration(agent.timeout)) return { waiting: cause, stage: 'heartbeat' };
  throw new PermanentError({
    cause: `The agent sent no heartbeat within ${agent.timeout}. ${cause}`,
    remedy,
  });
}

/** Installs, repairs or removes the agent, and waits until this very installation has been heard from. */
export default pollingStep(
  {
    name: 'agent',
    title: 'Link agent',
    needs: [may.dial, may.readKeys, may.updateCluster, may.changeAgent, may.deleteAgent],
  },
  async (context, { stage, elapsedSeconds }) => {
    const { spec, agent: stored } = await context.generation();
    const { agent } = spec;
    if (!agent || !stored) return remove(context);
    const address = await context.store.gateway.addressFor(agent, context.cluster.id);
    if (!address) return { done: 'left as it is, since it has no way to reach this home' };
    if (stage === 'heartbeat') return awaitHeartbeat(context, agent, elapsedSeconds);

    const foreign = agent.externally_managed
      ? undefined
      : await foreignAgentFault(await context.kube(), context.cluster);
    if (foreign) throw new PermanentError(foreign);
    const record = await register(context, agent, address);
    if (agent.externally_managed) return { done: 'externally managed' };
    if (!record.revokedAt) await install(context, stored, address, record);
    return awaitHeartbeat(context, agent, 0);
  },
);
