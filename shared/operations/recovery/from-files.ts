// A cluster that has no copy of its state, because an earlier release built it. The spec stands in for its last
// generation, once all that the hosts can tell has been compared with it. No repair acts on that before an `up`.

import { z } from 'zod';
import { type Fault, isExpected, refuse } from '../../base/errors.ts';
import { artifactsOf, directoryOf } from '../../host/artifacts.ts';
import { configPath, unitPath } from '../../host/components/component.ts';
import { initialCluster, peerUrl } from '../../host/components/etcd.ts';
import { readFiles } from '../../host/read-files.ts';
import { flagOf } from '../../host/systemd.ts';
import { KubeClient, stepAccess } from '../../kube/client.ts';
import { isManaged } from '../../kube/node-metadata.ts';
import { listNodes } from '../../kube/nodes.ts';
import type { EtcdOrigin } from '../../model/etcd.ts';
import { controlPlanesOf, type Generation } from '../../model/generation.ts';
import type { NodeRecord } from '../../model/node.ts';
import { deployKeysIn } from '../../parts/flux/deploy-keys.ts';
import type { ClusterKeys } from '../../pki/cluster-keys.ts';
import { fixedSettingFaults, isServer } from '../../plan/guards.ts';
import { headOf } from '../../plan/head.ts';
import { fixedSettingsOf } from '../../spec/fixed-settings.ts';
import type { NodeSpec, Role, Spec } from '../../spec/schema.ts';
import { secretsOf } from '../../spec/secrets.ts';
import { isOlder } from '../../spec/version-table.ts';
import { type Release, resolveRelease } from '../../spec/versions.ts';
import { labelOf } from '../../ssh/connections.ts';
import type { Session } from '../../ssh/session.ts';
import { KEY_PATHS, keysInFiles, readYaml, type Server } from './keys-in-files.ts';
import { controlPlanesAmong, type Finding, type Member, type Survey, unseenFaults } from './survey.ts';

const KUBELET_CONFIG = configPath('kubelet', 'config.yaml');
const KUBELET_DATA = '/var/lib/kubelet';
const PATHS = [...KEY_PATHS, KUBELET_CONFIG, unitPath('etcd'), unitPath('kube-controller-manager')];
const AS_APPLIED = 'Give the spec as it was last applied.';

const NO_API =
  "No API server answers, so the spec's nodes were not compared with the cluster's, and Flux gets new deploy keys.";

const kubeletSchema = z.object({ clusterDomain: z.string(), clusterDNS: z.array(z.string()) });

/** A server's roles are what it runs, so that `up` takes a difference for a change, and asks before it erases. */
function asItRuns({ node, facts: { units } }: Member): NodeSpec {
  const runs: Record<Role, boolean> = {
    etcd: 'etcd' in units,
    controlplane: 'kube-apiserver' in units,
    worker: node.role.includes('worker') || !('etcd' in units || 'kube-apiserver' in units),
  };
  const role = [...new Set<Role>([...node.role, 'etcd', 'controlplane', 'worker'])].filter(
    (each) => runs[each],
  );
  return { ...node, role };
}

/** Of several, the oldest, so that an upgrade which broke off is planned again. */
function releaseOn(members: Member[], spec: Spec): Release {
  const folders = members.flatMap(({ facts }) => facts.programFolders ?? []);
  const oldest = (name: string): string | undefined =>
    folders
      .flatMap((folder) => new RegExp(`^/opt/keelson/${name}-(\\d.*)$`).exec(folder)?.[1] ?? [])
      .toSorted((a, b) => (isOlder(a, b) ? -1 : 1))[0];
  const kubernetes_version = oldest('kubelet') ?? oldest('kube-apiserver') ?? spec.kubernetes_version;
  const { versions, images } = resolveRelease({ ...spec, kubernetes_version });
  const installed = Object.entries(versions).map(([name, version]) => [
    name,
    oldest(name.replace('_', '-')) ?? version,
  ]);
  return { versions: Object.fromEntries(installed), images };
}

function originOf(servers: Server[], spec: Spec): EtcdOrigin | undefined {
  const members = servers.filter(({ facts }) => facts.units.etcd);
  const foundingOn = ({ files }: Server): string | undefined =>
    flagOf(files.get(unitPath('etcd')) ?? '', 'initial-cluster');
  const founding = members.map(foundingOn).find(Boolean) ?? initialCluster(spec);
  const joiners = members.filter((member) => !foundingOn(member)).map(({ name }) => name);
  return joiners.length === 0 && founding === initialCluster(spec) ? undefined : { founding, joiners };
}

async function prefixOn(session: Session): Promise<string | undefined> {
  const { stdout } = await session.run(
    `grep -qsx ${KUBELET_DATA} /var/lib/keelson/links && readlink ${KUBELET_DATA}`,
  );
  return stdout.trimEnd().slice(0, -KUBELET_DATA.length) || undefined;
}

