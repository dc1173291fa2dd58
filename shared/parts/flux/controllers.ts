// Flux's controllers as a cluster has them: whose they are, whether they run, and whether they can be trusted.
import { z } from 'zod';
import type { Fault } from '../../base/errors.ts';
import { type KubeObject, pathOf } from '../../base/kube-object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { type LiveObject, liveObjectSchema, readLive } from '../../kube/owned.ts';
import { type StoredFlux, titleOf, type Unit } from '../../model/flux.ts';
import type { Controller } from '../../spec/blocks/flux.ts';
import { collectionPath, definitionName, FLUX_KINDS, isOneOf, objectOf, SYSTEM_NAMESPACE } from './kinds.ts';
import { isKeelsons } from './ownership.ts';

const APPLYING_CONTROLLERS: Controller[] = ['kustomize-controller', 'helm-controller'];

const deploymentSchema = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string(), generation: z.number() }),
  spec: z.object({
    template: z.object({
      spec: z.object({ containers: z.array(z.object({ args: z.array(z.string()).default([]) })) }),
    }),
  }),
  status: z.object({
    observedGeneration: z.number().default(0),
    replicas: z.number().default(0),
    updatedReplicas: z.number().default(0),
    availableReplicas: z.number().default(0),
    conditions: z
      .array(z.object({ status: z.string(), type: z.string(), message: z.string().optional() }))
      .default([]),
  }),
});
type Deployment = z.infer<typeof deploymentSchema>;

const definitionSchema = z.object({
  spec: z.object({ versions: z.array(z.object({ name: z.string(), served: z.boolean() })) }),
  status: z
    .object({ conditions: z.array(z.object({ type: z.string(), status: z.string() })).nullish() })
    .optional(),
});

const explanationSchema = z.object({ reason: z.string().optional(), message: z.string().optional() });
const podSchema = z.object({
  status: z.object({
    conditions: z.array(explanationSchema).default([]),
    containerStatuses: z
      .array(z.object({ state: z.object({ waiting: explanationSchema.optional() }) }))
      .default([]),
  }),
});

function deploymentsNamed(kube: KubeClient, name: string, namespace?: string): Promise<Deployment[]> {
  return kube.list(collectionPath('Deployment', namespace), deploymentSchema, {
    fieldSelector: `metadata.name=${name}`,
  });
}

/** `flux install`, `flux bootstrap` and a Flux that updates itself take over what Keelson once installed. */
function belongsToOthers(live: LiveObject): boolean {
  const isInstaller = ({ manager, operation }: LiveObject['metadata']['managedFields'][number]): boolean =>
    operation === 'Apply' && ['flux', 'flux-operator', 'kustomize-controller'].includes(manager);
  return !isKeelsons(live) || live.metadata.managedFields.some(isInstaller);
}

export async function hasForeignFlux(kube: KubeClient): Promise<boolean> {
  const telltales = [
    ...(['GitRepository', 'Kustomization', 'HelmRelease'] as const).map((kind) =>
      objectOf('CustomResourceDefinition', definitionName(objectOf(kind, ''))),
    ),
    ...['source-controller', ...APPLYING_CONTROLLERS].map((name) =>
      objectOf('Deployment', name, SYSTEM_NAMESPACE),
    ),
  ];
  const found = await Promise.all(telltales.map((object) => readLive(kube, object)));
  return found.some((live) => live && belongsToOthers(live));
}

/** Go takes the last of a repeated flag, and a bare one for true. */
function flagOf({ spec }: Deployment, name: string): string | undefined {
  const flags = spec.template.spec.containers.flatMap(({ args }) => args);
  const flag = flags.findLast((each) => each === `--${name}` || each.startsWith(`--${name}=`));
  return flag === `--${name}` ? 'true' : flag?.slice(name.length + 3);
}

function seesEverything(deployment: Deployment): boolean {
  // The main shard of a sharded Flux takes all that lacks a label.
  return (
    flagOf(deployment, 'watch-all-namespaces') !== 'false' &&
    /^(![^,]*)?$/.test(flagOf(deployment, 'watch-label-selector') ?? '')
  );
}

function missingConfinement(deployment: Deployment): string[] {
  return [
    ...(flagOf(deployment, 'default-service-account') ? [] : ['--default-service-account=flux-applier']),
    ...(flagOf(deployment, 'no-cross-namespace-refs') === 'true' ? [] : ['--no-cross-namespace-refs=true']),
  ];
}

type Definitions = (name: string) => Promise<unknown>;

