import { call } from '../../base/shell.ts';
import { yaml } from '../../base/yaml.ts';
import type { Phase } from '../../contract/plan.ts';
import type { BundledImage } from '../../model/bundle.ts';
import type { EtcdOrigin } from '../../model/etcd.ts';
import type { Measures } from '../../model/measures.ts';
import type { Facts } from '../../model/observation.ts';
import type { ClusterKeys } from '../../pki/cluster-keys.ts';
import type { CertificateName, NodeCertificates } from '../../pki/node-certificates.ts';
import { API_PORT, BALANCER_PORT } from '../../spec/ports.ts';
import type { NodeSpec, Spec } from '../../spec/schema.ts';
import type { Release } from '../../spec/versions.ts';
import { environmentFile, type UnitOptions, unitFile } from '../systemd.ts';

export interface RenderInput {
  clusterId: string;
  spec: Spec;
  release: Release;
  node: NodeSpec;
  facts: Facts;
  keys: ClusterKeys;
  /** A plan is made before certificates are issued. One that is absent renders as a file that differs. */
  certificates: NodeCertificates;
  etcd?: EtcdOrigin;
  backupFormat?: number;
  measures?: Measures;
  bundle?: { images: BundledImage[] };
  /** The client URLs of etcd's present members, for a host that is to join them. They go in no file. */
  joinThrough?: string[];
  /** The spec that is being replaced, whose nodes a firewall admits until they have left. It goes in no file. */
  applied?: Spec;
}

/** In the order in which they stop. */
export const UNIT_NAMES = [
  'kubelet',
  'kube-proxy',
  'keelson-policy',
  'keelson-network',
  'kube-scheduler',
  'kube-controller-manager',
  'kube-apiserver',
  'etcd',
  'keelson-containerd',
] as const;
export const STATIC_POD_NAMES = ['haproxy', 'keelson-probe', 'kube-vip'] as const;
export const COMPONENT_NAMES = [
  ...UNIT_NAMES,
  ...STATIC_POD_NAMES,
  'system',
  'firewall',
  'keelson-backup',
] as const;
export type ComponentName = (typeof COMPONENT_NAMES)[number];

export interface HostFile {
  path: string;
  /** In octal. */
  mode: string;
  content: string;
  /** Replacing it needs no restart. */
  isPassive?: boolean;
}

/** Something that runs on a host, with every file that it reads. No file belongs to two. */
export interface Component {
  name: ComponentName;
  phase: Phase;
  isUnit: boolean;
  files: HostFile[];
  /** The paths of the files that it reads again by itself. */
  reloads?: string[];
  /** The ports that must be free before it is installed, as `6443/tcp`. */
  ports: string[];
  /** Shell that runs before any file is written, if it is to be installed or restarted. */
  beforeReplacing?: string;
  /** Shell that runs once the files are written, before a unit restarts. */
  beforeRestart?: string;
  /** Shell that waits until it is healthy. */
  afterRestart?: string;
}

export const SYSTEM_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
/** After a boot, the clients that wait for etcd and the API server would otherwise starve them on a slow host. */
export const SERVER_CPU_WEIGHT = 'CPUWeight=1000';
export const STATIC_POD_DIRECTORY = '/etc/keelson/manifests';
export const CONTAINERD_SOCKET = '/run/keelson/containerd/containerd.sock';

export function configPath(name: ComponentName, file: string): string {
  return `/etc/keelson/${name}/${file}`;
}

export function staticPodPath(name: ComponentName): string {
  return `${STATIC_POD_DIRECTORY}/${name}.yaml`;
}

export function unitPath(name: ComponentName): string {
  return `/etc/systemd/system/${name}.service`;
}

/** The host's own API server, or else its load balancer. */
export function localApiUrl({ role }: NodeSpec): string {
  return `https://127.0.0.1:${role.includes('controlplane') ? API_PORT : BALANCER_PORT}`;
}

