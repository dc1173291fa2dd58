// The spec as a JSON Schema, for editors. It takes what field-reader.ts takes, and leaves the finer rules to `validate`.
import { z } from 'zod';
import { DESCRIPTIONS } from './descriptions/index.ts';
import { ANY_KEY, fieldName } from './field-names.ts';
import { hasMark, unwrap } from './marks.ts';
import { childPath } from './problem.ts';
import { fieldsSchema } from './schema.ts';
import { UNSUPPORTED } from './unsupported.ts';

type Json = Record<string, unknown>;

/** The reader takes any bare value as the text that was typed, and null as unset. */
const TEXT = ['string', 'number', 'boolean', 'null'];
/** Terraform's names that are more than a change of separators. */
const OTHER_NAMES = [
  ...['roles', 'extra_envs', 'addons_includes', 'drain_input', 'upstream_nameservers', 'reverse_cidrs'],
  ...['stub_domains', 's3_backup_config', 'ca_certificates', 'kube_proxy', 'scsi_controller_type'],
  ...['aws', 'azure', 'custom', 'openstack', 'vsphere'].map((name) => `${name}_cloud_config`),
];

const ref = (name: string): Json => ({ $ref: `#/definitions/${name}` });

/** JSON Schema's patterns have no flag for it. */
function inAnyCase(words: readonly string[]): string {
  const letters = (word: string): string =>
    word
      .replace(/(?<=[a-z])(?=[A-Z])|[-_]/g, '~')
      .replace(/[a-z]/gi, (letter) => `[${letter.toLowerCase()}${letter.toUpperCase()}]`)
      .replaceAll('~', '[-_ ]?');
  return `(${words.map(letters).join('|')})`;
}

/** What a single value is, once it has been read. */
export function valueTypeOf(schema: z.ZodType): {
  type?: unknown;
  enum?: unknown[];
  minimum?: number;
  maximum?: number;
} {
  const json = z.toJSONSchema(schema, { io: 'output', unrepresentable: 'any' });
  return json.anyOf ? (json.anyOf[0] as Json) : json;
}

/** Nothing for a block, whose fields have their own, nor for what is empty. */
export function defaultOf(schema: z.ZodType): unknown {
  if (unwrap(schema) instanceof z.ZodObject) return undefined;
  const value = schema.safeParse(undefined).data ?? unwrap(schema).meta()?.usual;
  return ['""', '[]', '{}'].includes(JSON.stringify(value)) ? undefined : value;
}

function scalar(schema: z.ZodType, isInList = false): Json {
  if (hasMark(schema, 'structure')) return { type: ['object', 'array', 'string', 'null'] };
  if (hasMark(schema, 'referable')) return ref('textOrReference');
  if (hasMark(schema, 'concealable')) return { type: [...TEXT, 'object'] };
  const { type, enum: values, minimum, maximum } = valueTypeOf(schema);
  if (type === 'boolean') return ref('switch');
  if (type === 'integer') {
    const least = hasMark(schema, 'zeroIsUnset') ? 0 : minimum;
    return {
      type: ['integer', 'string', 'null'],
      minimum: least,
      maximum,
      pattern: '^ *(-?\\d+(\\.0+)?)? *$',
    };
  }
  if (!values) return ref('text');
  const one = inAnyCase(values as string[]);
  const pattern = isInList ? `^([ ,]*${one})*[ ,]*$` : `^ *${one}? *$`;
  return { anyOf: [{ enum: values }, { type: ['string', 'null'], pattern }] };
}

function spellingsOf(block: string, name: string): string[] {
  const snake = name.replace(/(?<=[a-z])(?=[A-Z])|-/g, '_').toLowerCase();
  const others = OTHER_NAMES.filter((other) => fieldName(block, other) === name);
  return [...new Set([snake, ...others])].filter((spelling) => spelling !== name);
}

