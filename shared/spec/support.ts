// What the version table knows against a Kubernetes release.

import type { Warning } from '../contract/warnings.ts';
import { type Finding, warning } from './problem.ts';
import type { Spec } from './schema.ts';
import {
  DEFAULT_KUBERNETES_VERSION,
  isMinorAlone,
  isOlder,
  minorOf,
  NEWEST_MINOR,
  nextMinor,
  rowOf,
  VERSION_TABLE,
} from './version-table.ts';

export interface Support {
  warnings: Warning[];
  notes: string[];
}

export function supportOf(version: string, nowMs: number): Support {
  const minor = minorOf(version);
  const row = VERSION_TABLE[minor];
  if (!row) {
    const message = `Kubernetes ${minor} is newer than this Keelson, which has not been tested with it, and pairs it with the programs of ${NEWEST_MINOR}.`;
    return { warnings: rowOf(version) ? [{ kind: 'KubernetesUntested', message }] : [], notes: [] };
  }
  const { endOfSupport, newestPatch } = row;
  const message = `Kubernetes ${minor} has been out of support since ${endOfSupport}, and gets no security fixes. Upgrade to ${nextMinor(minor)}, and on from there one minor at a time.`;
  const hasEnded = new Date(nowMs).toISOString().slice(0, 10) > endOfSupport;
  return {
    warnings: hasEnded ? [{ kind: 'KubernetesUnsupported', message }] : [],
    notes: isOlder(version.replace(/^v/, ''), newestPatch)
      ? [`Kubernetes ${minor} has a newer patch. Set kubernetes_version to v${newestPatch} for it.`]
      : [],
  };
}

/** A spec that names no version stays at its cluster's, which only `plan` and `status` know. */
export function checkSupport({ kubernetes_version: version, nodes }: Spec, nowMs: number): Finding[] {
  if (version === undefined || nodes.length === 0) return [];
  const { warnings, notes } = supportOf(version, nowMs);
  // The default is the newest patch that has been tested, and what `init` writes. It is no fault of a spec.
  const patches = version === DEFAULT_KUBERNETES_VERSION || isMinorAlone(version) ? [] : notes;
  return [...warnings.map(({ message }) => message), ...patches].map((message) =>
    warning('kubernetes_version', message),
  );
}
