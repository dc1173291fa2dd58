import { z } from 'zod';
import { createAgentApp } from '../../functions/agent-api/app.ts';
import { present } from '../../functions/runtime/services.ts';
import type { Heartbeat } from '../../shared/contract/heartbeat.ts';
import { AGENT_NAMESPACE, CREDENTIAL_SECRET } from '../../shared/parts/agent/installation.ts';
import type { FleetStage } from '../fleet/stage.ts';

const SECRET_PATH = `/api/v1/namespaces/${AGENT_NAMESPACE}/secrets/${CREDENTIAL_SECRET}`;
const secretSchema = z.object({ data: z.object({ token: z.string() }) });

const app = createAgentApp();

export type SendHeartbeat = () => Promise<void>;

/** Stands in for the agent of a healthy cluster without Flux. Undefined until its credential is in the cluster. */
export async function agentOf(
  { simulation, store, services }: FleetStage,
  name: string,
): Promise<SendHeartbeat | undefined> {
  const secret = secretSchema.safeParse(await simulation.object(name, SECRET_PATH)).data;
  if (!secret) return undefined;
  const { id, kubernetesVersion = '' } = present(await store.clusters.get(name), 'The cluster');
  const items = Object.entries(await simulation.kubeletVersions(name)).map(([node, kubeletVersion]) => ({
    name: `${node}.${name}.example.com`,
    ready: true,
    kubeletVersion,
  }));
  const heartbeat: Heartbeat = {
    runtimeId: id,
    installation: present((await store.agents.get(id))?.installation, 'The installation'),
    agentVersion: '0.1.0',
    inventory: {
      kubernetesVersion,
      nodes: { total: items.length, ready: items.length, items },
      workloads: { total: 2, ready: 2, unready: [] },
    },
  };
  const request = {
    method: 'POST',
    headers: { authorization: `Bearer ${Buffer.from(secret.data.token, 'base64')}` },
    body: JSON.stringify(heartbeat),
  };
  return async () => {
    const { status } = await app.request(`/v1/clusters/${name}/heartbeat`, request, { services });
    if (status !== 204) throw new Error(`The heartbeat of ${name} was answered with ${status}.`);
  };
}
