// A takeover's plan is an ordinary one, made with RKE's keys, once the cluster has proved to be that of the state file.
import { z } from 'zod';
import { type Fault, faultsOf, PermanentError, refuse } from '../../base/errors.ts';
import { etcdMembers } from '../../host/components/etcd.ts';
import { KubeClient, stepAccess } from '../../kube/client.ts';
import { notReadyReason } from '../../kube/node-metadata.ts';
import { listNodes } from '../../kube/nodes.ts';
import type { ChosenBackup } from '../../model/chosen-backup.ts';
import { controlPlanesOf } from '../../model/generation.ts';
import type { Facts } from '../../model/observation.ts';
import type { Takeover } from '../../model/takeover.ts';
import { activeOf, type ClusterKeys } from '../../pki/cluster-keys.ts';
import { seen } from '../../plan/candidates.ts';
import type { PlanInput, Planned } from '../../plan/input.ts';
import { makePlan } from '../../plan/planner.ts';
import type { NodeSpec } from '../../spec/schema.ts';
import { resolveRelease } from '../../spec/versions.ts';
import { rkeHostFaults, takeoverFaults } from './guards.ts';
import { inheritedKeys } from './keys.ts';
import { type PodSurvey, surveyPods } from './pods.ts';
import { inPlaceNotes, keptNotes, snapshotNotes } from './report.ts';
import { RANCHER_MANAGED } from './rke-state.ts';

const RANCHER_NODE_AGENT = '/apis/apps/v1/namespaces/cattle-system/daemonsets/cattle-node-agent';

function factsOf({ draft, observations }: PlanInput, node: NodeSpec): Facts | undefined {
  return seen(observations[draft.nodes.indexOf(node)])?.facts;
}

/** Only a takeover that has begun the same way, from the same state, may go on. */
async function storedFaults(
  { cluster, state }: PlanInput,
  { snapshot }: Takeover,
  keys: ClusterKeys,
): Promise<Fault[]> {
  if (cluster.generation === 0) return [];
  const hasBegun = snapshot
    ? cluster.lifecycle === 'restoring' && cluster.appliedGeneration === 0
    : cluster.takeover;
  const authorityOf = ({ authorities }: ClusterKeys): string => activeOf(authorities.kubernetes).certificate;
  if (hasBegun && authorityOf((await state.keys()) ?? keys) === authorityOf(keys)) return [];
  return [
    {
      cause: `This home already has a cluster "${cluster.name}", and it is not in the middle of this takeover.`,
      remedy: "If it is the same cluster, change it with 'keelson up'. If not, choose another --name.",
    },
  ];
}

async function liveFaults(kube: KubeClient, { draft, cluster }: PlanInput): Promise<Fault[]> {
  if (await kube.get(RANCHER_NODE_AGENT, z.unknown())) return [RANCHER_MANAGED];
  if (cluster.generation > 0) return [];
  const live = await listNodes(kube);
  const names = draft.nodes.map((node) => node.hostname_override);
  const version = `v${resolveRelease(draft).versions.kubernetes}`;
  const remedy = "Finish 'rke up', or mend or delete the node, until every node of cluster.yml is Ready.";
  const complaintOf = (name: string): string | undefined => {
    const running = live.get(name)?.status.nodeInfo?.kubeletVersion.replace(/[-+].*/, '');
    if (!names.includes(name)) return 'It is a Node of the cluster, and not in the spec.';
    if (!live.has(name)) return 'The cluster has no Node of this name.';
    if (running !== version) return `It runs Kubernetes ${running}, and the state file says ${version}.`;
    const reason = notReadyReason(live.get(name));
    return reason && `It is not Ready: ${reason}`;
  };
  return [...new Set([...names, ...live.keys()])].flatMap((host) => {
    const cause = complaintOf(host);
    return cause ? { host, cause, remedy } : [];
  });
}

/** A takeover that has begun goes on without the API, since it may be what brings that back. */
async function surveyCluster(input: PlanInput, keys: ClusterKeys): Promise<PodSurvey | undefined> {
  const { connections, draft, cluster } = input;
  const kube = await KubeClient.connect(connections, controlPlanesOf(draft), await stepAccess(keys)).catch(
    (error: unknown) => {
      if (cluster.generation > 0) return undefined;
      const remedy = 'Bring the cluster back with RKE first, or take over from a snapshot.';
      throw new PermanentError(faultsOf(error).map((fault) => ({ ...fault, remedy })));
    },
  );
  if (!kube) return undefined;
  refuse(await liveFaults(kube, input));
  return surveyPods(kube);
}

async function planInPlace(input: PlanInput, { inheritance }: Takeover, keys: ClusterKeys): Promise<Planned> {
  const { draft } = input;
  refuse(
    draft.nodes.flatMap((node) => {
      const facts = factsOf(input, node);
      return facts ? [...rkeHostFaults(inheritance, draft, node, facts)] : [];
    }),
  );
  const { plan, generation } = await makePlan({ ...input, inheritedKeys: keys });
  const pods = await surveyCluster(input, keys);
  const isServing = (node: NodeSpec): boolean | undefined =>
    factsOf(input, node)?.rke?.containers.etcd || factsOf(input, node)?.units.etcd?.active;
  return {
    plan: {
      ...plan,
      snapshotOn: plan.hosts.length > 0 ? etcdMembers(draft).find(isServing)?.hostname_override : undefined,
      unreadyPods: pods?.unready,
      notes: [...keptNotes(inheritance), ...inPlaceNotes(draft, pods), ...plan.notes],
    },
    generation: {
      ...generation,
      dockerSockets: Object.fromEntries(inheritance.nodes.map((node) => [node.name, node.dockerSocket])),
    },
  };
}

function backupOf(input: PlanInput, path: string): ChosenBackup {
  const members = etcdMembers(input.draft);
  const founder = members.find((node) => factsOf(input, node)?.has.includes('rkeSnapshot'));
  if (founder) {
    const release = resolveRelease(input.draft);
    return { name: path, founder: founder.hostname_override, isInS3: false, sealedKeys: '', release };
  }
  throw new PermanentError([
    ...input.observations.flatMap((observation) => ('faults' in observation ? observation.faults : [])),
    { cause: `No etcd host of the spec has the file ${path}.`, remedy: 'Copy the snapshot to one of them.' },
  ]);
}

export async function planTakeover(input: PlanInput, takeover: Takeover): Promise<Planned> {
  const { inheritance, snapshot } = takeover;
  refuse(takeoverFaults(inheritance, input.draft, !snapshot));
  const keys = inheritedKeys(inheritance, input.draft);
  refuse(await storedFaults(input, takeover, keys));
  if (!snapshot) return planInPlace(input, takeover, keys);

  const backup = backupOf(input, snapshot);
  const { plan, generation } = await makePlan({ ...input, inheritedKeys: keys, backup });
  const notes = [...keptNotes(inheritance), ...snapshotNotes(inheritance, input.draft), ...plan.notes];
  return { plan: { ...plan, notes }, generation, backup };
}
