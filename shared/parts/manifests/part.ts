// Plans and observes the add-ons that come from manifests: upstream's, and the user's own.

import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import { PermanentError, TransientError } from '../../base/errors.ts';
import { type KubeObject, nameOf } from '../../base/kube-object.ts';
import { counted } from '../../contract/counted.ts';
import type { Unknown } from '../../contract/plan.ts';
import type { KubeClient } from '../../kube/client.ts';
import { Discovery } from '../../kube/discovery.ts';
import { liveObjectSchema } from '../../kube/owned.ts';
import { DEFAULT_NAMESPACE, identityOf, type Manifest, objectsOf } from '../../model/manifests.ts';
import { isLinked, type Spec } from '../../spec/schema.ts';
import { resolveRelease } from '../../spec/versions.ts';
import { addonObjects } from '../addons/addons.ts';
import {
  type Part,
  type PartObservation,
  type PartPlan,
  type PartPlanInput,
  type PartVerdict,
  storedAs,
  throughApi,
} from '../part.ts';
import { appliesManifests } from './apply.ts';
import { earlierManifests, findLeftovers, notesOn, prunesOf } from './leftovers.ts';
import { carries, isStale, runsOnce } from './live.ts';
import { renderManifests } from './render.ts';
import { rolloutProblem } from './rollout.ts';

const READS_AT_ONCE = 8;

/** Each would undo the other at every repair. */
function refuseBuiltIn(spec: Spec, manifests: Manifest[]): void {
  const builtIn = addonObjects({ spec, release: resolveRelease(spec) }).filter(
    ({ action }) => action === 'apply',
  );
  const taken = new Set(builtIn.map(({ object }) => identityOf(object)));
  const faults = objectsOf(manifests)
    .filter((object) => taken.has(identityOf(object)))
    .map((object) => ({
      cause: `An add-on has ${nameOf(object)}, which Keelson applies itself.`,
      remedy: 'Take it out. For CoreDNS, use the fields of "dns", or set dns.provider to "none".',
    }));
  if (faults.length > 0) throw new PermanentError(faults);
}

async function staleObjects(
  kube: KubeClient,
  discovery: Discovery,
  { objects, upstream }: Manifest,
  applied: KubeObject[],
): Promise<{ stale: KubeObject[]; unknown: Unknown[] }> {
  const unknown: Unknown[] = [];
  const check = async (object: KubeObject): Promise<boolean> => {
    if (runsOnce(object) && applied.some((each) => isDeepStrictEqual(each, object))) return false;
    const location = await discovery.locate(object);
    const live = location && (await kube.get(location.path, liveObjectSchema));
    if (!location || !live) return true;
    if (runsOnce(object)) return !carries(live, object);
    // An admission webhook that is down fails the trial, and the plan may be what mends it.
    return isStale(kube, object, location, live).catch((error: unknown) => {
      if (!(error instanceof TransientError)) throw error;
      unknown.push({ subject: nameOf(object), reason: error.fault.cause });
      return false;
    });
  };
  const verdicts = await pMap(objects, check, { concurrency: READS_AT_ONCE });
  // Upstream's Jobs complete its other objects, and are safe to repeat.
  const repeatsJobs = upstream !== undefined && verdicts.includes(true);
  return {
    stale: objects.filter((object, index) => verdicts[index] || (repeatsJobs && runsOnce(object))),
    unknown,
  };
}

export async function planManifests(input: PartPlanInput): Promise<PartPlan<Manifest[]>> {
  const { spec, state, cluster, previous, isRepair, kube, kubernetesVersion, download } = input;
  if (isLinked(spec)) return { changes: [] };
  const whole = (await state.generation(cluster.appliedGeneration))?.manifests;
  const manifests = isRepair
    ? (previous?.manifests ?? [])
    : await renderManifests({
        spec,
        kubernetesVersion,
        download,
        previous: previous?.manifests,
        applied: whole,
      });
  const stored = manifests.length > 0 ? manifests : undefined;
  const earlier = isRepair ? [] : await earlierManifests(state, cluster);
  if (stored && !isRepair) refuseBuiltIn(spec, manifests);

  const applied = objectsOf(whole);
  const toApply = (objects: KubeObject[]): PartPlan['changes'] =>
    objects.map((object) => ({ action: 'apply', object: nameOf(object) }));
  if (!kube) {
    const hasRun = (object: KubeObject): boolean =>
      runsOnce(object) && applied.some((each) => isDeepStrictEqual(each, object));
    const kept = new Set(objectsOf(manifests).map(identityOf));
    const isDropping = objectsOf(earlier).some((object) => !kept.has(identityOf(object)));
    return {
      stored,
      changes: toApply(objectsOf(manifests).filter((object) => !hasRun(object))),
      notes: isDropping
        ? ['No API server answers, so the objects that add-ons have dropped stay in the cluster.']
        : [],
    };
  }

  const discovery = new Discovery(kube, DEFAULT_NAMESPACE);
  const changes: PartPlan['changes'] = [];
  const unknown: Unknown[] = [];
  for (const manifest of manifests) {
    const found = await staleObjects(kube, discovery, manifest, applied);
    changes.push(...toApply(found.stale));
    unknown.push(...found.unknown);
  }
  const leftovers = await findLeftovers(kube, discovery, earlier, manifests);
  changes.push(...leftovers.map(({ object }) => ({ action: 'remove' as const, object: nameOf(object) })));
  return {
    stored,
    changes,
    unknown,
    prunes: prunesOf(leftovers, manifests),
    notes: notesOn(leftovers, manifests),
  };
}

export async function observeManifests({
  generation: { manifests },
  kube,
}: PartObservation): Promise<PartVerdict | undefined> {
  if (!manifests) return undefined;
  const problem = await rolloutProblem(kube, manifests);
  return problem
    ? { status: 'False', reason: 'Unavailable', message: problem }
    : {
        status: 'True',
        reason: 'Applied',
        message: `${counted(objectsOf(manifests).length, 'object is', 'objects are')} applied.`,
      };
}

export const manifestsPart: Part = {
  name: 'Addons',
  plan: async (input) => storedAs('manifests', await planManifests(input)),
  objectsOf: ({ manifests }) => objectsOf(manifests),
  isDue: ({ plan, generation }) => appliesManifests(plan, generation.manifests),
  observe: throughApi('Addons', observeManifests),
};
