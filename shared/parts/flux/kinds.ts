// The kinds of object that Keelson applies for Flux, and the labels by which it finds them again.
import { type KubeObject, pathOf } from '../../base/kube-object.ts';

const SOURCE = 'source.toolkit.fluxcd.io/v1';
const RBAC = 'rbac.authorization.k8s.io/v1';

const FLUX_API_VERSIONS = {
  GitRepository: SOURCE,
  Bucket: SOURCE,
  OCIRepository: SOURCE,
  HelmRepository: SOURCE,
  HelmChart: SOURCE,
  Kustomization: 'kustomize.toolkit.fluxcd.io/v1',
  HelmRelease: 'helm.toolkit.fluxcd.io/v2',
} as const;

const API_VERSIONS = {
  ...FLUX_API_VERSIONS,
  Deployment: 'apps/v1',
  Service: 'v1',
  NetworkPolicy: 'networking.k8s.io/v1',
  ResourceQuota: 'v1',
  ConfigMap: 'v1',
  Secret: 'v1',
  RoleBinding: RBAC,
  ClusterRoleBinding: RBAC,
  ClusterRole: RBAC,
  ServiceAccount: 'v1',
  Namespace: 'v1',
  Pod: 'v1',
  CustomResourceDefinition: 'apiextensions.k8s.io/v1',
} as const;
export type Kind = keyof typeof API_VERSIONS;

export const FLUX_KINDS = Object.keys(FLUX_API_VERSIONS) as Kind[];
/** These put workloads into a cluster, and may take them along when they go. */
export const APPLIER_KINDS: Kind[] = ['Kustomization', 'HelmRelease'];

export function isOneOf(kinds: Kind[], { kind }: { kind: string }): boolean {
  return (kinds as string[]).includes(kind);
}

export const SYSTEM_NAMESPACE = 'flux-system';
/** Holds the releases of cluster-scoped extensions, so that their account is in no namespace that runs a workload. */
export const EXTENSIONS_NAMESPACE = 'keelson-extensions';
/** The account that Flux impersonates in a configuration's namespace. The name is Azure's. */
export const APPLIER = 'flux-applier';

export const LABELS = {
  cluster: 'keelson.dev/cluster',
  /** `configuration`, `extension`, `access` or `system`. */
  role: 'keelson.dev/flux-role',
  name: 'keelson.dev/flux-name',
} as const;

export function objectOf(kind: Kind, name: string, namespace?: string, content: object = {}): KubeObject {
  return {
    apiVersion: API_VERSIONS[kind],
    kind,
    metadata: { name, ...(namespace && { namespace }) },
    ...content,
  };
}

export function labelled(object: KubeObject, labels: Record<string, string>): KubeObject {
  return { ...object, metadata: { ...object.metadata, labels: { ...object.metadata.labels, ...labels } } };
}

/** Without a namespace, it covers all of them. */
export function collectionPath(kind: Kind, namespace?: string): string {
  return pathOf(objectOf(kind, '', namespace)).replace(/\/$/, '');
}

/** The name of the CRD behind a kind of Flux's. */
export function definitionName(object: KubeObject): string {
  return `${pathOf(object).split('/').at(-2)}.${object.apiVersion.split('/')[0]}`;
}
