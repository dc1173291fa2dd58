// The likeness of a cluster that RKE built, on the lab's hosts, with no help from Keelson.
//
// Docker, the containers, the certificates and the state are as RKE leaves them. Pods are not Docker's:
// they run on a containerd inside the kubelet container, where RKE has cri-dockerd.
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { Lab } from '../../../infra/lab/index.ts';
import { requireHost, requireRecord } from '../../../infra/lab/record.ts';
import { settleAll } from '../../../infra/lab/run.ts';
import { eventually } from '../lab.ts';
import {
  startApiServer,
  startControllers,
  startEtcd,
  startNginxProxy,
  startNode,
  startOtherContainers,
} from './containers.ts';
import { AUDIT_LOG } from './defaults.ts';
import { installDocker } from './docker.ts';
import { AUDIT_POLICY_FILE, ENCRYPTION_FILE } from './flags.ts';
import { type Kubectl, kubectlFor, writeFiles } from './hosts.ts';
import { installImages } from './images.ts';
import { addPodNetwork, type PodNetworkMember } from './network.ts';
import { firstControlPlane, type RkeNode, withRole } from './nodes.ts';
import { ADDON_JOB, deployAddon, markNode, send, storeState } from './objects.ts';
import { pkiFiles } from './pki.ts';
import { rbacObjects } from './rbac.ts';
import { saveSnapshot } from './snapshot.ts';
import { type RkeState, rkeState } from './state.ts';

export { addPodNetwork };

export interface RkeOptions {
  nodes: Omit<RkeNode, 'address'>[];
  /** Where RKE's two files go. */
  directory: string;
  encrypted?: boolean;
}

async function prepare(lab: Lab, node: RkeNode): Promise<void> {
  await installDocker(lab, node.name);
  await installImages(lab, node);
}

async function startServers(lab: Lab, node: RkeNode, nodes: RkeNode[], state: RkeState): Promise<void> {
  const { certificatesBundle, encryptionConfig } = state.currentState;
  const isControlPlane = node.roles.includes('controlplane');
  await writeFiles(node.name, {
    ...pkiFiles(certificatesBundle, node),
    ...(isControlPlane && { [AUDIT_POLICY_FILE]: stringify(AUDIT_LOG.policy) }),
    ...(isControlPlane && encryptionConfig && { [ENCRYPTION_FILE]: encryptionConfig }),
  });
  if (node.roles.includes('etcd')) await startEtcd(node, nodes);
  if (isControlPlane) await startApiServer(node, nodes, Boolean(encryptionConfig));
  else await startNginxProxy(lab, node, nodes);
  if (node.roles.includes('worker')) await startOtherContainers(lab, node);
}

async function joinNode(kubectl: Kubectl, node: RkeNode): Promise<PodNetworkMember> {
  await startNode(node);
  const podCidr = await eventually(async () => {
    const found = await kubectl(['get', 'node', node.name, '-o', 'jsonpath={.spec.podCIDR}']);
    if (!found) throw new Error(`${node.name} has no pod range yet.`);
    return found;
  });
  await eventually(() => markNode(kubectl, node));
  return { host: node.name, podCidr };
}

async function untilSettled(kubectl: Kubectl): Promise<void> {
  const wait = (...args: string[]) =>
    eventually(() => kubectl(['wait', '--namespace=kube-system', '--timeout=15s', ...args]));
  await wait('--for=condition=Ready', 'nodes', '--all');
  await wait('--for=condition=Complete', `job/${ADDON_JOB}`);
  await wait('--for=jsonpath={.status.readyReplicas}=1', 'deployment/coredns');
}

/** Returns once every node and CoreDNS are ready. The lab must have been started with Kubernetes 1.32.3. */
export async function rkeUp(lab: Lab, { directory, encrypted = true, ...options }: RkeOptions) {
  const nodes = options.nodes.map((node) => ({
    ...node,
    address: requireHost(requireRecord(), node.name).address,
  }));
  const [{ state, clusterYml }] = await settleAll([
    rkeState({ nodes, encrypted, sshKeyPath: lab.sshKeyPath }),
    settleAll(nodes.map((node) => prepare(lab, node))),
  ]);

  const statePath = join(directory, 'cluster.rkestate');
  const kubeconfigPath = join(directory, 'kube_config_cluster.yml');
  await mkdir(directory, { recursive: true });
  await writeFile(statePath, JSON.stringify(state, null, 2), { mode: 0o600 });
  await writeFile(kubeconfigPath, state.currentState.certificatesBundle['kube-admin']?.config ?? '', {
    mode: 0o600,
  });
  const kubectl = kubectlFor(kubeconfigPath, join(directory, '.kube-cache'));

  await settleAll(nodes.map((node) => startServers(lab, node, nodes, state)));
  const controlPlanes = withRole(nodes, 'controlplane');
  for (const { address } of controlPlanes) {
    await eventually(() => kubectl(['get', '--raw=/readyz', `--server=https://${address}:6443`]));
  }
  await settleAll([
    eventually(() => send(kubectl, 'apply', rbacObjects())),
    ...controlPlanes.map(startControllers),
  ]);
  const podNetwork = await settleAll(nodes.map((node) => joinNode(kubectl, node)));
  await addPodNetwork(lab, podNetwork);
  await settleAll([deployAddon(kubectl, lab, firstControlPlane(nodes)), storeState(kubectl, state)]);
  await untilSettled(kubectl);

  return {
    clusterYml,
    statePath,
    kubeconfigPath,
    /** Each node's pod range, as `addPodNetwork` takes them. */
    podNetwork,
    saveSnapshot: (name: string) => saveSnapshot(nodes, name, state),
  };
}
