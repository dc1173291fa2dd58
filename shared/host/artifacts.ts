import type { Facts } from '../model/observation.ts';
import type { NodeSpec } from '../spec/schema.ts';
import { isAtLeast } from '../spec/version-table.ts';
import type { Release } from '../spec/versions.ts';

export type Platform = Pick<Facts, 'machine' | 'glibc'>;
export type Architecture = 'amd64' | 'arm64';

const ARCHITECTURES: Record<string, Architecture> = { x86_64: 'amd64', aarch64: 'arm64', arm64: 'arm64' };

export function architectureOf(facts: Platform): Architecture | undefined {
  return ARCHITECTURES[facts.machine];
}

const NODE_PROGRAMS = ['kubelet', 'kube-proxy'] as const;
const CONTROL_PLANE_PROGRAMS = [
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kubectl',
] as const;
export const PROGRAM_NAMES = [
  ...NODE_PROGRAMS,
  ...CONTROL_PLANE_PROGRAMS,
  'containerd',
  'runc',
  'cni-plugins',
  'kube-router',
  'etcd',
] as const;

/** One download, installed into a folder of its own. */
export interface Artifact {
  name: (typeof PROGRAM_NAMES)[number];
  version: string;
  /** Upstream's URL, also when a mirror serves it. */
  url: string;
  checksumUrl: string;
  /** The programs to take from an archive. Empty where the download is the program. */
  members: string[];
}

export function directoryOf({ name, version }: { name: string; version: string }): string {
  return `/opt/keelson/${name}-${version}`;
}

export function binOf(name: string, version: string): string {
  return `${directoryOf({ name, version })}/bin`;
}

/** A mirror's layout is upstream's host name followed by upstream's path. That has no place for a query. */
export function mirrored(url: string, mirror: string | undefined): string {
  return mirror && !url.includes('?') ? url.replace(/^https:\//, () => mirror) : url;
}

function releaseUrl(repository: string, version: string): string {
  return `https://github.com/${repository}/releases/download/v${version}`;
}

/** containerd's usual build needs glibc 2.35. */
function needsStaticContainerd({ glibc = '0.0' }: Platform): boolean {
  const [major = 0, minor = 0] = glibc.split('.').map(Number);
  return major * 1000 + minor < 2035;
}

function kubeRouter(version: string, arch: Architecture | undefined): Artifact {
  const release = releaseUrl('cloudnativelabs/kube-router', version);
  const checksums = isAtLeast(version, '2.11') ? 'checksums.txt' : `kube-router_${version}_checksums.txt`;
  return {
    name: 'kube-router',
    version,
    url: `${release}/kube-router_${version}_linux_${arch}.tar.gz`,
    checksumUrl: `${release}/${checksums}`,
    members: ['kube-router'],
  };
}

export function artifactsOf(node: NodeSpec, { versions }: Release, facts: Platform): Artifact[] {
  const arch = architectureOf(facts);
  const kubernetes = [
    ...NODE_PROGRAMS,
    ...(node.role.includes('controlplane') ? CONTROL_PLANE_PROGRAMS : []),
  ];

  const artifacts = kubernetes.map((name): Artifact => {
    const url = `https://dl.k8s.io/release/v${versions.kubernetes}/bin/linux/${arch}/${name}`;
    return { name, version: versions.kubernetes, url, checksumUrl: `${url}.sha256`, members: [] };
  });

  const build = needsStaticContainerd(facts) ? 'containerd-static' : 'containerd';
  const containerd = `${releaseUrl('containerd/containerd', versions.containerd)}/${build}-${versions.containerd}-linux-${arch}.tar.gz`;
  const runc = releaseUrl('opencontainers/runc', versions.runc);
  const cni = `${releaseUrl('containernetworking/plugins', versions.cni_plugins)}/cni-plugins-linux-${arch}-v${versions.cni_plugins}.tgz`;
  artifacts.push(
    {
      name: 'containerd',
      version: versions.containerd,
      url: containerd,
      checksumUrl: `${containerd}.sha256sum`,
      members: ['bin/containerd', 'bin/containerd-shim-runc-v2', 'bin/ctr'],
    },
    {
      name: 'runc',
      version: versions.runc,
      url: `${runc}/runc.${arch}`,
      checksumUrl: `${runc}/runc.sha256sum`,
      members: [],
    },
    {
      name: 'cni-plugins',
      version: versions.cni_plugins,
      url: cni,
      checksumUrl: `${cni}.sha256`,
      members: ['bridge', 'host-local', 'loopback', 'portmap', 'bandwidth'],
    },
  );

  if (versions.kube_router) artifacts.push(kubeRouter(versions.kube_router, arch));

  if (node.role.includes('etcd')) {
    const etcd = releaseUrl('etcd-io/etcd', versions.etcd);
    const folder = `etcd-v${versions.etcd}-linux-${arch}`;
    artifacts.push({
      name: 'etcd',
      version: versions.etcd,
      url: `${etcd}/${folder}.tar.gz`,
      checksumUrl: `${etcd}/SHA256SUMS`,
      members: ['etcd', 'etcdctl', 'etcdutl'].map((program) => `${folder}/${program}`),
    });
  }
  return artifacts;
}

/** Upstreams publish a bare digest, or `digest  name` lines, the latter also inside a signed message. */
export function findDigest(checksums: string, url: string): string | undefined {
  const file = url.slice(url.lastIndexOf('/') + 1);
  for (const [, digest, name] of checksums.matchAll(/^([0-9a-f]{64})(?:[ \t]+\*?(\S+))?[ \t\r]*$/gim)) {
    if (name === undefined || name.split('/').at(-1) === file) return digest?.toLowerCase();
  }
  return undefined;
}
