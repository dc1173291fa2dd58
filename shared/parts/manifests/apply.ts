// Carries out the plan for add-ons: applies in order, waits for upstream's workloads, and then prunes.

import { isExpected, PermanentError } from '../../base/errors.ts';
import { type KubeObject, nameOf } from '../../base/kube-object.ts';
import { counted } from '../../contract/counted.ts';
import { isClusterUnseen, type Plan } from '../../contract/plan.ts';
import { type KubeClient, RefusedError } from '../../kube/client.ts';
import { Discovery } from '../../kube/discovery.ts';
import { liveObjectSchema } from '../../kube/owned.ts';
import type { Generation } from '../../model/generation.ts';
import { DEFAULT_NAMESPACE, type Manifest, objectsOf } from '../../model/manifests.ts';
import { findLeftovers, isReplaced, type Leftover } from './leftovers.ts';
import { carries, prepared, runsOnce, wasCreatedForAddon } from './live.ts';
import { rolloutProblem } from './rollout.ts';

/** Time enough to pull an image on a new cluster, which RKE's 45 seconds are not. */
const DEFAULT_TIMEOUT_SECONDS = 300;
const WORK_MS = 120_000;
const INVALID = [400, 422];
const ROLLOUT = 'rollout';
const AND_ITS_PODS = '?propagationPolicy=Background';

export interface Application {
  kube: KubeClient;
  generation: Pick<Generation, 'spec' | 'manifests'>;
  plan: Pick<Plan, 'addons' | 'unknown'>;
  earlier(): Promise<Manifest[]>;
}

type Progress = { done: string } | { waiting: string; stage: string };

export function appliesManifests(plan: Application['plan'], manifests: Manifest[] | undefined): boolean {
  return (
    plan.addons.some(({ part }) => part === 'Addons') || (isClusterUnseen(plan) && manifests !== undefined)
  );
}

/** Why the object cannot be applied yet, or undefined once it is. */
async function applyObject(
  kube: KubeClient,
  discovery: Discovery,
  object: KubeObject,
): Promise<string | undefined> {
  const location = await discovery.locate(object);
  if (!location) return `the cluster has no ${object.kind} in ${object.apiVersion}.`;
  const live = await kube.get(location.path, liveObjectSchema);
  if (live?.metadata.deletionTimestamp) return 'the old one is still being deleted.';
  // Neither a Job nor a Pod can be changed.
  if (live && runsOnce(object) && wasCreatedForAddon(live) && !carries(live, object)) {
    await kube.delete(location.path + AND_ITS_PODS);
    return 'the old one is being deleted.';
  }
  await kube.apply(location.path, prepared(object, location, live));
  return undefined;
}

/** A namespace, a kind or a webhook that an earlier object brings may need a moment. A wrong field never comes right. */
function asObstacle(error: unknown): string {
  if (!isExpected(error) || (error instanceof RefusedError && INVALID.includes(error.status))) throw error;
  return error.message.split('\n')[0] ?? '';
}

/** `stage` is the position of the object that the last call stopped at. */
export async function applyManifests(
  { kube, generation: { spec, manifests = [] }, plan, earlier }: Application,
  { stage, elapsedSeconds }: { stage: string; elapsedSeconds: number },
): Promise<Progress> {
  const planned = (action: string): Set<string> =>
    new Set(
      plan.addons
        .filter((each) => each.part === 'Addons' && each.action === action)
        .map((each) => each.object),
    );
  const [toApply, toRemove] = [planned('apply'), planned('remove')];
  const isDue = (object: KubeObject): boolean =>
    toApply.has(nameOf(object)) || (isClusterUnseen(plan) && !runsOnce(object));
  const due = objectsOf(manifests).filter(isDue);
  const discovery = new Discovery(kube, DEFAULT_NAMESPACE);

  const wait = (next: string, reason: string, seconds: number): Progress => {
    if (next !== stage || elapsedSeconds <= seconds) return { waiting: reason, stage: next };
    throw new PermanentError({
      cause: `After ${seconds} s, ${reason}`,
      remedy: 'Correct that, put what it depends on earlier in the add-ons, or raise addon_job_timeout.',
    });
  };
  const timeout = spec.addon_job_timeout ?? DEFAULT_TIMEOUT_SECONDS;
  const deadline = Date.now() + WORK_MS;
  for (const [index, object] of due.entries()) {
    if (stage === ROLLOUT || index < Number(stage)) continue;
    if (Date.now() > deadline)
      return {
        waiting: `${index} of ${counted(due.length, 'object is', 'objects are')} applied`,
        stage: String(index),
      };
    const obstacle = await applyObject(kube, discovery, object).catch(asObstacle);
    if (obstacle) return wait(String(index), `${nameOf(object)} is not applied: ${obstacle}`, timeout);
  }

  const confirmed = async (): Promise<Leftover[]> => {
    const leftovers =
      toRemove.size > 0 ? await findLeftovers(kube, discovery, await earlier(), manifests) : [];
    return leftovers.filter(({ object }) => toRemove.has(nameOf(object)));
  };
  if (stage !== ROLLOUT) {
    for (const leftover of await confirmed())
      if (isReplaced(leftover, manifests)) await kube.delete(leftover.path + AND_ITS_PODS);
  }

  const problem = await rolloutProblem(
    kube,
    manifests.filter(({ objects }) => objects.some(isDue)),
  );
  if (problem) return wait(ROLLOUT, problem, Math.max(timeout, DEFAULT_TIMEOUT_SECONDS));

  for (const { path } of await confirmed()) await kube.delete(path + AND_ITS_PODS);
  return { done: `${counted(due.length, 'object')} applied, ${toRemove.size} removed` };
}
