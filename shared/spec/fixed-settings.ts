import { hasExternalEtcd, type Spec } from './schema.ts';

/** Settings that are written into the cluster's data, so that changing one would break what runs. */
const FIXED_SETTINGS: Record<string, (spec: Spec) => string | undefined> = {
  'services.kube-controller.cluster_cidr': (spec) => spec.services['kube-controller'].cluster_cidr,
  'services.kube-api.service_cluster_ip_range': (spec) => spec.services['kube-api'].service_cluster_ip_range,
  'services.kube-api.extra_args.etcd-prefix': (spec) => spec.services['kube-api'].extra_args['etcd-prefix'],
  'services.kubelet.cluster_domain': (spec) => spec.services.kubelet.cluster_domain,
  'services.kubelet.cluster_dns_server': (spec) => spec.services.kubelet.cluster_dns_server,
  'services.etcd.path': (spec) => (hasExternalEtcd(spec) ? spec.services.etcd.path : undefined),
  prefix_path: (spec) => spec.prefix_path,
  'network.plugin': (spec) => spec.network.plugin ?? 'builtin',
};

export function fixedSettingsOf(spec: Spec): Record<string, string | undefined> {
  return Object.fromEntries(Object.entries(FIXED_SETTINGS).map(([path, read]) => [path, read(spec)]));
}
