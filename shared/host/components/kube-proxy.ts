import { trustBundle } from '../../pki/cluster-keys.ts';
import type { Spec } from '../../spec/schema.ts';
import { binOf } from '../artifacts.ts';
import { restartWithApiServerKeys } from './api-server-keys.ts';
import { type Component, commandLine, curl, Folder, type RenderInput, reachable } from './component.ts';

/** Always set, because upstream's default is to change. */
export function proxyModeOf({ services }: Spec): string {
  return services.kubeproxy.extra_args['proxy-mode'] || 'iptables';
}

export function renderKubeProxy(input: RenderInput): Component {
  const { spec, node, release, keys } = input;
  const settings = spec.services.kubeproxy;
  const folder = new Folder('kube-proxy', input);
  const flags = {
    kubeconfig: folder.kubeconfig('kube-proxy', folder.add('ca.crt', trustBundle(keys, 'kubernetes'))),
    'hostname-override': node.hostname_override,
    'bind-address': node.internal_address,
    'cluster-cidr': spec.services['kube-controller'].cluster_cidr,
    'proxy-mode': proxyModeOf(spec),
  };
  restartWithApiServerKeys(folder, input);
  const [address, port = 10256] = (settings.extra_args['healthz-bind-address'] ?? '').split(':');
  const program = `${binOf('kube-proxy', release.versions.kubernetes)}/kube-proxy`;
  return folder.unit({
    description: 'Kubernetes service proxy',
    phase: 'node',
    ports: [`${port}/tcp`],
    after: ['kubelet'],
    command: commandLine(program, flags, settings),
    environment: settings.extra_env,
    health: curl(`http://${reachable(address)}:${port}/livez`),
  });
}