/** RKE's fields in this block that Keelson knows and does not act on. */
function withoutEffect(block: string, shape: z.ZodRawShape): [string, Json][] {
  const prefix = block && `${block}.`;
  return [...UNSUPPORTED].flatMap(([field, { severity, advice }]): [string, Json][] => {
    const [name = ''] = field.slice(prefix.length).split('.');
    if (!field.startsWith(prefix) || name in shape) return [];
    const description = `${severity === 'error' ? 'Not supported.' : 'Has no effect.'} ${advice}`;
    return [[name, { description, doNotSuggest: true }]];
  });
}

function described(schema: z.ZodType, field: string): Json {
  const json = convert(schema, field);
  // Draft 7 ignores whatever stands beside a $ref.
  return {
    description: DESCRIPTIONS.get(field),
    default: defaultOf(schema),
    ...(json.$ref ? { allOf: [json] } : json),
  };
}

function block({ shape }: z.ZodObject, field: string): Json {
  const own = Object.entries<z.ZodType>(shape);
  const properties = Object.fromEntries([
    ...own.map(([name, child]) => [name, described(child, childPath(field, name))]),
    ...withoutEffect(field, shape),
  ]);
  const spellings = Object.keys(properties).flatMap((name) => spellingsOf(field, name));
  // A field with several spellings cannot be required by one, and a bastion may be switched off.
  const required = own
    .filter(([, child]) => field !== 'bastion_host' && !child.safeParse(undefined).success)
    .map(([name]) => name)
    .filter((name) => !name.includes('_') && spellingsOf(field, name).length === 0);
  return {
    type: ['object', 'string', 'boolean', 'null'],
    pattern: '^(false|no|off)?$',
    properties,
    required: required.length > 0 ? required : undefined,
    // Pulumi's camelCase and Terraform's names pass unchecked, so that completion offers each field once.
    patternProperties: { [spellings.length > 0 ? `[A-Z]|^(${spellings.join('|')})$` : '[A-Z]']: {} },
    additionalProperties: false,
  };
}

function convert(schema: z.ZodType, field: string): Json {
  const inner = unwrap(schema);
  if (inner instanceof z.ZodObject) return block(inner, field);
  if (inner instanceof z.ZodRecord) {
    const type = ['object', 'null', ...(inner.meta()?.keyedBy ? ['array'] : [])];
    return { type, additionalProperties: convert(inner.valueType as z.ZodType, childPath(field, ANY_KEY)) };
  }
  if (!(inner instanceof z.ZodArray)) return scalar(inner);
  const element = inner.element as z.ZodType;
  if (element instanceof z.ZodObject) return { type: ['array', 'null'], items: block(element, field) };
  // One value may stand for a list.
  const item = scalar(element, true);
  return { anyOf: [{ type: 'array', items: item }, item] };
}

export function specJsonSchema(): Json {
  const reference = (key: string, description: string): Json => ({
    type: 'object',
    properties: { [key]: { type: 'string', description } },
    required: [key],
    additionalProperties: false,
  });
  const { properties, patternProperties } = block(fieldsSchema, '');
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'Keelson cluster spec',
    type: 'object',
    properties: {
      ...(properties as Json),
      cluster_yaml: {
        description: 'A base document, which the other fields override.',
        type: ['string', 'null'],
        doNotSuggest: true,
      },
    },
    patternProperties,
    // Such a key may only hold an anchor, or be one of Terraform's older names for a block.
    additionalProperties: { type: ['object', 'array'] },
    definitions: {
      text: { type: TEXT },
      switch: {
        anyOf: [
          { type: 'boolean' },
          {
            type: ['string', 'integer', 'null'],
            minimum: 0,
            maximum: 1,
            pattern: `^${inAnyCase('true false yes no on off y n 1 0 enabled disabled'.split(' '))}?$`,
          },
        ],
      },
      textOrReference: {
        anyOf: [
          ref('text'),
          reference('env', 'The environment variable that holds the value.'),
          reference('file', 'The file that holds the value, relative to the spec.'),
          reference('secrets_manager', 'For a home on AWS: the name of the secret in Secrets Manager.'),
          reference('ssm', 'For a home on AWS: the name of the parameter in Parameter Store.'),
        ],
      },
    },
  };
}
