// Marks on a field's schema that tell the reader and the masking how to treat it. Apply them before `optional`.
import { z } from 'zod';

/** Is masked wherever a spec is shown, and may be given as `{env: NAME}` or `{file: PATH}`. */
export function secret<Schema extends z.ZodType>(schema: Schema): Schema {
  return schema.meta({ secret: true, referable: true });
}

/** May be given as `{env: NAME}` or `{file: PATH}`. */
export function referable<Schema extends z.ZodType>(schema: Schema): Schema {
  return schema.meta({ referable: true });
}

/** May be given as `{env: NAME}` or `{file: PATH}`, and is then a secret. Otherwise it is shown as it was written. */
export function concealable<Schema extends z.ZodType>(schema: Schema): Schema {
  return schema.meta({ concealable: true });
}

/** For the entries of a list, in which a comma is then text and no separator. */
export function verbatim<Schema extends z.ZodType>(schema: Schema): Schema {
  return schema.meta({ verbatim: true });
}

/** A block that is left out of the spec unless one of its fields is set. */
export function sparse<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.strictObject(shape).partial().meta({ sparse: true }).optional();
}

/** Likewise for a map. */
export function sparseMap<Value extends z.ZodType>(key: z.ZodString, value: Value) {
  return z.record(key, value).meta({ sparse: true });
}

/** RKE and Terraform write 0 for a number that was left out. */
export function zeroIsUnset<Schema extends z.ZodType>(schema: Schema): Schema {
  return schema.meta({ zeroIsUnset: true });
}

/** A value that asks for what happens anyway is left out, so that the spec equals one without it. */
export function unsetIf<Schema extends z.ZodType>(usual: z.output<Schema>, schema: Schema): Schema {
  return schema.meta({ usual });
}

/** A map of blocks, which Pulumi writes as a list whose entries have their key in `field`. */
export function keyedBy<Schema extends z.ZodType>(field: string, schema: Schema): Schema {
  return schema.meta({ keyedBy: field });
}

/** The schema without `optional` and defaults. */
export function unwrap(schema: z.ZodType): z.ZodType {
  const wrapped =
    schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault;
  return wrapped ? unwrap(schema.unwrap() as z.ZodType) : schema;
}

type Mark = 'secret' | 'referable' | 'concealable' | 'verbatim' | 'structure' | 'sparse' | 'zeroIsUnset';

export function hasMark(schema: z.ZodType, mark: Mark): boolean {
  return unwrap(schema).meta()?.[mark] === true;
}
