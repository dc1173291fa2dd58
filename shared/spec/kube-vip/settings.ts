// What follows from a `kube_vip` block, with kube-vip's defaults filled in.

import { secondsOf } from '../../base/duration.ts';
import type { KubeVipSpec } from '../blocks/kube-vip.ts';
import type { Spec } from '../schema.ts';
import { DEFAULT_VERSION, isFrom, SINCE, versionInTag } from './version.ts';

export const CONTROL_PLANE_LEASE = 'plndr-cp-lock';
export const SERVICES_LEASE = 'plndr-svcs-lock';

/** The address or name on which the API is reached, if kube-vip holds one. */
export function apiAddressOf(spec: Spec | undefined): string | undefined {
  return spec?.kube_vip?.cp_enable ? spec.kube_vip.address : undefined;
}

export function podNameOf({ name = 'kube-vip', namespace = 'kube-system' }: KubeVipSpec): {
  name: string;
  namespace: string;
} {
  return { name, namespace };
}

export function leaseNamespaceOf(settings: KubeVipSpec): string {
  return settings.cp_namespace ?? 'kube-system';
}

/** The Leases in `cp_namespace`. With `svc_election`, each Service has its own, in its own namespace. */
export function leasesOf(settings: KubeVipSpec): string[] {
  const { vip_arp, cp_enable, svc_enable, svc_election, vip_leader_election } = settings;
  return [
    ...(cp_enable && (vip_arp || vip_leader_election) ? [CONTROL_PLANE_LEASE] : []),
    ...(svc_enable && vip_arp && !svc_election ? [SERVICES_LEASE] : []),
  ];
}

/** In seconds. */
export function timingsOf(settings: KubeVipSpec): { lease: number; renew: number; retry: number } {
  const isLonger = isFrom(versionOf(settings), SINCE.longerLease);
  return {
    lease: settings.vip_lease_duration ?? (isLonger ? 15 : 5),
    renew: settings.vip_renew_deadline ?? (isLonger ? 10 : 3),
    retry: settings.vip_retry_period ?? (isLonger ? 2 : 1),
  };
}

/** How long a node's kube-vip may take to start, image pull included, and then the address to answer. */
export function timeoutSecondsOf({ timeout = '3m' }: KubeVipSpec): number {
  return secondsOf(timeout);
}

/** The version whose variables are written. */
export function versionOf({ version, image }: KubeVipSpec): string {
  return version ?? versionInTag(image) ?? DEFAULT_VERSION;
}

export function imageOf(settings: KubeVipSpec, registries: Spec['private_registries'] = []): string {
  const registry = registries.find((entry) => entry.is_default)?.url.replace(/^http:\/\//, '');
  return settings.image ?? `${registry ?? 'ghcr.io'}/kube-vip/kube-vip:v${versionOf(settings)}`;
}

/** A generation stores the version and the image, so that a repair by a newer Keelson keeps both. */
export function withPinnedKubeVip(spec: Spec): Spec {
  const { kube_vip: settings, private_registries } = spec;
  if (!settings) return spec;
  const pinned = { version: versionOf(settings), image: imageOf(settings, private_registries) };
  return { ...spec, kube_vip: { ...settings, ...pinned } };
}
