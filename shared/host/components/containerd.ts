import { usesBuiltinNetwork } from '../../spec/network-settings.ts';
import type { Spec } from '../../spec/schema.ts';
import { isAtLeast } from '../../spec/version-table.ts';
import { binOf } from '../artifacts.ts';
import { proxyEnvironment } from '../proxy.ts';
import {
  CONTAINERD_SOCKET,
  type Component,
  configPath,
  Folder,
  type RenderInput,
  SYSTEM_PATH,
} from './component.ts';

export const CONTAINERD_ROOT = '/var/lib/keelson/containerd';

type Registry = Spec['private_registries'][number];

export function registryHost({ url }: Registry): string {
  return url.replace(/^http:\/\//, '').split('/')[0] ?? url;
}

/** JSON's strings, numbers, booleans and lists are also TOML's. */
function table(name: string, values: Record<string, string | number | boolean | string[]>): string {
  const lines = Object.entries(values).map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`);
  return `${name && `[${name}]\n`}${lines.join('')}`;
}

/** Where SELinux is enforcing and the policy is missing, it is installed first. */
export function labelsContainers({ facts: { has } }: Pick<RenderInput, 'facts'>): boolean {
  return has.includes('selinux') && (has.includes('containerPolicy') || has.includes('selinuxEnforcing'));
}

/** The newest that this containerd reads. */
function formatOf({ release }: RenderInput): number {
  return 2 + ['2.0', '2.3'].filter((minor) => isAtLeast(release.versions.containerd, minor)).length;
}

/** containerd pulls the sandbox image itself, without the kubelet's logins. */
function sandboxLogin({ spec, release }: RenderInput): Registry | undefined {
  const { pause } = release.images;
  const closeness = ({ url }: Registry): number => {
    const prefix = url.replace(/^http:\/\//, '');
    return pause.startsWith(`${prefix}/`) ? prefix.length : 0;
  };
  return spec.private_registries
    .filter((entry) => entry.user && pause.startsWith(`${registryHost(entry)}/`))
    .sort((a, b) => closeness(b) - closeness(a))[0];
}

function configuration(input: RenderInput): string {
  const { spec, release } = input;
  const format = formatOf(input);
  const [runtime, images] = ['runtime', 'images'].map((part) =>
    format === 2 ? 'plugins."io.containerd.grpc.v1.cri"' : `plugins."io.containerd.cri.v1.${part}"`,
  );
  const [plugins, conf_dir] = usesBuiltinNetwork(spec)
    ? [binOf('cni-plugins', release.versions.cni_plugins), '/run/keelson/cni']
    : ['/opt/cni/bin', '/etc/cni/net.d'];
  const login = format < 4 ? sandboxLogin(input) : undefined;
  return [
    table('', { version: format, root: CONTAINERD_ROOT, state: '/run/keelson/containerd' }),
    ...(format < 4
      ? [table('grpc', { address: CONTAINERD_SOCKET })]
      : [
          table('plugins."io.containerd.server.v1.grpc"', { address: CONTAINERD_SOCKET }),
          table('plugins."io.containerd.server.v1.ttrpc"', { address: `${CONTAINERD_SOCKET}.ttrpc` }),
        ]),
    table('plugins."io.containerd.internal.v1.opt"', { path: `${CONTAINERD_ROOT}/opt` }),
    table('plugins."io.containerd.nri.v1.nri"', { socket_path: '/run/keelson/nri/nri.sock' }),
    table(`${runtime}`, {
      ...(format === 2 && { sandbox_image: release.images.pause }),
      enable_selinux: labelsContainers(input),
      restrict_oom_score_adj: spec.services.containerd.restrict_oom_score_adj,
    }),
    table(`${runtime}.cni`, {
      ...(isAtLeast(release.versions.containerd, '2.1') ? { bin_dirs: [plugins] } : { bin_dir: plugins }),
      conf_dir,
    }),
    table(`${runtime}.containerd.runtimes.runc`, { runtime_type: 'io.containerd.runc.v2' }),
    table(`${runtime}.containerd.runtimes.runc.options`, {
      BinaryName: `${binOf('runc', release.versions.runc)}/runc`,
      Root: '/run/keelson/runc',
      SystemdCgroup: true,
    }),
    ...(format === 2 ? [] : [table(`${images}.pinned_images`, { sandbox: release.images.pause })]),
    table(`${images}.registry`, { config_path: configPath('keelson-containerd', 'hosts') }),
    ...(login
      ? [
          table(`${images}.registry.configs.${JSON.stringify(registryHost(login))}.auth`, {
            username: login.user ?? '',
            password: login.password ?? '',
          }),
        ]
      : []),
  ].join('\n');
}

/** A hosts.toml by registry. In the newest format a login is a header, which goes to the registry's token server too. */
function registryFiles(input: RenderInput): Map<string, string> {
  const login = formatOf(input) >= 4 ? sandboxLogin(input) : undefined;
  const plainHttp = input.spec.private_registries
    .filter(({ url }) => url.startsWith('http://'))
    .map(registryHost);
  const fileOf = (host: string): string => {
    const server = `http://${host}`;
    const section = plainHttp.includes(host) ? `host.${JSON.stringify(server)}` : undefined;
    const basic =
      login &&
      registryHost(login) === host &&
      Buffer.from(`${login.user}:${login.password}`).toString('base64');
    return [
      ...(section ? [table('', { server }), table(section, {})] : []),
      ...(basic
        ? [table(section ? `${section}.header` : 'header', { Authorization: `Basic ${basic}` })]
        : []),
    ].join('');
  };
  return new Map([...plainHttp, ...(login ? [registryHost(login)] : [])].map((host) => [host, fileOf(host)]));
}

/** It shares no unit, socket or folder with a containerd that Docker may have brought. */
export function renderContainerd(input: RenderInput): Component {
  const { spec, release } = input;
  const folder = new Folder('keelson-containerd', input);
  const bin = binOf('containerd', release.versions.containerd);
  for (const [host, content] of registryFiles(input)) folder.add(`hosts/${host}/hosts.toml`, content);
  const environment = [`PATH=${bin}:${SYSTEM_PATH}`];
  if (spec.trusted_ca) {
    folder.add('trust/ca.crt', spec.trusted_ca);
    environment.push(
      `SSL_CERT_DIR=${configPath('keelson-containerd', 'trust')}:/etc/ssl/certs:/etc/pki/tls/certs`,
    );
  }
  return folder.unit({
    description: 'containerd for Kubernetes',
    phase: 'node',
    ports: [],
    command: [`${bin}/containerd`, `--config=${folder.add('config.toml', configuration(input))}`],
    environment: [...environment, ...proxyEnvironment(spec), ...spec.services.containerd.extra_env],
    // Containers keep running through a restart.
    service: [
      'Type=notify',
      'TimeoutStartSec=600',
      'KillMode=process',
      'Delegate=yes',
      'TasksMax=infinity',
      'OOMScoreAdjust=-999',
    ],
    health: [`${bin}/ctr`, `--address=${CONTAINERD_SOCKET}`, '--timeout=3s', 'version'],
  });
}
