// What a plan was made from. A plan names the objects that change and not their content, so it cannot stand for that.

import { withoutCredential } from '../kube/linked-access.ts';
import type { Basis, Fingerprints } from '../model/basis.ts';
import type { Generation } from '../model/generation.ts';
import { objectsOf } from '../model/manifests.ts';
import type { Spec } from '../spec/schema.ts';
import { fingerprint } from './fingerprint.ts';

function fingerprintsOf(values: object): Fingerprints {
  return Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) =>
      value === undefined ? [] : [[name, fingerprint(value)]],
    ),
  );
}

/** A linked cluster's credential is never stored, and an `exec` plugin gives a new one each time. */
export function specBasis(draft: Spec): Fingerprints {
  return fingerprintsOf({ ...draft, connection: draft.connection && withoutCredential(draft.connection) });
}

/** It leaves out whatever holds the cluster's id, which a cluster that is only planned does not have yet. */
export function basisOf(
  draft: Spec,
  { spec, release, digests, manifests = [], flux, fleet, bundle }: Generation,
): Basis {
  const addons = manifests.map(({ field }) => [
    `the objects of ${field}`,
    objectsOf(manifests.filter((manifest) => manifest.field === field)),
  ]);
  return {
    spec: specBasis(draft),
    resolved: fingerprintsOf({
      "the nodes' addresses": spec.nodes.map((node) => node.internal_address),
      'the versions and images': release,
      "the programs' checksums": digests,
      'the bundle': bundle?.id,
      "Flux's manifest": flux?.installation?.digest,
      "the fleet's configurations": fleet,
      ...Object.fromEntries(addons),
    }),
  };
}

export function differingNames(before: Fingerprints, after: Fingerprints): string[] {
  return Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name]);
}
