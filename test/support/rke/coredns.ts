// The objects of RKE's CoreDNS add-on, without its autoscaler.
import { CLUSTER_DOMAIN, DNS_ADDRESS } from './defaults.ts';
import { binding, clusterRole } from './rbac.ts';

const namespace = 'kube-system';
const selector = { 'k8s-app': 'kube-dns' };
const PORTS = [
  { name: 'dns', port: 53, protocol: 'UDP' },
  { name: 'dns-tcp', port: 53, protocol: 'TCP' },
  { name: 'metrics', port: 9153, protocol: 'TCP' },
];

const Corefile = `.:53 {
    errors
    health {
        lameduck 5s
    }
    ready
    kubernetes ${CLUSTER_DOMAIN} in-addr.arpa ip6.arpa {
        pods insecure
        fallthrough in-addr.arpa ip6.arpa
    }
    prometheus :9153
    forward . "/etc/resolv.conf"
    cache 30
    loop
    reload
    loadbalance
}
`;

function podSpec(image: string): object {
  const onWorkers = { matchExpressions: [{ key: 'node-role.kubernetes.io/worker', operator: 'Exists' }] };
  const container = {
    name: 'coredns',
    image,
    args: ['-conf', '/etc/coredns/Corefile'],
    ports: PORTS.map(({ port, ...rest }) => ({ ...rest, containerPort: port })),
    resources: { limits: { memory: '170Mi' }, requests: { cpu: '100m', memory: '70Mi' } },
    volumeMounts: [{ name: 'config-volume', mountPath: '/etc/coredns', readOnly: true }],
    livenessProbe: { httpGet: { path: '/health', port: 8080 }, initialDelaySeconds: 60, timeoutSeconds: 5 },
    readinessProbe: { httpGet: { path: '/ready', port: 8181 } },
    securityContext: {
      allowPrivilegeEscalation: false,
      capabilities: { add: ['NET_BIND_SERVICE'], drop: ['all'] },
      readOnlyRootFilesystem: true,
    },
  };
  return {
    serviceAccountName: 'coredns',
    priorityClassName: 'system-cluster-critical',
    dnsPolicy: 'Default',
    nodeSelector: { 'kubernetes.io/os': 'linux' },
    affinity: {
      nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [onWorkers] } },
    },
    tolerations: [
      { key: 'CriticalAddonsOnly', operator: 'Exists' },
      ...['NoExecute', 'NoSchedule'].map((effect) => ({ effect, operator: 'Exists' })),
    ],
    containers: [container],
    volumes: [
      {
        name: 'config-volume',
        configMap: { name: 'coredns', items: [{ key: 'Corefile', path: 'Corefile' }] },
      },
    ],
  };
}

export function corednsObjects(image: string): object[] {
  const metadata = { name: 'coredns', namespace };
  const labels = { ...selector, 'kubernetes.io/name': 'CoreDNS' };
  const verbs = ['list', 'watch'];
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    clusterRole('system:coredns', [
      { apiGroups: [''], resources: ['endpoints', 'services', 'pods', 'namespaces'], verbs },
      { apiGroups: ['discovery.k8s.io'], resources: ['endpointslices'], verbs },
    ]),
    binding({ name: 'system:coredns' }, 'system:coredns', { kind: 'ServiceAccount', ...metadata }),
    { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { Corefile } },
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { ...metadata, labels },
      spec: {
        strategy: { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: 1 } },
        selector: { matchLabels: selector },
        template: { metadata: { labels: selector }, spec: podSpec(image) },
      },
    },
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: {
        name: 'kube-dns',
        namespace,
        labels: { ...labels, 'kubernetes.io/cluster-service': 'true' },
      },
      spec: { selector, clusterIP: DNS_ADDRESS, ports: PORTS },
    },
  ];
}
