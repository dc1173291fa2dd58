import { error, type Finding, type WasRejected, warning } from '../../spec/problem.ts';
import type { Spec } from '../../spec/schema.ts';

const ETCD = 'services.etcd';
const S3 = `${ETCD}.backup_config.s3backupconfig`;
/** Rancher writes these into every file. */
const RKE_DEFAULTS = { creation: '12h', retention: '72h' };

export function* checkBackups({ services: { etcd } }: Spec, wasRejected: WasRejected): Generator<Finding> {
  const { interval_hours, retention, s3backupconfig: s3 } = etcd.backup_config ?? {};
  for (const [field, newer, isOverridden] of [
    ['creation', 'interval_hours', interval_hours],
    ['retention', 'retention', retention],
  ] as const) {
    if (isOverridden && (etcd[field] ?? RKE_DEFAULTS[field]) !== RKE_DEFAULTS[field])
      yield warning(`${ETCD}.${field}`, `Has no effect, since backup_config.${newer} is set.`);
  }
  if (etcd.snapshot && etcd.backup_config?.enabled === false)
    yield warning(`${ETCD}.snapshot`, 'Has no effect, since backup_config.enabled is false.');

  if (!s3 || wasRejected(`${S3}.access_key`) || wasRejected(`${S3}.secret_key`)) return;
  if (Boolean(s3.access_key) !== Boolean(s3.secret_key))
    yield error(S3, "Give both access_key and secret_key, or neither to use the hosts' EC2 instance role.");
  if (s3.custom_ca && s3.endpoint.startsWith('http://'))
    yield warning(`${S3}.custom_ca`, 'Has no effect, since the endpoint is plain HTTP.');
}
