import { call } from '../../base/shell.ts';
import { trustBundle } from '../../pki/cluster-keys.ts';
import { isAtLeast } from '../../spec/version-table.ts';
import { binOf } from '../artifacts.ts';
import { podMtuOf } from '../measures.ts';
import ownSetsScript from '../scripts/own-ipsets.sh?raw';
import mainScript from '../scripts/pod-network.sh?raw';
import linksScript from '../scripts/pod-network-links.sh?raw';
import nodesScript from '../scripts/pod-network-nodes.sh?raw';
import podsScript from '../scripts/pod-network-pods.sh?raw';
import rulesScript from '../scripts/pod-network-rules.sh?raw';
import {
  type Component,
  commandLine,
  configPath,
  curl,
  Folder,
  localApiUrl,
  type RenderInput,
  SYSTEM_PATH,
} from './component.ts';

const SOURCED = { nodes: nodesScript, links: linksScript, rules: rulesScript, pods: podsScript };
/** Written once the Node exists, and has its range. */
const CNI_FILE = '/run/keelson/cni/10-keelson.conflist';
const ENFORCER_HEALTH_PORT = 20_244;

export function renderPodNetwork(input: RenderInput): Component {
  const { spec, node, release, keys, facts } = input;
  const { options } = spec.network;
  const { versions } = release;
  const folder = new Folder('keelson-network', input);
  folder.add('ca.crt', trustBundle(keys, 'kubernetes'));
  folder.certificate('network');
  for (const [name, script] of Object.entries(SOURCED)) folder.add(`${name}.sh`, script);
  return folder.unit({
    description: 'Keelson pod network',
    phase: 'node',
    ports: [`${options.vxlan_port}/udp`],
    command: ['/bin/bash', folder.add('pod-network.sh', mainScript)],
    environment: [
      'LC_ALL=C',
      `API=${localApiUrl(node)}`,
      `CTR=${binOf('containerd', versions.containerd)}/ctr`,
      `PORTMAP=${binOf('cni-plugins', versions.cni_plugins)}/portmap`,
      `NODE_NAME=${node.hostname_override}`,
      `NODE_ADDRESS=${node.internal_address}`,
      `POD_RANGE=${spec.services['kube-controller'].cluster_cidr}`,
      `SERVICE_RANGE=${spec.services['kube-api'].service_cluster_ip_range}`,
      `POD_MTU=${podMtuOf(input)}`,
      `VXLAN_PORT=${options.vxlan_port}`,
      `VXLAN_ID=${options.vxlan_id}`,
      ...(facts.has.includes('vmxnet3') ? ['SOFTWARE_CHECKSUMS=yes'] : []),
    ],
    service: ['RuntimeDirectory=keelson-network'],
    health: ['test', '-e', '/run/keelson-network/ready'],
  });
}

/** kube-router's firewall alone. It runs on the host, so it uses the same iptables as kube-proxy and pulls no image. */
export function renderPolicyEnforcer(input: RenderInput, version: string): Component {
  const { spec, node, keys } = input;
  const api = spec.services['kube-api'];
  const folder = new Folder('keelson-policy', input);
  const flags = {
    kubeconfig: folder.kubeconfig('network', folder.add('ca.crt', trustBundle(keys, 'kubernetes'))),
    'hostname-override': node.hostname_override,
    'run-firewall': true,
    'run-router': false,
    'run-service-proxy': false,
    'enable-cni': false,
    'service-cluster-ip-range': api.service_cluster_ip_range,
    'service-node-port-range': api.service_node_port_range,
    'health-port': ENFORCER_HEALTH_PORT,
    ...(isAtLeast(version, '2.10') && { 'health-addr': '127.0.0.1' }),
  };
  const environment: string[] = [];
  if (!isAtLeast(version, '2.7')) {
    folder.add('bin/ipset', ownSetsScript, '700');
    environment.push(`PATH=${configPath(folder.name, 'bin')}:${SYSTEM_PATH}`);
  }
  // It exits if it does not find its Node.
  const launcher = [
    '/bin/bash',
    '-c',
    `until [[ -e ${CNI_FILE} ]]; do sleep 0.5; done; exec "$@"`,
    'enforcer',
  ];
  const component = folder.unit({
    description: 'NetworkPolicy enforcer',
    phase: 'node',
    ports: [`${ENFORCER_HEALTH_PORT}/tcp`],
    command: [
      ...launcher,
      ...commandLine(`${binOf('kube-router', version)}/kube-router`, flags, { extra_args: {} }),
    ],
    environment,
    health: curl(`http://127.0.0.1:${ENFORCER_HEALTH_PORT}/healthz`),
  });
  const awaitNode = call('await_health', 'The pod network', 'kubelet', 180, 'test', '-e', CNI_FILE);
  return { ...component, afterRestart: `${awaitNode}\n${component.afterRestart}` };
}
