import { call } from '../../base/shell.ts';
import { usesBuiltinNetwork } from '../../spec/network-settings.ts';
import type { NodeSpec, Spec } from '../../spec/schema.ts';
import { binOf } from '../artifacts.ts';
import { type Component, Folder, type HostFile, type RenderInput } from './component.ts';
import { CONTAINERD_ROOT, labelsContainers } from './containerd.ts';
import { ETCD_ACCOUNT, etcdAccountOf } from './etcd.ts';

const MODULES: HostFile = {
  path: '/etc/modules-load.d/keelson.conf',
  mode: '644',
  content: 'overlay\nbr_netfilter\n',
};

/** Named to sort after 99-sysctl.conf, where hardening guides turn forwarding off. */
const SYSCTLS: HostFile = {
  path: '/etc/sysctl.d/zz-keelson.conf',
  mode: '644',
  content: 'net.ipv4.ip_forward = 1\nnet.bridge.bridge-nf-call-iptables = 1\n',
};

/**
 * It would take pods' interfaces off the bridge. A section of its own, so that it does not replace the owner's
 * `unmanaged-devices`.
 */
const NETWORK_MANAGER: HostFile = {
  path: '/etc/NetworkManager/conf.d/keelson.conf',
  mode: '644',
  content: '[device-keelson]\nmatch-device=interface-name:keelson*,interface-name:veth????????\nmanaged=0\n',
};

const NETWORK_MANAGER_WITH_PLUGIN: HostFile = {
  ...NETWORK_MANAGER,
  content: NETWORK_MANAGER.content.replace(
    'interface-name:keelson*',
    ['cni0', 'flannel*', 'cali*', 'tunl0'].map((name) => `interface-name:${name}`).join(','),
  ),
};

const CALICO_FILES = ['/etc/cni/net.d/calico-kubeconfig', '/opt/cni/bin/calico', '/opt/cni/bin/calico-ipam'];
/** What each plugin's pods put on a host, and cleaning takes away. */
const PLUGIN_FILES: Record<string, string[]> = {
  flannel: ['/etc/cni/net.d/10-flannel.conflist', '/opt/cni/bin/flannel'],
  canal: ['/etc/cni/net.d/10-canal.conflist', ...CALICO_FILES],
  calico: ['/etc/cni/net.d/10-calico.conflist', ...CALICO_FILES],
};

export const SYSTEM_FILE_PATHS = [MODULES, SYSCTLS, NETWORK_MANAGER].map((file) => file.path);

function selinuxCommands({ release: { versions } }: RenderInput): string[] {
  const programs = [
    binOf('containerd', versions.containerd),
    binOf('runc', versions.runc),
    binOf('kubelet', versions.kubernetes),
  ];
  const data = [
    ['container_var_lib_t', CONTAINERD_ROOT],
    ['container_var_run_t', '/run/keelson'],
    ['container_file_t', '/var/lib/kubelet/pods'],
  ] as const;
  return [
    ...programs.map((path) => call('label_for_selinux', 'container_runtime_exec_t', path)),
    ...data.flatMap(([type, path]) => [call('mkdir', '-p', path), call('label_for_selinux', type, path)]),
  ];
}

/** The data goes under the prefix, and the usual paths, which add-ons expect, become links to it. */
export function linkedFolders({ prefix_path }: Spec, node: NodeSpec): string[] {
  if (prefix_path === undefined) return [];
  return ['/var/lib/kubelet', ...(node.role.includes('etcd') ? ['/var/lib/etcd'] : [])];
}

/** Settings of the machine itself. Changing them restarts nothing. */
export function renderSystem(input: RenderInput): Component {
  const { spec, node, facts, release } = input;
  const files = [MODULES, SYSCTLS];
  const commands = [
    'load_kernel_settings',
    ...linkedFolders(spec, node).map((folder) => call('link_folder', folder, spec.prefix_path + folder)),
  ];
  if (facts.has.includes('networkManager')) {
    files.push(PLUGIN_FILES[spec.network.plugin ?? ''] ? NETWORK_MANAGER_WITH_PLUGIN : NETWORK_MANAGER);
    commands.push('reload_network_manager');
  }
  if (node.role.includes('etcd') && etcdAccountOf(spec).user === ETCD_ACCOUNT)
    commands.push(call('ensure_account', ETCD_ACCOUNT, '/var/lib/etcd'));
  if (facts.has.includes('selinux')) commands.push('restorecon -R /opt/keelson');
  if (labelsContainers(input)) commands.push(...selinuxCommands(input));
  if (!usesBuiltinNetwork(spec)) {
    commands.push(call('share_cni_plugins', binOf('cni-plugins', release.versions.cni_plugins)));
  }
  const pluginFiles = PLUGIN_FILES[spec.network.plugin ?? ''];
  if (pluginFiles) commands.push(call('claim_shared_files', ...pluginFiles));

  // On record as a file, so that a change of commands shows in the plan like any other.
  const folder = new Folder('system', input);
  folder.add('applied', `${commands.join('\n')}\n`);
  return {
    name: 'system',
    phase: 'prepare',
    isUnit: false,
    ports: [],
    files: [...files, ...folder.files],
    afterRestart: commands.join('\n'),
  };
}
