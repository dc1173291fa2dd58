// What the spec's JSON Schema says of the place where the cursor is. It goes by indentation, since half-typed YAML does not parse.

export interface JsonSchema {
  description?: string;
  default?: unknown;
  enum?: unknown[];
  doNotSuggest?: boolean;
  $ref?: string;
  properties?: Record<string, JsonSchema>;
  additionalProperties?: JsonSchema | boolean;
  items?: JsonSchema;
  anyOf?: JsonSchema[];
  allOf?: JsonSchema[];
}

/** The dashes of a list count as indentation. */
export const KEY_LINE = /^([\s-]*)["']?([\w.-]*)["']?(:\s*)?/;

/** The keys of the blocks around a key that starts in `column`, from the lines above it. */
export function blocksAround(above: string[], column: number): string[] {
  const blocks: string[] = [];
  let limit = column;
  for (const line of above.toReversed()) {
    const [, indent = '', key, colon] = KEY_LINE.exec(line) ?? [];
    if (!key || !colon || indent.length >= limit) continue;
    blocks.unshift(key);
    limit = indent.length;
  }
  return blocks;
}

function variantsOf(schema: JsonSchema | undefined): JsonSchema[] {
  if (!schema) return [];
  return [schema, ...[schema.items, ...(schema.anyOf ?? []), ...(schema.allOf ?? [])].flatMap(variantsOf)];
}

export function schemaAt(root: JsonSchema, [key, ...rest]: string[]): JsonSchema | undefined {
  if (key === undefined) return root;
  const [child] = variantsOf(root).flatMap(({ properties = {}, additionalProperties: others }) =>
    Object.hasOwn(properties, key) ? (properties[key] ?? []) : typeof others === 'object' ? others : [],
  );
  return child && schemaAt(child, rest);
}

export function fieldsOf(schema: JsonSchema | undefined): [string, JsonSchema][] {
  return variantsOf(schema)
    .flatMap(({ properties = {} }) => Object.entries(properties))
    .filter(([, field]) => !field.doNotSuggest);
}

export function valuesOf(schema: JsonSchema | undefined): string[] {
  const values = variantsOf(schema).flatMap((variant) =>
    variant.$ref?.endsWith('/switch') ? [true, false] : (variant.enum ?? []),
  );
  return [...new Set(values.map(String))];
}

export function helpFor({ description = '', default: usual }: JsonSchema): string {
  return [description, usual !== undefined && `The default is ${JSON.stringify(usual)}.`]
    .filter(Boolean)
    .join(' ');
}
