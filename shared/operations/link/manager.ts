// The service account by which Keelson manages a linked cluster.
import { z } from 'zod';
import { PermanentError } from '../../base/errors.ts';
import { type KubeObject, pathOf } from '../../base/kube-object.ts';
import { pollUntilClear } from '../../base/poll.ts';
import type { KubeClient } from '../../kube/client.ts';
import { applyOwned, hasDrifted, owned, readLive } from '../../kube/owned.ts';
import { clusterRoleBinding } from '../../parts/addons/rbac.ts';
import { RUNTIME_ID } from '../../parts/agent/installation.ts';

/** Not in the agent's namespace, so that Keelson can put that back when it is deleted. */
const METADATA = { name: 'keelson-manager', namespace: 'kube-system' };
const TOKEN_TIMEOUT_MS = 30_000;

const BINDING = clusterRoleBinding(METADATA.name, 'cluster-admin', { kind: 'ServiceAccount', ...METADATA });
const ACCOUNT: KubeObject = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: METADATA };
const TOKEN: KubeObject = {
  apiVersion: 'v1',
  kind: 'Secret',
  type: 'kubernetes.io/service-account-token',
  metadata: { ...METADATA, annotations: { 'kubernetes.io/service-account.name': METADATA.name } },
};

const tokenSchema = z.object({ data: z.object({ token: z.string().optional() }).prefault({}) });

function labelled(object: KubeObject, runtimeId: string): KubeObject {
  return owned({ ...object, metadata: { ...object.metadata, labels: { [RUNTIME_ID]: runtimeId } } });
}

export async function managerRuntimeId(kube: KubeClient): Promise<string | undefined> {
  return (await readLive(kube, BINDING))?.metadata.labels[RUNTIME_ID];
}

export async function managerDrift(kube: KubeClient, runtimeId: string): Promise<KubeObject[]> {
  const wanted = [BINDING, ACCOUNT, TOKEN].map((object) => labelled(object, runtimeId));
  const live = await Promise.all(wanted.map((object) => readLive(kube, object)));
  return wanted.filter((object, index) => hasDrifted(live[index], object));
}

/** Returns the account's token. The binding owns the rest, because the account cannot delete itself after it. */
export async function applyManager(kube: KubeClient, runtimeId: string): Promise<string> {
  await applyOwned(kube, labelled(BINDING, runtimeId));
  const { apiVersion, kind } = BINDING;
  const ownerReferences = [
    { apiVersion, kind, name: METADATA.name, uid: (await readLive(kube, BINDING))?.metadata.uid },
  ];
  for (const object of [ACCOUNT, TOKEN].map((each) => labelled(each, runtimeId))) {
    await kube.apply(pathOf(object), { ...object, metadata: { ...object.metadata, ownerReferences } });
  }

  let token: string | undefined;
  await pollUntilClear(TOKEN_TIMEOUT_MS, async () => {
    token = (await kube.get(pathOf(TOKEN), tokenSchema))?.data.token;
    return token ? undefined : 'no token';
  });
  if (token) return Buffer.from(token, 'base64').toString();
  throw new PermanentError({
    cause: `The cluster issued no token for the service account ${METADATA.namespace}/${METADATA.name}.`,
    remedy: 'Check that its controller manager runs.',
  });
}

export async function removeManager(kube: KubeClient, runtimeId: string): Promise<void> {
  if ((await managerRuntimeId(kube)) === runtimeId) await kube.delete(pathOf(BINDING));
}
