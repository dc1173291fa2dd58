import { z } from 'zod';
import type { AgentStatus } from '../contract/agent.ts';
import { counted } from '../contract/counted.ts';
import { PermanentError } from '../errors.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Health } from '../kube/health.ts';
import { notReadyReason } from '../kube/node-metadata.ts';
import { listNodes } from '../kube/nodes.ts';
import { liveObjectSchema } from '../kube/owned.ts';

const versionSchema = z.object({ gitVersion: z.string() });
const reviewSchema = z.object({ status: z.object({ allowed: z.boolean() }) });

/** The id of kube-system is what stays the same for as long as a cluster lives. */
export async function identify(kube: KubeClient): Promise<{ uid: string; version: string }> {
  const [namespace, version] = await Promise.all([
    kube.get('/api/v1/namespaces/kube-system', liveObjectSchema),
    kube.get('/version', versionSchema),
  ]);
  if (namespace && version)
    return { uid: namespace.metadata.uid, version: /\d+\.\d+\.\d+/.exec(version.gitVersion)?.[0] ?? '' };
  throw new PermanentError({
    cause: 'What answers there is no Kubernetes API.',
    remedy: "Check the connection's host.",
  });
}

export async function isAdministrator(kube: KubeClient): Promise<boolean> {
  const spec = { resourceAttributes: { verb: '*', group: '*', resource: '*' } };
  return (await kube.ask('/apis/authorization.k8s.io/v1/selfsubjectaccessreviews', { spec }, reviewSchema))
    .status.allowed;
}

/** Its nodes are its owner's to mend, so one that is not Ready is reported and is no fault of a run. */
function healthOf(ready: number, total: number, version: string): Health {
  const message = `${ready} of ${counted(total, 'node is', 'nodes are')} Ready`;
  return {
    nodes: [],
    faults: [],
    ready: ready === total,
    message,
    found: { nodeCount: total, kubernetesVersion: version },
  };
}

export async function linkedHealth(kube: KubeClient): Promise<Health> {
  const [nodes, { version }] = await Promise.all([listNodes(kube), identify(kube)]);
  return healthOf(
    [...nodes.values()].filter((node) => !notReadyReason(node)).length,
    nodes.size,
    `v${version}`,
  );
}

/** For an externally managed cluster, of which the agent's word is all that is known. */
export function reportedHealth(agent: AgentStatus | undefined): Health {
  if (agent?.state === 'Connected' && agent.inventory) {
    const { nodes, kubernetesVersion } = agent.inventory;
    return healthOf(nodes.ready, nodes.total, kubernetesVersion);
  }
  return {
    nodes: [],
    faults: [],
    ready: false,
    message: `Its agent does not report. ${agent?.message ?? ''}`.trim(),
  };
}
