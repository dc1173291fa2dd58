import type { Unit } from '../../model/flux.ts';
import { MASK } from '../../spec/access-values.ts';
import type { Extension, Scope } from '../../spec/blocks/flux.ts';
import { plainOrDecoded } from '../../spec/blocks/flux-values.ts';
import { expand, parseValues, typed, type Values, valuesFile } from './helm-values.ts';
import { APPLIER, EXTENSIONS_NAMESPACE, objectOf } from './kinds.ts';
import { completeUnit } from './render-unit.ts';
import { referenceTo, secretOf } from './secrets.ts';

const RETRIES = 3;

/** `namespace` holds its Flux objects, and `target` its release. */
export function placeOf(
  name: string,
  { scope }: Extension,
): { scope: Scope; namespace: string; target: string } {
  const target =
    scope.namespace?.target_namespace ?? scope.cluster?.release_namespace ?? name.replaceAll('.', '-');
  return scope.namespace
    ? { scope: 'namespace', namespace: target, target }
    : { scope: 'cluster', namespace: EXTENSIONS_NAMESPACE, target };
}

function versionRangeOf({ version, major_version: major = 0, release_train: train }: Extension): string {
  // A range matches pre-releases only if its bounds are pre-releases.
  const suffix = train === 'Preview' ? '-0' : '';
  return version ?? `>=${major}.0.0${suffix} <${major + 1}.0.0${suffix}`;
}

export function plainValuesOf({
  values = '',
  configuration_settings: settings,
}: Extension): ReturnType<typeof expand> {
  const base: Values = (values === MASK ? undefined : parseValues(values)) ?? {};
  return expand(
    Object.entries(settings).map(([key, text]) => [key, typed(text)]),
    base,
  );
}

function propertiesOf(extension: Extension, releaseNamespace: string): Record<string, string | undefined> {
  const { version, plan } = extension;
  return {
    extensionType: extension.extension_type,
    releaseNamespace,
    url: extension.chart?.repository,
    version: versionRangeOf(extension),
    autoUpgradeMinorVersion: String(version === undefined),
    releaseTrain: version === undefined ? (extension.release_train ?? 'Stable') : undefined,
    'identity.type': extension.identity?.type,
    'aksAssignedIdentity.type': extension.aks_assigned_identity?.type,
    'plan.name': plan?.name,
    'plan.product': plan?.product,
    'plan.publisher': plan?.publisher,
    'plan.version': plan?.version,
  };
}

/** The chart is an object of its own, so that it is fetched, and fails, apart from the release. */
export function renderExtension(name: string, extension: Extension): Unit {
  const { chart, suspend } = extension;
  if (!chart) throw new Error(`The extension ${name} has no chart.`);
  const { scope, namespace, target } = placeOf(name, extension);
  const interval = `${extension.sync_interval_in_seconds}s`;
  const timeout = `${extension.timeout_in_seconds}s`;
  const isOci = chart.repository.startsWith('oci://');

  const login = secretOf(`${name}-chart-auth`, namespace, {
    username: chart.username,
    password: chart.password,
  });
  const authority = secretOf(`${name}-chart-tls`, namespace, {
    'ca.crt': chart.ca_cert && plainOrDecoded(chart.ca_cert),
  });
  const settings = Object.entries(extension.configuration_protected_settings);
  const protectedValues = secretOf(`${name}-protected-values`, namespace, {
    'values.yaml': settings.length > 0 ? valuesFile(expand(settings).values) : undefined,
  });
  const { values } = plainValuesOf(extension);

  const repository = objectOf('HelmRepository', name, namespace, {
    spec: {
      url: chart.repository,
      ...(isOci && { type: 'oci', insecure: chart.insecure }),
      secretRef: chart.local_auth_ref ? { name: chart.local_auth_ref } : referenceTo(login),
      certSecretRef: referenceTo(authority),
      interval,
      timeout,
      suspend,
    },
  });
  const helmChart = objectOf('HelmChart', name, namespace, {
    spec: {
      sourceRef: { kind: 'HelmRepository', name },
      chart: chart.name ?? extension.extension_type ?? name,
      version: versionRangeOf(extension),
      interval,
      suspend,
    },
  });
  const release = objectOf('HelmRelease', name, namespace, {
    spec: {
      chartRef: { kind: 'HelmChart', name },
      releaseName: name,
      targetNamespace: target,
      // Where `helm list` looks for it.
      storageNamespace: target,
      serviceAccountName: APPLIER,
      install: { remediation: { retries: RETRIES } },
      upgrade: { crds: 'CreateReplace', remediation: { retries: RETRIES } },
      values: Object.keys(values).length > 0 ? values : undefined,
      valuesFrom: protectedValues && [
        { kind: 'Secret', ...referenceTo(protectedValues), valuesKey: 'values.yaml' },
      ],
      interval,
      timeout,
      suspend,
    },
  });
  const targetNamespace = target === namespace ? undefined : objectOf('Namespace', target);
  return completeUnit(
    {
      role: 'extension',
      name,
      scope,
      namespace,
      objects: [targetNamespace, login, authority, protectedValues, repository, helmChart, release],
      properties: propertiesOf(extension, target),
    },
    extension,
  );
}
