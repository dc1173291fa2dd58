// Settings that contradict each other, or that another setting leaves without effect.

import { childPath, error, type Finding, repeatsOf, unused, type WasRejected } from '../../spec/problem.ts';
import { DEFAULT_DRAIN_SECONDS, type Spec, type SpecFields } from '../../spec/schema.ts';
import { keyHoldersOf } from '../../spec/ssh-hosts.ts';

function* checkRegistries(
  { private_registries: registries }: Spec,
  wasRejected: WasRejected,
): Generator<Finding> {
  for (const [index, { user, password }] of registries.entries()) {
    const missing = `private_registries[${index}].${user ? 'password' : 'user'}`;
    if (!user !== !password && !wasRejected(missing)) {
      yield error(missing, 'A login needs both "user" and "password".');
    }
  }
  for (const [index, first] of repeatsOf(
    registries.map(({ url }) => url.replace(/^http:\/\//, '').toLowerCase()),
  )) {
    yield error(`private_registries[${index}].url`, `Duplicate of private_registries[${first}]. Keep one.`);
  }
  for (const [index, first] of repeatsOf(registries.map((entry) => (entry.is_default ? 'default' : '')))) {
    yield error(
      `private_registries[${index}].is_default`,
      `private_registries[${first}] is the default already.`,
    );
  }
}

function* checkOverridden(spec: Spec, fields: SpecFields): Generator<Finding> {
  for (const { path, holder } of keyHoldersOf(spec)) {
    if (holder.ssh_key && holder.ssh_key_path)
      yield unused(childPath(path, 'ssh_key_path'), 'ssh_key is set');
    if (holder.ssh_cert && holder.ssh_cert_path)
      yield unused(childPath(path, 'ssh_cert_path'), 'ssh_cert is set');
  }
  if (spec.cert_dir && !spec.custom_certs) yield unused('cert_dir', 'custom_certs is off');
  if (spec.restore?.snapshot_name && !spec.restore.restore)
    yield unused('restore.snapshot_name', 'restore.restore is off');
  const { drain, node_drain_input: options } = spec.upgrade_strategy;
  const { timeout, grace_period, force, delete_local_data } = options;
  if (
    drain === false &&
    (force || delete_local_data || grace_period > 0 || ![0, DEFAULT_DRAIN_SECONDS].includes(timeout))
  ) {
    yield unused('upgrade_strategy.node_drain_input', 'upgrade_strategy.drain is off');
  }
  const pause = fields.services.kubelet.infra_container_image;
  if (pause && pause !== spec.system_images.pod_infra_container) {
    yield unused('services.kubelet.infra_container_image', 'system_images.pod_infra_container is set');
  }
  if (spec.proxy.no_proxy.length > 0 && !spec.proxy.http_proxy && !spec.proxy.https_proxy) {
    yield unused('proxy.no_proxy', 'no proxy is set');
  }
  for (const [service, { extra_env: entries }] of Object.entries(spec.services)) {
    for (const [index, first] of repeatsOf(entries.map((entry) => entry.slice(0, entry.indexOf('='))))) {
      yield unused(`services.${service}.extra_env[${first}]`, `extra_env[${index}] sets the same variable`);
    }
  }
}

export function* checkSettings(spec: Spec, fields: SpecFields, wasRejected: WasRejected): Generator<Finding> {
  yield* checkRegistries(spec, wasRejected);
  yield* checkOverridden(spec, fields);
  if (spec.restore?.restore && !spec.restore.snapshot_name && !wasRejected('restore.snapshot_name'))
    yield error('restore.snapshot_name', "A restore needs the snapshot's name.");
}
