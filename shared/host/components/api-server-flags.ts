// The API server's flags and files that follow from the spec's settings. `add` stores a file and returns its path.

import { yaml } from '../../base/yaml.ts';
import { admissionConfiguration } from '../../spec/admission.ts';
import { auditPolicyShape } from '../../spec/blocks/api-server.ts';
import { OIDC_PREFIX } from '../../spec/blocks/oidc.ts';
import { readStructure } from '../../spec/kube-yaml.ts';
import { hasExternalEtcd, type Spec } from '../../spec/schema.ts';
import type { Flags } from './component.ts';

type AddFile = (name: string, content: string) => string;

/** Metadata only, so that no Secret's content reaches the log. Probes and lease renewals would drown the rest. */
const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [
    { level: 'None', nonResourceURLs: ['/healthz*', '/livez*', '/readyz*'] },
    {
      level: 'None',
      userGroups: ['system:nodes'],
      resources: [{ group: 'coordination.k8s.io', resources: ['leases'] }],
    },
    {
      level: 'None',
      users: ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler'],
      resources: [{ group: 'coordination.k8s.io', resources: ['leases'] }],
    },
    { level: 'Metadata' },
  ],
};

function auditFlags({ services }: Spec, add: AddFile): Flags {
  const { enabled = true, configuration: given = {} } = services['kube-api'].audit_log ?? {};
  if (!enabled) return {};
  const policy = readStructure(given.policy, auditPolicyShape);
  const { apiVersion, kind } = AUDIT_POLICY;
  return {
    'audit-policy-file': add(
      'audit-policy.yaml',
      yaml(policy ? { ...policy, apiVersion, kind } : AUDIT_POLICY),
    ),
    'audit-log-path': given.path ?? '/var/log/kube-audit/audit-log.json',
    'audit-log-maxage': given.max_age ?? 30,
    'audit-log-maxbackup': given.max_backup ?? 10,
    'audit-log-maxsize': given.max_size ?? 100,
    ...(given.format && { 'audit-log-format': given.format }),
  };
}

function webhookFlags({ authentication: { strategy, webhook } }: Spec, add: AddFile): Flags {
  if (!strategy?.includes('webhook') || !webhook?.config_file) return {};
  return {
    'authentication-token-webhook-config-file': add('authentication-webhook.yaml', webhook.config_file),
    'authentication-token-webhook-cache-ttl': webhook.cache_timeout ?? '5s',
  };
}

function oidcFlags({ authentication: { oidc } }: Spec, add: AddFile): Flags {
  if (!oidc) return {};
  const { issuer_url: url, client_id, ca, username_claim, groups_claim, required_claims } = oidc;
  const provider = {
    issuer: { url, audiences: [client_id], certificateAuthority: ca },
    claimMappings: {
      username: { claim: username_claim, prefix: OIDC_PREFIX },
      groups: { claim: groups_claim, prefix: OIDC_PREFIX },
    },
    claimValidationRules: Object.entries(required_claims ?? {}).map(([claim, requiredValue]) => ({
      claim,
      requiredValue,
    })),
  };
  // v1 came with 1.34. Every minor from 1.30 on reads this one.
  const file = {
    apiVersion: 'apiserver.config.k8s.io/v1beta1',
    kind: 'AuthenticationConfiguration',
    jwt: [provider],
  };
  return { 'authentication-config': add('authentication.yaml', yaml(file)) };
}

function externalEtcdFlags(spec: Spec, add: AddFile): Flags {
  if (!hasExternalEtcd(spec)) return {};
  const { external_urls = [], ca_cert = '', cert = '', key = '', path = '' } = spec.services.etcd;
  return {
    'etcd-servers': external_urls.join(','),
    'etcd-cafile': add('external-etcd-ca.crt', ca_cert),
    'etcd-certfile': add('external-etcd.crt', cert),
    'etcd-keyfile': add('external-etcd.key', key),
    'etcd-prefix': path,
  };
}

export function configuredFlags(spec: Spec, add: AddFile): Flags {
  const admission = admissionConfiguration(spec);
  return {
    'authorization-mode': spec.authorization?.mode === 'none' ? 'AlwaysAllow' : 'Node,RBAC',
    ...auditFlags(spec, add),
    ...webhookFlags(spec, add),
    ...oidcFlags(spec, add),
    ...externalEtcdFlags(spec, add),
    ...(admission && { 'admission-control-config-file': add('admission.yaml', yaml(admission)) }),
  };
}
