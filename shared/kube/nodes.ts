import { z } from 'zod';
import { PermanentError } from '../base/errors.ts';
import { pollUntilClear } from '../base/poll.ts';
import type { NodeSpec } from '../spec/schema.ts';
import { labelOf } from '../ssh/connections.ts';
import type { KubeClient } from './client.ts';
import { type KubeNode, kubeNodeSchema, newNodeObject, nodePatch, notReadyReason } from './node-metadata.ts';

export const NODES = '/api/v1/nodes';
const READY_TIMEOUT_MS = 120_000;
/** As many of those as fit in a step. */
const MAX_WAITS = 4;

/** A kubelet renews its lease every ten seconds. */
const RENEWAL_WAIT_MS = 20_000;

const leaseSchema = z.object({ spec: z.object({ renewTime: z.string() }) });

export async function listNodes(kube: KubeClient): Promise<Map<string, KubeNode>> {
  return new Map((await kube.list(NODES, kubeNodeSchema)).map((node) => [node.metadata.name, node]));
}

async function renewalOf(kube: KubeClient, name: string): Promise<string | undefined> {
  const path = `/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/${name}`;
  return (await kube.get(path, leaseSchema))?.spec.renewTime;
}

/** A Node stays Ready for most of a minute after its host has died, so this waits for a new sign of life. */
export async function isKubeletAlive(kube: KubeClient, name: string): Promise<boolean> {
  const [live, before] = await Promise.all([
    kube.get(`${NODES}/${name}`, kubeNodeSchema),
    renewalOf(kube, name),
  ]);
  const isGivenUp = live?.status.conditions.some(
    ({ type, status }) => type === 'Ready' && status === 'Unknown',
  );
  if (before === undefined || isGivenUp) return false;
  return !(await pollUntilClear(
    RENEWAL_WAIT_MS,
    async () => (await renewalOf(kube, name)) === before || undefined,
  ));
}

type IsBusy = () => Promise<boolean>;

/** A host that is still at work when the time is up gets it again. */
async function pollPatiently<Problem>(
  isBusy: IsBusy,
  check: () => Promise<Problem | undefined>,
): Promise<Problem | undefined> {
  for (let waits = 1; ; waits++) {
    const problem = await pollUntilClear(READY_TIMEOUT_MS, check);
    if (problem === undefined || waits === MAX_WAITS || !(await isBusy())) return problem;
  }
}

/** A kubelet has to register itself, or its own labels, provider id and cloud taint would be lost. */
export async function awaitRegistration(kube: KubeClient, node: NodeSpec, isBusy: IsBusy): Promise<void> {
  const isMissing = await pollPatiently(isBusy, async () =>
    (await kube.get(`${NODES}/${node.hostname_override}`, kubeNodeSchema)) ? undefined : true,
  );
  if (!isMissing) return;
  throw new PermanentError({
    host: labelOf(node),
    cause: 'Its kubelet runs, and has not registered with the API server.',
    remedy: "Read 'journalctl -u kubelet' on the host.",
  });
}

export async function ensureNode(kube: KubeClient, node: NodeSpec): Promise<void> {
  const path = `${NODES}/${node.hostname_override}`;
  for (let settled = false; !settled; ) {
    const live = await kube.get(path, kubeNodeSchema);
    const change = live && nodePatch(node, live);
    settled = live
      ? !change || (await kube.patch(path, change.patch))
      : await kube.create(NODES, newNodeObject(node));
  }
}

/**
 * Kubernetes keeps a deleted Node's pods for up to a minute, and counts them as running. A Deployment that shrinks
 * meanwhile may end the live CoreDNS and keep the dead one, so the system's pods go at once.
 */
export async function deleteNode(kube: KubeClient, name: string): Promise<void> {
  await kube.delete(`${NODES}/${name}`);
  const query = new URLSearchParams({ fieldSelector: `spec.nodeName=${name}`, gracePeriodSeconds: '0' });
  // A webhook may forbid it, or have no pod yet during a restore. They are then left to Kubernetes.
  await kube.delete(`/api/v1/namespaces/kube-system/pods?${query}`).catch(() => undefined);
}

/**
 * The gate between waves. A Node stays Ready for most of a minute after its kubelet is gone, so a kubelet that was
 * restarted must also have renewed its lease since. Both times are from the host's clock.
 */
export async function awaitNodeBack(
  kube: KubeClient,
  node: NodeSpec,
  {
    kubeletRestartedAtMs,
    expectsNetwork,
    isBusy,
  }: { kubeletRestartedAtMs?: number; expectsNetwork: boolean; isBusy: IsBusy },
): Promise<void> {
  const name = node.hostname_override;
  const reason = await pollPatiently(isBusy, async () => {
    if (kubeletRestartedAtMs !== undefined) {
      const isRenewed = Date.parse((await renewalOf(kube, name)) ?? '') >= kubeletRestartedAtMs;
      if (!isRenewed) return 'Its kubelet has not reached the API server since it restarted.';
    }
    return notReadyReason(await kube.get(`${NODES}/${name}`, kubeNodeSchema), expectsNetwork);
  });
  if (reason === undefined) return;
  throw new PermanentError({
    host: labelOf(node),
    cause: `It did not become Ready again, so the change went no further. ${reason}`,
    remedy: "Read 'journalctl -u kubelet' on the host, correct the spec, and run 'keelson up' again.",
  });
}
