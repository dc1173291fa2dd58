// Traefik as a controller of Ingresses, on every worker. Upstream publishes an image and a chart, but no manifest.
import type { KubeObject } from '../../base/kube-object.ts';
import { isTraefikFlag } from '../../spec/blocks/addons.ts';
import type { Spec } from '../../spec/schema.ts';
import type { VersionRow } from '../../spec/version-table.ts';
import { clusterRole, clusterRoleBinding } from '../addons/rbac.ts';
import { addUserSettings, classAnnotations, type Ingress, runOnWorkers } from './ingress-pod.ts';
import { imageFor, PRIVILEGED, workloadOf } from './workloads.ts';

const NAME = 'traefik';
const ROLE = 'keelson:traefik';
const LABELS = { 'app.kubernetes.io/name': NAME };
const METADATA = { name: NAME, namespace: NAME, labels: LABELS };
/** Traefik's own choice, 8080, is often taken on a host's network. */
const PING_PORT = 10_254;
const FIRST_UNPRIVILEGED_PORT = 1024;
const USER = 65_532;

const READ = ['get', 'list', 'watch'];
const RULES = [
  { apiGroups: [''], resources: ['nodes', 'secrets', 'services'], verbs: READ },
  { apiGroups: ['discovery.k8s.io'], resources: ['endpointslices'], verbs: READ },
  { apiGroups: ['networking.k8s.io'], resources: ['ingressclasses', 'ingresses'], verbs: READ },
  { apiGroups: ['networking.k8s.io'], resources: ['ingresses/status'], verbs: ['update'] },
];

interface Port {
  name: string;
  containerPort: number;
  hostPort?: number;
}

function portsOf({ network_mode: mode = 'hostPort', http_port = 80, https_port = 443 }: Ingress): Port[] {
  const port = (name: string, inPod: number, onHost: number): Port => ({
    name,
    containerPort: mode === 'hostNetwork' ? onHost : inPod,
    hostPort: mode === 'none' ? undefined : onHost,
  });
  return [port('web', 8000, http_port), port('websecure', 8443, https_port)];
}

function argumentsOf(ingress: Ingress, ports: Port[]): string[] {
  const ours = [
    ...ports.flatMap(({ name, containerPort }) => [
      [`entrypoints.${name}.address`, `:${containerPort}`],
      // An entry point that the user adds, as for metrics, then serves no Ingress.
      [`entrypoints.${name}.asdefault`, 'true'],
    ]),
    ['entrypoints.websecure.http.tls', 'true'],
    ['entrypoints.traefik.address', `:${PING_PORT}`],
    ['ping', 'true'],
    ['providers.kubernetesingress', 'true'],
    // Kubernetes says that the prefix /a does not match /ab.
    ['providers.kubernetesingress.strictprefixmatching', 'true'],
    // Or the requests for a Service without pods would go to whichever rule matches next.
    ['providers.kubernetesingress.allowemptyservices', 'true'],
    ['global.checknewversion', 'false'],
    ['global.sendanonymoususage', 'false'],
    ['log.level', 'INFO'],
  ];
  const given = Object.entries(ingress.extra_args ?? {}).filter(([name]) => isTraefikFlag(name));
  const kept = ours.filter(([name]) => !given.some(([other]) => other.toLowerCase() === name));
  return [...kept, ...given].map(([name, value]) => `--${name}=${value}`);
}

function daemonSet(ingress: Ingress, image: string): KubeObject {
  const ports = portsOf(ingress);
  // The image's program carries no capability, so only root can use one.
  const needsRoot = ports.some(({ containerPort }) => containerPort < FIRST_UNPRIVILEGED_PORT);
  const ping = { httpGet: { path: '/ping', port: PING_PORT }, timeoutSeconds: 5 };
  const container = {
    name: NAME,
    image,
    args: argumentsOf(ingress, ports),
    ports,
    resources: { requests: { cpu: '100m', memory: '90Mi' } },
    readinessProbe: { ...ping, periodSeconds: 2 },
    livenessProbe: { ...ping, initialDelaySeconds: 10, failureThreshold: 5 },
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'], ...(needsRoot && { add: ['NET_BIND_SERVICE'] }) },
    },
    volumeMounts: [{ name: 'tmp', mountPath: '/tmp' }],
  };
  const pod = {
    serviceAccountName: NAME,
    securityContext: {
      runAsNonRoot: !needsRoot,
      runAsUser: needsRoot ? 0 : USER,
      runAsGroup: USER,
      seccompProfile: { type: 'RuntimeDefault' },
    },
    containers: [container],
    volumes: [{ name: 'tmp', emptyDir: {} }],
  };
  const controller = {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: METADATA,
    spec: { selector: { matchLabels: LABELS }, template: { metadata: { labels: LABELS }, spec: pod } },
  };
  runOnWorkers(workloadOf(controller).template.spec, ingress);
  addUserSettings(controller, NAME, ingress, 'system-cluster-critical');
  return controller;
}

export function traefikObjects(spec: Spec, row: VersionRow): KubeObject[] {
  const { ingress = {} } = spec;
  const service = {
    type: ingress.network_mode === 'none' ? 'NodePort' : 'ClusterIP',
    selector: LABELS,
    ports: [
      { name: 'web', port: 80, targetPort: 'web' },
      { name: 'websecure', port: 443, targetPort: 'websecure' },
    ],
  };
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAME, labels: PRIVILEGED } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: METADATA },
    clusterRole(ROLE, RULES),
    clusterRoleBinding(ROLE, ROLE, { kind: 'ServiceAccount', name: NAME, namespace: NAME }),
    {
      apiVersion: 'networking.k8s.io/v1',
      kind: 'IngressClass',
      metadata: { name: NAME, annotations: classAnnotations(ingress) },
      spec: { controller: 'traefik.io/ingress-controller' },
    },
    { apiVersion: 'v1', kind: 'Service', metadata: METADATA, spec: service },
    daemonSet(ingress, imageFor(spec, `docker.io/library/traefik:v${row.traefik}`, 'traefik')),
  ];
}
