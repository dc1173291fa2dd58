// The one place that knows of more than one format. docs/internals/contributing.md says when and how to raise it.
import { z } from 'zod';
import { PermanentError } from '../base/errors.ts';
import { FROM_1, hasHealthOfFormat1 } from './from-1.ts';
import type { Fields, Migration } from './migration.ts';

/** The first turns format 1 into 2, and so on. */
export const MIGRATIONS: Migration[] = [FROM_1];

export const FORMAT_VERSION = MIGRATIONS.length + 1;

export class NewerFormatError extends PermanentError {
  constructor(format: number) {
    super({
      cause: `This state was written by a newer Keelson (format ${format}; this one reads up to ${FORMAT_VERSION}).`,
      remedy: 'Upgrade Keelson.',
    });
  }
}

/** Sealed values and backups had no number in format 1. */
const numberedSchema = z.looseObject({ format: z.int().min(1).default(1) });

export function formatOf(numbered: unknown): number {
  return numberedSchema.parse(numbered).format;
}

function migrationsFrom(format: number): Migration[] {
  if (format > FORMAT_VERSION) throw new NewerFormatError(format);
  return MIGRATIONS.slice(format - 1);
}

/** An item of the table, in the present format. */
export function migrateItem(item: Fields): Fields {
  const format = item.format === 2 && hasHealthOfFormat1(item) ? 1 : formatOf(item);
  if (format === FORMAT_VERSION) return item;
  return { ...migrationsFrom(format).reduce((old, step) => step.item(old), item), format: FORMAT_VERSION };
}

/** A value that is kept outside an item's attributes, in the present format. `form` is the name of its stored form. */
export function migrateValue(form: string, value: unknown, format: number): unknown {
  return migrationsFrom(format).reduce((old, { values }) => values[form]?.(old) ?? old, value);
}

/**
 * What is sealed into a backup. It is a file on the etcd hosts too, so a repair has to write it in the format in which
 * its generation was applied. From format 2 on it is wrapped, since releases that know no number must fail to read it.
 */
export function wrapBackupContents(contents: object, format: number): object {
  return format === 1 ? contents : { format, contents };
}

export function unwrapBackupContents(wrapped: unknown): { format: number; contents: unknown } {
  const { format, contents } = numberedSchema.parse(wrapped);
  return { format, contents: format === 1 ? wrapped : contents };
}
