import { sha256 } from '../../../shared/base/digest.ts';
import { type FleetMember, type FleetPreview, rolloutSubject } from '../../../shared/contract/fleet.ts';
import type { Cluster } from '../../../shared/model/cluster.ts';
import { titleOf } from '../../../shared/model/flux.ts';
import type { Target, Wave } from '../../../shared/model/rollout.ts';
import type { Run } from '../../../shared/model/run.ts';
import { confirmedPrunes, type Proposal, previewOf } from '../../../shared/operations/fleet/preview.ts';
import { holds } from '../../../shared/parts/flux/fleet-standing.ts';
import { kustomizationsOf } from '../../../shared/parts/flux/render-configuration.ts';
import { fleetSchema } from '../../../shared/spec/blocks/fleet.ts';
import { secondsOfWait } from '../../../shared/spec/blocks/flux-values.ts';
import type { FleetFile } from '../../../shared/spec/fleet-file.ts';
import type { Definition, FleetHead } from '../../../shared/store/fleet.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { RunRequest } from '../../runtime/run-request.ts';
import { present, type Store } from '../../runtime/services.ts';
import { startRun } from '../../runtime/start-run.ts';
import { lacking } from '../access/admit.ts';
import { Denial } from '../access/rights.ts';
import type { Call } from '../handler.ts';
import { noSuchConfiguration, selectorsOf } from './lookup.ts';

/** Longer than a request can take from claiming a configuration to storing its run. */
const CLAIM_MS = 60_000;

export interface FleetChange {
  name: string;
  /** Absent for a removal. */
  file?: FleetFile;
  confirm: string[];
  skip: string[];
  expectedDigest?: string;
}

interface Previewed {
  proposal: Proposal;
  preview: FleetPreview;
  clusters: Cluster[];
  /** The stored definition that has the file's configuration already. */
  known?: Definition;
}

/** A configuration is cluster-admin wherever it lands, now or once a cluster comes to match it. */
async function clustersInReach(
  { store, caller, rights }: Call,
  { name, file }: FleetChange,
  head?: FleetHead,
): Promise<Cluster[]> {
  const all = await store.clusters.all();
  if (rights.coversAll('admin')) return all;
  if (file && !rights.coversSelectors('admin', [file.settings.selector]))
    throw new Denial(
      `The selector ${file.settings.selector} could pick clusters on which ${caller} does not have the role admin. Give it every term of such a grant's selector.`,
    );
  const isOthers = head && !rights.coversSelectors('admin', await selectorsOf(store, head));
  if (isOthers || all.some((cluster) => holds(cluster, name) && !rights.covers('admin', cluster)))
    throw lacking(caller, 'admin', `every cluster that has "${name}"`);
  return all.filter((cluster) => rights.covers('admin', cluster));
}

export async function previewChange(call: Call, change: FleetChange, head?: FleetHead): Promise<Previewed> {
  const { name, file, confirm, skip } = change;
  const { store } = call;
  const clusters = await clustersInReach(call, change, head);
  // An imported cluster may have one that this home never defined.
  if (!file && !head && !clusters.some((cluster) => holds(cluster, name))) throw noSuchConfiguration(name);
  const known = head && file && (await store.fleet.definitionOf(head, file.configuration));
  const wanted = file && {
    ...file.settings,
    revision: known?.revision,
    kustomizations: kustomizationsOf(file.configuration).map(([key]) => key),
  };
  const proposal = { name, head, wanted, confirm, skip };
  return { proposal, preview: previewOf(proposal, clusters), clusters, known };
}

export async function isRollingOut(store: Store, { name, rollout }: FleetHead): Promise<boolean> {
  const run = await store.runs.get({ cluster: rolloutSubject(name), id: rollout.id });
  return run ? run.status === 'RUNNING' : Date.now() - rollout.claimedAt < CLAIM_MS;
}

function busy(name: string): Refusal {
  const message = `A rollout of "${name}" is under way. Wait for it, or stop it with 'keelson fleet cancel ${name}'.`;
  return new Refusal(409, 'Busy', message);
}

