import { sha256 } from '../base/digest.ts';
import type { RenderInput } from '../host/components/component.ts';
import { renderHost } from '../host/render.ts';
import type { Blueprint } from '../model/generation.ts';
import { addonObjects } from '../parts/addons/addons.ts';
import { UNISSUED_KEYS } from '../pki/cluster-keys.ts';

/** Stands for all that this Keelson makes of a spec on one host. Keys are stored themselves, and are left out. */
export function hostDigest(
  clusterId: string,
  blueprint: Blueprint,
  { node, facts }: Pick<RenderInput, 'node' | 'facts'>,
): string {
  const input = { ...blueprint, clusterId, node, facts, keys: UNISSUED_KEYS, certificates: {} };
  const { artifacts, components } = renderHost(input);
  // A firewall's rules name the other nodes, so with them a new worker would be a change to every server.
  const files = components.map(({ name, files }) => (name === 'firewall' ? name : files));
  return sha256(JSON.stringify([artifacts, files]));
}

/** For a host that a change left out, whose facts it did not have. Its repair is held to the others' digests alone. */
export const UNRENDERED = '';

/** In the order of the nodes. `stored` is for a repair, which takes a host that it skips to be as it was. */
export function hostDigestsOf(
  clusterId: string,
  blueprint: Blueprint,
  inspected: Pick<RenderInput, 'node' | 'facts'>[],
  { skipped, stored }: { skipped: string[]; stored?: string[] },
): string[] {
  const hostOf = new Map(inspected.map((host) => [host.node, host]));
  return blueprint.spec.nodes.map((node, index) => {
    const host = hostOf.get(node);
    const isKept = skipped.includes(node.hostname_override) || stored?.[index] === UNRENDERED;
    const kept = isKept ? stored?.[index] : undefined;
    return kept ?? (host ? hostDigest(clusterId, blueprint, host) : UNRENDERED);
  });
}

/** The same for a cluster, from its hosts' digests in order. A repair that would render anything else is refused. */
export function renderingDigest(blueprint: Blueprint, hostDigests: string[]): string {
  return sha256(JSON.stringify([hostDigests, addonObjects(blueprint)]));
}
