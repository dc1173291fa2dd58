import { z } from 'zod';
import { enforcesPolicy } from './network-settings.ts';
import type { Spec } from './schema.ts';
import { DEFAULT_KUBERNETES_VERSION, rowOf } from './version-table.ts';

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
});

/** Everything that a generation installs, with no default left open. Versions have no `v`. */
export type Release = z.output<typeof releaseSchema>;

/** With `kubernetes_version` unset a cluster stays where it is, so a new Keelson never upgrades it unasked. */
export function resolveRelease(spec: Spec, previous?: Release): Release {
  const wanted = spec.kubernetes_version ?? previous?.versions.kubernetes ?? DEFAULT_KUBERNETES_VERSION;
  const kubernetes = wanted.replace(/^v/, '');
  const row = rowOf(kubernetes);
  if (!row) throw new Error(`This Keelson does not know Kubernetes ${kubernetes}. Set kubernetes_version.`);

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
  };
}
