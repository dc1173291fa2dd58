// The spec that a cluster has after its takeover: its cluster.yml, converted, and held to what runs.
import { type Conversion, convertLogins, convertSpec } from '../convert/convert.ts';
import { Editor } from '../convert/editor.ts';
import { convertUnknownKeys } from '../convert/unknown-keys.ts';
import type { RkeState } from './rke-state.ts';

/** Replacing these under a running cluster would cut its traffic. */
const KEPT_ADDONS = { network: 'plugin', dns: 'provider', ingress: 'provider', monitoring: 'provider' };
const ONE_TIME_FIELDS = ['restore', 'rotate_certificates', 'rotate_encryption_key', 'update_only', 'dind'];

function keepAddons(editor: Editor, { dnsCache }: RkeState): void {
  for (const [block, choice] of Object.entries(KEPT_ADDONS)) {
    for (const field of editor.find(`${block}.*`))
      if (field.name !== choice) field.remove('Removed. What RKE installed runs on as it is.');
    for (const field of editor.find(`${block}.${choice}`).slice(1)) field.remove('Removed, as a repeat.');
    editor.set(`${block}.${choice}`, 'none', 'Set to "none", so that what RKE installed is left alone.');
  }
  if (dnsCache)
    editor.set('services.kubelet.extra_args.cluster-dns', dnsCache, "Set to the address of RKE's DNS cache.");
}

/** RKE's members wait five times as long for a leader as etcd's default, and the disks may need that. */
function keepEtcdTiming(editor: Editor): void {
  for (const [flag, value] of Object.entries({ 'election-timeout': '5000', 'heartbeat-interval': '500' })) {
    const path = `services.etcd.extra_args.${flag}`;
    if (editor.find(path).length === 0) editor.set(path, value, `Set to ${value}, which was RKE's default.`);
  }
}

export function successorSpec(source: string, state: RkeState, name?: string): Conversion {
  const original = convertSpec(source);
  if (original.text === undefined) return original;

  const editor = new Editor(source.replace(/\r\n?/g, '\n'));
  convertLogins(editor);
  convertUnknownKeys(editor, true);
  const version = `v${state.inheritance.kubernetesVersion}`;
  editor.set('kubernetes_version', version, `Set to ${version}, which runs now.`);
  if (name) editor.set('cluster_name', name, `Set to "${name}".`);
  keepAddons(editor, state);
  keepEtcdTiming(editor);
  for (const field of ONE_TIME_FIELDS.flatMap((path) => editor.find(path)))
    field.remove('Removed, so that the takeover does nothing else.');

  const converted = convertSpec(editor.toString());
  // Those lines would be of the text in between.
  const later = (converted.changes ?? []).map(({ line, ...change }) => change);
  return { ...converted, changes: [...editor.changes, ...later] };
}
