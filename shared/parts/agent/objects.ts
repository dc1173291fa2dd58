import program from 'keelson:agent';
import { secondsOfGoDuration } from '../../base/duration.ts';
import type { KubeObject } from '../../base/kube-object.ts';
import type { AgentSpec } from '../../spec/blocks/agent.ts';
import { isLinked, type Spec } from '../../spec/schema.ts';
import { clusterRole, clusterRoleBinding } from '../addons/rbac.ts';
import {
  AGENT_NAME,
  AGENT_NAMESPACE,
  CREDENTIAL_SECRET,
  ENVIRONMENT_SECRET,
  INSTALLATION,
  PULL_SECRET,
  RUNTIME_ID,
  secretOf,
} from './installation.ts';
import NODE_FLAGS from './node-flags.json' with { type: 'json' };

const NODE_IMAGE = 'library/node:24.11.1-alpine';
const HEALTH_PORT = 8080;
const NOBODY = 65534;

const METADATA = { name: AGENT_NAME, namespace: AGENT_NAMESPACE };
const SELECTOR = { 'app.kubernetes.io/name': AGENT_NAME };

const READS = {
  '': ['nodes'],
  apps: ['deployments', 'statefulsets', 'daemonsets'],
  'source.toolkit.fluxcd.io': ['gitrepositories', 'buckets', 'ocirepositories', 'helmrepositories'],
  'kustomize.toolkit.fluxcd.io': ['kustomizations'],
  'helm.toolkit.fluxcd.io': ['helmreleases'],
};

function withoutScheme(url: string): string {
  return url.replace(/^http:\/\//, '');
}

export function imageOf(spec: Spec, agent: AgentSpec): string {
  const registry = spec.private_registries.find((entry) => entry.is_default)?.url ?? 'docker.io';
  return agent.image ?? `${withoutScheme(registry)}/${NODE_IMAGE}`;
}

/** Only the login for the image's own registry. The kubelets of a cluster that Keelson built have it already. */
function pullSecret(spec: Spec, image: string): KubeObject | undefined {
  const login = spec.private_registries.find(
    ({ url, user }) => user && image.startsWith(`${withoutScheme(url)}/`),
  );
  if (!login || !isLinked(spec)) return undefined;
  const auths = { [withoutScheme(login.url)]: { username: login.user, password: login.password } };
  return {
    ...secretOf(PULL_SECRET, { '.dockerconfigjson': JSON.stringify({ auths }) }),
    type: 'kubernetes.io/dockerconfigjson',
  };
}

function container(agent: AgentSpec, image: string, runtimeId: string): object {
  const probe = (path: string): object => ({ httpGet: { path, port: HEALTH_PORT }, timeoutSeconds: 5 });
  return {
    name: 'agent',
    image,
    // The flags trade speed for memory.
    command: ['node', ...NODE_FLAGS, '/agent/agent.mjs'],
    envFrom: [{ secretRef: { name: ENVIRONMENT_SECRET } }],
    env: [
      { name: 'KEELSON_RUNTIME_ID', value: runtimeId },
      {
        name: 'KEELSON_INTERVAL_SECONDS',
        value: String(Math.round(secondsOfGoDuration(agent.heartbeat_interval))),
      },
      { name: 'KEELSON_HEARTBEAT_URL', valueFrom: { secretKeyRef: { name: CREDENTIAL_SECRET, key: 'url' } } },
      {
        name: 'KEELSON_INSTALLATION',
        valueFrom: { fieldRef: { fieldPath: `metadata.annotations['${INSTALLATION}']` } },
      },
    ],
    resources: { requests: { cpu: '10m', memory: '64Mi' }, limits: { cpu: '500m', memory: '160Mi' } },
    readinessProbe: { ...probe('/readyz'), periodSeconds: 5 },
    livenessProbe: { ...probe('/healthz'), periodSeconds: 30, initialDelaySeconds: 30 },
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
    },
    volumeMounts: [
      { name: 'program', mountPath: '/agent', readOnly: true },
      { name: 'credential', mountPath: '/credential', readOnly: true },
    ],
  };
}

function deployment(agent: AgentSpec, image: string, runtimeId: string, hasLogin: boolean): KubeObject {
  const roles = ['control-plane', 'controlplane', 'etcd'];
  const pod = {
    serviceAccountName: AGENT_NAME,
    nodeSelector: { 'kubernetes.io/os': 'linux' },
    tolerations: [
      // So that it also runs in a cluster that has no workers.
      ...roles.map((role) => ({ key: `node-role.kubernetes.io/${role}`, operator: 'Exists' })),
      // It has to report the death of its own node too, and by default would wait five minutes to move.
      ...['not-ready', 'unreachable'].map((state) => ({
        key: `node.kubernetes.io/${state}`,
        operator: 'Exists',
        effect: 'NoExecute',
        tolerationSeconds: 1,
      })),
    ],
    terminationGracePeriodSeconds: 5,
    securityContext: {
      runAsNonRoot: true,
      runAsUser: NOBODY,
      runAsGroup: NOBODY,
      seccompProfile: { type: 'RuntimeDefault' },
    },
    ...(hasLogin && { imagePullSecrets: [{ name: PULL_SECRET }] }),
    containers: [container(agent, image, runtimeId)],
    volumes: [
      { name: 'program', configMap: { name: AGENT_NAME } },
      { name: 'credential', secret: { secretName: CREDENTIAL_SECRET } },
    ],
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: METADATA,
    spec: {
      replicas: 1,
      revisionHistoryLimit: 2,
      selector: { matchLabels: SELECTOR },
      template: { metadata: { labels: SELECTOR }, spec: pod },
    },
  };
}

/** Everything but the credential, in the order of applying. The cluster's labels are no part of it. */
export function agentObjects(spec: Spec, agent: AgentSpec, runtimeId: string): KubeObject[] {
  const image = imageOf(spec, agent);
  const login = pullSecret(spec, image);
  const rules = Object.entries(READS).map(([group, resources]) => ({
    apiGroups: [group],
    resources,
    verbs: ['list'],
  }));
  const objects: KubeObject[] = [
    {
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: AGENT_NAMESPACE, labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } },
    },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: METADATA },
    clusterRole(AGENT_NAME, rules),
    clusterRoleBinding(AGENT_NAME, AGENT_NAME, { kind: 'ServiceAccount', ...METADATA }),
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: METADATA, data: { 'agent.mjs': program } },
    secretOf(ENVIRONMENT_SECRET, agent.agent_env),
    ...(login ? [login] : []),
    deployment(agent, image, runtimeId, login !== undefined),
  ];
  return objects.map(({ metadata, ...object }) => ({
    ...object,
    metadata: { ...metadata, labels: { ...metadata.labels, [RUNTIME_ID]: runtimeId } },
  }));
}
