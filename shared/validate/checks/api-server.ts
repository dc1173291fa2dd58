import { enforcesRoles, whyNotConfinable } from '../../spec/admission.ts';
import { OIDC_PREFIX } from '../../spec/blocks/oidc.ts';
import { error, type Finding, unused, type WasRejected, warning } from '../../spec/problem.ts';
import { hasExternalEtcd, type Spec } from '../../spec/schema.ts';

const API = 'services.kube-api';

function* checkExternalEtcd(spec: Spec, wasRejected: WasRejected): Generator<Finding> {
  const { etcd } = spec.services;
  if (wasRejected('services.etcd.external_urls')) return;
  for (const field of ['ca_cert', 'cert', 'key', 'path'] as const) {
    const path = `services.etcd.${field}`;
    if (!hasExternalEtcd(spec) && etcd[field]) yield unused(path, 'external_urls is not set');
    if (hasExternalEtcd(spec) && !etcd[field] && !wasRejected(path))
      yield error(path, `An external etcd needs "${field}".`);
  }
  if (!hasExternalEtcd(spec)) return;
  const ofMembers = {
    backup_config: etcd.backup_config && etcd.backup_config.enabled !== false,
    snapshot: etcd.snapshot,
    extra_args: Object.keys(etcd.extra_args).length,
    extra_args_array: etcd.extra_args_array,
    extra_env: etcd.extra_env.length,
  };
  for (const [field, isSet] of Object.entries(ofMembers))
    if (isSet) yield unused(`services.etcd.${field}`, 'Keelson does not run or back up an external etcd');
}

function* checkAccess({ authentication, authorization }: Spec, wasRejected: WasRejected): Generator<Finding> {
  const file = 'authentication.webhook.config_file';
  if (authentication.strategy?.includes('webhook')) {
    if (!authentication.webhook?.config_file && !wasRejected(file))
      yield error(file, "The webhook strategy needs the webhook's kubeconfig.");
  } else if (authentication.webhook?.config_file && !wasRejected('authentication.strategy')) {
    yield unused('authentication.webhook', 'authentication.strategy is not "x509|webhook"');
  }
  if (authorization?.mode === 'none')
    yield warning(
      'authorization.mode',
      'Without RBAC, every pod and every user has full control of the cluster.',
    );
}

function* checkOidc(spec: Spec, wasRejected: WasRejected): Generator<Finding> {
  const { oidc } = spec.authentication;
  if (!oidc) return;
  if (!enforcesRoles(spec))
    yield error(
      'authentication.oidc',
      'Without RBAC, everyone who can sign in at the provider would have the whole cluster.',
    );
  for (const [index, { group, role, namespaces, cluster_wide }] of oidc.bindings.entries()) {
    const path = `authentication.oidc.bindings[${index}]`;
    if (group.startsWith(OIDC_PREFIX))
      yield warning(
        `${path}.group`,
        `Keelson adds "${OIDC_PREFIX}" itself. Write the group as the provider names it.`,
      );
    if (Boolean(namespaces?.length) === Boolean(cluster_wide) && !wasRejected(`${path}.namespaces`))
      yield error(path, 'Say where the role holds: either "namespaces", or "cluster_wide: true".');
    for (const namespace of role === 'view' ? [] : (namespaces ?? [])) {
      const obstacle = whyNotConfinable(spec, namespace);
      if (obstacle)
        yield error(`${path}.namespaces`, `${obstacle} Write "cluster_wide: true" if you mean that.`);
    }
  }
}

export function* checkApiServer(spec: Spec, wasRejected: WasRejected): Generator<Finding> {
  yield* checkExternalEtcd(spec, wasRejected);
  yield* checkAccess(spec, wasRejected);
  yield* checkOidc(spec, wasRejected);
  const api = spec.services['kube-api'];
  if (api.audit_log?.enabled === false && api.audit_log.configuration)
    yield unused(`${API}.audit_log.configuration`, 'the audit log is off');
  if (!api.event_rate_limit?.enabled && api.event_rate_limit?.configuration)
    yield unused(`${API}.event_rate_limit.configuration`, '"enabled" is not true');
  const configuresAdmission =
    api.admission_configuration || api.event_rate_limit?.enabled || api.pod_security_configuration;
  if (configuresAdmission && 'admission-control-config-file' in api.extra_args) {
    yield error(
      `${API}.extra_args.admission-control-config-file`,
      "It would replace the spec's admission settings. Put that file's content in admission_configuration.",
    );
  }
}
