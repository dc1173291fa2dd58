// Which of RKE's containers make way for which of Keelson's units.
import type { Change } from '../../contract/plan.ts';
import type { Facts } from '../../model/observation.ts';
import type { Component, ComponentName } from '../components/component.ts';

/** In the order in which they start. */
const REPLACED: Partial<Record<ComponentName, string[]>> = {
  etcd: ['etcd', 'etcd-rolling-snapshots'],
  'kube-apiserver': ['kube-apiserver'],
  'kube-controller-manager': ['kube-controller-manager'],
  'kube-scheduler': ['kube-scheduler'],
  'kube-proxy': ['nginx-proxy', 'kube-proxy'],
  kubelet: ['kubelet'],
};

export const RKE_CONTAINERS = Object.values(REPLACED).flat();

/** Those that run, or that Docker would start again. */
export function containersInTheWay({ name }: Component, { rke }: Facts): string[] {
  return (REPLACED[name] ?? []).filter((container) => rke?.containers[container]);
}

export function handoverSubject(name: ComponentName): string {
  return `RKE's ${name}`;
}

export function handoverChanges(components: Component[], facts: Facts): Change[] {
  return components
    .filter((component) => containersInTheWay(component, facts).length > 0)
    .map(({ name, phase }) => ({
      phase,
      action: 'stop',
      subject: handoverSubject(name),
      details: ['kept for a way back'],
    }));
}