function refuseUnapproved(
  { digest, unconfirmedPrunes }: FleetPreview,
  { expectedDigest }: FleetChange,
): void {
  if ((expectedDigest ?? digest) !== digest) {
    throw new Refusal(409, 'PlanChanged', 'The fleet has changed since the preview. Look at a new plan.');
  }
  if (unconfirmedPrunes.length === 0) return;
  throw new Refusal(
    409,
    'NotConfirmed',
    'This change deletes kustomizations with their workloads, and that was not confirmed. Put them back, or add ' +
      `--confirm ${unconfirmedPrunes.join(' ')}.`,
  );
}

function wavesOf({ proposal, preview, clusters }: Previewed, head: Omit<FleetHead, 'version'>): Wave[] {
  const { name, rollout, latest, timeout } = head;
  const ids = new Map(clusters.map((cluster) => [cluster.name, cluster.id]));
  const targetOf = ({ cluster, action, generation }: FleetMember): Target => ({
    cluster,
    action,
    clusterId: present(ids.get(cluster), "The cluster's id"),
    expectedGeneration: action === 'drop' ? generation : undefined,
  });
  const count = Math.max(0, ...preview.clusters.map(({ wave = 0 }) => wave));
  return Array.from({ length: count }, (_, index) => {
    const targets = preview.clusters.filter(({ wave }) => wave === index + 1).map(targetOf);
    const task = targets.some(({ action }) => action === 'drop')
      ? { prunes: [titleOf({ role: 'configuration', name })] }
      : { prunes: confirmedPrunes(proposal), revision: latest?.revision };
    const assignment = { name, rolloutId: rollout.id, waitSeconds: secondsOfWait(timeout), ...task };
    return { number: index + 1, assignment, targets };
  });
}

/** Stores the revision and the waves, and then makes `id` the configuration's one rollout. */
async function claim(call: Call, change: FleetChange, id: string): Promise<void> {
  const { store } = call;
  const { name, file } = change;
  const previous = await store.fleet.head(name);
  if (previous?.rollout.id === id) return;
  if (previous && (await isRollingOut(store, previous))) throw busy(name);
  const previewed = await previewChange(call, change, previous);
  refuseUnapproved(previewed.preview, change);

  const { known } = previewed;
  const revisionCount = (previous?.revisionCount ?? 0) + (file && !known ? 1 : 0);
  const revision = known?.revision ?? `${revisionCount}-${sha256(id).slice(0, 6)}`;
  const latest = file && {
    revision,
    selector: file.settings.selector,
    fingerprint:
      known?.fingerprint ??
      (await store.fleet.putRevision({ name, revision, configuration: file.configuration })),
  };
  const { waves, timeout } = file?.settings ?? previous ?? fleetSchema.omit({ selector: true }).parse({});
  const released = latest && previous?.released;
  const head = {
    name,
    revisionCount,
    latest,
    released,
    waves,
    timeout,
    rollout: { id, claimedAt: Date.now() },
  };
  const planned = wavesOf(previewed, head);
  // An attempt with the same key may have broken off here, and left waves that these would not replace.
  if ((await store.rollouts.waves(id)).length > planned.length) {
    throw new Refusal(
      409,
      'IdempotencyKeyReused',
      'The fleet has changed since this key was first used. Use a new one.',
    );
  }
  for (const wave of planned) await store.rollouts.putWave(id, wave);
  if (await store.fleet.replace(previous, head)) return;
  // A simultaneous repeat of this request may have been first.
  if ((await store.fleet.head(name))?.rollout.id !== id) throw busy(name);
}

/** `summary` tells this request from another with the same key, and must hold no secret. */
export async function startRollout(call: Call, change: FleetChange, summary: unknown): Promise<Run> {
  const { services, store, origin } = call;
  const head = await store.fleet.head(change.name);
  const selectors = [head ? await selectorsOf(store, head) : [], change.file?.settings.selector ?? []].flat();
  const subject = rolloutSubject(change.name);
  const request = {
    cluster: subject,
    operation: 'rollout',
    ...origin,
    selectors: [...new Set(selectors)],
    requestDigest: sha256(JSON.stringify(summary)),
    async resolveClusterId(id: string): Promise<string> {
      await claim(call, change, id);
      return subject;
    },
  } satisfies RunRequest & { requestDigest: string };
  return startRun(services, request);
}
