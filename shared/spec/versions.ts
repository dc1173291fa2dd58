import { z } from 'zod';
import { enforcesPolicy } from './network-settings.ts';
import type { Spec } from './schema.ts';
import { DEFAULT_KUBERNETES_VERSION, isMinorAlone, minorOf, newestPatchOf, rowOf } from './version-table.ts';

export const releaseSchema = z.object({
  versions: z.object({
    kubernetes: z.string(),
    etcd: z.string(),
    containerd: z.string(),
    runc: z.string(),
    cni_plugins: z.string(),
    /** Only where it enforces NetworkPolicy. */
    kube_router: z.string().optional(),
  }),
  images: z.object({ pause: z.string(), coredns: z.string(), haproxy: z.string() }),
  /** The spec's `kubernetes_version`, where a rollout has taken the cluster past it. */
  raisedFrom: z.string().optional(),
});

/** Everything that a generation installs, with no default left open. Versions have no `v`. */
export type Release = z.output<typeof releaseSchema>;

/** A release of Kubernetes with the programs that go with it, as a rollout keeps them from its start. */
export const pairingSchema = z.object({
  ...releaseSchema.shape.versions.required().shape,
  ...releaseSchema.shape.images.shape,
});
export type Pairing = z.output<typeof pairingSchema>;

export function pairingOf(kubernetes: string): Pairing {
  const row = rowOf(kubernetes);
  if (!row) throw new Error(`This Keelson does not know Kubernetes ${kubernetes}. Set kubernetes_version.`);
  return pairingSchema.parse({ ...row, kubernetes });
}

function allows({ kubernetes_version: named }: Spec, version: string): boolean {
  return named === undefined || named === `v${version}` || named === `v${minorOf(version)}`;
}

/** A cluster stays where it is for as long as its spec allows that, so a new Keelson never upgrades it unasked. */
function wantedVersion(spec: Spec, previous?: Release): string {
  const { kubernetes_version: named = DEFAULT_KUBERNETES_VERSION } = spec;
  if (previous && (allows(spec, previous.versions.kubernetes) || previous.raisedFrom === named))
    return previous.versions.kubernetes;
  return (isMinorAlone(named) && newestPatchOf(named)) || named.replace(/^v/, '');
}

/** `imposed` is a rollout's, and goes before the spec's version. */
export function resolveRelease(spec: Spec, previous?: Release, imposed?: Pairing): Release {
  const row = imposed ?? pairingOf(wantedVersion(spec, previous));
  const { kubernetes } = row;

  const pinned = spec.artifacts.versions;
  const images = spec.system_images;
  const registry = spec.private_registries.find((entry) => entry.is_default)?.url.replace(/^http:\/\//, '');
  return {
    versions: {
      kubernetes,
      etcd: pinned.etcd ?? row.etcd,
      containerd: pinned.containerd ?? row.containerd,
      runc: pinned.runc ?? row.runc,
      cni_plugins: pinned.cni_plugins ?? row.cni_plugins,
      ...(enforcesPolicy(spec) && { kube_router: pinned.kube_router ?? row.kube_router }),
    },
    images: {
      pause: images.pod_infra_container ?? `${registry ?? 'registry.k8s.io'}/pause:${row.pause}`,
      coredns: images.coredns ?? `${registry ?? 'registry.k8s.io'}/coredns/coredns:v${row.coredns}`,
      haproxy: images.haproxy ?? `${registry ?? 'docker.io'}/library/haproxy:${row.haproxy}-alpine`,
    },
    ...(!allows(spec, kubernetes) && { raisedFrom: spec.kubernetes_version }),
  };
}