/** The kinds that the units use and that these CRDs do not serve. */
export async function unservedKinds(units: Unit[], definitionOf: Definitions): Promise<string[]> {
  const used = units.flatMap(({ objects }) => objects).filter((object) => isOneOf(FLUX_KINDS, object));
  const checks = [...new Map(used.map((object) => [object.kind, object])).values()].map(async (object) => {
    const versions = definitionSchema.safeParse(await definitionOf(definitionName(object))).data?.spec
      .versions;
    const isServed = versions?.some(({ name, served }) => served && object.apiVersion.endsWith(`/${name}`));
    return isServed ? [] : [`${object.kind} ${object.apiVersion}`];
  });
  return (await Promise.all(checks)).flat();
}

/** Why a Flux that someone else installed cannot serve these units. */
export async function borrowingFaults(
  kube: KubeClient,
  { borrowed = [], units }: StoredFlux,
): Promise<Fault[]> {
  const faults: Fault[] = [];
  const refuse = (problem: string, remedy: string): void => {
    faults.push({ cause: `Keelson does not manage this cluster's Flux, ${problem}.`, remedy });
  };
  for (const name of borrowed) {
    if ((await deploymentsNamed(kube, name)).some(seesEverything)) continue;
    refuse(
      `which has no ${name} that watches all namespaces`,
      'Add it, or uninstall that Flux with its CRDs, so that Keelson can install one.',
    );
  }
  const definitionOf: Definitions = (name) =>
    kube.get(pathOf(objectOf('CustomResourceDefinition', name)), liveObjectSchema);
  const unserved = faults.length > 0 ? [] : await unservedKinds(units, definitionOf);
  if (unserved.length > 0) refuse(`which does not serve ${unserved.join(' or ')}`, 'Upgrade it.');

  const tenant = units.find(({ scope }) => scope === 'namespace');
  if (!tenant) return faults;
  // A tenant can commit either kind, so each controller that runs has to confine it.
  for (const name of APPLYING_CONTROLLERS) {
    const missing = new Set((await deploymentsNamed(kube, name)).flatMap(missingConfinement));
    if (missing.size === 0) continue;
    refuse(
      `whose ${name} would let ${titleOf(tenant)} out of its namespace`,
      `Start it with ${[...missing].join(' and ')}, or use cluster scope.`,
    );
  }
  return faults;
}

async function whyNotRunning(kube: KubeClient, { metadata, status }: Deployment): Promise<string> {
  const pods = await kube.list(collectionPath('Pod', metadata.namespace), podSchema, {
    labelSelector: `app=${metadata.name}`,
  });
  const explanations = [
    ...pods.flatMap((pod) => pod.status.containerStatuses.flatMap(({ state }) => state.waiting ?? [])),
    ...pods.flatMap((pod) => pod.status.conditions.filter(({ message }) => message)),
    ...status.conditions.filter(({ type }) => type === 'ReplicaFailure'),
  ];
  const [first]: z.infer<typeof explanationSchema>[] = explanations;
  return first ? [first.reason, first.message].filter(Boolean).join(': ') : 'it has no ready pod';
}

/** An old pod counts against it, since that one may lack the flags that confine tenants. */
function isRolledOut({ metadata, status }: Deployment): boolean {
  const isCurrent =
    status.observedGeneration >= metadata.generation && status.replicas === status.updatedReplicas;
  return isCurrent && status.availableReplicas > 0;
}

/** One sentence for each controller that does not run. */
export async function controllerProblems(
  kube: KubeClient,
  { installation, borrowed = [] }: StoredFlux,
): Promise<string[]> {
  const problems = (installation?.controllers ?? borrowed).map(async (name) => {
    const found = await deploymentsNamed(kube, name, installation && SYSTEM_NAMESPACE);
    if (found.some(isRolledOut)) return [];
    return [
      `${name} is not running (${found[0] ? await whyNotRunning(kube, found[0]) : 'it has no Deployment'}).`,
    ];
  });
  return (await Promise.all(problems)).flat();
}

export async function definitionProblems(kube: KubeClient, objects: KubeObject[]): Promise<string[]> {
  const problems = objects
    .filter(({ kind }) => kind === 'CustomResourceDefinition')
    .map(async (object) => {
      const conditions = (await kube.get(pathOf(object), definitionSchema))?.status?.conditions;
      const isEstablished = conditions?.some(
        ({ type, status }) => type === 'Established' && status === 'True',
      );
      return isEstablished ? [] : [`${object.metadata.name} is not served yet.`];
    });
  return (await Promise.all(problems)).flat();
}

/** Why Keelson must not go on with what it has stored, given whose Flux the cluster has now. */
export async function foreignFaults(kube: KubeClient, stored: StoredFlux): Promise<Fault[]> {
  if (stored.borrowed) return borrowingFaults(kube, stored);
  if (!stored.installation || !(await hasForeignFlux(kube))) return [];
  return [
    {
      cause: 'Someone else has installed Flux in this cluster, and Keelson does not overwrite it.',
      remedy: "Run 'keelson up', which goes on with that Flux if it can.",
    },
  ];
}
