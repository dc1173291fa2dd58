import { call } from '../../ssh/shell.ts';
import type { Facts } from '../observation.ts';
import { inboundPorts } from '../ports.ts';
import { type Component, Folder, type RenderInput } from './component.ts';

const IP_IN_IP = 4;

export function hasFirewall({ has }: Facts): boolean {
  return has.includes('firewalld') || has.includes('ufw');
}

/** In the words of firewall.sh. ufw is opened to the cluster alone, since its owner decides who may use kubectl. */
function rulesOf({ spec, node }: RenderInput, firewall: 'firewalld' | 'ufw'): string[] {
  const peers = spec.nodes.filter((peer) => peer.hostname_override !== node.hostname_override);
  const from = (target: string | number, sources = peers): string[] =>
    sources.map((peer) => `from ${peer.internal_address},${target}`);
  const nodePorts = spec.services['kube-api'].service_node_port_range;
  const isFirewalld = firewall === 'firewalld';
  return [
    ...spec.services['kube-controller'].cluster_cidr.split(',').map((range) => `source ${range}`),
    ...inboundPorts(spec, node).flatMap(({ port, usedBy, alsoOpenTo }) => {
      if (alsoOpenTo === 'anyone' && isFirewalld) return `port ${port}`;
      return from(port, alsoOpenTo ? peers : peers.filter(usedBy));
    }),
    ...(isFirewalld ? [`port ${nodePorts}/tcp`, `port ${nodePorts}/udp`] : []),
    // Calico accepts it in iptables itself, which is enough for ufw and does not bind firewalld's own table.
    ...(isFirewalld && spec.network.plugin === 'calico' ? from(IP_IN_IP) : []),
  ];
}

/** Opens the host's firewall to the cluster. Changing it restarts nothing. */
export function renderFirewall(input: RenderInput): Component {
  const { node, facts } = input;
  const commands = [
    ...(facts.has.includes('firewalld')
      ? [call('sync_firewalld', node.internal_address, ...rulesOf(input, 'firewalld'))]
      : []),
    ...(facts.has.includes('ufw') ? [call('sync_ufw', ...rulesOf(input, 'ufw'))] : []),
  ].join('\n');
  // On record as a file, so that a change of rules shows in the plan like any other.
  const folder = new Folder('firewall', input);
  folder.add('applied', `${commands}\n`);
  return {
    name: 'firewall',
    phase: 'prepare',
    isUnit: false,
    ports: [],
    files: folder.files,
    afterRestart: commands,
  };
}
