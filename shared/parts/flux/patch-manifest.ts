// Fits upstream's manifest to one cluster.
import { z } from 'zod';
import type { KubeObject } from '../../base/kube-object.ts';
import type { Controller } from '../../spec/blocks/flux.ts';
import { isLinked, type Spec } from '../../spec/schema.ts';
import { APPLIER, objectOf, SYSTEM_NAMESPACE } from './kinds.ts';
import { loginSecretOf, referenceTo, secretOf } from './secrets.ts';
import { systemOf } from './wanted.ts';

const CONFINED = [`--default-service-account=${APPLIER}`, '--no-cross-namespace-refs=true'];
/** Stock Flux applies whatever it is given as cluster-admin. */
const TENANCY_FLAGS: Record<string, string[]> = {
  'kustomize-controller': [...CONFINED, '--no-remote-bases=true'],
  'helm-controller': CONFINED,
  'notification-controller': ['--no-cross-namespace-refs=true'],
  'image-reflector-controller': ['--no-cross-namespace-refs=true'],
  'image-automation-controller': ['--no-cross-namespace-refs=true'],
  'source-watcher': ['--no-cross-namespace-refs=true'],
};
/** By default each level of depends_on waits 30 seconds. */
const PROMPT_DEPENDENCIES = '--requeue-dependency=5s';
const TRUST_FOLDER = '/etc/keelson/trust';

const list = z.array(z.unknown()).default([]);
const containerSchema = z.looseObject({
  image: z.string(),
  args: z.array(z.string()).default([]),
  env: list,
  volumeMounts: list,
});
const deploymentSpecSchema = z.looseObject({
  template: z.looseObject({
    metadata: z.looseObject({ annotations: z.record(z.string(), z.string()).optional() }),
    spec: z.looseObject({ containers: z.tuple([containerSchema]), volumes: list }),
  }),
});
const subjectsSchema = z.array(z.looseObject({ name: z.string() }));

export interface Fitting {
  spec: Spec;
  controllers: Controller[];
  /** Changes with the proxy or the trusted CA, which a controller reads only when it starts. */
  settingsRevision: number;
}

export function objectsOfControllers(manifest: KubeObject[], controllers: string[]): KubeObject[] {
  return manifest.filter(({ kind, metadata }) => {
    const component =
      metadata.labels?.['app.kubernetes.io/component'] ?? (kind === 'Deployment' ? metadata.name : undefined);
    return component === undefined || controllers.includes(component);
  });
}

function registryOf(spec: Spec): string | undefined {
  return (systemOf(spec).registry ?? spec.private_registries.find((entry) => entry.is_default)?.url)?.replace(
    /^http:\/\//,
    '',
  );
}

/** The kubelets of a cluster that Keelson built have the logins themselves. */
function pullSecretOf(spec: Spec): KubeObject | undefined {
  const repository = `${registryOf(spec) ?? 'ghcr.io'}/fluxcd/`;
  const login = spec.private_registries
    .map(({ url, user, password }) => ({ registry: url.replace(/^http:\/\//, ''), username: user, password }))
    .find(({ registry, username }) => username && repository.startsWith(`${registry}/`));
  return login && isLinked(spec) ? loginSecretOf('keelson-registry', SYSTEM_NAMESPACE, login) : undefined;
}

/** What the controllers need in order to reach sources from behind a proxy. */
export function settingsOf({ proxy, trusted_ca: certificates }: Spec): {
  proxy?: KubeObject;
  trust?: KubeObject;
} {
  return {
    proxy: secretOf('keelson-proxy', SYSTEM_NAMESPACE, {
      HTTP_PROXY: proxy.http_proxy,
      HTTPS_PROXY: proxy.https_proxy,
    }),
    trust: certificates
      ? objectOf('ConfigMap', 'keelson-trust', SYSTEM_NAMESPACE, { data: { 'ca.crt': certificates } })
      : undefined,
  };
}

function argumentsOf(name: string, upstream: string[], { spec, controllers }: Fitting): string[] {
  return [
    ...upstream
      .filter((flag) => controllers.includes('notification-controller') || !flag.startsWith('--events-addr='))
      .map((flag) => flag.replace('.svc.cluster.local', `.svc.${spec.services.kubelet.cluster_domain}`)),
    ...((systemOf(spec).multi_tenancy && TENANCY_FLAGS[name]) || []),
    ...(name === 'kustomize-controller' ? [PROMPT_DEPENDENCIES] : []),
  ];
}

function patchDeployment(deployment: KubeObject, fitting: Fitting): KubeObject {
  const { spec } = fitting;
  const patched = deploymentSpecSchema.parse(deployment.spec);
  const { metadata, spec: pod } = patched.template;
  const [container] = pod.containers;
  const registry = registryOf(spec);
  const pullSecret = pullSecretOf(spec);
  const { proxy, trust } = settingsOf(spec);

  container.args = argumentsOf(deployment.metadata.name, container.args, fitting);
  if (registry) container.image = container.image.replace(/^.*(?=\/fluxcd\/)/, registry);
  if (pullSecret) pod.imagePullSecrets = [referenceTo(pullSecret)];
  if (proxy) {
    const domain = spec.services.kubelet.cluster_domain;
    const direct = [
      '$(KUBERNETES_SERVICE_HOST)',
      '.svc',
      `.${domain}`,
      `.${domain}.`,
      ...spec.proxy.no_proxy,
    ];
    container.envFrom = [{ secretRef: referenceTo(proxy) }];
    container.env.push({ name: 'NO_PROXY', value: direct.join(',') });
  }
  if (trust) {
    container.env.push({ name: 'SSL_CERT_DIR', value: `${TRUST_FOLDER}:/etc/ssl/certs` });
    container.volumeMounts.push({ name: 'trust', mountPath: TRUST_FOLDER, readOnly: true });
    pod.volumes.push({ name: 'trust', configMap: referenceTo(trust) });
  }
  if (proxy || trust) {
    metadata.annotations = {
      ...metadata.annotations,
      'keelson.dev/settings': String(fitting.settingsRevision),
    };
  }
  return { ...deployment, spec: patched };
}

/** The API server stores `1000m` as `1` and `1000` as `1k`, which would look like drift. */
function withStoredQuantities(object: KubeObject): KubeObject {
  return JSON.parse(JSON.stringify(object), (key, value) =>
    ['cpu', 'pods'].includes(key) && typeof value === 'string'
      ? value.replace(/^(\d+)000(m?)$/, (_, amount, milli) => amount + (milli ? '' : 'k'))
      : value,
  );
}

function patchObject(object: KubeObject, fitting: Fitting): KubeObject {
  if (object.kind === 'Deployment') return patchDeployment(object, fitting);
  if (object.kind !== 'ClusterRoleBinding') return object;
  // Whoever created an account with the name of an absent controller would get its rights.
  const subjects = subjectsSchema
    .parse(object.subjects)
    .filter(({ name }) => (fitting.controllers as string[]).includes(name));
  return { ...object, subjects: subjects.length > 0 ? subjects : undefined };
}

/** Takes all but the CRDs. The Deployments come last, after all that their pods need. */
export function patchManifest(upstream: KubeObject[], fitting: Fitting): KubeObject[] {
  const patched = upstream.map((object) => withStoredQuantities(patchObject(object, fitting)));
  const added = [pullSecretOf(fitting.spec), ...Object.values(settingsOf(fitting.spec))].filter(
    (each) => each !== undefined,
  );
  const isDeployment = ({ kind }: KubeObject): boolean => kind === 'Deployment';
  return [...patched.filter((object) => !isDeployment(object)), ...added, ...patched.filter(isDeployment)];
}
