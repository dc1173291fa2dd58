import { describeFault, type Fault, refuse } from '../base/errors.ts';
import { nameOf } from '../base/kube-object.ts';
import type { Plan } from '../contract/plan.ts';
import { restoreToken } from '../contract/snapshots.ts';
import { FORMAT_VERSION } from '../format/migrations.ts';
import { downloadThrough } from '../host/download.ts';
import { measure } from '../host/measures.ts';
import { listNodes } from '../kube/nodes.ts';
import type { Cluster } from '../model/cluster.ts';
import type { Generation } from '../model/generation.ts';
import type { NodeRecord } from '../model/node.ts';
import type { Facts } from '../model/observation.ts';
import { addonChanges } from '../parts/addons/addons.ts';
import { kubeVipFaults } from '../parts/kube-vip/preflight.ts';
import { planParts } from '../parts/parts.ts';
import { authorityExpiry } from '../pki/cluster-keys.ts';
import { encryptionPrunes } from '../pki/encryption.ts';
import { suppliedKeyNotes } from '../pki/supplied-keys.ts';
import { apiAddressOf, withPinnedKubeVip } from '../spec/kube-vip/settings.ts';
import type { NodeSpec, Spec } from '../spec/schema.ts';
import { supportOf } from '../spec/support.ts';
import { resolveRelease } from '../spec/versions.ts';
import { contactApi } from './api-contact.ts';
import { bundleNotes, chooseBundle } from './bundle.ts';
import {
  candidatesOf,
  firstExpiry,
  hostFaults,
  seen,
  seenNodes,
  withResolvedAddresses,
} from './candidates.ts';
import { differencesFrom } from './differences.ts';
import { resolveDigests } from './digests.ts';
import { planDrains } from './drains.ts';
import { type Membership, membershipPrunes, planMembership } from './etcd/membership.ts';
import { surveyMembers } from './etcd/survey.ts';
import { planEvictions } from './evictions.ts';
import { planGates } from './gates.ts';
import { addressFaults, transitionFaults, updateOnlyFaults } from './guards.ts';
import { notesFor, planHosts } from './host-plans.ts';
import type { PlanInput, Planned } from './input.ts';
import { podSecurityWarnings } from './pod-security.ts';
import { policyNotes } from './policies.ts';
import { planRemovals } from './removals.ts';
import { hostDigestsOf, renderingDigest } from './rendering-digest.ts';
import { membershipFrom } from './restore.ts';
import { dueRotations, requestedRotations, rotationFaults } from './rotations.ts';
import {
  artifactsOfSkipped,
  quorumFaults,
  skipFaults,
  withoutNodes,
  withStoredAddresses,
  withStoredMeasures,
} from './skip-node.ts';
import { holdNotes, nodesToSkip, skipNotes, withSkipHints } from './skipping.ts';
import { knownHostChanges, knownObjectChanges } from './unknown.ts';
import { snapshotHost, upgradeNotes, upgradeWarnings } from './upgrade.ts';
import { objectsToApply } from './wanted-objects.ts';
import { inspectionWarnings } from './warnings.ts';

const RENDERED_DIFFERENTLY: Fault = {
  cause:
    "Keelson or a host's system has changed since the last 'keelson up', and a repair would now write something " +
    'that was never applied. Nothing is repaired until then.',
  remedy: "Look at 'keelson plan', then run 'keelson up'.",
};

function awaitingUp({ name, generation }: Cluster, { spec, release }: Generation): Plan {
  return {
    cluster: name,
    generation,
    kubernetesVersion: `v${release.versions.kubernetes}`,
    hasChanges: false,
    hosts: [],
    waves: { prepare: [], etcd: [], controlplane: [], node: [] },
    addons: [],
    removals: [],
    skipped: spec.nodes.map((node) => node.hostname_override),
    notes: [describeFault(RENDERED_DIFFERENTLY)],
  };
}

const AUTHORITY_EXPIRED: Fault = {
  cause: "The cluster's CA has expired, so no certificate from it would be accepted.",
  remedy: "Run 'keelson rotate ca', which replaces it.",
};

function membershipOf(
  input: PlanInput,
  spec: Spec,
  previous: Generation | undefined,
  records: NodeRecord[],
): Membership | undefined {
  if (input.repair) return undefined;
  if (input.backup) return membershipFrom(input.backup, spec);
  const factsOf = (node: NodeSpec): Facts | undefined =>
    seen(input.observations[spec.nodes.indexOf(node)])?.facts;
  return planMembership({ spec, previous, records, factsOf });
}

