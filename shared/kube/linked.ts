import { z } from 'zod';
import { PermanentError } from '../base/errors.ts';
import type { KubeClient } from './client.ts';
import { liveObjectSchema } from './owned.ts';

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
