export const DEFAULT_VERSION = '1.2.3';
export const OLDEST_VERSION = '0.6.0';

/** The release of kube-vip that brought each of the things whose spelling or presence matters here. */
export const SINCE = {
  holdTime: '0.7.0',
  nodeName: '0.8.0',
  kubernetesAddress: '0.8.0',
  peerPort: '0.8.10',
  subnet: '0.9.0',
  longerLease: '1.1.0',
  unnumberedPeer: '1.2.0',
  emptyMultihop: '1.2.0',
  peerOptionFields: '1.2.2',
} as const;

/** A release candidate counts as its release. */
export function isFrom(version: string, first: string): boolean {
  return version.replace(/-.*/, '').localeCompare(first, 'en', { numeric: true }) >= 0;
}

export function versionInTag(image: string | undefined): string | undefined {
  return /:v?(\d+\.\d+\.\d+)(-[\w.-]*)?(@|$)/.exec(image ?? '')?.[1];
}
