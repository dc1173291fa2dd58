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

export function isMinorAlone(version: string): boolean {
  return version.split('.').length === 2;
}

/** Without a `v`. Undefined for a minor that the table lacks. */
export function newestPatchOf(version: string): string | undefined {
  return VERSION_TABLE[minorOf(version)]?.newestPatch;
}
