import { yaml } from '../../base/yaml.ts';
import { activeOf, trustBundle } from '../../pki/cluster-keys.ts';
import { encryptionConfiguration } from '../../pki/encryption.ts';
import { frontProxyUserOf } from '../../pki/node-certificates.ts';
import { admissionPlugins } from '../../spec/admission.ts';
import { API_PORT } from '../../spec/ports.ts';
import type { Spec } from '../../spec/schema.ts';
import { binOf } from '../artifacts.ts';
import { configuredFlags } from './api-server-flags.ts';
import { restartWithApiServerKeys } from './api-server-keys.ts';
import {
  CIPHER_SUITES,
  type Component,
  commandLine,
  curl,
  type Flags,
  Folder,
  type RenderInput,
  reachable,
  SERVER_CPU_WEIGHT,
} from './component.ts';
import { etcdClientUrl, etcdMembers, LOCAL_ETCD_URL } from './etcd.ts';

function renderApiServer(input: RenderInput): Component {
  const { spec, node, release, keys } = input;
  const settings = spec.services['kube-api'];
  const folder = new Folder('kube-apiserver', input);
  const ca = folder.add('ca.crt', trustBundle(keys, 'kubernetes'));
  // While CAs change, clients that know only the old one still find a path to it.
  const serving = folder.certificate(
    'apiserver',
    keys.rotation?.stage === 'active' ? keys.rotation.bridge : undefined,
  );
  const etcd = folder.certificate('apiserver-etcd-client');
  const kubelet = folder.certificate('apiserver-kubelet-client');
  const frontProxy = folder.certificate('front-proxy-client');
  const publicKeys = keys.serviceAccount.entries.map((entry) => entry.publicKey).join('');
  const flags: Flags = {
    'advertise-address': node.internal_address,
    'secure-port': API_PORT,
    'allow-privileged': true,
    'anonymous-auth': false,
    profiling: false,
    'client-ca-file': ca,
    'tls-cert-file': serving.cert,
    'tls-private-key-file': serving.key,
    'tls-min-version': 'VersionTLS12',
    'tls-cipher-suites': CIPHER_SUITES.join(','),
    // A server that lists every member stalls whenever one of them goes silent.
    'etcd-servers': node.role.includes('etcd')
      ? LOCAL_ETCD_URL
      : etcdMembers(spec).map(etcdClientUrl).join(','),
    'etcd-cafile': folder.add('etcd-ca.crt', trustBundle(keys, 'etcd')),
    'etcd-certfile': etcd.cert,
    'etcd-keyfile': etcd.key,
    'encryption-provider-config': folder.add('encryption.yaml', yaml(encryptionConfiguration(spec, keys))),
    'kubelet-certificate-authority': ca,
    'kubelet-client-certificate': kubelet.cert,
    'kubelet-client-key': kubelet.key,
    'kubelet-preferred-address-types': 'InternalIP',
    'service-account-issuer': activeOf(keys.issuers),
    ...(keys.audiences && { 'api-audiences': keys.audiences }),
    'service-account-key-file': folder.add('service-account.pub', publicKeys),
    'service-account-signing-key-file': folder.add(
      'service-account.key',
      activeOf(keys.serviceAccount).privateKey,
    ),
    'service-cluster-ip-range': settings.service_cluster_ip_range,
    'service-node-port-range': settings.service_node_port_range,
    'requestheader-client-ca-file': folder.add('front-proxy-ca.crt', trustBundle(keys, 'frontProxy')),
    'requestheader-allowed-names': frontProxyUserOf(keys),
    'requestheader-username-headers': 'X-Remote-User',
    'requestheader-group-headers': 'X-Remote-Group',
    'requestheader-extra-headers-prefix': 'X-Remote-Extra-',
    'proxy-client-cert-file': frontProxy.cert,
    'proxy-client-key-file': frontProxy.key,
    ...configuredFlags(spec, (name, content) => folder.add(name, content)),
    // Otherwise open watches hold up every restart for a minute.
    'shutdown-watch-termination-grace-period': '2s',
  };
  const extra_args = { ...settings.extra_args, 'enable-admission-plugins': admissionPlugins(spec) };
  return folder.unit({
    description: 'Kubernetes API server',
    phase: 'controlplane',
    ports: [`${API_PORT}/tcp`],
    after: ['etcd'],
    command: commandLine(`${binOf('kube-apiserver', release.versions.kubernetes)}/kube-apiserver`, flags, {
      ...settings,
      extra_args,
    }),
    environment: settings.extra_env,
    service: ['OOMScoreAdjust=-998', SERVER_CPU_WEIGHT, 'TimeoutStopSec=20'],
    health: curl(
      `https://127.0.0.1:${API_PORT}/readyz`,
      '--cacert',
      ca,
      '--cert',
      kubelet.cert,
      '--key',
      kubelet.key,
    ),
    healthSeconds: 180,
  });
}

