import { sha256 } from '../../../shared/base/digest.ts';
import { type FleetMember, type FleetPreview, rolloutSubject } from '../../../shared/contract/fleet.ts';
import type { Cluster } from '../../../shared/model/cluster.ts';
import { titleOf } from '../../../shared/model/flux.ts';
import type { Run } from '../../../shared/model/run.ts';
import { confirmedPrunes, type Proposal, previewOf } from '../../../shared/operations/fleet/preview.ts';
import { holds } from '../../../shared/parts/flux/fleet-standing.ts';
import { kustomizationsOf } from '../../../shared/parts/flux/render-configuration.ts';
import { fleetSchema } from '../../../shared/spec/blocks/fleet.ts';
import { secondsOfWait } from '../../../shared/spec/blocks/flux-values.ts';
import type { FleetFile } from '../../../shared/spec/fleet-file.ts';
import type { Definition, FleetHead, Target, Wave } from '../../../shared/store/fleet.ts';
import { Refusal } from '../../runtime/refusal.ts';
import { present, type Services, Store } from '../../runtime/services.ts';
import { startRun } from '../../runtime/start-run.ts';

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

export function noSuchConfiguration(name: string): Refusal {
  return new Refusal(
    404,
    'NotFound',
    `There is no fleet configuration "${name}". 'keelson fleet list' shows them.`,
  );
}

export async function previewChange(store: Store, change: FleetChange, head?: FleetHead): Promise<Previewed> {
  const { name, file, confirm, skip } = change;
  const clusters = await store.clusters.all();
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
async function claim(store: Store, change: FleetChange, id: string): Promise<void> {
  const { name, file } = change;
  const previous = await store.fleet.head(name);
  if (previous?.rollout.id === id) return;
  if (previous && (await isRollingOut(store, previous))) throw busy(name);
  const previewed = await previewChange(store, change, previous);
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
  if ((await store.fleet.waves(id)).length > planned.length) {
    throw new Refusal(
      409,
      'IdempotencyKeyReused',
      'The fleet has changed since this key was first used. Use a new one.',
    );
  }
  for (const wave of planned) await store.fleet.putWave(wave);
  if (await store.fleet.replace(previous, head)) return;
  // A simultaneous repeat of this request may have been first.
  if ((await store.fleet.head(name))?.rollout.id !== id) throw busy(name);
}

/** `summary` tells this request from another with the same key, and must hold no secret. */
export function startRollout(
  services: Services,
  change: FleetChange,
  {
    requestedBy,
    idempotencyKey,
    summary,
  }: { requestedBy: string; idempotencyKey?: string; summary: unknown },
): Promise<Run> {
  const subject = rolloutSubject(change.name);
  const request = {
    cluster: subject,
    operation: 'rollout',
    requestedBy,
    idempotencyKey,
    requestDigest: sha256(JSON.stringify(summary)),
    async resolveClusterId(id: string): Promise<string> {
      await claim(new Store(services), change, id);
      return subject;
    },
  } as const;
  return startRun(services, request);
}
