// The API server's flags that are wrong only beside another flag or field.

import { MASK } from '../../spec/access-values.ts';
import { admissionPlugins } from '../../spec/admission.ts';
import { admissionShape } from '../../spec/blocks/api-server.ts';
import { readStructure } from '../../spec/kube-yaml.ts';
import type { Spec } from '../../spec/schema.ts';
import { type Complaint, entriesOf, type FlagProblem, type GivenFlag } from './given.ts';

const API = 'services.kube-api';

function isConfigured(plugin: string, { services: { 'kube-api': api } }: Spec, flags: GivenFlag[]): boolean {
  if (
    api.admission_configuration === MASK ||
    flags.some(({ name }) => name === 'admission-control-config-file')
  )
    return true;
  if (plugin === 'EventRateLimit' && api.event_rate_limit?.enabled) return true;
  const given = readStructure(api.admission_configuration, admissionShape)?.plugins ?? [];
  return given.some(({ name }) => name === plugin);
}

function* checkEnabled({ value }: GivenFlag, spec: Spec, flags: GivenFlag[]): Generator<Complaint> {
  for (const plugin of entriesOf(value)) {
    if (!['EventRateLimit', 'ImagePolicyWebhook'].includes(plugin) || isConfigured(plugin, spec, flags))
      continue;
    const cause = `The API server would not start, since ${plugin} has no configuration.`;
    const field = `${API}.event_rate_limit.enabled`;
    yield plugin === 'EventRateLimit'
      ? { severity: 'error', cause, remedy: `Set ${field}.`, mend: { kind: 'switch on', field } }
      : { severity: 'error', cause, remedy: `Give it one in ${API}.admission_configuration.` };
  }
}

function* checkDisabled({ value }: GivenFlag, spec: Spec, flags: GivenFlag[]): Generator<Complaint> {
  const api = spec.services['kube-api'];
  const listed = flags.filter(({ name }) => name === 'enable-admission-plugins');
  const enabled = [admissionPlugins(spec), ...listed.map((flag) => flag.value)].flatMap(entriesOf);
  const fields = new Map([
    ['AlwaysPullImages', api.always_pull_images && 'always_pull_images'],
    ['EventRateLimit', api.event_rate_limit?.enabled && 'event_rate_limit'],
    ['PodSecurity', api.pod_security_configuration && 'pod_security_configuration'],
  ]);
  for (const plugin of entriesOf(value).filter((entry) => /^[A-Z][A-Za-z]{0,63}$/.test(entry))) {
    const [field, remedy] = [fields.get(plugin), 'Keep one of the two.'];
    if (enabled.includes(plugin))
      yield {
        severity: 'error',
        cause: `The API server would not start with ${plugin} both enabled and disabled.`,
        remedy,
      };
    else if (field)
      yield { severity: 'warning', cause: `Without ${plugin}, ${API}.${field} has no effect.`, remedy };
  }
}

/** The field that each flag overrides, if the spec sets it. */
function overriddenFields({ services, authentication, authorization }: Spec): Map<string, string> {
  const log = services['kube-api'].audit_log?.configuration ?? {};
  const under = `${API}.audit_log.configuration`;
  const rows: [flag: string, field: string, value: unknown][] = [
    ['audit-policy-file', `${under}.policy`, log.policy],
    ['audit-log-path', `${under}.path`, log.path],
    ['audit-log-format', `${under}.format`, log.format],
    ['audit-log-maxage', `${under}.max_age`, log.max_age],
    ['audit-log-maxbackup', `${under}.max_backup`, log.max_backup],
    ['audit-log-maxsize', `${under}.max_size`, log.max_size],
    [
      'authentication-token-webhook-config-file',
      'authentication.webhook.config_file',
      authentication.webhook?.config_file,
    ],
    ['authorization-mode', 'authorization.mode', authorization?.mode],
    ['etcd-servers', 'services.etcd.external_urls', services.etcd.external_urls],
    ['etcd-prefix', 'services.etcd.path', services.etcd.external_urls && services.etcd.path],
  ];
  return new Map(rows.filter(([, , value]) => value).map(([flag, field]) => [flag, field]));
}

function* complaintsOf(flag: GivenFlag, spec: Spec, flags: GivenFlag[]): Generator<Complaint> {
  if (flag.name === 'enable-admission-plugins') yield* checkEnabled(flag, spec, flags);
  if (flag.name === 'disable-admission-plugins') yield* checkDisabled(flag, spec, flags);
  if (flag.name === 'authentication-config' && flags.some(({ name }) => name.startsWith('oidc-')))
    yield {
      severity: 'error',
      cause: 'The API server refuses it beside the oidc flags.',
      remedy: 'Move those into its file.',
    };
  if (spec.authentication.oidc && /^(oidc-|authentication-config$)/.test(flag.name))
    yield {
      severity: 'error',
      cause: 'The API server cannot have it beside authentication.oidc.',
      remedy: 'Keep one of the two.',
    };
  const field = overriddenFields(spec).get(flag.name);
  if (field) yield { severity: 'warning', cause: `It overrides ${field}.`, remedy: 'Keep one of the two.' };
}

export function betweenApiServerFlags(all: GivenFlag[], spec: Spec): FlagProblem[] {
  const flags = all.filter(({ service }) => service === 'kube-api');
  return flags.flatMap((flag) => [...complaintsOf(flag, spec, flags)].map((each) => ({ ...each, flag })));
}
