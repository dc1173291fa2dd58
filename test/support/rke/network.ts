// A pod network of the user's own, which owes nothing to RKE's containers: a bridge on each host, and routes.
import { ARCH } from '../../../infra/lab/cache.ts';
import type { Lab } from '../../../infra/lab/index.ts';
import { requireHost, requireRecord } from '../../../infra/lab/record.ts';
import { on } from '../lab.ts';
import { POD_RANGE } from './defaults.ts';
import { writeFiles } from './hosts.ts';

export interface PodNetworkMember {
  host: string;
  podCidr: string;
}

const RULES = `table ip pod-network {}
flush table ip pod-network
table ip pod-network {
  chain postrouting {
    type nat hook postrouting priority srcnat;
    ip saddr ${POD_RANGE} ip daddr != ${POD_RANGE} masquerade
  }
}
`;

function conflist(podCidr: string): string {
  const ipam = { type: 'host-local', ranges: [[{ subnet: podCidr }]] };
  const plugins = [
    { type: 'bridge', bridge: 'pods0', isDefaultGateway: true, hairpinMode: true, ipam },
    { type: 'portmap', capabilities: { portMappings: true } },
  ];
  return JSON.stringify({ cniVersion: '1.0.0', name: 'pods', plugins });
}

/** A unit, so that the network comes back with the host. */
function unit(others: PodNetworkMember[]): string {
  const routes = others.map(
    ({ host, podCidr }) =>
      `ExecStart=ip route replace ${podCidr} via ${requireHost(requireRecord(), host).address}\n`,
  );
  return `[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
ExecStart=nft -f /etc/pod-network.nft
${routes.join('')}[Install]
WantedBy=multi-user.target
`;
}

/** Connects the members to each other. To add a host, call it again with all of them. */
export async function addPodNetwork(lab: Lab, members: PodNetworkMember[]): Promise<void> {
  const version = `v${lab.versions.cni_plugins}`;
  const release = `${lab.mirror}/github.com/containernetworking/plugins/releases/download/${version}`;
  await Promise.all(
    members.map(async ({ host, podCidr }) => {
      await on(
        host,
        `mkdir -p /opt/cni/bin
        [[ ! -e /etc/pod-network.nft || ! -e /opt/cni/bin/bridge ]] || exit 0
        curl -fsS ${release}/cni-plugins-linux-${ARCH}-${version}.tgz |
          tar -xzC /opt/cni/bin ./bridge ./host-local ./portmap ./loopback`,
      );
      const files = {
        '/etc/pod-network.nft': RULES,
        '/etc/systemd/system/pod-network.service': unit(members.filter((other) => other.host !== host)),
        '/etc/cni/net.d/10-pods.conflist': conflist(podCidr),
      };
      await writeFiles(host, files, '644');
      await on(host, 'systemctl enable pod-network; systemctl restart pod-network');
    }),
  );
}
