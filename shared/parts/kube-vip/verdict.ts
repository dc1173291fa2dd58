import { z } from 'zod';
import { isReady } from '../../base/conditions.ts';
import type { KubeClient } from '../../kube/client.ts';
import { controlPlanesOf } from '../../model/generation.ts';
import type { KubeVipSpec } from '../../spec/blocks/kube-vip.ts';
import {
  CONTROL_PLANE_LEASE,
  leaseNamespaceOf,
  leasesOf,
  podNameOf,
  timingsOf,
} from '../../spec/kube-vip/settings.ts';
import type { Spec } from '../../spec/schema.ts';
import type { PartVerdict } from '../part.ts';

/** A Lease is renewed by a host's clock, which preflight lets differ from ours by this much. */
const CLOCK_SKEW_SECONDS = 30;

const leaseSchema = z.object({
  spec: z.object({ holderIdentity: z.string().optional(), renewTime: z.string().optional() }),
});
const podSchema = z.object({
  status: z.object({ conditions: z.array(z.object({ type: z.string(), status: z.string() })).default([]) }),
});

async function holderOf(kube: KubeClient, settings: KubeVipSpec, name: string): Promise<string | undefined> {
  const path = `/apis/coordination.k8s.io/v1/namespaces/${leaseNamespaceOf(settings)}/leases/${name}`;
  const { holderIdentity, renewTime = '' } = (await kube.get(path, leaseSchema))?.spec ?? {};
  const ageSeconds = (Date.now() - Date.parse(renewTime)) / 1000;
  return holderIdentity && ageSeconds <= timingsOf(settings).lease + CLOCK_SKEW_SECONDS
    ? holderIdentity
    : undefined;
}

async function isReadyOn(kube: KubeClient, settings: KubeVipSpec, node: string): Promise<boolean> {
  const { name, namespace } = podNameOf(settings);
  const pod = await kube.get(`/api/v1/namespaces/${namespace}/pods/${name}-${node}`, podSchema);
  return isReady(pod?.status.conditions ?? []);
}

/** What the API knows of kube-vip: who holds its Leases, and where its Pod is ready. */
export async function kubeVipVerdict(
  kube: KubeClient,
  spec: Spec,
  settings: KubeVipSpec,
): Promise<PartVerdict> {
  const nodes = controlPlanesOf(spec).map((node) => node.hostname_override);
  const leases = leasesOf(settings);
  const [holders, readiness] = await Promise.all([
    Promise.all(leases.map((lease) => holderOf(kube, settings, lease))),
    Promise.all(nodes.map((node) => isReadyOn(kube, settings, node))),
  ]);
  const vacant = leases.find((_, index) => !holders[index]);
  if (vacant) {
    const message = `No control plane holds kube-vip's Lease ${leaseNamespaceOf(settings)}/${vacant}.`;
    return { status: 'False', reason: 'NoLeader', message };
  }
  const unready = nodes.filter((_, index) => !readiness[index]);
  if (unready.length > 0) {
    return {
      status: 'False',
      reason: 'PodNotReady',
      message: `kube-vip's Pod is not ready on ${unready.join(', ')}.`,
    };
  }
  const announcers = holders[leases.indexOf(CONTROL_PLANE_LEASE)] ?? nodes.join(', ');
  const message = settings.cp_enable
    ? `${settings.address} is announced by ${announcers}.`
    : `kube-vip serves LoadBalancer Services from ${announcers}.`;
  return { status: 'True', reason: 'Announced', message };
}
