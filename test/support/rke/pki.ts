// RKE's certificate bundle, and the part of it that each host gets.
import { stringify } from 'yaml';
import { authority, type Issued, issue, toPem } from './certificates.ts';
import { API_SERVICE_ADDRESS, CLUSTER_DOMAIN, CLUSTER_NAME, SSL } from './defaults.ts';
import { firstControlPlane, type RkeNode, withRole } from './nodes.ts';

export type BundleEntry = ReturnType<typeof entry>;
export type Bundle = Record<string, BundleEntry>;

export const certificatePath = (name: string): string => `${SSL}/${name}.pem`;
export const keyPath = (name: string): string => `${SSL}/${name}-key.pem`;
export const configPath = (name: string): string => `${SSL}/kubecfg-${name}.yaml`;
export const etcdEntryName = ({ address }: RkeNode): string => `kube-etcd-${address.replaceAll('.', '-')}`;

const WITHOUT_KUBECONFIG = /^kube-(ca|apiserver|service-account-token|etcd-.*)$/;
const ON_CONTROL_PLANES = [
  'kube-apiserver',
  'kube-service-account-token',
  'kube-controller-manager',
  'kube-scheduler',
  'kube-apiserver-requestheader-ca',
  'kube-apiserver-proxy-client',
];

function kubeconfig(clusterName: string, cluster: object, userName: string, user: object): string {
  const name = `${userName}-${clusterName}`;
  return stringify(
    {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ cluster: { 'api-version': 'v1', ...cluster }, name: clusterName }],
      contexts: [{ context: { cluster: clusterName, user: name }, name: clusterName }],
      'current-context': clusterName,
      users: [{ name, user }],
    },
    { lineWidth: 0 },
  );
}

function hostKubeconfig(name: string): string {
  const cluster = { 'certificate-authority': certificatePath('kube-ca'), server: 'https://127.0.0.1:6443' };
  const user = { 'client-certificate': certificatePath(name), 'client-key': keyPath(name) };
  return kubeconfig('local', cluster, name, user);
}

function adminKubeconfig({ address }: RkeNode, ca: Issued, admin: Issued): string {
  const { certificatePEM, keyPEM } = toPem(admin);
  const cluster = {
    'certificate-authority-data': btoa(toPem(ca).certificatePEM),
    server: `https://${address}:6443`,
  };
  const user = { 'client-certificate-data': btoa(certificatePEM), 'client-key-data': btoa(keyPEM) };
  return kubeconfig(CLUSTER_NAME, cluster, 'kube-admin', user);
}

/** RKE records `system:NAME` as the common name of most entries, whatever the certificate says. */
function entry(name: string, issued: Issued, commonName = `system:${name}`, ouName = '') {
  const envName = name.toUpperCase().replaceAll('-', '_');
  const hasConfig = !WITHOUT_KUBECONFIG.test(name);
  return {
    ...toPem(issued),
    config: hasConfig ? hostKubeconfig(name) : '',
    name,
    commonName,
    ouName,
    envName,
    path: certificatePath(name),
    keyEnvName: `${envName}_KEY`,
    keyPath: keyPath(name),
    configEnvName: hasConfig ? `KUBECFG_${envName}` : '',
    configPath: hasConfig ? configPath(name) : '',
  };
}

function serverNames(nodes: RkeNode[]): string[] {
  return [
    ...nodes.map((node) => node.name),
    'localhost',
    ...['', '.default', '.default.svc', `.default.svc.${CLUSTER_DOMAIN}`].map((end) => `kubernetes${end}`),
    ...nodes.map((node) => node.address),
    '127.0.0.1',
    API_SERVICE_ADDRESS,
  ];
}

export async function certificatesBundle(nodes: readonly RkeNode[]): Promise<Bundle> {
  const [ca, headerCa] = await Promise.all([
    authority('kube-ca'),
    authority('kube-apiserver-requestheader-ca'),
  ]);
  const serving = (commonName: string, hosts: RkeNode[]): Promise<Issued> =>
    issue(ca, { commonName, server: true, hosts: serverNames(hosts) });
  const etcdHosts = withRole(nodes, 'etcd');
  const token = 'kube-service-account-token';
  const proxyClient = 'kube-apiserver-proxy-client';

  const [api, admin, node, aggregator] = await Promise.all([
    serving('kube-apiserver', withRole(nodes, 'controlplane')),
    issue(ca, { commonName: 'kube-admin', group: 'system:masters' }),
    issue(ca, { commonName: 'system:node', group: 'system:nodes' }),
    issue(headerCa, { commonName: proxyClient, server: true }),
  ]);
  const entries = await Promise.all([
    entry('kube-ca', ca),
    entry('kube-apiserver-requestheader-ca', headerCa),
    entry('kube-apiserver', api),
    entry(proxyClient, aggregator),
    entry('kube-node', node, 'system:node', 'system:nodes'),
    entry(token, await issue(ca, { commonName: token, keys: api.keys }), token),
    {
      ...entry('kube-admin', admin, 'kube-admin', 'system:masters'),
      config: adminKubeconfig(firstControlPlane(nodes), ca, admin),
      configPath: './kube_config_cluster.yml',
    },
    ...['kube-controller-manager', 'kube-scheduler', 'kube-proxy'].map(async (name) =>
      entry(name, await issue(ca, { commonName: `system:${name}` })),
    ),
    ...etcdHosts.map(async (host) => entry(etcdEntryName(host), await serving('kube-etcd', etcdHosts))),
  ]);
  return Object.fromEntries(entries.sort((a, b) => (a.name < b.name ? -1 : 1)).map((e) => [e.name, e]));
}

/** Contents by path. An etcd host gets every member's key, and a control plane the CAs' keys. */
export function pkiFiles(bundle: Bundle, node: RkeNode): Record<string, string> {
  const isControlPlane = node.roles.includes('controlplane');
  const belongs = ({ name }: BundleEntry): boolean =>
    ['kube-ca', 'kube-proxy', 'kube-node'].includes(name) ||
    (isControlPlane && ON_CONTROL_PLANES.includes(name)) ||
    (node.roles.includes('etcd') && name.startsWith('kube-etcd-'));

  const files: Record<string, string> = {};
  for (const held of Object.values(bundle).filter(belongs)) {
    files[held.path] = held.certificatePEM;
    if (isControlPlane || held.name !== 'kube-ca') files[held.keyPath] = held.keyPEM;
    if (held.config) files[held.configPath] = held.config;
  }
  return files;
}
