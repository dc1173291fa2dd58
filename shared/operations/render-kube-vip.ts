// The offline rendering, for the command and for the API.

import { yaml } from '../base/yaml.ts';
import type { KubeVipManifest } from '../contract/kube-vip.ts';
import { kubeVipPod, settingsOn } from '../host/kube-vip/manifest.ts';
import { controlPlanesOf } from '../model/generation.ts';
import { checkSettings } from '../parts/kube-vip/check-spec.ts';
import { kubeVipRbac } from '../parts/kube-vip/rbac.ts';
import { MASK } from '../spec/access-values.ts';
import type { KubeVipSpec } from '../spec/blocks/kube-vip.ts';
import { type Item, readDocument } from '../spec/document.ts';
import { type BaseReader, withBases } from '../spec/extends.ts';
import { FieldReader } from '../spec/field-reader.ts';
import { imageOf } from '../spec/kube-vip/settings.ts';
import { entriesFor } from '../spec/merge.ts';
import { error, type Finding, type Problem } from '../spec/problem.ts';
import type { ReferenceResolver } from '../spec/references.ts';
import type { Spec } from '../spec/schema.ts';
import { parseSpec } from '../validate/parse.ts';

export interface RenderOptions {
  readBase?: BaseReader;
  /** By default, the first control plane. */
  node?: string;
  /** Is asked for the references inside `kube_vip`, and for no other. */
  resolveReference: ReferenceResolver;
}

export interface RenderResult {
  problems: Problem[];
  /** Absent if any problem is an error. */
  manifest?: KubeVipManifest;
}

/** A document with neither `kube_vip` nor `nodes` is taken to be the block's content. */
function readBlock(
  root: Item,
  { resolveReference }: RenderOptions,
): { settings?: KubeVipSpec; problems: Problem[] } {
  const isBare = ['kube_vip', 'nodes'].every((field) => entriesFor(root, '', field).length === 0);
  const entries = isBare
    ? [{ key: 'kube_vip', line: root.line, item: root }]
    : entriesFor(root, '', 'kube_vip');
  const reader = new FieldReader(resolveReference);
  const settings = reader.readFields({ kind: 'map', line: root.line, entries }).kube_vip;
  const findings = settings
    ? checkSettings(settings, (path) => reader.wasRejected(path))
    : [error('kube_vip', 'There is no kube_vip block to render.')];
  for (const field of ['bgp_peer_pass', 'bgp_peers'] as const) {
    if (![settings?.[field]].flat().includes(MASK)) continue;
    findings.push(error(`kube_vip.${field}`, 'This is the mask that hides a secret. Give the real value.'));
  }
  const located = findings.map((finding) => ({ ...finding, ...reader.placeOf(finding.path) }));
  return { settings, problems: [...reader.problems, ...located] };
}

function renderingOf(
  settings: KubeVipSpec,
  spec: Spec | undefined,
  name: string | undefined,
): Omit<KubeVipManifest, 'warnings'> | Finding {
  const candidates = spec ? controlPlanesOf(spec) : [];
  const node = candidates.find((each) => !name || [each.hostname_override, each.address].includes(name));
  if (name && !node) {
    const names = candidates.map((each) => each.hostname_override).join(', ') || 'none';
    return error('nodes', `The chosen node is not one of the control planes, which are: ${names}.`);
  }
  const placed = node ? settingsOn(node, settings) : settings;
  if (placed.bgp_enable && !placed.bgp_router_id) {
    return error(
      'kube_vip.bgp_router_id',
      "BGP needs a router id, and there is no node's IP address to take. Set it.",
    );
  }
  const pod = kubeVipPod({ ...placed, image: imageOf(placed, spec?.private_registries) }, { node });
  return { node: node?.hostname_override, pod, yaml: yaml(pod), rbac: kubeVipRbac(settings) };
}

/** Renders from a whole spec, from a `kube_vip` block alone, or from that block's content. */
export function renderManifest(text: string, options: RenderOptions): RenderResult {
  const { root: own, problems: syntax } = readDocument(text);
  const root = own && withBases(own, syntax, options.readBase);
  if (!root) return { problems: syntax };
  const block = readBlock(root, options);
  const whole =
    entriesFor(root, '', 'nodes').length > 0 ? parseSpec(text, { readBase: options.readBase }) : undefined;
  const all = [...syntax, ...block.problems, ...(whole?.problems ?? [])];
  const problems = [...new Map(all.map((each) => [`${each.path} ${each.message}`, each])).values()].sort(
    (a, b) => a.line - b.line,
  );
  if (!block.settings || problems.some(({ severity }) => severity === 'error')) return { problems };
  const result = renderingOf(block.settings, whole?.spec, options.node);
  if (!('pod' in result)) return { problems: [...problems, { ...result, line: root.line }] };
  return {
    problems,
    manifest: { ...result, warnings: problems.map(({ path, message }) => ({ path, message })) },
  };
}
