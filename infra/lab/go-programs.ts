// How to build what Keelson installs by default, which neither Debian nor conda-forge has.
import { basename } from 'node:path';
import { buildGoPrograms, type GoBuild } from './go-build.ts';
import type { Log } from './layer.ts';
import type { Project } from './types.ts';

type Settings = Omit<GoBuild, 'label' | 'version'>;

const KUBERNETES = [
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kubelet',
  'kube-proxy',
  'kubectl',
];
const CNI_PLUGINS = ['main/bridge', 'main/loopback', 'ipam/host-local', 'meta/portmap', 'meta/bandwidth'];

function under(folder: string, paths: string[]): Record<string, string> {
  return Object.fromEntries(paths.map((path) => [basename(path), `${folder}/${path}`]));
}

function kubernetesStamps(version: string): Record<string, string> {
  const [gitMajor = '', gitMinor = ''] = version.split('.');
  const values = Object.entries({ gitVersion: `v${version}`, gitMajor, gitMinor });
  return Object.fromEntries(
    ['k8s.io/component-base/version', 'k8s.io/client-go/pkg/version'].flatMap((path) =>
      values.map(([name, value]) => [`${path}.${name}`, value]),
    ),
  );
}

/** What any program of Kubernetes' own module is built with. */
export function kubernetesModule(version: string): Pick<GoBuild, 'version' | 'stagedModule' | 'stamps'> {
  return { version, stagedModule: 'k8s.io/kubernetes', stamps: kubernetesStamps(version) };
}

const SETTINGS: Record<Project | 'coredns', (version: string) => Settings> = {
  kubernetes: (version) => ({
    programs: under('k8s.io/kubernetes/cmd', KUBERNETES),
    ...kubernetesModule(version),
  }),
  etcd: () => ({
    programs: {
      etcd: 'go.etcd.io/etcd/server/v3',
      etcdctl: 'go.etcd.io/etcd/etcdctl/v3',
      etcdutl: 'go.etcd.io/etcd/etcdutl/v3',
    },
  }),
  containerd: (version) => ({
    programs: under('github.com/containerd/containerd/v2/cmd', [
      'containerd',
      'containerd-shim-runc-v2',
      'ctr',
    ]),
    stamps: { 'github.com/containerd/containerd/v2/version.Version': `v${version}` },
  }),
  runc: () => ({ programs: { runc: 'github.com/opencontainers/runc' }, withSeccomp: true }),
  cni_plugins: (version) => ({
    programs: under('github.com/containernetworking/plugins/plugins', CNI_PLUGINS),
    stamps: { 'github.com/containernetworking/plugins/pkg/utils/buildversion.BuildVersion': `v${version}` },
  }),
  kube_router: (version) => ({
    programs: under('github.com/cloudnativelabs/kube-router/v2/cmd', ['kube-router']),
    stamps: { 'github.com/cloudnativelabs/kube-router/v2/pkg/version.Version': `v${version}` },
  }),
  coredns: () => ({ programs: { coredns: 'github.com/coredns/coredns' } }),
};

/** Returns the folder that holds a project's programs. */
export function buildProject(project: Project | 'coredns', version: string, log: Log): Promise<string> {
  return buildGoPrograms({ label: project, version, ...SETTINGS[project](version) }, log);
}
