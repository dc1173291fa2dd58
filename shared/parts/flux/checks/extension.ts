import { isDeepStrictEqual } from 'node:util';
import { NESTED_TOO_DEEPLY } from '../../../base/nesting.ts';
import { MASK } from '../../../spec/access-values.ts';
import { CONTROLLERS, type Extension, extensionSchema } from '../../../spec/blocks/flux.ts';
import { error, type Finding, userKeyPath, warning } from '../../../spec/problem.ts';
import { expand, parseValues, stepsOf } from '../helm-values.ts';
import { plainValuesOf } from '../render-extension.ts';
import { isFluxExtension, TENANCY_SETTING } from '../wanted.ts';
import { checkWaiting } from './configuration.ts';
import type { Block } from './fields.ts';
import { IN_THE_CLEAR, REPLACED } from './source.ts';

const MALFORMED =
  'A key is names between dots, such as image.tag or hosts[0]. Write \\. for a dot within a name.';
const CLASHES = 'Another setting, or "values", sets this value or one around it. Keep one.';
const AZURE_ONLY = ['identity', 'aks_assigned_identity', 'plan'] as const;

function* checkChart(extension: Block<Extension>): Generator<Finding> {
  if (!extension.fields.chart) {
    return yield error(
      extension.pathOf('chart'),
      "Azure's catalogue is not available outside Azure. Say where the chart is, in chart.repository and chart.name.",
    );
  }
  const chart = extension.child('chart', extension.fields.chart);
  const { repository } = chart.fields;
  if (chart.has('local_auth_ref')) yield* chart.refuse(['username', 'password'], REPLACED);
  else yield* chart.together('username', 'password');
  if (repository.startsWith('http'))
    yield* chart.unused(['insecure'], 'it means plain HTTP to an oci:// registry');
  if (!repository.startsWith('http://')) return;
  yield* chart.unused(['ca_cert'], 'the repository is not https://');
  if (chart.has('password')) yield warning(chart.pathOf('repository'), IN_THE_CLEAR);
}

function* checkVersion(extension: Block<Extension>): Generator<Finding> {
  const { auto_upgrade_minor_version: upgrades } = extension.fields;
  if (extension.has('version')) {
    yield* extension.atMostOne('version', 'auto_upgrade_minor_version', 'major_version');
    yield* extension.unused(['release_train'], 'the version is pinned');
  } else if (upgrades === false) {
    yield error(extension.pathOf('version'), 'Without automatic upgrades, give the version.');
  } else if (!extension.has('major_version')) {
    yield error(
      extension.pathOf('version'),
      'Give "version" to pin the chart, or "major_version" to follow its minor releases.',
    );
  }
}

function* checkSettings(extension: Block<Extension>): Generator<Finding> {
  const { values: text, configuration_protected_settings: secrets } = extension.fields;
  if (text !== undefined && text !== MASK && !parseValues(text)) {
    yield error(
      extension.pathOf('values'),
      `Must be the text of a values file: one YAML map, not ${NESTED_TOO_DEEPLY}.`,
    );
  }
  const refusal = (field: string, key: string): Finding =>
    error(userKeyPath(extension.pathOf(field), key), stepsOf(key) ? CLASHES : MALFORMED);
  const { values, refused } = plainValuesOf(extension.fields);
  for (const key of refused) yield refusal('configuration_settings', key);

  const clashing = expand(Object.entries(secrets), values).refused;
  for (const key of Object.keys(secrets)) {
    const steps = stepsOf(key) ?? [];
    const list = steps.slice(0, steps.findIndex((step) => typeof step === 'number') + 1).slice(0, -1);
    const isListSet =
      list.length > 0 &&
      list.reduce<unknown>((parent, step) => Reflect.get(Object(parent), step), values) !== undefined;
    if (clashing.includes(key)) yield refusal('configuration_protected_settings', key);
    else if (isListSet) {
      yield error(
        userKeyPath(extension.pathOf('configuration_protected_settings'), key),
        'Helm replaces a list whole, so protect all of its entries or none.',
      );
    }
  }
}

function* checkFluxExtension(extension: Block<Extension>): Generator<Finding> {
  const defaults = extensionSchema.parse({});
  const meaningful = ['extension_type', 'configuration_settings', 'scope', ...AZURE_ONLY];
  for (const [field, value] of Object.entries(extension.fields)) {
    if (meaningful.includes(field) || isDeepStrictEqual(value, Reflect.get(defaults, field))) continue;
    yield warning(
      extension.pathOf(field),
      'Has no effect on Flux itself, whose version is set in flux_system.',
    );
  }
  const { cluster, namespace } = extension.fields.scope;
  if (namespace || (cluster?.release_namespace ?? 'flux-system') !== 'flux-system') {
    yield error(extension.pathOf('scope'), 'Flux has cluster scope, and runs in flux-system.');
  }
  const known = [TENANCY_SETTING, ...CONTROLLERS.map((name) => `${name}.enabled`)];
  for (const [key, value] of Object.entries(extension.fields.configuration_settings)) {
    const path = userKeyPath(extension.pathOf('configuration_settings'), key);
    if (!known.includes(key))
      yield warning(path, `Has no effect. Flux takes ${TENANCY_SETTING} and CONTROLLER.enabled.`);
    else if (value !== 'true' && value !== 'false') yield error(path, 'Must be true or false.');
    else if (value === 'false' && /^(source|kustomize|helm)-/.test(key))
      yield warning(path, 'Has no effect: this controller is installed when something needs it.');
  }
}

export function* checkExtension(extension: Block<Extension>): Generator<Finding> {
  for (const field of extension.given(...AZURE_ONLY)) {
    yield warning(extension.pathOf(field), 'It means something only to Azure, and is kept as metadata.');
  }
  if (isFluxExtension(extension.fields)) return yield* checkFluxExtension(extension);
  yield* checkChart(extension);
  yield* checkVersion(extension);
  yield* extension.child('scope', extension.fields.scope).atMostOne('cluster', 'namespace');
  yield* checkSettings(extension);
  yield* checkWaiting(extension);
}
