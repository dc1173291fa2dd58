// The stored forms as text, a line for each field, and what two such lists say about old data.
import { z } from 'zod';

function typeOf(schema): string {
  const quoted = (values): string => [...values].map((value) => JSON.stringify(value)).join(' | ');
  if (schema instanceof z.ZodEnum) return quoted(schema.options);
  if (schema instanceof z.ZodLiteral) return quoted(schema.values);
  if (schema instanceof z.ZodNullable) return `${typeOf(schema.unwrap())} | null`;
  if (schema instanceof z.ZodUnion) return [...new Set(schema.options.map(typeOf))].join(' | ');
  return schema.def.type;
}

function childrenOf(schema): [step: string, child: z.ZodType][] {
  if (schema instanceof z.ZodNullable) return childrenOf(schema.unwrap());
  if (schema instanceof z.ZodArray) return [['[]', schema.element]];
  if (schema instanceof z.ZodTuple) return schema.def.items.map((item, index) => [`[${index}]`, item]);
  if (schema instanceof z.ZodRecord) return [['.*', schema.valueType]];
  if (schema instanceof z.ZodObject)
    return Object.entries(schema.shape).map(([name, field]) => [`.${name}`, field]);
  if (!(schema instanceof z.ZodUnion)) return [];
  return schema.options.flatMap((option, index) =>
    childrenOf(option).map(([step, child]) => [`(${index + 1})${step}`, child]),
  );
}

function linesOf(schema, path: string, nameOf = (_): string | undefined => undefined): string[] {
  const inner = schema instanceof z.ZodOptional ? schema.unwrap() : schema;
  const name = nameOf(inner);
  const own = `${path}${inner === schema ? '' : '?'}: ${name ? `as ${name}` : typeOf(inner)}`;
  return [
    own,
    ...(name ? [] : childrenOf(inner).flatMap(([step, child]) => linesOf(child, path + step, nameOf))),
  ];
}

/** A form that another holds whole is listed once. */
export function listFields(forms): string {
  const signatureOf = (schema): string => linesOf(schema, '').join('\n');
  const blocks = forms.filter(({ shape }) => shape instanceof z.ZodObject);
  const names = new Map(blocks.map(({ name, shape }) => [signatureOf(shape), name]));
  return forms
    .map(({ name, shape }) =>
      linesOf(shape, name, (schema) => (schema === shape ? undefined : names.get(signatureOf(schema)))).join(
        '\n',
      ),
    )
    .join('\n\n');
}

function fieldsIn(list: string) {
  return new Map(
    [...list.matchAll(/^(\S+?)(\?)?: (.+)$/gm)].map(([, path, mark, type]) => [
      path,
      { isOptional: mark === '?', types: type.split(' | ') },
    ]),
  );
}

/** The changes after which something that was written by `before` is refused, or loses a field. */
export function breakingChanges(before: string, after: string): string[] {
  const [old, present] = [fieldsIn(before), fieldsIn(after)];
  const parentOf = (path: string): string => path.replace(/(\[\]|\.[^.[]+(\[\d+\])?)$/, '');
  const hadFields = new Set([...old.keys()].filter((path) => path.includes('.')).map(parentOf));
  const changed = [...old].flatMap(([path, { isOptional, types }]) => {
    const field = present.get(path);
    if (!field) return `${path} is gone`;
    if (isOptional && !field.isOptional) return `${path} has become required`;
    return types.every((type) => field.types.includes(type)) ? [] : `${path} has another type`;
  });
  const added = [...present]
    .filter(([path, { isOptional }]) => !old.has(path) && !isOptional && hadFields.has(parentOf(path)))
    .map(([path]) => `${path} is new, and is required or has a default`);
  return [...changed, ...added];
}
