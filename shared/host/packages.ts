// What a host lacks, and which of that its package manager can bring.

import type { Facts, PackageManager } from '../model/observation.ts';
import { flannelSettingsOf, usesBuiltinNetwork } from '../spec/network-settings.ts';
import { isAtLeast } from '../spec/version-table.ts';
import type { RenderInput } from './components/component.ts';
import { proxyModeOf } from './components/kube-proxy.ts';

type Host = Pick<RenderInput, 'spec' | 'release' | 'node' | 'facts'>;

/** One name for every package manager, or a name for each. */
type PackageName = string | Partial<Record<PackageManager, string>>;

interface Requirement {
  package?: PackageName;
  /** By default, on every host. */
  isNeeded?(host: Host): boolean;
}

const iptables = { package: { 'apt-get': 'iptables', dnf: 'iptables-nft', zypper: 'iptables' } };
const utilLinux = { package: 'util-linux' };
const isEtcd = ({ node }: Host): boolean => node.role.includes('etcd');
const isBuiltin = ({ spec }: Host): boolean => usesBuiltinNetwork(spec);

/** Those with no package are needed to look at a host and to plan for it, which comes before any installation. */
const COMMANDS: Record<string, Requirement> = {
  sha256sum: {},
  base64: {},
  timeout: {},
  flock: {},
  findmnt: {},
  ip: {},
  ss: {},
  bridge: {},
  'systemd-run': {},
  'systemd-socket-activate': {},
  curl: { package: 'curl' },
  tar: { package: 'tar' },
  gzip: { package: 'gzip' },
  find: { package: 'findutils' },
  xargs: { package: 'findutils' },
  mount: { package: { 'apt-get': 'mount', dnf: 'util-linux', zypper: 'util-linux' } },
  iptables,
  'iptables-save': iptables,
  nsenter: utilLinux,
  setpriv: { ...utilLinux, isNeeded: isEtcd },
  openssl: { package: 'openssl', isNeeded: isEtcd },
  ipset: { package: 'ipset', isNeeded: (host) => isBuiltin(host) || proxyModeOf(host.spec) === 'ipvs' },
  nft: { package: 'nftables', isNeeded: ({ spec }) => proxyModeOf(spec) === 'nftables' },
  ethtool: { package: 'ethtool', isNeeded: (host) => isBuiltin(host) && host.facts.has.includes('vmxnet3') },
  // Before 1.32, kube-proxy runs it to forget UDP flows to pods that are gone, such as a replaced CoreDNS.
  conntrack: {
    package: { 'apt-get': 'conntrack', dnf: 'conntrack-tools', zypper: 'conntrack-tools' },
    isNeeded: ({ release }) => !isAtLeast(release.versions.kubernetes, '1.32'),
  },
};

const MODULES: Record<string, Requirement['isNeeded']> = {
  vxlan: (host) => isBuiltin(host) || flannelSettingsOf(host.spec)?.type === 'vxlan',
  ip_set: COMMANDS.ipset?.isNeeded,
  ip_vs: ({ spec }) => proxyModeOf(spec) === 'ipvs',
};

export const REQUIRED_COMMANDS = Object.keys(COMMANDS);

export interface Lack {
  kind: 'command' | 'module' | 'policy';
  name: string;
  /** Undefined where the host's package manager cannot bring it. */
  package?: string;
}

function nameOn({ packageManager }: Facts, name: PackageName | undefined): string | undefined {
  return packageManager && (typeof name === 'string' ? name : name?.[packageManager]);
}

/** For the kernel that runs, so that no reboot is needed. Debian and SUSE have no such package. */
function extraModules({ kernelRelease, os }: Facts): PackageName {
  return {
    dnf: `kernel-modules-extra-${kernelRelease}`,
    ...(os.startsWith('Ubuntu') && { 'apt-get': `linux-modules-extra-${kernelRelease}` }),
  };
}

export function lacksOf(host: Host): Lack[] {
  const { facts } = host;
  const lack = (kind: Lack['kind'], name: string, found?: PackageName): Lack => ({
    kind,
    name,
    package: nameOn(facts, found),
  });
  const lacksPolicy = facts.has.includes('selinuxEnforcing') && !facts.has.includes('containerPolicy');
  const policy = 'container-selinux';
  return [
    ...facts.missingCommands
      .filter((name) => COMMANDS[name]?.isNeeded?.(host) ?? true)
      .map((name) => lack('command', name, COMMANDS[name]?.package)),
    ...facts.missingModules
      .filter((name) => MODULES[name]?.(host) ?? true)
      .map((name) => lack('module', name, extraModules(facts))),
    ...(lacksPolicy ? [lack('policy', policy, { dnf: policy, zypper: policy })] : []),
  ];
}

export function packagesFor(lacks: Lack[]): string[] {
  return [...new Set(lacks.flatMap((lack) => lack.package ?? []))];
}
