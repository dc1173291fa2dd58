import { z } from 'zod';
import { enforcesPolicy } from '../addons/network-settings.ts';
import type { Spec } from './schema.ts';
import table from './version-table.json' with { type: 'json' };

/** The newest patch that the lab has run, which may be behind the newest that is known. */
export const DEFAULT_KUBERNETES_VERSION = 'v1.37.3';

export type VersionRow = (typeof table)[keyof typeof table];

/**
 * By minor, oldest first. pause follows kubeadm. The etcd patch is newer than kubeadm's, because the upgrade to 3.6
 * is only safe from 3.5.26 on, and so is CoreDNS, because the older ones have known flaws.
 */
export const VERSION_TABLE: Readonly<Record<string, VersionRow>> = table;

const MINORS = Object.keys(VERSION_TABLE);
export const OLDEST_MINOR = MINORS[0] ?? '';
export const NEWEST_MINOR = MINORS.at(-1) ?? '';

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

/** `v1.34.3` gives `1.34`. */
export function minorOf(version: string): string {
  return version.replace(/^v/, '').split('.').slice(0, 2).join('.');
}

export function isAtLeast(version: string, minor: string): boolean {
  return minorOf(version).localeCompare(minor, 'en', { numeric: true }) >= 0;
}

export function isOlder(version: string, other: string): boolean {
  return version.localeCompare(other, 'en', { numeric: true }) < 0;
}

export function nextMinor(version: string): string {
  const [major, minor] = minorOf(version).split('.').map(Number);
  return `${major}.${(minor ?? 0) + 1}`;
}

/** The minor after the table's last borrows that row, so that a Kubernetes release needs no Keelson release. */
export function rowOf(version: string): VersionRow | undefined {
  const minor = minorOf(version);
  return VERSION_TABLE[minor === nextMinor(NEWEST_MINOR) ? NEWEST_MINOR : minor];
}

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
