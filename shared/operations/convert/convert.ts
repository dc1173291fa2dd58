// Turns a cluster.yml that RKE accepted into one that Keelson does, and that asks for as like a cluster as is safe.

import { isMap } from 'yaml';
import { counted } from '../../contract/counted.ts';
import { isTraefikFlag, NGINX_SETTINGS } from '../../spec/blocks/addons.ts';
import { prefixLength } from '../../spec/cidr.ts';
import { readDocument } from '../../spec/document.ts';
import { error, type Problem } from '../../spec/problem.ts';
import { isLinked, type Spec } from '../../spec/schema.ts';
import { UNSUPPORTED } from '../../spec/unsupported.ts';
import { clusterName } from '../../spec/values.ts';
import { DEFAULT_KUBERNETES_VERSION, isAtLeast, VERSION_TABLE } from '../../spec/version-table.ts';
import { SERVICES } from '../../validate/flags/given.ts';
import { type ParseResult, parseSpec } from '../../validate/parse.ts';
import { type Change, Editor } from './editor.ts';
import { convertFlags } from './flags.ts';
import { convertUnknownKeys } from './unknown-keys.ts';

/** Each of the last two was what RKE installed when the file named nothing. */
const RKE_DEFAULTS = {
  cluster_name: 'local',
  'network.plugin': 'canal',
  'monitoring.provider': 'metrics-server',
};

function convertNames(editor: Editor): void {
  const [oldest = ''] = Object.keys(VERSION_TABLE);
  for (const field of editor.find('kubernetes_version')) {
    if (!/^v?\d+\.\d+/.test(field.text) || isAtLeast(field.text, oldest)) continue;
    field.set(
      DEFAULT_KUBERNETES_VERSION,
      `Set to ${DEFAULT_KUBERNETES_VERSION}, since Keelson builds nothing before ${oldest}.`,
    );
  }
  for (const field of editor.find('cluster_name')) {
    const name = clusterName.safeParse(field.text.replace(/[_ ]+/g, '-')).data;
    if (name && /[_ ]/.test(field.text)) field.set(name, `Set to "${name}", which is a DNS name.`);
  }
}

export function convertLogins(editor: Editor): void {
  for (const field of editor.find('private_registries.username'))
    if (!field.sibling('user')) field.rename('user', 'Renamed to "user". RKE ignored it.');
}

function convertProviders(editor: Editor): void {
  for (const field of editor.find('network.plugin'))
    if (/^weave$/i.test(field.text)) field.set('canal', 'Set to "canal", since Weave Net has ended.');
  for (const field of editor.find('dns.provider'))
    if (/^kube-?dns$/i.test(field.text)) field.set('coredns', 'Set to "coredns", which replaced kube-dns.');
  for (const field of editor.find('cloud_provider.name')) {
    if (!/^(aws|azure|openstack|vsphere|gce)$/i.test(field.text)) continue;
    field.set(
      'external',
      `Set to "external", since Kubernetes no longer has ${field.text} built in. Add that cloud's controller manager to addons_include.`,
    );
  }
}

/** RKE left the nodes for which the pod range had no room without a range of their own. */
function fitNodeRanges(editor: Editor, { nodes, services }: Spec): void {
  const ranges = services['kube-controller'].cluster_cidr.split(',');
  for (const [index, range] of ranges.entries()) {
    const names =
      index === 0 ? ['node-cidr-mask-size', 'node-cidr-mask-size-ipv4'] : ['node-cidr-mask-size-ipv6'];
    const least = prefixLength(range) + Math.ceil(Math.log2(nodes.length));
    for (const field of names.flatMap((name) => editor.find(`services.kube-controller.extra_args.${name}`))) {
      if (Number(field.text) < least)
        field.set(
          String(least),
          `Set to ${least}, so that ${range} has room for ${counted(nodes.length, 'node')}.`,
        );
    }
  }
}