interface ControllerOptions {
  description: string;
  port: number;
  settings: Spec['services']['scheduler'];
  kubeconfig: string;
  flags?: Flags;
}

/** What the controller manager and the scheduler have in common. */
function controller(folder: Folder, input: RenderInput, options: ControllerOptions): Component {
  const { settings, kubeconfig } = options;
  const port = settings.extra_args['secure-port'] ?? options.port;
  const flags = {
    kubeconfig,
    'authentication-kubeconfig': kubeconfig,
    'authorization-kubeconfig': kubeconfig,
    'bind-address': '127.0.0.1',
    profiling: false,
    ...options.flags,
  };
  restartWithApiServerKeys(folder, input);
  const program = `${binOf(folder.name, input.release.versions.kubernetes)}/${folder.name}`;
  return folder.unit({
    description: options.description,
    phase: 'controlplane',
    ports: [`${port}/tcp`],
    after: ['kube-apiserver'],
    command: commandLine(program, flags, settings),
    environment: settings.extra_env,
    // It serves with a certificate of its own making, and the probe sends it nothing.
    health: curl(`https://${reachable(settings.extra_args['bind-address'])}:${port}/healthz`, '--insecure'),
  });
}

function renderControllerManager(input: RenderInput): Component {
  const { keys, spec } = input;
  const settings = spec.services['kube-controller'];
  const folder = new Folder('kube-controller-manager', input);
  const ca = folder.add('ca.crt', trustBundle(keys, 'kubernetes'));
  const signer = activeOf(keys.authorities.kubernetes);
  return controller(folder, input, {
    description: 'Kubernetes controller manager',
    port: 10257,
    settings,
    kubeconfig: folder.kubeconfig('controller-manager', ca),
    flags: {
      'allocate-node-cidrs': true,
      'cluster-cidr': settings.cluster_cidr,
      'service-cluster-ip-range': settings.service_cluster_ip_range,
      'root-ca-file': ca,
      'cluster-signing-cert-file': folder.add('signer.crt', signer.certificate),
      'cluster-signing-key-file': folder.add('signer.key', signer.key),
      'service-account-private-key-file': folder.add(
        'service-account.key',
        activeOf(keys.serviceAccount).privateKey,
      ),
      'use-service-account-credentials': true,
      'terminated-pod-gc-threshold': 1000,
      // The default is under /usr, which it would create and which some systems mount read-only.
      'flex-volume-plugin-dir': '/var/lib/kubelet/volumeplugins',
    },
  });
}

function renderScheduler(input: RenderInput): Component {
  const folder = new Folder('kube-scheduler', input);
  return controller(folder, input, {
    description: 'Kubernetes scheduler',
    port: 10259,
    settings: input.spec.services.scheduler,
    kubeconfig: folder.kubeconfig('scheduler', folder.add('ca.crt', trustBundle(input.keys, 'kubernetes'))),
  });
}

export function renderControlPlane(input: RenderInput): Component[] {
  return [renderApiServer(input), renderControllerManager(input), renderScheduler(input)];
}
