import { refuse } from '../base/errors.ts';
import type { Artifact } from '../host/artifacts.ts';
import { fetchDigests } from '../host/download.ts';
import type { Generation } from '../model/generation.ts';
import type { HeldBundle } from './bundle.ts';
import type { Candidate } from './candidate.ts';
import type { PlanInput } from './input.ts';

/** A digest comes from the spec, else from the last generation that was applied whole, else from its rollout, else from its bundle or upstream. */
export async function resolveDigests(
  input: PlanInput,
  hosts: Candidate[],
  ofSkipped: Artifact[],
  bundle?: HeldBundle,
): Promise<Generation['digests']> {
  const { state, cluster, draft, connections } = input;
  const known = {
    ...input.upgrade?.digests,
    ...(await state.generation(cluster.appliedGeneration))?.digests,
    ...draft.artifacts.sha256,
  };
  const artifacts = new Map(
    [...hosts.flatMap((host) => host.rendering.artifacts), ...ofSkipped].map((each) => [each.url, each]),
  );
  const unknown = [...artifacts.values()].filter(({ url }) => !known[url]);
  const via = hosts.find(({ facts }) => !facts.missingCommands.includes('curl'))?.node;
  if (bundle) {
    refuse(bundle.programFaults([...artifacts.values()], known));
    Object.assign(known, Object.fromEntries(unknown.map(({ url }) => [url, bundle.file(url)?.sha256])));
  } else if (via && unknown.length > 0)
    Object.assign(known, await fetchDigests(await connections.to(via), draft, unknown));
  return Object.fromEntries(Object.entries(known).filter(([url]) => artifacts.has(url)));
}
