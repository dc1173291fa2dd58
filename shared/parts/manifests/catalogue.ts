// The add-ons that others maintain, and which of them a spec asks for.
import type { KubeObject } from '../../base/kube-object.ts';
import type { Manifest } from '../../model/manifests.ts';
import type { Spec } from '../../spec/schema.ts';
import { isOlder, type VersionRow } from '../../spec/version-table.ts';
import { essentialTolerations } from '../addons/placement.ts';
import digests from './digests.json' with { type: 'json' };
import { patchIngress } from './ingress.ts';
import { patchLocalPath } from './local-path.ts';
import { patchCalico, patchCanal, patchFlannel } from './network.ts';
import { containerOf, find, place, setFlags, setImages, tolerate, workloadOf } from './workloads.ts';

export interface Upstream {
  field: string;
  /** `{version}` stands for the value in `column` of the version table. */
  url: string;
  column?: keyof VersionRow;
  isWanted(spec: Spec): boolean;
  /** May change the objects that it is given. */
  patch(objects: KubeObject[], spec: Spec, row: VersionRow): KubeObject[];
}

function patchMetricsServer(objects: KubeObject[], spec: Spec): KubeObject[] {
  const { monitoring = {} } = spec;
  const deployment = find(objects, 'Deployment', 'metrics-server');
  const workload = workloadOf(deployment);
  if (monitoring.replicas) workload.replicas = monitoring.replicas;
  setFlags(containerOf(workload, 'metrics-server'), monitoring.options);
  tolerate(deployment, essentialTolerations(spec));
  place(deployment, monitoring, monitoring.metrics_server_priority_class_name);
  setImages(objects, spec, { 'metrics-server/metrics-server': 'metrics_server' });
  return objects;
}

/** It listens on its own address alone, which works with every mode of kube-proxy. */
function patchNodeCache(upstream: KubeObject[], spec: Spec): KubeObject[] {
  const { nodelocal = {}, upstreamnameservers, stubdomains } = spec.dns;
  const { cluster_domain, cluster_dns_server } = spec.services.kubelet;
  const text = JSON.stringify(upstream)
    .replace(/[ ,]__PILLAR__DNS__SERVER__/g, '')
    .replaceAll('__PILLAR__LOCAL__DNS__', nodelocal.ip_address ?? '')
    .replaceAll('__PILLAR__DNS__DOMAIN__', cluster_domain)
    .replaceAll('__PILLAR__CLUSTER__DNS__', cluster_dns_server);
  // By itself it would send other names to the host's resolver, past the servers that the spec gives CoreDNS.
  const hasOwnServers = upstreamnameservers.length > 0 || stubdomains !== undefined;
  const objects: KubeObject[] = JSON.parse(
    hasOwnServers ? text.replaceAll('__PILLAR__UPSTREAM__SERVERS__', cluster_dns_server) : text,
  );
  place(
    find(objects, 'DaemonSet', 'node-local-dns'),
    nodelocal,
    nodelocal.node_local_dns_priority_class_name,
  );
  setImages(objects, spec, { 'dns/k8s-dns-node-cache': 'nodelocal' });
  return objects;
}

const SOURCE = 'https://raw.githubusercontent.com';

/** In the order in which they are applied. */
export const UPSTREAMS = {
  flannel: {
    field: 'network.plugin',
    url: `${SOURCE}/flannel-io/flannel/v{version}/Documentation/kube-flannel.yml`,
    column: 'flannel',
    isWanted: ({ network }) => network.plugin === 'flannel',
    patch: patchFlannel,
  },
  canal: {
    field: 'network.plugin',
    url: `${SOURCE}/projectcalico/calico/v{version}/manifests/canal.yaml`,
    column: 'calico',
    isWanted: ({ network }) => network.plugin === 'canal',
    patch: patchCanal,
  },
  calico: {
    field: 'network.plugin',
    url: `${SOURCE}/projectcalico/calico/v{version}/manifests/calico.yaml`,
    column: 'calico',
    isWanted: ({ network }) => network.plugin === 'calico',
    patch: patchCalico,
  },
  nodelocal: {
    field: 'dns.nodelocal',
    url: `${SOURCE}/kubernetes/kubernetes/ba6a475804eb335e7bdab08f99ca1b247bd00df7/cluster/addons/dns/nodelocaldns/nodelocaldns.yaml`,
    isWanted: ({ dns }) => dns.nodelocal?.ip_address !== undefined,
    patch: patchNodeCache,
  },
  metrics: {
    field: 'monitoring',
    url: 'https://github.com/kubernetes-sigs/metrics-server/releases/download/v{version}/components.yaml',
    column: 'metrics_server',
    isWanted: ({ monitoring }) => monitoring?.provider === 'metrics-server',
    patch: patchMetricsServer,
  },
  localPath: {
    field: 'storage',
    url: `${SOURCE}/rancher/local-path-provisioner/v{version}/deploy/local-path-storage.yaml`,
    column: 'local_path',
    isWanted: ({ storage }) => storage?.provider === 'local-path',
    patch: patchLocalPath,
  },
  ingress: {
    field: 'ingress',
    url: `${SOURCE}/kubernetes/ingress-nginx/controller-v1.15.1/deploy/static/provider/baremetal/deploy.yaml`,
    isWanted: ({ ingress }) => ingress?.provider === 'nginx',
    patch: patchIngress,
  },
} satisfies Record<string, Upstream>;

export function upstreamsOf(spec: Spec): Upstream[] {
  return Object.values<Upstream>(UPSTREAMS).filter(({ isWanted }) => isWanted(spec));
}

/** Where none is known, a cluster keeps the file that it first got. */
export const DIGESTS: Readonly<Record<string, string>> = digests;

/** A newer version among `applied` stays: going back would take away kinds that the add-on has put to use. */
export function urlOf({ url, column }: Upstream, row: VersionRow, applied: Manifest[] = []): string {
  if (!column) return url;
  const [before = '', after = ''] = url.split('{version}');
  const newer = applied
    .map(({ upstream }) => upstream?.url ?? '')
    .filter((each) => each.startsWith(before) && each.endsWith(after))
    .find((each) => isOlder(row[column], each.slice(before.length, -after.length)));
  return newer ?? before + row[column] + after;
}