function settingFaults({ node, files, facts }: Server, prefix: string | undefined, spec: Spec): Fault[] {
  const flag = (unit: 'kube-apiserver' | 'kube-controller-manager', name: string): string | undefined =>
    flagOf(files.get(unitPath(unit)) ?? '', name);
  const kubelet = readYaml(files.get(KUBELET_CONFIG), kubeletSchema);
  const wanted = fixedSettingsOf(spec);
  const isBuiltin = 'keelson-network' in facts.units;
  const found = {
    ...wanted,
    'services.kube-controller.cluster_cidr': flag('kube-controller-manager', 'cluster-cidr'),
    'services.kube-api.service_cluster_ip_range': flag('kube-apiserver', 'service-cluster-ip-range'),
    'services.kube-api.extra_args.etcd-prefix': flag('kube-apiserver', 'etcd-prefix'),
    ...(kubelet && {
      'services.kubelet.cluster_domain': kubelet.clusterDomain,
      'services.kubelet.cluster_dns_server': kubelet.clusterDNS.at(-1),
      prefix_path: prefix,
      ...(isBuiltin !== (wanted['network.plugin'] === 'builtin') && {
        'network.plugin': isBuiltin ? 'builtin' : 'another',
      }),
    }),
  };
  return fixedSettingFaults(found, spec).map(({ cause }) => ({
    host: labelOf(node),
    cause,
    remedy: AS_APPLIED,
  }));
}

/** A first `up` may have failed before any API server answered. */
async function apiIfAny(
  { connections }: Survey,
  spec: Spec,
  keys: ClusterKeys,
): Promise<KubeClient | undefined> {
  try {
    return await KubeClient.connect(connections, controlPlanesOf(spec), await stepAccess(keys));
  } catch (error) {
    if (isExpected(error)) return undefined;
    throw error;
  }
}

/** A node that the recovered state lacked would run on with nobody to upgrade or remove it. */
async function omissionFaults({ members }: Survey, spec: Spec, kube?: KubeClient): Promise<Fault[]> {
  const peers = new Set(
    members.flatMap(({ facts }) => facts.etcd?.members.map((member) => member.peerUrl) ?? []),
  );
  for (const node of spec.nodes) if (node.role.includes('etcd')) peers.delete(peerUrl(node));
  const live = kube ? await listNodes(kube) : [];
  const names = new Set(members.map(({ name }) => name));
  const strays = [...live]
    .filter(([name, node]) => isManaged(node) && !names.has(name))
    .map(([name]) => name);
  return [
    ...[...peers].map((url) => ({
      cause: `etcd has a member at ${url}, which none of the spec's hosts runs.`,
      remedy: `${AS_APPLIED} If that machine is gone, remove it with 'etcdctl member remove' first.`,
    })),
    ...strays.map((name) => ({
      cause: `The cluster has a node ${name}, which none of the spec's hosts is.`,
      remedy: `${AS_APPLIED} If that machine is gone, run 'kubectl delete node ${name}' first.`,
    })),
  ];
}

function recordOf(member: Member, generation: number): NodeRecord {
  const { name, facts, hostKey } = member;
  const { address, role: roles } = asItRuns(member);
  const etcdListed = roles.includes('etcd');
  const { os, machineId } = facts;
  return {
    name,
    address,
    roles,
    state: 'Pending',
    os,
    machineId,
    hostKey,
    generation,
    etcdListed,
    etcdJoined: etcdListed && facts.has.includes('etcdData'),
  };
}

export async function findInFiles(survey: Survey, own?: ClusterKeys): Promise<Finding> {
  const { members, connections, skipNodes } = survey;
  refuse(unseenFaults(survey));
  if (skipNodes.length > 0)
    refuse([
      {
        cause: "No control plane has a copy of the cluster's state, so each node has to be read.",
        remedy: 'Bring the hosts back, or take those that are gone out of the spec and the cluster.',
      },
    ]);
  const spec = { ...survey.spec, nodes: members.map(asItRuns) };
  const read = async (member: Member): Promise<Server> => ({
    ...member,
    files: await readFiles(await connections.to(member.node), PATHS),
  });
  const servers = await Promise.all(members.filter((member) => isServer(asItRuns(member))).map(read));
  const { keys, notes } = keysInFiles(servers, survey, own);
  const whole = controlPlanesAmong(servers).find(({ facts }) => facts.units['kube-controller-manager']);
  if (whole) refuse(settingFaults(whole, await prefixOn(await connections.to(whole.node)), spec));
  const kube = await apiIfAny(survey, spec, keys);
  refuse(await omissionFaults(survey, spec, kube));

  const release = releaseOn(members, spec);
  const digests = members.flatMap((member) =>
    artifactsOf(asItRuns(member), release, member.facts).flatMap((artifact) => {
      const digest = member.facts.artifacts[directoryOf(artifact)];
      return digest ? [[artifact.url, digest]] : [];
    }),
  );
  const etcd = originOf(servers, spec);
  const generation: Generation = {
    spec,
    release,
    digests: Object.fromEntries(digests),
    rendering: '',
    hostDigests: [],
    ...(etcd && { etcd }),
  };
  const number = Math.max(1, ...members.map(({ facts }) => facts.generation));
  const { rotation } = keys;
  return {
    source: 'files',
    notes: kube ? notes : [...notes, NO_API],
    state: {
      cluster: {
        nodeCount: members.length,
        ...headOf(generation, number),
        appliedGeneration: number,
        ...(rotation && { rotation: { kind: rotation.kind, stage: rotation.stage } }),
      },
      generations: { [number]: generation },
      keys,
      secrets: kube ? await deployKeysIn(kube, survey.clusterId, secretsOf(spec)) : {},
      nodes: members.map((member) => recordOf(member, number)),
      certificates: {},
    },
  };
}