/** Collects a component's files, and hands back the path of each for its flags. */
export class Folder {
  readonly files: HostFile[] = [];

  constructor(
    readonly name: ComponentName,
    private readonly input: RenderInput,
    private readonly mode = '600',
  ) {}

  add(file: string, content: string, mode = this.mode): string {
    const path = configPath(this.name, file);
    this.files.push({ path, mode, content });
    return path;
  }

  certificate(name: CertificateName, chain = ''): { cert: string; key: string } {
    const pair = this.input.certificates[name];
    return {
      cert: this.add(`${name}.crt`, pair ? pair.certificate + chain : 'not issued yet'),
      key: this.add(`${name}.key`, pair?.key ?? 'not issued yet'),
    };
  }

  kubeconfig(certificate: CertificateName, caPath: string): string {
    const { cert, key } = this.certificate(certificate);
    const cluster = { server: localApiUrl(this.input.node), 'certificate-authority': caPath };
    return this.add(
      'kubeconfig',
      yaml({
        apiVersion: 'v1',
        kind: 'Config',
        clusters: [{ name: 'local', cluster }],
        users: [{ name: 'local', user: { 'client-certificate': cert, 'client-key': key } }],
        contexts: [{ name: 'local', context: { cluster: 'local', user: 'local' } }],
        'current-context': 'local',
      }),
    );
  }

  /** Completes a component that runs under systemd. */
  unit(options: ServiceOptions): Component {
    const { phase, ports, environment, health, healthSeconds = 120, beforeRestart, ...unit } = options;
    const environmentPath = this.add('environment', environmentFile(environment));
    const content = unitFile({ ...unit, environmentPath });
    return {
      name: this.name,
      phase,
      isUnit: true,
      ports,
      files: [...this.files, { path: unitPath(this.name), mode: '600', content }],
      beforeRestart,
      afterRestart: call('await_health', this.name, this.name, healthSeconds, ...health),
    };
  }
}

interface ServiceOptions
  extends Omit<UnitOptions, 'environmentPath'>,
    Pick<Component, 'phase' | 'ports' | 'beforeRestart'> {
  environment: string[];
  /** A command that succeeds once it is healthy. */
  health: string[];
  healthSeconds?: number;
}

/** Forward secrecy and authenticated encryption alone. TLS 1.3 has no others. */
export const CIPHER_SUITES = ['ECDSA', 'RSA'].flatMap((signature) =>
  ['AES_128_GCM_SHA256', 'AES_256_GCM_SHA384', 'CHACHA20_POLY1305_SHA256'].map(
    (cipher) => `TLS_ECDHE_${signature}_WITH_${cipher}`,
  ),
);

export type Flags = Record<string, string | number | boolean>;

type UserFlags = Pick<Spec['services']['scheduler'], 'extra_args' | 'extra_args_array'>;

/** `extra_args` replace our flags, and `extra_args_array` follows them. Sorted, so that reordering restarts nothing. */
export function commandLine(program: string, flags: Flags, user: UserFlags): string[] {
  const sorted = <Value>(map: Record<string, Value> = {}): [string, Value][] =>
    Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1));
  return [
    program,
    ...sorted({ ...flags, ...user.extra_args }).map(([name, value]) => `--${name}=${value}`),
    ...sorted(user.extra_args_array).flatMap(([name, values]) => values.map((value) => `--${name}=${value}`)),
  ];
}

export function curl(url: string, ...options: string[]): string[] {
  return ['curl', '--disable', '-fsS', '--noproxy', '*', '--max-time', '3', ...options, url];
}

/** Where to dial a listener that is bound to `address`, which a user may have set. */
export function reachable(address: string | undefined): string {
  return address === undefined || ['', '0.0.0.0', '::'].includes(address) ? '127.0.0.1' : address;
}

export function needsRestart({ reloads = [] }: Component, { path, isPassive }: HostFile): boolean {
  return !isPassive && !reloads.includes(path);
}
