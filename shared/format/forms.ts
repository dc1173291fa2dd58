import type { z } from 'zod';
import { migrateValue } from './migrations.ts';
import { shapeOf } from './shape.ts';

/** One kind of thing that is stored. The store reads nothing without one. */
export interface StoredForm<Value> {
  /** What migrations know it by. */
  readonly name: string;
  readonly shape: z.ZodType<Value>;
}

/** Those of the modules that are loaded. `npm run generate` lists their fields in fields.txt. */
export const STORED_FORMS: StoredForm<unknown>[] = [];

export function storedForm<Value>(name: string, schema: z.ZodType<Value>): StoredForm<Value> {
  let shape: z.ZodType<Value> | undefined;
  const form = {
    name,
    // Most commands and steps read only a few forms.
    get shape(): z.ZodType<Value> {
      shape ??= shapeOf(schema);
      return shape;
    },
  };
  STORED_FORMS.push(form);
  return form;
}

/** Turns a value that was written in `format` into the present one. */
export function readStored<Value>(form: StoredForm<Value>, value: unknown, format: number): Value {
  return form.shape.parse(migrateValue(form.name, value, format));
}
