import pMap from 'p-map';
import { z } from 'zod';
import { PermanentError } from '../../../shared/base/errors.ts';
import { counted } from '../../../shared/contract/counted.ts';
import {
  type RotateRequest,
  rotationStageSchema,
  rotationStatusSchema,
  waitsForFinish,
} from '../../../shared/contract/rotation.ts';
import { etcdMembers } from '../../../shared/host/components/etcd.ts';
import { transitions } from '../../../shared/model/lifecycle.ts';
import {
  clusterTime,
  dependantsOfOldKey,
  publishTrust,
  restartOwnPods,
} from '../../../shared/operations/rotation/dependants.ts';
import { reencryptSecrets } from '../../../shared/operations/rotation/reencrypt.ts';
import {
  type StagedKind,
  withAuthoritiesReplaced,
  withNewKeyActive,
  withNewKeyTrusted,
  withOldKeysRetired,
  withoutCertificatesOf,
} from '../../../shared/operations/rotation/stages.ts';
import { authorityExpiry, type ClusterKeys } from '../../../shared/pki/cluster-keys.ts';
import { hasLostKeys, KEYS_LOST } from '../../../shared/pki/lost-keys.ts';
import { successorOf } from '../../../shared/pki/recovery-key.ts';
import { rotationFaults } from '../../../shared/plan/rotations.ts';
import type { NodeSpec, Spec } from '../../../shared/spec/schema.ts';
import * as may from '../../runtime/may.ts';
import { present } from '../../runtime/services.ts';
import { clusterStep, type StepOutput } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';

/** `ready` is the cluster as it was, which is brought level before any key changes. */
const stageSchema = z.enum(['ready', 'reissued', ...rotationStageSchema.options]);
type Stage = z.infer<typeof stageSchema>;

const eventSchema = z.object({ round: z.object({ stage: stageSchema.optional() }) });

/** With `isDue`, the machine brings every host to the stage and then calls again. */
interface Round extends StepOutput {
  isDue: boolean;
  stage?: Stage;
}

interface Work {
  context: StepContext;
  request: RotateRequest;
  keys: ClusterKeys;
  spec: Spec;
}

const SUMMARIES: Record<Stage, string> = {
  ready: 'checking every host first',
  reissued: 'certificates are issued again',
  trusted: 'the new key becomes trusted',
  active: 'the new key comes into use',
  retired: 'the old key stops being trusted',
  replaced: 'the expired CA is replaced at once',
};
const MAX_DEPENDANTS_NAMED = 20;

function due(stage: Stage): Round {
  return { summary: SUMMARIES[stage], isDue: true, stage };
}

/** Repair is kept away first, so that nothing but a run that someone watches acts on new keys. */
async function storeKeys({ cluster, store, state, services }: StepContext, keys: ClusterKeys): Promise<void> {
  const rotation = rotationStatusSchema.optional().parse(keys.rotation);
  await store.clusters.update(cluster, { ...transitions.beginRekeying(), rotation });
  await services.flush();
  await state.putKeys(keys);
  await services.flush();
}

async function enter({ context }: Work, keys: ClusterKeys): Promise<Round> {
  await storeKeys(context, keys);
  return due(keys.rotation?.stage ?? 'ready');
}

async function begin(work: Work): Promise<Round> {
  const { context, request, keys, spec } = work;
  const { name, generation, appliedGeneration } = context.cluster;
  const faults = rotationFaults(request, spec);
  if (faults.length > 0) throw new PermanentError(faults);
  if (request.kind === 'ca' && authorityExpiry(keys) < Date.now())
    return enter(work, await withAuthoritiesReplaced(keys, spec));
  // Those that it forgot could not be issued again.
  if (request.kind === 'certificates' && hasLostKeys(keys)) throw new PermanentError(KEYS_LOST);
  if (generation !== appliedGeneration && keys.rotation?.stage !== 'replaced')
    throw new PermanentError({
      cause: `Generation ${generation} was not applied whole.`,
      remedy: "Run 'keelson up' first.",
    });
  if (request.kind === 'certificates' && keys.rotation?.stage !== 'replaced') return due('ready');
  if (keys.rotation && keys.rotation.kind !== request.kind) {
    const remedy = `Finish that first, with 'keelson rotate ${keys.rotation.kind} ${name}'.`;
    throw new PermanentError({ cause: 'Another rotation is under way.', remedy });
  }
  if (request.finish && !keys.rotation)
    throw new PermanentError({
      cause: 'There is no such rotation to finish.',
      remedy: 'Start one without --finish.',
    });
  return due(keys.rotation?.stage ?? 'ready');
}

