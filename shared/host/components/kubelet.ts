import { yaml } from '../../base/yaml.ts';
import { taintsOf } from '../../kube/node-metadata.ts';
import type { Facts } from '../../model/observation.ts';
import { trustBundle } from '../../pki/cluster-keys.ts';
import { KUBELET_PORT } from '../../spec/ports.ts';
import type { Spec } from '../../spec/schema.ts';
import { kubeletOf } from '../../spec/schema.ts';
import { isAtLeast } from '../../spec/version-table.ts';
import { binOf } from '../artifacts.ts';
import {
  CIPHER_SUITES,
  CONTAINERD_SOCKET,
  type Component,
  commandLine,
  configPath,
  curl,
  Folder,
  type RenderInput,
  reachable,
  STATIC_POD_DIRECTORY,
} from './component.ts';
import { reservationsOf } from './reservations.ts';

const CONFIGURATION_TYPE = { apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration' };

/** A resolver on the host's loopback, such as systemd-resolved's stub, is out of a pod's reach. */
export function isLoopback(server: string): boolean {
  return server.startsWith('127.') || server === '::1';
}

export function resolverFile(facts: Facts): string {
  const stubbed = facts.nameservers.every(isLoopback) && facts.has.includes('resolvedUpstream');
  return stubbed ? '/run/systemd/resolve/resolv.conf' : '/etc/resolv.conf';
}

function dockerConfig({ private_registries }: Spec): string {
  const auths = private_registries
    .filter(({ user }) => user)
    .map(({ url, user, password }) => [url.replace(/^http:\/\//, ''), { username: user, password }]);
  return `${JSON.stringify({ auths: Object.fromEntries(auths) })}\n`;
}

/** From 1.35 the kubelet refuses cgroup v1, unless it is told not to. */
export function acceptsCgroupV1({
  spec,
  node,
  release,
}: Pick<RenderInput, 'spec' | 'node' | 'release'>): boolean {
  const flag = kubeletOf(spec, node).extra_args['fail-cgroupv1'];
  return flag === undefined ? !isAtLeast(release.versions.kubernetes, '1.35') : /^(0|f|false)$/i.test(flag);
}

export function renderKubelet(input: RenderInput): Component {
  const { spec, node, release, keys, facts } = input;
  const settings = kubeletOf(spec, node);
  const folder = new Folder('kubelet', input);
  const ca = folder.add('ca.crt', trustBundle(keys, 'kubernetes'));
  const serving = folder.certificate('kubelet-server');
  // The kubelet looks for registry logins in its working directory.
  folder.add('config.json', dockerConfig(spec));
  const cache = spec.dns.nodelocal?.ip_address;
  const size = input.measures?.sizes[node.hostname_override];
  const configuration = {
    ...CONFIGURATION_TYPE,
    authentication: { anonymous: { enabled: false }, webhook: { enabled: true }, x509: { clientCAFile: ca } },
    authorization: { mode: 'Webhook' },
    readOnlyPort: 0,
    tlsCertFile: serving.cert,
    tlsPrivateKeyFile: serving.key,
    tlsMinVersion: 'VersionTLS12',
    tlsCipherSuites: CIPHER_SUITES,
    cgroupDriver: 'systemd',
    containerRuntimeEndpoint: `unix://${CONTAINERD_SOCKET}`,
    staticPodPath: STATIC_POD_DIRECTORY,
    volumePluginDir: '/var/lib/kubelet/volumeplugins',
    // The second serves while a node's own cache is not there yet, or no longer.
    clusterDNS: [...(cache ? [cache] : []), settings.cluster_dns_server],
    clusterDomain: settings.cluster_domain,
    resolvConf: resolverFile(facts),
    failSwapOn: settings.fail_swap_on,
    ...(size && reservationsOf(node, size)),
    podPidsLimit: 16_384,
    // Ubuntu's unattended-upgrades holds logind's limit for this at 30 seconds.
    shutdownGracePeriod: '30s',
    shutdownGracePeriodCriticalPods: '10s',
  };
  // So that no pod lands on a new node before its taints do. Later changes reach the Node through the API.
  const dropIns = configPath('kubelet', 'config.d');
  const registration = yaml({ ...CONFIGURATION_TYPE, registerWithTaints: taintsOf(node) });
  folder.files.push({ path: `${dropIns}/taints.conf`, mode: '600', content: registration, isPassive: true });
  const flags = {
    'config-dir': dropIns,
    config: folder.add('config.yaml', yaml(configuration)),
    kubeconfig: folder.kubeconfig('kubelet-client', ca),
    'hostname-override': node.hostname_override,
    'node-ip': node.internal_address,
    ...(spec.cloud_provider && { 'cloud-provider': 'external' }),
  };
  const { port = KUBELET_PORT, 'healthz-port': healthPort = 10248 } = settings.extra_args;
  return folder.unit({
    description: 'Kubernetes kubelet',
    phase: 'node',
    ports: [`${port}/tcp`, `${healthPort}/tcp`],
    after: ['keelson-containerd'],
    command: commandLine(`${binOf('kubelet', release.versions.kubernetes)}/kubelet`, flags, settings),
    environment: settings.extra_env,
    service: [
      'WorkingDirectory=/etc/keelson/kubelet',
      `ExecStartPre=/usr/bin/install -d ${STATIC_POD_DIRECTORY}`,
    ],
    health: curl(`http://${reachable(settings.extra_args['healthz-bind-address'])}:${healthPort}/healthz`),
  });
}