/** What has lost its meaning goes. What needs a decision stays, and so does what may be needed for one. */
function dropRetired(editor: Editor, problems: Problem[]): void {
  const stays = /ecr_credential_plugin|aci_network_provider/;
  const reported = new Set(problems.map(({ path }) => path));
  for (const [path, { advice, only }] of UNSUPPORTED) {
    if (only || stays.test(path)) continue;
    for (const field of editor.find(path)) if (reported.has(field.path)) field.remove(`Removed. ${advice}`);
  }
  for (const field of [
    ...editor.find('system_images.*'),
    ...editor.find('services.kubelet.infra_container_image'),
  ]) {
    if (/(^|\/)(rancher|google_containers)\//.test(field.text))
      field.remove("Removed, so that the image suits the cluster's version.");
  }
  for (const field of editor.find('addons')) {
    if (field.text !== '' && field.text.split('\n').every((line) => /^\s*(#|---\s*$|$)/.test(line)))
      field.remove('Removed, since it holds no object.');
  }
}

/** RKE installed ingress-nginx unless the file said otherwise. A file that names it keeps it. */
function chooseIngress(editor: Editor): void {
  if (editor.find('ingress.provider').some(({ text }) => text !== '')) return;
  editor.set(
    'ingress.provider',
    'traefik',
    'Set to "traefik", since ingress-nginx, which was RKE\'s default, is retired. Traefik serves no Ingress of the class "nginx", and ignores nginx.ingress.kubernetes.io annotations, even those that restrict access. Set "nginx" to keep that controller without security fixes, or "none" to install your own.',
  );
  const settings = NGINX_SETTINGS.flatMap((name) => editor.find(`ingress.${name}`));
  const flags = editor.find('ingress.extra_args.*').filter(({ name }) => !isTraefikFlag(name));
  for (const field of [...settings, ...flags])
    if (field.text !== '' || (isMap(field.value) && field.value.items.length > 0) || flags.includes(field))
      field.remove('Removed. It was for ingress-nginx.');
}

function writeDefaults(editor: Editor): void {
  for (const [path, value] of Object.entries(RKE_DEFAULTS)) {
    if (editor.find(path).every((field) => field.text === ''))
      editor.set(path, value, `Set to "${value}", which was RKE's default.`);
  }
}

export interface Conversion extends ParseResult {
  /** Undefined if the file cannot be read. `problems` are those of this text, or else of the file. */
  text?: string;
  changes?: Change[];
}

export function convertSpec(source: string): Conversion {
  const original = parseSpec(source);
  const { root, problems } = readDocument(source);
  if (!root || problems.length > 0) return original;
  // RKE had no linked clusters and no fleets.
  if (original.spec && isLinked(original.spec)) return { ...original, text: source, changes: [] };

  const editor = new Editor(source.replace(/\r\n?/g, '\n'));
  // A default written on top would override what these hold.
  const [alias] = ['cluster_yaml', ...SERVICES.map((service) => `services_${service}`)].flatMap((path) =>
    editor.find(path).filter((field) => field.text || isMap(field.value)),
  );
  if (alias) {
    const message = 'convert reads a plain cluster.yml. Move these fields to their usual places first.';
    return { ok: false, problems: [{ ...error(alias.path, message), line: alias.line ?? 1 }] };
  }
  convertLogins(editor);
  convertUnknownKeys(editor);
  const { problems: reported } = parseSpec(editor.toString());
  convertNames(editor);
  convertProviders(editor);
  convertFlags(editor);
  const { spec } = parseSpec(editor.toString());
  if (spec) fitNodeRanges(editor, spec);
  dropRetired(editor, reported);
  writeDefaults(editor);
  chooseIngress(editor);
  const text = editor.toString();
  const changes = editor.changes.toSorted(
    (a, b) => (a.line ?? Number.MAX_VALUE) - (b.line ?? Number.MAX_VALUE),
  );
  return { ...parseSpec(text), text, changes };
}
