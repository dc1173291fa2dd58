import type { FluxConfiguration, SourceControl } from '../../../spec/blocks/flux.ts';
import { MAX_NAME_LENGTH } from '../../../spec/blocks/flux-values.ts';
import { error, type Finding, userKeyPath, type WasRejected, warning } from '../../../spec/problem.ts';
import { kustomizationsOf } from '../render-configuration.ts';
import type { Waiting } from '../render-unit.ts';
import { checkOperatorParams, translateSourceControl } from '../source-control.ts';
import { findCycle } from './cycles.ts';
import { Block } from './fields.ts';
import { checkSource } from './source.ts';

export function checkWaiting(block: Block<Waiting>): Finding[] {
  return block.has('wait_for_reconciliation')
    ? []
    : block.unused(['reconciliation_wait_duration'], 'wait_for_reconciliation is not set');
}

function* checkKustomizations(name: string, block: Block<FluxConfiguration>): Generator<Finding> {
  const entries = kustomizationsOf(block.fields);
  const dependencies = new Map(entries.map(([key, { depends_on: others }]) => [key, others]));
  const pathOf = (key: string): string => userKeyPath(block.pathOf('kustomizations'), key);
  for (const [key, { depends_on: others, post_build: postBuild }] of entries) {
    if (`${name}-${key}`.length > MAX_NAME_LENGTH) {
      yield error(
        pathOf(key),
        `The Kustomization's name, ${name}-${key}, is longer than ${MAX_NAME_LENGTH} characters. Shorten either half.`,
      );
    }
    for (const unknown of others.filter((other) => !dependencies.has(other))) {
      yield error(
        `${pathOf(key)}.depends_on`,
        `This configuration has no kustomization "${unknown}". It has ${[...dependencies.keys()].join(', ')}.`,
      );
    }
    for (const [variable, value] of Object.entries(postBuild?.substitute ?? {})) {
      if (!value.trimEnd().includes('\n')) continue;
      yield warning(
        userKeyPath(`${pathOf(key)}.post_build.substitute`, variable),
        'Flux drops the line breaks of a value that it substitutes.',
      );
    }
  }
  const cycle = findCycle(dependencies);
  if (cycle) {
    yield error(
      `${pathOf(cycle[0] ?? '')}.depends_on`,
      `These would wait for each other for ever: ${cycle.join(' → ')}. Take one dependency out.`,
    );
  }
}

/** The rules within one configuration. `path` is where its findings are reported. */
export function* checkConfiguration(
  name: string,
  configuration: FluxConfiguration,
  path: string,
  wasRejected: WasRejected = () => false,
): Generator<Finding> {
  if (wasRejected(path)) return;
  const block = new Block(path, configuration, wasRejected);
  yield* checkSource(block);
  yield* checkKustomizations(name, block);
  yield* checkWaiting(block);
}

/** The field of a SourceControlConfiguration behind each field of its translation. */
const LEGACY_FIELDS: Record<string, string> = {
  'git_repository.url': 'repository_url',
  'git_repository.ssh_known_hosts': 'ssh_known_hosts_contents',
  'git_repository.ssh_private_key': 'configuration_protected_settings.sshPrivateKey',
  'git_repository.https_user': 'configuration_protected_settings.httpsUser',
  'git_repository.https_key': 'configuration_protected_settings.httpsKey',
};

export function* checkSourceControl(
  name: string,
  block: Block<SourceControl>,
  wasRejected: WasRejected,
): Generator<Finding> {
  yield* checkOperatorParams(block.pathOf('operator_params'), block.fields.operator_params);
  yield* block.unused(
    ['helm_operator_properties'],
    'it configures the Helm operator of Flux 1, whose work helm-controller does',
  );
  const legacyPath = (path: string): string => {
    const field = path.slice(block.path.length + 1);
    if (field.startsWith('kustomizations')) return block.pathOf('operator_instance_name');
    return field === '' ? path : block.pathOf(LEGACY_FIELDS[field] ?? field);
  };
  const { configuration, legacy } = translateSourceControl(name, block.fields);
  for (const finding of checkConfiguration(legacy.instance, configuration, block.path, (path) =>
    wasRejected(legacyPath(path)),
  )) {
    const message = finding.message
      .replace('"https_user" and "https_key"', '"httpsUser" and "httpsKey"')
      .replace(/ Plain text goes in .*/, '');
    yield { ...finding, path: legacyPath(finding.path), message };
  }
}
