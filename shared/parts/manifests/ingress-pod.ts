// The fields of `ingress` that mean the same for each controller.
import type { KubeObject } from '../../base/kube-object.ts';
import { blocksShape, namedShape } from '../../spec/blocks/addons.ts';
import { readStructure } from '../../spec/kube-yaml.ts';
import type { Spec } from '../../spec/schema.ts';
import { containerOf, place, setVariables, tolerate, type Workload, workloadOf } from './workloads.ts';

export type Ingress = NonNullable<Spec['ingress']>;

const ON_WORKERS = {
  nodeAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: {
      nodeSelectorTerms: [
        { matchExpressions: [{ key: 'node-role.kubernetes.io/worker', operator: 'Exists' }] },
      ],
    },
  },
};

export function runOnWorkers(pod: Workload['template']['spec'], ingress: Ingress): void {
  const isOnHost = ingress.network_mode === 'hostNetwork';
  pod.affinity = ON_WORKERS;
  pod.dnsPolicy = ingress.dns_policy ?? (isOnHost ? 'ClusterFirstWithHostNet' : 'ClusterFirst');
  if (isOnHost) pod.hostNetwork = true;
}

export function addUserSettings(
  controller: KubeObject,
  containerName: string,
  ingress: Ingress,
  priorityClassName?: string,
): void {
  const workload = workloadOf(controller);
  const container = containerOf(workload, containerName);
  setVariables(container, readStructure(ingress.extra_envs, namedShape) ?? []);
  container.volumeMounts?.push(...(readStructure(ingress.extra_volume_mounts, blocksShape) ?? []));
  workload.template.spec.volumes?.push(...(readStructure(ingress.extra_volumes, blocksShape) ?? []));
  if (!ingress.tolerations) tolerate(controller, [{ operator: 'Exists' }]);
  place(controller, ingress, priorityClassName);
}

export function classAnnotations({ default_ingress_class = true }: Ingress): Record<string, string> {
  return { 'ingressclass.kubernetes.io/is-default-class': String(default_ingress_class) };
}
