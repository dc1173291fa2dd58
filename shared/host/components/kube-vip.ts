import { sha256 } from '../../base/digest.ts';
import { call } from '../../base/shell.ts';
import { yaml } from '../../base/yaml.ts';
import { renderKubeconfig } from '../../kube/kubeconfig.ts';
import { trustBundle } from '../../pki/cluster-keys.ts';
import type { KubeVipSpec } from '../../spec/blocks/kube-vip.ts';
import { apiAddressOf, imageOf, podNameOf, timeoutSecondsOf } from '../../spec/kube-vip/settings.ts';
import { API_PORT } from '../../spec/ports.ts';
import { interfaceOn } from '../kube-vip/interfaces.ts';
import { kubeVipPod, OWN_KUBECONFIG, settingsOn } from '../kube-vip/manifest.ts';
import { type Component, configPath, Folder, type RenderInput, staticPodPath } from './component.ts';

/** Tells the host's scripts which address to take off the interfaces, even once the spec names another or none. */
export const ADDRESS_RECORD = configPath('kube-vip', 'address');

export function addressRecord(address: string): string {
  return `${address}\n`;
}

/** How the names of the Pod's folders in /var/log/pods start. */
export function logPatternOf(settings: KubeVipSpec): string {
  const { name, namespace } = podNameOf(settings);
  return `${namespace}_${name}-`;
}

/** A static Pod that talks to its own host's API server, as an identity of its own. */
export function renderKubeVip(input: RenderInput, clusterSettings: KubeVipSpec): Component {
  const { spec, node, facts, keys, certificates } = input;
  const settings: KubeVipSpec = {
    ...settingsOn(node, clusterSettings),
    vip_interface: interfaceOn(node, clusterSettings, facts),
    image: imageOf(clusterSettings, spec.private_registries),
  };
  const folder = new Folder('kube-vip', input);
  folder.add('address', addressRecord(apiAddressOf(spec) ?? ''));
  const link = settings.kubeconfig_path === OWN_KUBECONFIG ? undefined : settings.kubeconfig_path;
  if (link) folder.add('link', `${link}\n`);
  // Only this one file is mounted, so the certificates are inside it.
  const kubeconfig = renderKubeconfig({
    cluster: 'local',
    server: `https://127.0.0.1:${API_PORT}`,
    ca: trustBundle(keys, 'kubernetes'),
    user: 'kube-vip',
    credentials: certificates['kube-vip'] ?? { certificate: '', key: '' },
  });
  folder.add('kubeconfig', yaml(kubeconfig));

  const revision = sha256(JSON.stringify(folder.files)).slice(0, 16);
  const pod = kubeVipPod(settings, { node, revision, isSelinux: facts.has.includes('selinux') });
  return {
    name: 'kube-vip',
    phase: 'kube-vip',
    isUnit: false,
    ports: [`${settings.prometheus_server?.split(':').at(-1)}/tcp`],
    files: [...folder.files, { path: staticPodPath('kube-vip'), mode: '600', content: yaml(pod) }],
    beforeReplacing: [link ? call('require_free_for_link', link) : '', 'retire_kube_vip'].join('\n'),
    beforeRestart: 'link_kubeconfig',
    afterRestart: call(
      'await_kube_vip',
      logPatternOf(settings),
      settings.image ?? '',
      timeoutSecondsOf(settings),
    ),
  };
}
