import { call } from '../../base/shell.ts';
import type { Facts } from '../../model/observation.ts';
import { inboundPorts } from '../../spec/ports.ts';
import type { Spec } from '../../spec/schema.ts';
import { type Component, Folder, type RenderInput } from './component.ts';

const IP_IN_IP = 4;

const FIREWALLS = ['firewalld', 'ufw'] as const;
type Firewall = (typeof FIREWALLS)[number];

export function hasFirewall({ has }: Facts): boolean {
  return FIREWALLS.some((firewall) => has.includes(firewall));
}

/** In the words of firewall.sh. ufw is opened to the cluster alone, since its owner decides who may use kubectl. */
function rulesOf(spec: Spec, name: string, firewall: Firewall): string[] {
  const node = spec.nodes.find((each) => each.hostname_override === name);
  if (!node) return [];
  const peers = spec.nodes.filter((peer) => peer !== node);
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

function commandsFor({ node, facts }: RenderInput, specs: Spec[]): string {
  const commands = FIREWALLS.filter((firewall) => facts.has.includes(firewall)).map((firewall) => {
    const rules = new Set(specs.flatMap((spec) => rulesOf(spec, node.hostname_override, firewall)));
    return firewall === 'ufw'
      ? call('sync_ufw', ...rules)
      : call('sync_firewalld', node.internal_address, ...rules);
  });
  return commands.join('\n');
}

/** Opens the host's firewall to the cluster. Changing it restarts nothing. */
export function renderFirewall(input: RenderInput): Component {
  const { spec, applied = spec } = input;
  // On record as a file, so that a change of rules shows in the plan like any other.
  const folder = new Folder('firewall', input);
  folder.add('applied', `${commandsFor(input, [spec])}\n`);
  return {
    name: 'firewall',
    phase: 'prepare',
    isUnit: false,
    ports: [],
    files: folder.files,
    // Hosts are prepared while the members that are to leave etcd still count towards its quorum.
    afterRestart: commandsFor(input, [spec, applied]),
  };
}
