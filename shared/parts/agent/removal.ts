import { z } from 'zod';
import { isExpected } from '../../base/errors.ts';
import { type KubeObject, pathOf } from '../../base/kube-object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { readLive } from '../../kube/owned.ts';
import {
  AGENT_NAME,
  AGENT_NAMESPACE,
  CREDENTIAL_SECRET,
  ENVIRONMENT_SECRET,
  PULL_SECRET,
  RUNTIME_ID,
} from './installation.ts';

const RBAC = 'rbac.authorization.k8s.io/v1';

function inNamespace(apiVersion: string, kind: string, name: string): KubeObject {
  return { apiVersion, kind, metadata: { name, namespace: AGENT_NAMESPACE } };
}

export const AGENT_DEPLOYMENT = inNamespace('apps/v1', 'Deployment', AGENT_NAME);
const NAMESPACE: KubeObject = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: AGENT_NAMESPACE } };

/** All that an agent may consist of, in the order of removal. */
const REMOVABLE: KubeObject[] = [
  AGENT_DEPLOYMENT,
  ...[CREDENTIAL_SECRET, ENVIRONMENT_SECRET, PULL_SECRET].map((name) => inNamespace('v1', 'Secret', name)),
  inNamespace('v1', 'ConfigMap', AGENT_NAME),
  inNamespace('v1', 'ServiceAccount', AGENT_NAME),
  ...['ClusterRoleBinding', 'ClusterRole'].map((kind) => ({
    apiVersion: RBAC,
    kind,
    metadata: { name: AGENT_NAME },
  })),
];

/** The objects of this cluster's own agent that exist. */
export async function presentObjects(kube: KubeClient, runtimeId: string): Promise<KubeObject[]> {
  const live = await Promise.all(REMOVABLE.map((object) => readLive(kube, object)));
  return REMOVABLE.filter((_, index) => live[index]?.metadata.labels[RUNTIME_ID] === runtimeId);
}

const groupsSchema = z.object({
  groups: z.array(z.object({ preferredVersion: z.object({ groupVersion: z.string() }) })),
});
const resourcesSchema = z.object({
  resources: z.array(
    z.object({ name: z.string(), namespaced: z.boolean(), verbs: z.array(z.string()).nullish() }),
  ),
});
const itemSchema = z.object({
  metadata: z.object({ name: z.string(), ownerReferences: z.array(z.unknown()).optional() }),
});

/** What Kubernetes puts in every namespace. */
const BUILT_IN = ['serviceaccounts/default', 'configmaps/kube-root-ca.crt'];

async function holdsOthersObjects(kube: KubeClient): Promise<boolean> {
  const groups = (await kube.get('/apis', groupsSchema))?.groups ?? [];
  for (const base of ['/api/v1', ...groups.map((group) => `/apis/${group.preferredVersion.groupVersion}`)]) {
    const kinds = ((await kube.get(base, resourcesSchema))?.resources ?? []).filter(
      ({ name, namespaced, verbs }) =>
        namespaced && name !== 'events' && verbs?.includes('list') && verbs.includes('delete'),
    );
    for (const { name } of kinds) {
      const items = await kube.list(`${base}/namespaces/${AGENT_NAMESPACE}/${name}`, itemSchema);
      // What has an owner goes or stays with that owner.
      if (
        items.some(
          ({ metadata }) => !metadata.ownerReferences && !BUILT_IN.includes(`${name}/${metadata.name}`),
        )
      )
        return true;
    }
  }
  return false;
}

/** Deleting a namespace deletes all that is in it, so it goes only if it is known to hold nothing else. */
export async function removeAgent(kube: KubeClient, runtimeId: string): Promise<string> {
  for (const object of await presentObjects(kube, runtimeId)) await kube.delete(pathOf(object));
  if ((await readLive(kube, NAMESPACE))?.metadata.labels[RUNTIME_ID] !== runtimeId)
    return 'removed the agent';
  const mayHoldMore = await holdsOthersObjects(kube).catch((error: unknown) => {
    if (!isExpected(error)) throw error;
    return true;
  });
  if (mayHoldMore)
    return `removed the agent; left the namespace ${AGENT_NAMESPACE}, which may hold others' objects`;
  await kube.delete(pathOf(NAMESPACE));
  return 'removed the agent and its namespace';
}
