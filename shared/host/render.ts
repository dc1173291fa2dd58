import type { BundledImage } from '../model/bundle.ts';
import { backupSettingsOf } from '../spec/backup-settings.ts';
import { usesBuiltinNetwork } from '../spec/network-settings.ts';
import { probesNetwork } from '../spec/probe.ts';
import type { NodeSpec } from '../spec/schema.ts';
import { type Artifact, architectureOf, artifactsOf } from './artifacts.ts';
import { BACKUP_UNIT_PATHS, renderBackup } from './components/backup.ts';
import { renderBalancer } from './components/balancer.ts';
import {
  COMPONENT_NAMES,
  type Component,
  type ComponentName,
  configPath,
  type RenderInput,
  STATIC_POD_NAMES,
  staticPodPath,
  UNIT_NAMES,
  unitPath,
} from './components/component.ts';
import { renderContainerd } from './components/containerd.ts';
import { renderControlPlane } from './components/control-plane.ts';
import { renderEtcd } from './components/etcd.ts';
import { hasFirewall, renderFirewall } from './components/firewall.ts';
import { renderKubeProxy } from './components/kube-proxy.ts';
import { renderKubeVip } from './components/kube-vip.ts';
import { renderKubelet } from './components/kubelet.ts';
import { renderPodNetwork, renderPolicyEnforcer } from './components/pod-network.ts';
import { renderProbe } from './components/probe.ts';
import { renderSystem, SYSTEM_FILE_PATHS } from './components/system.ts';
import { type Lack, lacksOf } from './packages.ts';

export interface HostRendering {
  /** What has to come from the distribution first. */
  lacks: Lack[];
  artifacts: Artifact[];
  /** Those of a bundle. Any pod may land on any node, so each has them all. */
  images: BundledImage[];
  /** In the order in which they start. */
  components: Component[];
}

/** Every file that Keelson may write outside its own folders. */
export const OUTSIDE_FILES = [...UNIT_NAMES.map(unitPath), ...SYSTEM_FILE_PATHS, ...BACKUP_UNIT_PATHS];

/** Undefined for a file that is not Keelson's, such as a static pod that the user added. */
export function componentOfPath(path: string): ComponentName | undefined {
  if (SYSTEM_FILE_PATHS.includes(path)) return 'system';
  if (BACKUP_UNIT_PATHS.includes(path)) return 'keelson-backup';
  return COMPONENT_NAMES.find(
    (name) =>
      path.startsWith(configPath(name, '')) ||
      path === unitPath(name) ||
      (path === staticPodPath(name) && STATIC_POD_NAMES.some((pod) => pod === name)),
  );
}

/** The units that a node cannot do without, for whoever has no rendering. */
export function unitsOf(
  { release, spec }: Pick<RenderInput, 'spec' | 'release'>,
  { role }: NodeSpec,
): ComponentName[] {
  const isControlPlane = role.includes('controlplane');
  const conditions: Partial<Record<ComponentName, boolean>> = {
    etcd: role.includes('etcd'),
    'kube-apiserver': isControlPlane,
    'kube-controller-manager': isControlPlane,
    'kube-scheduler': isControlPlane,
    'keelson-network': usesBuiltinNetwork(spec),
    'keelson-policy': release.versions.kube_router !== undefined,
  };
  return UNIT_NAMES.filter((name) => conditions[name] ?? true);
}

/** All that a host should hold. Pure: the same input always gives the same bytes. */
export function renderHost(input: RenderInput): HostRendering {
  const { spec, node, release, facts } = input;
  const isControlPlane = node.role.includes('controlplane');
  const enforcer = release.versions.kube_router;
  const takesBackups = node.role.includes('etcd') && backupSettingsOf(spec).isScheduled;
  return {
    lacks: lacksOf(input),
    artifacts: artifactsOf(node, release, facts),
    images: input.bundle?.images.filter(({ architecture }) => architecture === architectureOf(facts)) ?? [],
    components: [
      renderSystem(input),
      ...(hasFirewall(facts) ? [renderFirewall(input)] : []),
      ...(takesBackups ? [renderBackup(input)] : []),
      ...(node.role.includes('etcd') ? [renderEtcd(input)] : []),
      ...(isControlPlane ? renderControlPlane(input) : []),
      renderContainerd(input),
      renderKubelet(input),
      ...(isControlPlane ? [] : [renderBalancer(input)]),
      ...(usesBuiltinNetwork(spec) ? [renderPodNetwork(input)] : []),
      renderKubeProxy(input),
      ...(enforcer ? [renderPolicyEnforcer(input, enforcer)] : []),
      ...(probesNetwork(spec) ? [renderProbe(input)] : []),
      ...(isControlPlane && spec.kube_vip ? [renderKubeVip(input, spec.kube_vip)] : []),
    ],
  };
}
