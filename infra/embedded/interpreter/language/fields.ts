import { z } from 'zod';
import { messageOf } from '../../../../shared/base/errors.ts';
import { parseExpression } from './intrinsics.ts';
import { isObject, type Json, type JsonObject, parsePath } from './paths.ts';
import { checkTemplate } from './templates.ts';

/** Turns a check that throws into a zod refinement. */
function passes<T>(check: (value: T) => unknown): (value: T, context: z.RefinementCtx) => void {
  return (value, context) => {
    try {
      check(value);
    } catch (error) {
      context.addIssue({ code: 'custom', message: messageOf(error) });
    }
  };
}

export const path = z.string().superRefine(passes(parsePath));
export const resultPath = path.refine((text) => !text.startsWith('$$'), 'the context object is read-only');
export const expression = z.string().superRefine(passes(parseExpression));
export const template = z
  .custom<JsonObject>(isObject, 'expected an object')
  .superRefine(passes(checkTemplate));
export const timestamp = z.iso.datetime({ offset: true });
export const count = z.int().nonnegative();
export const seconds = z.int().positive().max(99_999_999);

export const isString = (value: Json): value is string => typeof value === 'string';
export const isCount = (value: Json): value is number => count.safeParse(value).success;
export const isTimestamp = (value: Json): value is string => timestamp.safeParse(value).success;

/** How many of the named fields an object sets, for those that exclude each other. */
export function countSet(object: object, ...fields: string[]): number {
  return fields.filter((field) => field in object).length;
}
