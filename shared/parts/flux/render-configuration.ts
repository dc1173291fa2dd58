import type { KubeObject } from '../../base/kube-object.ts';
import type { Unit } from '../../model/flux.ts';
import { type FluxConfiguration, type Kustomization, kustomizationSchema } from '../../spec/blocks/flux.ts';
import { SOURCE_KINDS } from '../../spec/blocks/flux-source.ts';
import { APPLIER, objectOf } from './kinds.ts';
import { renderSource, sourceFieldsOf, withCredentialsInPlace } from './render-source.ts';
import { completeUnit } from './render-unit.ts';
import { secretOf } from './secrets.ts';

/** What only a configuration that was translated from Flux 1 has. */
export interface Legacy {
  /** Names its objects. */
  instance: string;
  properties: Record<string, string | undefined>;
}

/** Without any, the source's root is applied, under the key that Azure gives it. */
export function kustomizationsOf({ kustomizations }: FluxConfiguration): [string, Kustomization][] {
  const entries = Object.entries(kustomizations);
  return entries.length > 0 ? entries : [['kustomization-1', kustomizationSchema.parse({})]];
}

function postBuildOf({ post_build: postBuild }: Kustomization): object | undefined {
  const substitute = Object.keys(postBuild?.substitute ?? {}).length > 0 ? postBuild?.substitute : undefined;
  const substituteFrom = postBuild?.substitute_from.length ? postBuild.substitute_from : undefined;
  return (substitute ?? substituteFrom) && { substitute, substituteFrom };
}

function kustomizationSpec(kustomization: Kustomization, { kind, metadata }: KubeObject): object {
  const { depends_on: dependencies, retry_interval_in_seconds: retry } = kustomization;
  return {
    sourceRef: { kind, name: metadata.name },
    path: kustomization.path ?? './',
    dependsOn:
      dependencies.length > 0
        ? [...new Set(dependencies)].map((key) => ({ name: `${metadata.name}-${key}` }))
        : undefined,
    interval: `${kustomization.sync_interval_in_seconds}s`,
    timeout: `${kustomization.timeout_in_seconds}s`,
    retryInterval: retry && `${retry}s`,
    prune: kustomization.prune,
    force: kustomization.force,
    wait: kustomization.wait,
    postBuild: postBuildOf(kustomization),
    serviceAccountName: APPLIER,
  };
}

export function renderConfiguration(name: string, given: FluxConfiguration, legacy?: Legacy): Unit {
  const configuration = withCredentialsInPlace(given);
  const { scope, namespace, suspend } = configuration;
  const instance = legacy?.instance ?? name;
  const { source, secrets, deployKeySecret } = renderSource(instance, configuration);
  const settings = Object.entries(configuration.configuration_protected_settings).map(([key, value]) => [
    key,
    Buffer.from(value, 'base64'),
  ]);
  const kustomizations = kustomizationsOf(configuration).map(([key, kustomization]) =>
    objectOf('Kustomization', `${instance}-${key}`, namespace, {
      // Removing Flux 1 left its workloads running.
      spec: { ...kustomizationSpec(kustomization, source), deletionPolicy: legacy && 'Orphan', suspend },
    }),
  );
  const [field = 'git_repository'] = sourceFieldsOf(configuration);
  return completeUnit(
    {
      role: 'configuration',
      name,
      scope,
      namespace,
      objects: [
        ...secrets,
        secretOf(`${instance}-protected-parameters`, namespace, Object.fromEntries(settings)),
        source,
        ...kustomizations,
      ],
      deployKeySecret,
      properties: { sourceKind: SOURCE_KINDS[field], url: configuration[field]?.url, ...legacy?.properties },
    },
    configuration,
  );
}
