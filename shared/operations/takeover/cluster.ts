// RKE's and Keelson's objects inside the cluster, when a takeover ends one way or the other.

import pMap from 'p-map';
import { z } from 'zod';
import { messageOf, PermanentError } from '../../base/errors.ts';
import { pathOf } from '../../base/kube-object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { uncordon } from '../../kube/cordon.ts';
import { MANAGED } from '../../kube/node-metadata.ts';
import { listNodes, NODES } from '../../kube/nodes.ts';
import { listBindings } from '../../parts/addons/people.ts';
import { ACCESS_OBJECTS } from '../../parts/addons/rbac.ts';

const SYSTEM = '/api/v1/namespaces/kube-system';
const JOBS = '/apis/batch/v1/namespaces/kube-system/jobs';
const BINDINGS = '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings';

const namedSchema = z.object({ metadata: z.object({ name: z.string() }) });
const bindingSchema = z.object({
  subjects: z.array(z.looseObject({ kind: z.string(), name: z.string() })).default([]),
});

/** Every kubelet has an identity of its own by now, so RKE's shared one loses its right to all Secrets. */
async function unbindSharedKubelet(kube: KubeClient): Promise<void> {
  const path = `${BINDINGS}/system:node`;
  const { subjects = [] } = (await kube.get(path, bindingSchema)) ?? {};
  const others = subjects.filter(({ kind, name }) => kind !== 'Group' || name !== 'system:nodes');
  if (others.length < subjects.length) await kube.patch(path, { subjects: others });
}

/** The add-ons that the jobs applied stay, and so do the ConfigMaps with their manifests. */
async function removeDeployer(kube: KubeClient): Promise<void> {
  for (const { metadata } of await kube.list(JOBS, namedSchema)) {
    if (/^rke-.*-(deploy|delete)-job$/.test(metadata.name))
      await kube.delete(`${JOBS}/${metadata.name}?propagationPolicy=Background`);
  }
  const binding = await kube.get(`${BINDINGS}/job-deployer`, bindingSchema);
  if (binding?.subjects.every(({ name }) => name === 'rke-job-deployer'))
    await kube.delete(`${BINDINGS}/job-deployer`);
  await kube.delete(`${SYSTEM}/serviceaccounts/rke-job-deployer`);
}

export async function retireRkeObjects(kube: KubeClient): Promise<void> {
  await unbindSharedKubelet(kube);
  await removeDeployer(kube);
  // It holds every private key of the cluster.
  for (const kind of ['secrets', 'configmaps']) await kube.delete(`${SYSTEM}/${kind}/full-cluster-state`);
}

export async function withdrawKeelsonObjects(kube: KubeClient): Promise<void> {
  const release = async (name: string): Promise<void> => {
    await uncordon(kube, name);
    await kube.patch(`${NODES}/${name}`, { metadata: { annotations: { [MANAGED]: null } } });
  };
  await pMap((await listNodes(kube)).keys(), release, { concurrency: 8 });
  for (const object of [...ACCESS_OBJECTS, ...(await listBindings(kube))]) await kube.delete(pathOf(object));
}

/** A snapshot may be from before the state file's encryption key, or from after it. */
export async function requireReadableSecrets(kube: KubeClient): Promise<void> {
  await kube.list('/api/v1/secrets', namedSchema).catch((error: unknown) => {
    if (!/transform|decrypt|no matching/.test(messageOf(error))) throw error;
    throw new PermanentError({
      cause: "The snapshot's Secrets cannot be read with the state file's encryption keys.",
      remedy:
        "Run 'keelson destroy' on these new hosts, and start again with the state file inside the snapshot.",
    });
  });
}
