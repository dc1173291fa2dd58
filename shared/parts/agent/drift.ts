import { z } from 'zod';
import { sha256 } from '../../base/digest.ts';
import type { Fault } from '../../base/errors.ts';
import type { KubeObject } from '../../base/kube-object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasDrifted, readLive } from '../../kube/owned.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { AgentRecord } from '../../store/agents.ts';
import type { AgentAddress } from './gateway.ts';
import { AGENT_NAMESPACE, CREDENTIAL_SECRET, installedObjects, RUNTIME_ID } from './installation.ts';
import { AGENT_DEPLOYMENT } from './removal.ts';

const credentialSchema = z.object({ data: z.object({ token: z.string().default('') }).prefault({}) });

export function foreignLinkFault(runtimeId: string): Fault {
  const kinds = 'deployments,secrets,configmaps,serviceaccounts,clusterroles,clusterrolebindings';
  return {
    cause: `The cluster is already linked under another runtime id, ${runtimeId}.`,
    remedy: `Unlink it where it was linked. If that home is gone, run 'kubectl delete ${kinds} -A -l ${RUNTIME_ID}=${runtimeId}'.`,
  };
}

/** The runtime id on the agent that is in the cluster. */
export async function liveRuntimeId(kube: KubeClient): Promise<string | undefined> {
  return (await readLive(kube, AGENT_DEPLOYMENT))?.metadata.labels[RUNTIME_ID];
}

export async function foreignAgentFault(kube: KubeClient, cluster: Cluster): Promise<Fault | undefined> {
  const runtimeId = (await liveRuntimeId(kube)) ?? cluster.id;
  return runtimeId === cluster.id ? undefined : foreignLinkFault(runtimeId);
}

export interface AgentDrift {
  drifted: KubeObject[];
  /** The token that is in the cluster. Only its digest is stored. */
  token: string;
  needsToken: boolean;
}

export async function agentDrift(
  kube: KubeClient | undefined,
  objects: KubeObject[],
  { cluster, address, record }: { cluster: Cluster; address: AgentAddress; record?: AgentRecord },
): Promise<AgentDrift> {
  const secret = await kube?.get(
    `/api/v1/namespaces/${AGENT_NAMESPACE}/secrets/${CREDENTIAL_SECRET}`,
    credentialSchema,
  );
  const token = Buffer.from(secret?.data.token ?? '', 'base64').toString();
  const needsToken = record?.rotationDue === true || sha256(token) !== record?.credentials.at(-1);
  const wanted = installedObjects(objects, {
    cluster,
    address,
    id: record?.installation ?? '',
    token: needsToken ? 'a new one' : token,
  });
  const live = await Promise.all(wanted.map((object) => kube && readLive(kube, object)));
  return { drifted: wanted.filter((object, index) => hasDrifted(live[index], object)), token, needsToken };
}
