import { nameOf } from '../../../base/kube-object.ts';
import { titleOf, type Unit } from '../../../model/flux.ts';
import { error, type Finding, userKeyPath, type WasRejected, warning } from '../../../spec/problem.ts';
import type { Spec } from '../../../spec/schema.ts';
import { EXTENSIONS_NAMESPACE, LABELS, SYSTEM_NAMESPACE } from '../kinds.ts';
import { isFluxExtension, systemOf, unitsOf } from '../wanted.ts';
import { checkConfiguration, checkSourceControl } from './configuration.ts';
import { checkExtension } from './extension.ts';
import { Block } from './fields.ts';

/** Each holds an account with rights over the cluster, which a tenant could borrow. */
const PRIVILEGED_NAMESPACES = [SYSTEM_NAMESPACE, EXTENSIONS_NAMESPACE, 'kube-system', 'keelson-system'];

function* checkEach(spec: Spec, wasRejected: WasRejected): Generator<Finding> {
  for (const [name, configuration] of Object.entries(spec.flux ?? {})) {
    yield* checkConfiguration(name, configuration, userKeyPath('flux', name), wasRejected);
  }
  for (const [name, legacy] of Object.entries(spec.source_control_configurations ?? {})) {
    const path = userKeyPath('source_control_configurations', name);
    if (Object.hasOwn(spec.flux ?? {}, name))
      yield error(path, `"flux" has a configuration named ${name} too. Rename one.`);
    yield* checkSourceControl(name, new Block(path, legacy, wasRejected), wasRejected);
  }
  let describesFlux = spec.flux_system !== undefined;
  for (const [name, extension] of Object.entries(spec.extensions ?? {})) {
    const path = userKeyPath('extensions', name);
    if (!wasRejected(path)) yield* checkExtension(new Block(path, extension, wasRejected));
    if (!isFluxExtension(extension)) continue;
    if (describesFlux)
      yield error(path, 'flux_system or another extension describes Flux itself already. Keep one.');
    describesFlux = true;
  }
  if (spec.flux_system?.managed === false) {
    yield* new Block('flux_system', spec.flux_system, wasRejected).unused(
      ['version', 'registry'],
      'Keelson does not manage this Flux',
    );
  }
}

function pathOf(spec: Spec, { role, name }: Unit): string {
  if (role === 'extension') return userKeyPath('extensions', name);
  return userKeyPath(Object.hasOwn(spec.flux ?? {}, name) ? 'flux' : 'source_control_configurations', name);
}

function* checkIsolation(spec: Spec, units: Unit[]): Generator<Finding> {
  for (const tenant of units.filter(({ scope }) => scope === 'namespace')) {
    const path = pathOf(spec, tenant);
    const { namespace } = tenant;
    const wide = units.filter(({ scope }) => scope === 'cluster');
    const neighbour = wide.find((unit) => unit.namespace === namespace);
    const guest = wide.find((unit) => unit.properties.releaseNamespace === namespace);
    if (!systemOf(spec).multi_tenancy) {
      yield error(
        path,
        'Namespace scope confines nothing while multi-tenancy is off. Turn it on, or use cluster scope.',
      );
    } else if (PRIVILEGED_NAMESPACES.includes(namespace)) {
      yield error(
        path,
        `${namespace} holds accounts with rights over the cluster, so it confines nothing. Choose another namespace.`,
      );
    } else if (neighbour) {
      yield error(
        path,
        `It would share ${namespace}, and so its rights, with ${titleOf(neighbour)}, which has cluster scope. Choose another namespace.`,
      );
    } else if (guest) {
      yield warning(
        path,
        `It can use any account that ${titleOf(guest)} creates in ${namespace}, which may have rights over the cluster.`,
      );
    }
  }
}

/** `a` with `b-c`, and `a-b` with `c`, both give `a-b-c`. */
function* checkNames(spec: Spec, units: Unit[]): Generator<Finding> {
  const owners = new Map<string, Unit>();
  for (const unit of units) {
    for (const name of unit.objects.filter(({ metadata }) => metadata.labels?.[LABELS.name]).map(nameOf)) {
      const owner = owners.get(name);
      if (owner) yield error(pathOf(spec, unit), `${titleOf(owner)} also makes ${name}. Rename one.`);
      owners.set(name, unit);
    }
  }
}

export function* checkFlux(spec: Spec, wasRejected: WasRejected): Generator<Finding> {
  const findings = [...checkEach(spec, wasRejected)];
  yield* findings;
  const isRenderable =
    findings.every(({ severity }) => severity !== 'error') &&
    !['flux', 'extensions'].some((field) =>
      Object.keys(Reflect.get(spec, field) ?? {}).some((name) => wasRejected(userKeyPath(field, name))),
    );
  if (!isRenderable) return;
  const units = unitsOf(spec);
  yield* checkIsolation(spec, units);
  yield* checkNames(spec, units);
}
