// What inside a cluster may still depend on an old CA or service-account key.
import { z } from 'zod';
import { PermanentError } from '../../base/errors.ts';
import { pollUntilClear } from '../../base/poll.ts';
import type { RotationKind } from '../../contract/rotation.ts';
import type { KubeClient } from '../../kube/client.ts';
import { MANAGED_BY } from '../../kube/owned.ts';
import { type ClusterKeys, trustBundle } from '../../pki/cluster-keys.ts';

const SYSTEM_CONFIG_MAPS = '/api/v1/namespaces/kube-system/configmaps';
/** The kubelet replaces a token before it expires, and once a day at the least. */
const MAX_TOKEN_AGE_SECONDS = 24 * 60 * 60;
const RESTART_TIMEOUT_MS = 300_000;

const metadataSchema = z.object({ name: z.string(), namespace: z.string(), creationTimestamp: z.string() });
const objectSchema = z.object({ metadata: metadataSchema });

const tokenSchema = z.object({ serviceAccountToken: z.object({ expirationSeconds: z.number() }).optional() });
const volumeSchema = z.object({
  projected: z.object({ sources: z.array(tokenSchema).nullish() }).optional(),
});
const podSchema = objectSchema.extend({ spec: z.object({ volumes: z.array(volumeSchema).default([]) }) });
type Pod = z.infer<typeof podSchema>;

const deploymentSchema = objectSchema.extend({
  spec: z.object({ selector: z.object({ matchLabels: z.record(z.string(), z.string()).default({}) }) }),
});

function selectorOf(labels: Record<string, string>): string {
  return Object.entries(labels)
    .map(([name, value]) => `${name}=${value}`)
    .join(',');
}

function titleOf({ metadata }: z.infer<typeof objectSchema>): string {
  return `${metadata.namespace}/${metadata.name}`;
}

/** The clock that stamps pods. */
export async function clusterTime(kube: KubeClient): Promise<string> {
  const probe = { metadata: { generateName: 'keelson-clock-' } };
  return (await kube.ask(`${SYSTEM_CONFIG_MAPS}?dryRun=All`, probe, objectSchema)).metadata.creationTimestamp;
}

async function podsFromBefore(kube: KubeClient, since: string, path: string, labels = {}): Promise<Pod[]> {
  const query = { fieldSelector: 'status.phase=Running', labelSelector: selectorOf(labels) };
  return (await kube.list(path, podSchema, query)).filter(
    ({ metadata }) => metadata.creationTimestamp < since,
  );
}

/** CoreDNS, the agent and Flux's controllers. They read the CA only when they start. */
export async function restartOwnPods(kube: KubeClient, since: string): Promise<void> {
  const ours = await kube.list('/apis/apps/v1/deployments', deploymentSchema, {
    labelSelector: selectorOf(MANAGED_BY),
  });
  const template = { metadata: { annotations: { 'kubectl.kubernetes.io/restartedAt': since } } };
  for (const { metadata } of ours)
    await kube.patch(`/apis/apps/v1/namespaces/${metadata.namespace}/deployments/${metadata.name}`, {
      spec: { template },
    });

  const lingering = await pollUntilClear(RESTART_TIMEOUT_MS, async () => {
    for (const { metadata, spec } of ours) {
      const path = `/api/v1/namespaces/${metadata.namespace}/pods`;
      const [pod] = await podsFromBefore(kube, since, path, spec.selector.matchLabels);
      if (pod) return titleOf(pod);
    }
    return undefined;
  });
  if (lingering === undefined) return;
  throw new PermanentError({
    cause: `The pod ${lingering} has not been replaced.`,
    remedy: 'Find out why its successor does not start, then run the same command again.',
  });
}

function tokenLifetimesOf({ spec }: Pod): number[] {
  const sources = spec.volumes.flatMap(({ projected }) => projected?.sources ?? []);
  return sources.flatMap(({ serviceAccountToken }) => serviceAccountToken?.expirationSeconds ?? []);
}

export async function dependantsOfOldKey(
  kube: KubeClient,
  kind: RotationKind,
  since: string,
): Promise<string[]> {
  const pods = await podsFromBefore(kube, since, '/api/v1/pods');
  const named = (type: string, objects: z.infer<typeof objectSchema>[]): string[] =>
    objects.map((object) => `${type} ${titleOf(object)}`);
  if (kind === 'ca')
    return named(
      'pod',
      pods.filter((pod) => tokenLifetimesOf(pod).length > 0),
    );

  const elapsedSeconds = (Date.parse(await clusterTime(kube)) - Date.parse(since)) / 1000;
  const mayHoldOldToken = (pod: Pod): boolean =>
    tokenLifetimesOf(pod).some((seconds) => Math.min(seconds, MAX_TOKEN_AGE_SECONDS) > elapsedSeconds);
  const tokens = await kube.list('/api/v1/secrets', objectSchema, {
    fieldSelector: 'type=kubernetes.io/service-account-token',
  });
  return [
    ...named('pod', pods.filter(mayHoldOldToken)),
    ...named(
      'Secret',
      tokens.filter(({ metadata }) => metadata.creationTimestamp < since),
    ),
  ];
}

/** API servers only ever add to this ConfigMap, from which aggregated APIs and the controllers take their trust. */
export async function publishTrust(kube: KubeClient, keys: ClusterKeys): Promise<void> {
  await kube.patch(`${SYSTEM_CONFIG_MAPS}/extension-apiserver-authentication`, {
    data: {
      'client-ca-file': trustBundle(keys, 'kubernetes'),
      'requestheader-client-ca-file': trustBundle(keys, 'frontProxy'),
    },
  });
}
