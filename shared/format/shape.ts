import { z } from 'zod';

function withoutRules(schema: z.core.$ZodType): z.ZodType {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  switch (def.type) {
    case 'object': {
      const fields = Object.entries(def.shape).map(([name, field]) => [name, withoutRules(field)]);
      const object = z.object(Object.fromEntries(fields));
      return def.catchall ? object.catchall(def.catchall) : object;
    }
    case 'array':
      return z.array(withoutRules(def.element));
    case 'tuple':
      return z.tuple(def.items.map(withoutRules) as [z.ZodType]);
    case 'record':
      return z.record(z.string(), withoutRules(def.valueType));
    case 'union':
      return z.union(def.options.map(withoutRules));
    case 'optional':
      return withoutRules(def.innerType).optional();
    case 'nullable':
      return withoutRules(def.innerType).nullable();
    case 'default':
    case 'prefault':
    case 'nonoptional': {
      const inner = withoutRules(def.innerType);
      return inner instanceof z.ZodOptional ? (inner.unwrap() as z.ZodType) : inner;
    }
    case 'pipe':
      return withoutRules(def.out);
    case 'string':
      return z.string();
    case 'number':
      return z.number();
    case 'boolean':
      return z.boolean();
    case 'enum':
      return z.enum(def.entries);
    case 'literal':
      return z.literal(def.values);
    case 'unknown':
      return z.unknown();
    default:
      throw new Error(`What is stored cannot have a schema of the type "${def.type}".`);
  }
}

/**
 * The fields and types of what `schema` gives, without its checks, spellings and defaults. Those judge input, and
 * change with releases. A field that has a default was filled in before it was stored, so here it is required.
 */
export function shapeOf<Value>(schema: z.ZodType<Value>): z.ZodType<Value> {
  return withoutRules(schema) as z.ZodType<Value>;
}