async function reissue({
  context: { cluster, store, state, services },
  request,
  spec,
}: Work): Promise<Round> {
  await store.clusters.update(cluster, transitions.beginRekeying());
  const forget = async ({ hostname_override: name }: NodeSpec): Promise<void> =>
    state.putCertificates(name, withoutCertificatesOf(await state.certificates(name), request.services));
  await pMap(spec.nodes, forget, { concurrency: 16 });
  await services.flush();
  return due('reissued');
}

/** No host has to accept both keys, so there is one stage. A failed round leaves it stored, for the next to bring out. */
async function replaceRecoveryKey({ context, keys }: Work): Promise<Round> {
  if (!keys.recoveryKey)
    throw new PermanentError({
      cause: 'The cluster has no recovery key yet.',
      remedy: "Run 'keelson up' once.",
    });
  await context.store.clusters.update(context.cluster, { recoveryKeyReadAt: undefined });
  const rotation = { kind: 'recovery-key', stage: 'retired' } as const;
  await storeKeys(context, { ...keys, recoveryKey: successorOf(keys.recoveryKey), rotation });
  return { ...due('retired'), summary: 'new backups go under the new key' };
}

/** Restarts Keelson's own pods, and returns the time from which a new pod knows the new key. */
async function renewOwnPods({ context, keys }: Work): Promise<string> {
  const kube = await context.kube();
  const rotation = present(keys.rotation, 'The rotation');
  const activeSince = rotation.activeSince ?? (await clusterTime(kube));
  if (!rotation.activeSince) await storeKeys(context, { ...keys, rotation: { ...rotation, activeSince } });
  await restartOwnPods(kube, activeSince);
  return activeSince;
}

async function refuseDependants({ context, request }: Work, since: string): Promise<void> {
  const dependants = await dependantsOfOldKey(await context.kube(), request.kind, since);
  if (dependants.length === 0) return;
  // Every host is at the present stage, so repair may go on.
  await context.store.clusters.update(context.cluster, transitions.settle());
  const named = dependants.slice(0, MAX_DEPENDANTS_NAMED).join(', ');
  throw new PermanentError({
    cause: `${counted(dependants.length, 'object')} from before ${since} may depend on the old key: ${named}.`,
    remedy: 'Replace them, or add --force if they do not call the API.',
  });
}

async function retire(work: Work, kind: StagedKind): Promise<Round> {
  const { context, request, keys, spec } = work;
  if (kind === 'encryption-key') {
    const member = await context.connections(spec).to(present(etcdMembers(spec)[0], 'A member'));
    await reencryptSecrets(await context.kube(), member, spec, keys);
  } else if (waitsForFinish(kind)) {
    const since = await renewOwnPods(work);
    if (!request.finish)
      return { summary: 'the new key is in use, and the old one is still trusted', isDue: false };
    if (!request.force) await refuseDependants(work, since);
  }
  return enter(work, withOldKeysRetired(keys, kind));
}

async function end(work: Work): Promise<Round> {
  const { context, keys } = work;
  if (keys.rotation?.stage === 'replaced') await renewOwnPods(work);
  if (keys.rotation?.kind === 'ca' || keys.rotation?.kind === 'internal-ca')
    await publishTrust(await context.kube(), keys);
  // Whoever took the key just as it was replaced may have got the old one.
  if (keys.rotation?.kind === 'recovery-key')
    await context.store.clusters.update(context.cluster, { recoveryKeyReadAt: undefined });
  await storeKeys(context, { ...keys, rotation: undefined });
  return { summary: 'finished', isDue: false };
}

/** Moves the keys on by one stage, and only from the stage that this run has just brought every host to. */
export default clusterStep(
  {
    name: 'rotate',
    title: 'Advance rotation',
    output: '$.round',
    passes: ['run', 'round'],
    needs: [may.dial, may.readKeys, may.writeKeys, may.updateCluster],
  },
  async (context, event): Promise<Round> => {
    const reached =
      eventSchema.parse(event).round.stage ?? stageSchema.optional().parse(context.run.handedOverAt?.at(-1));
    const request = present(context.run.rotation, 'The rotation');
    const [keys, { spec }] = await Promise.all([context.keys(), context.generation()]);
    const work = { context, request, keys, spec };
    const { kind } = request;

    if (reached === undefined) return begin(work);
    if (kind === 'certificates')
      return reached === 'ready' ? reissue(work) : { summary: 'finished', isDue: false };
    if (reached === 'retired' || reached === 'replaced') return end(work);
    // This call repeats one that stored the next stage and was then cut off.
    if (keys.rotation && keys.rotation.stage !== reached) return due(keys.rotation.stage);
    if (kind === 'recovery-key') return replaceRecoveryKey(work);
    if (reached === 'active') return retire(work, kind);
    return enter(
      work,
      reached === 'trusted' ? withNewKeyActive(keys, kind) : await withNewKeyTrusted(keys, kind, spec),
    );
  },
);
