// Writes docs/reference/spec.md, from the same types, defaults and descriptions as the JSON Schema.
import { z } from 'zod';
import { DESCRIPTIONS, isCloudSetting } from '../../shared/spec/descriptions/index.ts';
import { ANY_KEY } from '../../shared/spec/field-names.ts';
import { defaultOf, valueTypeOf } from '../../shared/spec/json-schema.ts';
import { hasMark, unwrap } from '../../shared/spec/marks.ts';
import { fieldsSchema } from '../../shared/spec/schema.ts';

/** The page that explains each block. */
const PAGES: [RegExp, string][] = [
  [/^(network|dns|ingress|monitoring|cloud_provider)$/, '[Add-ons](../guides/addons.md)'],
  [/^(flux|extensions|source_control)/, '[Flux](../guides/flux.md)'],
  [/^services\.etcd$/, '[Backups](../guides/backups.md)'],
  [/^connection$/, '[Linking](../guides/linking.md)'],
  [/^agent$/, '[The agent](../guides/agent.md)'],
  [/^kube_vip$/, '[kube-vip](../guides/kube-vip.md)'],
  [/^fleet$/, '[Fleets](../guides/fleet.md)'],
  [/^reconcile$/, '[Repair](../guides/repair.md)'],
  [/^certificates$/, '[Rotation](../guides/rotation.md)'],
  [/^upgrade_strategy$/, '[Upgrades](../guides/upgrades.md)'],
  [/^(rotate_certificates|restore)$/, '[Coming from RKE](../guides/rke.md)'],
];

const code = (value): string => `\`${value}\``;

function typeOf(schema): string {
  const inner = unwrap(schema);
  if (inner instanceof z.ZodObject) return 'block';
  if (inner instanceof z.ZodArray) return `list of ${typeOf(inner.element)}`;
  if (inner instanceof z.ZodRecord) return `map of ${typeOf(inner.valueType)}`;
  const base = hasMark(inner, 'structure') ? 'YAML' : 'text';
  if (hasMark(inner, 'secret')) return `secret ${base}`;
  if (hasMark(inner, 'referable')) return `${base} or reference`;
  const { type, enum: values, minimum, maximum } = valueTypeOf(inner);
  if (type === 'integer') return `${minimum} to ${maximum}`;
  return values?.map(code).join(', ') ?? (type === 'boolean' ? 'boolean' : base);
}

/** The fields directly inside a block, a list of blocks or a map of blocks. */
function childrenOf({ field, name, schema }) {
  const inner = unwrap(schema);
  if (inner instanceof z.ZodArray)
    return childrenOf({ field, name: name && `${name}[]`, schema: inner.element });
  if (inner instanceof z.ZodRecord)
    return childrenOf({
      field: `${field}.${ANY_KEY}`,
      name: `${name && `${name}.`}${ANY_KEY}`,
      schema: inner.valueType,
    });
  return Object.entries(inner instanceof z.ZodObject ? inner.shape : {}).map(([key, child]) => ({
    field: field ? `${field}.${key}` : key,
    name: name ? `${name}.${key}` : key,
    schema: child,
  }));
}

function descendantsOf(parent) {
  return childrenOf(parent).flatMap((child) => [child, ...descendantsOf(child)]);
}

function table(entries): string {
  const rows = entries.map(({ field, name, schema }) => {
    const value = defaultOf(schema);
    const shown = value === undefined ? '' : code(Array.isArray(value) ? `[${value.join(', ')}]` : value);
    const meaning = isCloudSetting(field) ? '' : DESCRIPTIONS.get(field);
    const cells = [
      code(name),
      typeOf(schema),
      schema.safeParse(undefined).success ? shown : 'Required',
      meaning,
    ];
    return `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  });
  return ['| Field | Type | Default | Meaning |', '| --- | --- | --- | --- |', ...rows].join('\n');
}

export function specReference(): string {
  const top = childrenOf({ field: '', name: '', schema: fieldsSchema });
  const isBlock = (entry): boolean => childrenOf(entry).length > 0;
  const sections = top
    .filter(isBlock)
    .flatMap((entry) => (entry.field === 'services' ? childrenOf(entry) : [entry]))
    .map(({ field, schema }) => {
      const page = PAGES.find(([pattern]) => pattern.test(field))?.[1];
      const lead = `${DESCRIPTIONS.get(field)}${page ? ` See ${page}.` : ''}`;
      const each = unwrap(schema) instanceof z.ZodArray ? ' Each entry of the list has:' : '';
      return `## ${code(field)}\n\n${lead}${each}\n\n${table(descendantsOf({ field, name: '', schema }))}\n`;
    });
  const introduction = `# Spec reference

Every field that Keelson acts on. [The spec](../guides/spec.md) has the rules between them, and [RKE's fields](rke-fields.md) those that
have no effect. \`npm run generate\` writes this page.

A _reference_ is \`{env: NAME}\` or \`{file: PATH}\`, or on AWS [a stored secret](../guides/aws.md#stored-secrets). A _secret_ takes one too, and is masked wherever it is shown. _YAML_ is a
Kubernetes structure, as a block, as text or as a reference. \`${ANY_KEY}\` is a key of your choice. A field is required only
if its block is there.

## Top level

${table(top.filter((entry) => !isBlock(entry)))}
`;
  return [introduction, ...sections].join('\n');
}
