// From a request for a staged rollout to its preview.
import pMap from 'p-map';
import { EVERY_CLUSTER } from '../../../shared/contract/access.ts';
import type { StagedPreview } from '../../../shared/contract/staged.ts';
import { blankCluster, type Cluster } from '../../../shared/model/cluster.ts';
import type { Target, Task } from '../../../shared/model/rollout.ts';
import { previewStaged } from '../../../shared/operations/fleet/staging.ts';
import { upgradeTask } from '../../../shared/operations/fleet/task.ts';
import { isSelected } from '../../../shared/operations/fleet/turn.ts';
import { fleetSchema } from '../../../shared/spec/blocks/fleet.ts';
import { clusterNameSchema, labelsOf, type Spec } from '../../../shared/spec/schema.ts';
import { Refusal } from '../../runtime/refusal.ts';
import { DEFAULT_SOAK_SECONDS, takenBy } from '../../runtime/rollouts/staged.ts';
import { lacking } from '../access/admit.ts';
import { admitSpec } from '../access/admit-spec.ts';
import type { Rights } from '../access/rights.ts';
import { draftFrom, requireSameAsPlanned } from '../clusters/draft.ts';
import { noSuchCluster } from '../clusters/lookup.ts';
import type { Call, CallOf } from '../handler.ts';

type Request = CallOf<'startStaged'>['body'];
type Specs = Extract<Request['task'], { kind: 'apply' }>['specs'];

interface Member {
  /** With the labels that it is to have. */
  cluster: Cluster;
  target: Partial<Target>;
  draft?: Spec;
}

export interface Proposal {
  task: Task;
  selectors: string[];
  preview: StagedPreview;
  members: Map<string, Member>;
}

function invalid(message: string): Refusal {
  return new Refusal(400, 'InvalidRequest', message);
}

export function wavesFrom(given: string[] | undefined): string[] {
  const { data, error } = fleetSchema.shape.waves.safeParse(given);
  const [issue] = error?.issues ?? [];
  if (!data) throw invalid(`The wave "${given?.[Number(issue?.path[0])]}" is not valid. ${issue?.message}`);
  return data;
}

/** All that the caller's request could ever reach: its selector if their grants cover that, or else those grants'. */
export function reachOf(rights: Rights, selector: string | undefined): string[] {
  if (selector && rights.coversSelectors('operator', [selector])) return [selector];
  if (rights.coversAll('operator')) return [EVERY_CLUSTER];
  return [...new Set(rights.giving('operator').map((grant) => grant.selector))];
}

function taskFrom(task: Request['task']): Task {
  if (task.kind !== 'upgrade') return { kind: task.kind, pairings: [] };
  return {
    ...upgradeTask(task.to, task.via),
    patches: task.patch,
    ignoresRemovedApis: task.ignoreRemovedApis,
  };
}

/** Each spec is held to all that `apply` holds it to. */
function admitSpecs(call: Call, specs: Specs): Promise<Member[]> {
  const { store, rights, caller } = call;
  if (new Set(specs.map(({ name }) => name)).size < specs.length)
    throw invalid('Two specs are for the same cluster.');
  const admitOne = async ({ name, spec, plan, confirm }: Specs[number]): Promise<Member> => {
    if (clusterNameSchema.safeParse(name).data !== name)
      throw invalid("A spec's name is not that of a cluster.");
    const stored = await store.clusters.get(name);
    if (stored && !rights.covers('operator', stored))
      throw lacking(caller, 'operator', `"${name}", which exists already`);
    const draft = await draftFrom(call, name, spec);
    await admitSpec(call, draft, stored);
    await requireSameAsPlanned(store, name, plan, draft);
    const target = { clusterId: stored?.id, expectedGeneration: stored?.generation ?? 0, plan, confirm };
    return { cluster: { ...(stored ?? blankCluster(name)), labels: labelsOf(draft) }, target, draft };
  };
  return pMap(
    specs.toSorted((a, b) => (a.name < b.name ? -1 : 1)),
    admitOne,
    { concurrency: 8 },
  );
}

async function chooseClusters(
  { store, rights }: Call,
  { selector, only, skip }: Request,
  selectors: string[],
): Promise<Member[]> {
  const all = (await store.clusters.all()).filter((cluster) => rights.covers('operator', cluster));
  const known = new Set(all.map(({ name }) => name));
  const unknown = [...(only ?? []), ...skip].find((name) => !known.has(name));
  if (unknown !== undefined) throw noSuchCluster(unknown);
  const chosen = all.filter(
    ({ name, labels }) => isSelected({ selector, selectors }, labels) && (only?.includes(name) ?? true),
  );
  if (chosen.length === 0)
    throw new Refusal(404, 'NotFound', "No cluster matches. 'keelson list' shows their labels.");
  return chosen.map((cluster) => ({ cluster, target: { clusterId: cluster.id } }));
}

export async function propose(call: Call, request: Request): Promise<Proposal> {
  const { store, rights } = call;
  const { selector, only, skip, approveAfter } = request;
  const task = taskFrom(request.task);
  const isApply = task.kind === 'apply';
  if (isApply && (selector ?? only ?? skip[0]))
    throw invalid('The specs say which clusters are meant. Leave out selector, only and skip.');
  const waves = wavesFrom(request.waves);
  const selectors = reachOf(rights, selector);
  const members = await ('specs' in request.task
    ? admitSpecs(call, request.task.specs)
    : chooseClusters(call, request, selectors));

  const taken = await takenBy(store, await store.rollouts.live(), task.kind);
  const rival = isApply && members.map(({ cluster }) => taken.get(cluster.name)).find(Boolean);
  if (rival)
    throw new Refusal(
      409,
      'Busy',
      `The rollout ${rival} has earlier specs for some of these. Let it end, or run 'keelson fleet cancel ${rival}'.`,
    );
  const { soakSeconds = isApply ? 0 : DEFAULT_SOAK_SECONDS } = request;
  const clusters = members.map(({ cluster }) => cluster);
  const preview = previewStaged({ task, waves, soakSeconds, approveAfter, skip, taken }, clusters);
  return {
    task,
    selectors,
    preview,
    members: new Map(members.map((member) => [member.cluster.name, member])),
  };
}
