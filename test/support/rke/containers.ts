// Starts RKE's containers on a host, by role.
import type { Lab } from '../../../infra/lab/index.ts';
import { on } from '../lab.ts';
import { IMAGES, SNAPSHOTS } from './defaults.ts';
import {
  apiServerFlags,
  controllerManagerFlags,
  ETCD_DATA,
  etcdFlags,
  type Flags,
  kubeletFlags,
  kubeProxyFlags,
  schedulerFlags,
} from './flags.ts';
import { commandLine, writeFiles } from './hosts.ts';
import { type RkeNode, withRole } from './nodes.ts';
import { certificatePath, etcdEntryName, keyPath } from './pki.ts';

const CONFIGURATION = '/etc/kubernetes:/etc/kubernetes';
/** entrypoint.sh moves these two binds into place. */
const PRIVILEGED = [
  '--privileged',
  '--pid=host',
  '--cgroupns=host',
  '--volume=/proc/sys:/host/sysctl',
  '--volume=/sys:/host/sys',
];
const IDLE = ['sh', '-c', 'trap exit TERM; sleep 9999999 & wait'];
/** Without RKE's bind of /var/lib/docker, where the pods' runc would find other containers' cgroup mounts. */
const KUBELET_BINDS = [
  ...['/etc/cni', '/opt/cni', '/etc/ceph', '/etc/resolv.conf', '/run'].map(samePath),
  ...['cni', 'calico', 'cri-dockerd'].map((name) => samePath(`/var/lib/${name}`)),
  ...['containers', 'pods'].map((name) => samePath(`/var/log/${name}`)),
  '/var/lib/kubelet:/var/lib/kubelet:shared',
  '/var/lib/rancher:/var/lib/rancher:shared',
  '/dev:/host/dev',
  '/usr:/host/usr:ro',
  '/etc:/host/etc:ro',
];

function samePath(path: string): string {
  return `${path}:${path}`;
}

const volumes = (...binds: string[]): string[] => binds.map((bind) => `--volume=${bind}`);
const dashed = (flags: Flags): string[] => Object.entries(flags).map(([name, value]) => `--${name}=${value}`);

function common(name: string): string[] {
  return [
    `--name=${name}`,
    `--label=io.rancher.rke.container.name=${name}`,
    '--network=host',
    '--restart=always',
  ];
}

function dockerRun(node: RkeNode, ...args: string[]): Promise<string> {
  return on(node.name, commandLine(['docker', 'run', '--detach', '--pull=never', ...args]));
}

function runComponent(node: RkeNode, name: string, flags: Flags, ...options: string[]): Promise<string> {
  const tools = ['--volumes-from=service-sidekick', '--entrypoint=/opt/rke-tools/entrypoint.sh'];
  const all = [...common(name), ...tools, ...volumes(CONFIGURATION), ...options];
  return dockerRun(node, ...all, IMAGES.kubernetes, name, ...dashed(flags));
}

/** With these, `docker exec etcd etcdctl` needs no flags. */
export function etcdctlEnvironment(node: RkeNode): string[] {
  return [
    'API=3',
    'ENDPOINTS=https://127.0.0.1:2379',
    `CACERT=${certificatePath('kube-ca')}`,
    `CERT=${certificatePath(etcdEntryName(node))}`,
    `KEY=${keyPath(etcdEntryName(node))}`,
  ].map((setting) => `--env=ETCDCTL_${setting}`);
}

export const SNAPSHOT_VOLUMES = volumes(`${SNAPSHOTS}:/backup`, CONFIGURATION);

export async function startEtcd(node: RkeNode, nodes: readonly RkeNode[]): Promise<void> {
  await on(node.name, 'install -d -m 700 /var/lib/etcd');
  const options = [...volumes(`/var/lib/etcd:${ETCD_DATA}`, CONFIGURATION), ...etcdctlEnvironment(node)];
  const command = ['/usr/local/bin/etcd', ...dashed(etcdFlags(node, nodes))];
  await Promise.all([
    dockerRun(node, ...common('etcd'), ...options, IMAGES.etcd, ...command),
    dockerRun(node, ...common('etcd-rolling-snapshots'), ...SNAPSHOT_VOLUMES, IMAGES.tools, ...IDLE),
  ]);
}

export async function startApiServer(
  node: RkeNode,
  nodes: readonly RkeNode[],
  encrypted: boolean,
): Promise<void> {
  const audit = volumes(samePath('/var/log/kube-audit'));
  await runComponent(node, 'kube-apiserver', apiServerFlags(node, nodes, encrypted), ...audit);
}

export async function startControllers(node: RkeNode): Promise<void> {
  await Promise.all([
    runComponent(node, 'kube-controller-manager', controllerManagerFlags()),
    runComponent(node, 'kube-scheduler', schedulerFlags()),
  ]);
}

/** HAProxy does the work, since the lab has an image of it. */
export async function startNginxProxy(lab: Lab, node: RkeNode, nodes: readonly RkeNode[]): Promise<void> {
  const controlPlanes = withRole(nodes, 'controlplane');
  const configuration = `global
  maxconn 1000
listen api
  bind 127.0.0.1:6443
  timeout connect 2s
  timeout client 10m
  timeout server 10m
  option redispatch 1
${controlPlanes.map(({ name, address }) => `  server ${name} ${address}:6443\n`).join('')}`;
  const stage = '/run/nginx-proxy.cfg';
  const options = [`--env=CP_HOSTS=${controlPlanes.map(({ address }) => address)}`, '--stop-signal=TERM'];
  const create = ['docker', 'create', '--quiet', ...common('nginx-proxy'), ...options, lab.images.haproxy];
  await writeFiles(node.name, { [stage]: configuration }, '644');
  await on(
    node.name,
    `${commandLine(create)} haproxy -f /haproxy.cfg
    docker cp ${stage} nginx-proxy:/haproxy.cfg
    rm ${stage}
    docker start nginx-proxy`,
  );
}

export async function startNode(node: RkeNode): Promise<void> {
  await Promise.all([
    runComponent(node, 'kubelet', kubeletFlags(node), ...PRIVILEGED, ...volumes(...KUBELET_BINDS)),
    runComponent(node, 'kube-proxy', kubeProxyFlags(node), ...PRIVILEGED, ...volumes(samePath('/run'))),
  ]);
}

/** One container as cri-dockerd would leave for a pod, and one that has nothing to do with Kubernetes. */
export async function startOtherContainers(lab: Lab, node: RkeNode): Promise<void> {
  const uid = crypto.randomUUID();
  const labels = [
    'pod.name=leftover',
    'pod.namespace=default',
    `pod.uid=${uid}`,
    'container.name=app',
    'docker.type=container',
  ].map((label) => `--label=io.kubernetes.${label}`);
  const idle = ['--network=none', lab.images.busybox, ...IDLE];
  await Promise.all([
    dockerRun(node, `--name=k8s_app_leftover_default_${uid}_0`, ...labels, ...idle),
    dockerRun(node, '--name=bystander', '--restart=always', ...idle),
  ]);
}
