import { PermanentError } from '../../base/errors.ts';
import { nameOf } from '../../base/kube-object.ts';
import type { Plan } from '../../contract/plan.ts';
import type { KubeClient } from '../../kube/client.ts';
import { identify, isAdministrator } from '../../kube/linked.ts';
import { dialLinked, storedToken, withoutCredential } from '../../kube/linked-access.ts';
import type { Generation } from '../../model/generation.ts';
import { foreignLinkFault } from '../../parts/agent/drift.ts';
import { planParts } from '../../parts/parts.ts';
import { differencesFrom } from '../../plan/differences.ts';
import { transitionFaults } from '../../plan/guards.ts';
import type { PlanInput, Planned } from '../../plan/input.ts';
import type { ConnectionSpec } from '../../spec/blocks/agent.ts';
import type { Release } from '../../spec/versions.ts';
import { downloadDirectly } from './download.ts';
import { managerDrift, managerRuntimeId } from './manager.ts';

interface Contact {
  kube?: KubeClient;
  uid?: string;
  version: string;
  changes: Plan['addons'];
}

/** Keelson installs none of these on a linked cluster. */
function releaseOf(kubernetes: string): Release {
  return {
    versions: { kubernetes, etcd: '', containerd: '', runc: '', cni_plugins: '' },
    images: { pause: '', coredns: '', haproxy: '' },
  };
}

/** Checks all that can be checked before anything is stored or applied. */
async function contact(
  { cluster, state, connections: { site } }: PlanInput,
  connection: ConnectionSpec,
  previous?: Generation,
): Promise<Contact> {
  const { host } = connection;
  const kube = await dialLinked(state, connection, site);
  const { uid, version } = await identify(kube);
  if (uid !== (previous?.clusterUid ?? uid)) {
    throw new PermanentError({
      host,
      cause: `It is not the cluster that was linked as "${cluster.name}".`,
      remedy: `Link it under another name. If the first one is gone, run 'keelson unlink ${cluster.name} --force'.`,
    });
  }
  if (!(await isAdministrator(kube))) {
    throw new PermanentError({
      host,
      cause: 'The credential is not that of a cluster administrator.',
      remedy:
        "Use one that is bound to cluster-admin, or apply the agent yourself with 'keelson link --external'.",
    });
  }
  const runtimeId = (await managerRuntimeId(kube)) ?? cluster.id;
  if (runtimeId !== cluster.id) throw new PermanentError({ host, ...foreignLinkFault(runtimeId) });

  const objects = (await managerDrift(kube, cluster.id)).map(nameOf);
  if (!(await storedToken(state, connection, site?.name)))
    objects.push("a token of Keelson's own, for later runs");
  return { kube, uid, version, changes: objects.map((object) => ({ action: 'apply', object })) };
}

/** The plan for a cluster that has no hosts. The user's credential is no part of the generation. */
export async function planLinked(input: PlanInput): Promise<Planned> {
  const { cluster, state, draft } = input;
  const isRepair = input.repair !== undefined;
  const previous = await state.generation();
  const faults = transitionFaults(previous, draft);
  if (faults.length > 0) throw new PermanentError(faults);

  const { connection } = draft;
  const { kube, uid, version, changes }: Contact = connection
    ? await contact(input, connection, previous)
    : { version: '', changes: [] };
  const spec = { ...draft, ...(connection && { connection: withoutCredential(connection) }) };
  const parts = await planParts({
    ...input,
    spec,
    previous,
    isRepair,
    kube,
    kubernetesVersion: version,
    download: (url) => downloadDirectly(spec, url),
  });
  const addons = [...changes, ...parts.addons];
  // Without a release: a linked cluster's version is observed, and no choice of the spec.
  const edits = differencesFrom(isRepair ? undefined : previous, { spec });
  const plan: Plan = {
    cluster: cluster.name,
    generation: cluster.generation,
    kubernetesVersion: version && `v${version}`,
    hasChanges: addons.length > 0,
    hosts: [],
    waves: { prepare: [], etcd: [], controlplane: [], node: [] },
    addons,
    removals: [],
    prunes: parts.prunes,
    ...(parts.unknown.length > 0 && { unknown: parts.unknown }),
    ...edits,
    notes: [...edits.notes, ...parts.notes],
  };
  const generation = {
    spec,
    release: releaseOf(version),
    digests: {},
    rendering: '',
    hostDigests: [],
    ...(uid && { clusterUid: uid }),
    ...parts.stored,
  };
  return {
    plan,
    generation: isRepair && previous ? previous : generation,
  };
}
