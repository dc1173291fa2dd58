// Edits to the DaemonSets and Deployments of upstream's manifests.
import { z } from 'zod';
import { sha256 } from '../../base/digest.ts';
import { PermanentError } from '../../base/errors.ts';
import type { KubeObject } from '../../base/kube-object.ts';
import type { AddonImage, Placement } from '../../spec/blocks/addons.ts';
import type { Spec } from '../../spec/schema.ts';
import { schedulingOf, strategyOf } from '../addons/placement.ts';

const blocks = z.array(z.looseObject({})).optional();
const containerSchema = z.looseObject({
  name: z.string(),
  image: z.string(),
  args: z.array(z.string()).optional(),
  env: z.array(z.looseObject({ name: z.string() })).optional(),
  ports: blocks,
  volumeMounts: blocks,
});
export type Container = z.infer<typeof containerSchema>;

const workloadSchema = z.looseObject({
  template: z.looseObject({
    metadata: z.looseObject({ annotations: z.record(z.string(), z.string()).optional() }),
    spec: z.looseObject({
      containers: z.array(containerSchema),
      initContainers: z.array(containerSchema).optional(),
      nodeSelector: z.record(z.string(), z.string()).optional(),
      tolerations: blocks,
      volumes: blocks,
    }),
  }),
});
export type Workload = z.infer<typeof workloadSchema>;

function missing(what: string): PermanentError {
  return new PermanentError({
    cause: `Upstream's manifest has no ${what}.`,
    remedy: 'Copy it from upstream to the mirror again.',
  });
}

export function find(objects: KubeObject[], kind: string, name: string): KubeObject {
  const found = objects.find((object) => object.kind === kind && object.metadata.name === name);
  if (!found) throw missing(`${kind} ${name}`);
  return found;
}

/** Changes to the result are changes to the object. */
export function workloadOf(object: KubeObject): Workload {
  const workload = workloadSchema.parse(object.spec);
  object.spec = workload;
  return workload;
}

/** Likewise. */
export function dataOf(configMap: KubeObject): Record<string, string> {
  const data = z.record(z.string(), z.string()).parse(configMap.data ?? {});
  configMap.data = data;
  return data;
}

export function containerOf({ template }: Workload, name: string): Container {
  const found = template.spec.containers.find((container) => container.name === name);
  if (!found) throw missing(`container ${name}`);
  return found;
}

export function setVariables(container: Container, variables: { name: string }[]): void {
  const kept = (container.env ?? []).filter(({ name }) => !variables.some((each) => each.name === name));
  container.env = [...kept, ...variables];
}

export function literal(variables: Record<string, string>): { name: string; value: string }[] {
  return Object.entries(variables).map(([name, value]) => ({ name, value }));
}

/** Each replaces a flag of its name. */
export function setFlags(container: Container, flags: Record<string, string | number> = {}): void {
  const isReplaced = (argument: string): boolean =>
    Object.hasOwn(flags, /^--([^=]+)/.exec(argument)?.[1] ?? '');
  container.args = [
    ...(container.args ?? []).filter((argument) => !isReplaced(argument)),
    ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
  ];
}

/** The user's tolerations are added to upstream's. */
export function place(object: KubeObject, placement: Placement, priorityClassName?: string): void {
  const workload = workloadOf(object);
  const pod = workload.template.spec;
  const { nodeSelector, tolerations } = schedulingOf(placement);
  if (nodeSelector) pod.nodeSelector = { ...pod.nodeSelector, ...nodeSelector };
  if (tolerations) pod.tolerations = [...(pod.tolerations ?? []), ...tolerations];
  if (priorityClassName) pod.priorityClassName = priorityClassName;
  const strategy = strategyOf(placement);
  if (strategy) workload[object.kind === 'DaemonSet' ? 'updateStrategy' : 'strategy'] = strategy;
}

export function tolerate(object: KubeObject, tolerations: Record<string, string>[]): void {
  const pod = workloadOf(object).template.spec;
  if (tolerations.length > 0) pod.tolerations = [...(pod.tolerations ?? []), ...tolerations];
}

export function containersOf(objects: KubeObject[]): Container[] {
  return objects
    .filter(({ kind }) => ['DaemonSet', 'Deployment', 'Job'].includes(kind))
    .map((object) => workloadOf(object).template.spec)
    .flatMap(({ initContainers = [], containers }) => [...initContainers, ...containers]);
}

/** `image` names its registry, which the spec's default one replaces. */
export function imageFor(spec: Spec, image: string, field?: AddonImage): string {
  const registry = spec.private_registries.find((entry) => entry.is_default)?.url.replace(/^http:\/\//, '');
  return (field && spec.system_images[field]) ?? (registry ? `${registry}/${withoutRegistry(image)}` : image);
}

function withoutRegistry(image: string): string {
  return image.replace(/^[^/]+\//, '');
}

/** For pods that read their configuration only when they start. */
export function restartOnChange(workload: KubeObject, configMap: KubeObject): void {
  const { metadata } = workloadOf(workload).template;
  metadata.annotations = {
    ...metadata.annotations,
    'keelson.dev/config': sha256(JSON.stringify(configMap.data)),
  };
}

/** `overrides` gives the field of system_images for each repository, named without its registry. */
export function setImages(objects: KubeObject[], spec: Spec, overrides: Record<string, AddonImage>): void {
  for (const container of containersOf(objects)) {
    const repository = withoutRegistry(container.image).replace(/[:@].*/, '');
    container.image = imageFor(spec, container.image, overrides[repository]);
  }
}

/** The labels of a namespace whose pods use a host's ports or folders, whatever the cluster's default level is. */
export const PRIVILEGED = Object.fromEntries(
  ['enforce', 'audit', 'warn'].map((mode) => [`pod-security.kubernetes.io/${mode}`, 'privileged']),
);

/** Under SELinux, a pod of any other type may not write to the host's folders. Other hosts ignore it. */
export const UNCONFINED = { seLinuxOptions: { type: 'spc_t' } };