function withoutEmpty<Lists extends Record<string, unknown[]>>(lists: Lists): Partial<Lists> {
  return Object.fromEntries(Object.entries(lists).filter(([, list]) => list.length > 0)) as Partial<Lists>;
}

/** Compares a draft with what was observed. It writes nothing, and throws every reason not to go on at once. */
export async function makePlan(input: PlanInput): Promise<Planned> {
  const { cluster, state, draft, observations, connections, backup, skipNodes = [] } = input;
  const isRepair = input.repair !== undefined;
  const [previous, keys = input.inheritedKeys, records] = await Promise.all([
    state.generation(),
    state.keys(),
    state.nodes(),
  ]);
  const applied = await state.generation(cluster.appliedGeneration);
  const imposed = input.upgrade?.pairing;
  if (!isRepair && !backup) refuse(transitionFaults(previous, draft, applied, imposed));
  // Hosts that are still under an expired CA serve nothing, and can only come back together.
  const isReviving = cluster.lifecycle === 'rekeying' && keys?.rotation?.stage === 'replaced';
  if (keys && authorityExpiry(keys) < Date.now()) refuse([AUTHORITY_EXPIRED]);

  const spec = withPinnedKubeVip(
    withStoredAddresses(withResolvedAddresses(input), previous?.spec, skipNodes),
  );
  const release =
    isRepair && previous ? previous.release : resolveRelease(spec, (backup ?? previous)?.release, imposed);
  refuse(skipFaults({ skipNodes, draft, release, applied, records }));
  const { skipped, faults: unseen } = nodesToSkip(input);
  const membership = membershipOf(input, spec, previous, records);
  const etcd = membership?.origin ?? previous?.etcd;
  const measures = isRepair
    ? previous?.measures
    : withStoredMeasures(measure(seenNodes(spec, observations)), previous?.measures, skipped);
  const backupFormat = isRepair ? previous?.backupFormat : FORMAT_VERSION;
  const held = isRepair ? undefined : await chooseBundle(input, previous, release);
  const bundle = isRepair ? previous?.bundle : held?.used;
  const blueprint = {
    spec,
    release,
    ...(etcd && { etcd }),
    backupFormat,
    measures,
    ...(bundle && { bundle }),
  };
  const inspected = await candidatesOf(input, blueprint, { keys, records, joining: membership?.joining });
  const isSkipped = (node?: NodeSpec): boolean => skipped.includes(node?.hostname_override ?? '');
  const hosts = inspected.filter(({ node }) => !isSkipped(node));
  refuse(
    hostFaults(
      withSkipHints(input, records).filter((_, index) => !isSkipped(spec.nodes[index])),
      hosts,
    ),
  );
  if (previous) refuse(addressFaults(previous.spec, spec));
  const liveMembership = backup ? undefined : membership;
  const etcdMembers = liveMembership && (await surveyMembers(connections, state, liveMembership));
  refuse(await kubeVipFaults(connections, spec, previous?.spec, hosts));

  const hostDigests = hostDigestsOf(cluster.id, blueprint, inspected, {
    skipped,
    stored: isRepair ? previous?.hostDigests : undefined,
  });
  const rendering = renderingDigest(blueprint, hostDigests);
  if (isRepair && !isReviving && rendering !== previous?.rendering) {
    if (input.repair === 'imported' && previous)
      return { plan: awaitingUp(cluster, previous), generation: previous };
    refuse([RENDERED_DIFFERENTLY]);
  }
  const sparesServers = spec.update_only && applied !== undefined && !isRepair && !backup;
  if (sparesServers) refuse(updateOnlyFaults(applied, { spec, hostDigests }));

  const [digests, { kube, unknown }] = await Promise.all([
    resolveDigests(input, hosts, isRepair ? [] : artifactsOfSkipped(blueprint, previous, skipped), held),
    contactApi(input, inspected, keys),
  ]);
  const { removals, uncleaned, departed, ...leaving } = await planRemovals(input, {
    records,
    previous,
    kube,
  });
  const [liveNodes, addons, parts] = await Promise.all([
    kube && listNodes(kube),
    addonChanges(
      kube,
      { spec, release, departed: isRepair ? previous?.departed : departed },
      cluster.bindings,
    ),
    planParts({
      ...input,
      spec,
      previous,
      kube,
      isRepair,
      kubernetesVersion: release.versions.kubernetes,
      download: (url) =>
        held?.download(url) ?? downloadThrough(connections, withoutNodes(spec, skipNodes), url),
    }),
  ]);
  const base = isRepair && previous ? previous : { ...blueprint, digests, rendering, hostDigests };
  // A restore during a takeover's trial must not lose the way back.
  const dockerSockets = cluster.takeover && previous?.dockerSockets;
  const generation = {
    ...base,
    ...parts.stored,
    ...(dockerSockets && { dockerSockets }),
    ...(departed.length > 0 && { departed }),
  };
  if (held)
    refuse(
      held.imageFaults(
        generation,
        hosts.map(({ facts }) => facts),
      ),
    );
  const onHosts = planHosts(input, {
    spec,
    hosts,
    sparesServers,
    inspected,
    digests,
    liveNodes,
    virtualIp: apiAddressOf(previous?.spec),
    areAllDown: isReviving || backup !== undefined,
  });
  refuse(quorumFaults(spec, skipNodes, onHosts.hosts));
  const moves = await planEvictions(input, { spec, changing: onHosts.hosts, removals, kube, liveNodes });
  const changing = unknown ? knownHostChanges(moves.hosts, previous?.spec, spec) : moves.hosts;
  const presumed = [
    ...addons.map(({ action, object }) => ({ action, object: nameOf(object) })),
    ...parts.addons,
  ];
  const objects = unknown ? knownObjectChanges(presumed, previous, generation) : presumed;
  const hasData = applied !== undefined || hosts.some(({ facts }) => facts.has.includes('etcdData'));

  const isChange = !isRepair && !backup;
  const rotations = isChange
    ? [...dueRotations(keys, skipped), ...requestedRotations(applied?.spec, spec)]
    : [];
  refuse(rotations.flatMap((request) => rotationFaults(request, spec)));
  const edits = differencesFrom(isRepair ? undefined : previous, blueprint);
  const [drains, removedApis, policies, podSecurity] = await Promise.all([
    isChange ? planDrains(blueprint, { hosts, changing, kube, liveNodes }) : undefined,
    isChange && kube && applied && keys
      ? upgradeWarnings(input, keys, { from: applied.release, to: release })
      : [],
    policyNotes(kube, changing),
    isChange
      ? podSecurityWarnings(kube, {
          applied: applied?.spec,
          spec,
          objects: [...addons.map(({ object }) => object), ...objectsToApply(objects, generation)],
        })
      : [],
  ]);
  const gates = planGates(
    spec,
    { hosts: changing, evictions: moves.evictions, removals, uncleaned },
    { serving: onHosts.serving, isApiSeen: liveNodes !== undefined },
  );
  const support = supportOf(release.versions.kubernetes, Date.now());

  const plan: Plan = {
    cluster: cluster.name,
    generation: cluster.generation,
    kubernetesVersion: `v${release.versions.kubernetes}`,
    hasChanges:
      etcdMembers !== undefined || changing.length + objects.length + removals.length + rotations.length > 0,
    hosts: changing,
    waves: onHosts.waves,
    addons: objects,
    prunes: [
      ...(etcdMembers ? membershipPrunes(etcdMembers, removals) : []),
      ...parts.prunes,
      ...(applied && isChange ? encryptionPrunes(applied.spec, spec) : []),
      ...(backup && hasData ? [restoreToken(cluster.name)] : []),
    ],
    restores: backup?.name,
    etcdMembers,
    snapshotOn:
      liveMembership && snapshotHost(hosts, liveMembership, { from: applied?.release, to: release }),
    removals,
    ...withoutEmpty({
      uncleaned,
      drains: drains?.drains ?? [],
      gated: backup ? [] : gates.gated,
      evictions: moves.evictions,
      unknown: [...(unknown ? [unknown] : []), ...parts.unknown],
      skipped,
      rotations,
    }),
    ...(isRepair && { skipped, deferred: [...(onHosts.deferred ?? []), ...moves.deferred] }),
    ...edits,
    notes: [
      ...edits.notes,
      ...suppliedKeyNotes(keys, spec),
      ...support.notes,
      ...upgradeNotes({ from: applied?.release, to: release }),
      ...(drains?.notes ?? []),
      ...(backup ? [] : gates.notes),
      ...moves.notes,
      ...leaving.notes,
      ...skipNotes(input, skipped),
      ...policies,
      ...bundleNotes(generation),
      ...notesFor(spec, hosts),
      ...holdNotes(
        input,
        changing.map(({ name }) => name),
      ),
      ...unseen.map(({ host, cause }) => `${host} is left out. ${cause}`),
      ...parts.notes,
    ],
    certificatesExpireAt: firstExpiry(spec, inspected, keys),
    warnings: [
      ...support.warnings,
      ...removedApis,
      ...podSecurity,
      ...inspectionWarnings(spec, inspected, keys, Date.now()),
    ],
  };
  return { plan, generation, unseen };
}
