// Walks a document along the schema, one value at a time, so that a bad value hides no other problem.

import { z } from 'zod';
import type { StoredSecret } from '../contract/stored-secrets.ts';
import { MASK } from './access-values.ts';
import { fluxFields } from './blocks/flux.ts';
import { type Entry, type Item, isBlank } from './document.ts';
import { ANY_KEY, fieldName } from './field-names.ts';
import { typedValueOf } from './kube-yaml.ts';
import { MAX_LIST_ENTRIES, MAX_NODES } from './limits.ts';
import { besideItsFile, LOCAL_PATHS } from './local-paths.ts';
import { hasMark, unwrap } from './marks.ts';
import {
  childPath,
  error,
  type Finding,
  isPrintable,
  type Place,
  type Problem,
  placeOf,
  userKeyPath,
  warning,
} from './problem.ts';
import { type ReferenceResolver, referenceOf } from './references.ts';
import { withoutRepeats } from './repeated-keys.ts';
import { fieldsSchema, type SpecFields } from './schema.ts';
import { type UnknownKey, unknownKeyIn } from './unknown-keys.ts';
import { isUnset, UNSUPPORTED, unsupportedMessage } from './unsupported.ts';

const NO_FIELDS = z.object({});
const QUOTE_THE_WHOLE = 'If it is part of the value before it, put that value in quotes.';

/** Blocks that generated files fill with false and 0, or that have a switch of their own. */
const OFF_WHEN_UNSET = /^(kube_vip|cloud_provider(\.\w+Provider)?|services\.kube-api\.event_rate_limit)$/;

function isEmpty(item: Item): boolean {
  if (item.kind === 'text') return isBlank(item);
  return (item.kind === 'map' ? item.entries : item.items).length === 0;
}

function asMap(schema: z.ZodRecord, item: Item): Item {
  const field = schema.meta()?.keyedBy;
  if (!field || item.kind !== 'list') return item;
  const entries = item.items.map((child): Entry => {
    const key = child.kind === 'map' ? child.entries.find((entry) => entry.key === field)?.item : undefined;
    return { key: key?.kind === 'text' ? key.text : '', ...placeOf(child), item: child };
  });
  return { kind: 'map', entries, ...placeOf(item) };
}

/** RKE's generated files hold a bastion block with an empty address. */
function isSwitchedOff(field: string, item: Item): boolean {
  if (OFF_WHEN_UNSET.test(field)) return isUnset(item);
  // For the first three, an empty block asks for the defaults.
  if (['agent', 'connection', 'rotate_certificates', ...Object.keys(fluxFields)].includes(field))
    return item.kind === 'text' && isUnset(item);
  // Azure writes null for each block that is not in use.
  if (field.includes(ANY_KEY)) return item.kind === 'text' && isBlank(item);
  if (field !== 'bastion_host') return false;
  if (item.kind !== 'map') return isUnset(item);
  return isUnset(item) || item.entries.some((entry) => entry.key === 'address' && isBlank(entry.item));
}

export class FieldReader {
  readonly problems: Problem[] = [];
  /** But for those that may be the tail of a value. */
  readonly unknownKeys: UnknownKey[] = [];
  /** By the paths of their fields. */
  readonly storedSecrets = new Map<string, StoredSecret>();
  /** The secret fields whose values stand in the document itself. */
  readonly secretPaths: string[] = [];
  /** The flags, variables and includes that came from a reference. */
  readonly concealedPaths: string[] = [];
  private readonly places = new Map<string, Place>();
  private readonly references = new Set<string>();
  private readonly rejected = new Set<string>();
  /** The field of each entry of a map of blocks, by the entry's path. */
  private readonly entryFields = new Map<string, string>();
  private readonly resolveReference: ReferenceResolver;

  constructor(resolveReference: ReferenceResolver = () => MASK) {
    this.resolveReference = resolveReference;
  }

  /** A value that was rejected is left at its default, or empty where it has none. */
  readFields(root: Item): SpecFields {
    this.places.set('', root);
    return this.readBlock(fieldsSchema, root, '') as SpecFields;
  }

  /** The place of a path, or of the nearest block around it that the file has. */
  placeOf(path: string): Place {
    const parent = path.slice(0, Math.max(path.lastIndexOf('.'), path.lastIndexOf('['), 0));
    return placeOf(this.places.get(path) ?? (path === '' ? { line: 1 } : this.placeOf(parent)));
  }

  isReference(path: string): boolean {
    return this.references.has(path);
  }

  wasRejected(path: string): boolean {
    return this.rejected.has(path);
  }

  private readonly report = (finding: Finding, place: Place = this.placeOf(finding.path)): undefined => {
    if (finding.severity === 'error') this.rejected.add(finding.path);
    this.problems.push({ ...finding, ...placeOf(place) });
  };

  /** The path without list positions and without the keys that the user chose. */
  private fieldOf(path: string): string {
    for (let end = path.length; end > 0; end = path.lastIndexOf('.', end - 1)) {
      const field = this.entryFields.get(path.slice(0, end));
      if (field) return field + path.slice(end).replace(/\[\d+\]/g, '');
    }
    return path.replace(/\[\d+\]/g, '');
  }

  private read(schema: z.ZodType, item: Item, path: string): unknown {
    const inner = unwrap(schema);
    const field = this.fieldOf(path);
    if (isSwitchedOff(field, item)) {
      return isUnset(item)
        ? undefined
        : this.report(warning(path, 'Has no effect, since its address is empty.'));
    }
    if (inner instanceof z.ZodRecord) return this.readMap(inner, asMap(inner, item), path);
    if (inner instanceof z.ZodObject) {
      const block = this.readBlock(inner, item, path);
      return hasMark(inner, 'sparse') && Object.keys(block).length === 0 ? undefined : block;
    }
    if (isEmpty(item)) return undefined;
    if (hasMark(inner, 'zeroIsUnset') && item.kind === 'text' && item.text === '0') return undefined;
    if (inner instanceof z.ZodArray) return this.readList(inner.element as z.ZodType, item, path);
    const value = this.readValue(inner, item, path);
    return value === inner.meta()?.usual ? undefined : value;
  }

  private readBlock(schema: z.ZodObject, item: Item, path: string): Record<string, unknown> {
    const block = this.fieldOf(path);
    if (item.kind !== 'map' && !isBlank(item)) {
      const example = Object.keys(schema.shape)[0] ?? 'name';
      this.report(error(path, `Must be a block of fields, such as "${example}: ...".`));
    }
    const known = (item.kind === 'map' ? item.entries : []).flatMap((entry, index, entries) => {
      const key = fieldName(block, entry.key);
      if (key === undefined) this.reportUnknown(entry, path, entries[index - 1]);
      return key === undefined ? [] : [{ ...entry, key }];
    });

    const given = new Map<string, unknown>();
    for (const entry of withoutRepeats(known, (key) => childPath(path, key), this.report)) {
      given.set(entry.key, this.readField(schema.shape[entry.key], entry, childPath(path, entry.key)));
    }

    const result: Record<string, unknown> = {};
    for (const [name, child] of Object.entries(schema.shape)) {
      const value = given.get(name) ?? this.defaultOf(child, childPath(path, name), path);
      if (value !== undefined) result[name] = value;
    }
    return result;
  }

  private readField(schema: z.ZodType | undefined, entry: Entry, path: string): unknown {
    const { item } = entry;
    this.places.set(path, entry);
    const row = UNSUPPORTED.get(this.fieldOf(path));
    const message = row && unsupportedMessage(row, item);
    if (message) return this.report({ severity: row.severity, path, message });
    if (schema) return this.read(schema, item, path);
    return row ? undefined : this.readBlock(NO_FIELDS, item, path);
  }

  private defaultOf(schema: z.ZodType, path: string, parent: string): unknown {
    const fallback = schema.safeParse(undefined);
    if (fallback.success) return fallback.data;
    if (!this.wasRejected(path) && !this.wasRejected(parent)) {
      this.report(error(path, `"${path.split('.').at(-1)}" is required.`));
    }
    this.rejected.add(path);
    return schema instanceof z.ZodArray ? [] : '';
  }

  private readList(element: z.ZodType, item: Item, path: string): unknown[] | undefined {
    const holdsBlocks = element instanceof z.ZodObject;
    const holdsVariables = path.endsWith('.extra_env');
    if (item.kind === 'map' || (item.kind === 'text' && holdsBlocks)) {
      return this.report(
        error(
          path,
          `Must be a list: start each entry with "- "${holdsVariables ? ', as in "- NAME=value"' : ''}.`,
        ),
      );
    }
    const splitAtCommas = (child: Item): Item[] =>
      child.kind === 'text' && !holdsBlocks && !holdsVariables && !hasMark(element, 'verbatim')
        ? child.text.split(',').map((text) => ({ ...child, text }))
        : [child];
    const items = (item.kind === 'list' ? item.items : [item])
      .flatMap(splitAtCommas)
      // An entry with nothing but empty fields is a node that someone meant to fill in, not one to drop.
      .filter((child) => (child.kind === 'map' && (!holdsBlocks || path === 'nodes')) || !isBlank(child));
    const limit = path === 'nodes' ? MAX_NODES : MAX_LIST_ENTRIES;
    if (items.length > limit) {
      return this.report(error(path, `${items.length} entries are more than the limit of ${limit}.`));
    }

    const values = items.flatMap((child, index) => {
      const itemPath = `${path}[${index}]`;
      this.places.set(itemPath, child);
      const value = holdsBlocks
        ? this.readBlock(element, child, itemPath)
        : this.readValue(element, child, itemPath);
      if (value === undefined) this.rejected.add(path);
      return value === undefined ? [] : [value];
    });
    return values.length > 0 ? values : undefined;
  }

  /** Labels, flags and named blocks: the keys are the user's own, and an empty value is a value. */
  private readMap(schema: z.ZodRecord, item: Item, path: string): Record<string, unknown> | undefined {
    if (item.kind !== 'map') {
      return isBlank(item)
        ? undefined
        : this.report(error(path, 'Must be a map of "name: value" lines, without "- " in front.'));
    }
    const valid = item.entries.flatMap((entry) => {
      const key = (schema.keyType as z.ZodType<string>).safeParse(entry.key);
      if (key.success) return [{ ...entry, key: key.data }];
      this.report(error(userKeyPath(path, entry.key), firstMessage(key.error)), entry);
      return [];
    });
    const pathOf = (key: string): string => userKeyPath(path, key);
    const pairs = withoutRepeats(valid, pathOf, this.report, { blankIsValue: true }).map((entry) => {
      this.places.set(pathOf(entry.key), entry);
      const value = unwrap(schema.valueType as z.ZodType);
      if (value instanceof z.ZodArray)
        return [entry.key, this.readList(value.element as z.ZodType, entry.item, pathOf(entry.key))];
      if (!(value instanceof z.ZodObject))
        return [entry.key, this.readValue(value, entry.item, pathOf(entry.key))];
      this.entryFields.set(pathOf(entry.key), childPath(this.fieldOf(path), ANY_KEY));
      const block = this.readBlock(value, entry.item, pathOf(entry.key));
      // A name may hold dots, and so look like a field of the next entry.
      this.entryFields.delete(pathOf(entry.key));
      return [entry.key, block];
    });
    const set = pairs.filter(([, value]) => value !== undefined);
    return set.length === 0 && hasMark(schema, 'sparse') ? undefined : Object.fromEntries(set);
  }

  private readValue(schema: z.ZodType, item: Item, path: string): unknown {
    if (item.kind !== 'text' && hasMark(schema, 'structure') && !referenceOf(item)) {
      const text = JSON.stringify(typedValueOf(item));
      return this.readValue(schema, { kind: 'text', text, line: item.line }, path);
    }
    if (item.kind === 'map' && hasMark(schema, 'referable')) return this.readReference(schema, item, path);
    if (item.kind === 'map' && hasMark(schema, 'concealable')) return this.readConcealed(schema, item, path);
    if (item.kind !== 'text') {
      return this.report(
        error(path, `Must be a single value, not a ${item.kind}. Quote text that holds ": " or brackets.`),
      );
    }
    if (item.text === MASK && hasMark(schema, 'referable')) return MASK;
    if (hasMark(schema, 'secret') && !this.isReference(path)) this.secretPaths.push(path);
    const isPath = item.file !== undefined && LOCAL_PATHS.get(this.fieldOf(path))?.(item.text);
    const result = schema.safeParse(isPath ? besideItsFile(item.text, item) : item.text);
    return result.success ? result.data : this.report(error(path, firstMessage(result.error)));
  }

  /** A variable keeps its name in the spec, as in `- NAME: {file: PATH}`. */
  private readConcealed(schema: z.ZodType, item: Item & { kind: 'map' }, path: string): unknown {
    const isVariable = this.fieldOf(path).endsWith('.extra_env');
    const [only] = item.entries.length === 1 ? item.entries : [];
    const given = isVariable ? only?.item : item;
    const reference = given && referenceOf(given);
    if (!given || !reference || 'store' in reference) {
      const forms = isVariable
        ? 'NAME=value, NAME: {env: OTHER} or NAME: {file: PATH}'
        : 'a single value, {env: NAME} or {file: PATH}';
      return this.report(error(path, `Must be ${forms}. Quote text that holds ": " or brackets.`));
    }
    this.concealedPaths.push(path);
    return this.readReference(schema, given, path, isVariable ? `${only?.key}=` : '');
  }

  private readReference(schema: z.ZodType, item: Item, path: string, prefix = ''): unknown {
    const reference = referenceOf(item);
    if (!reference)
      return this.report(
        error(
          path,
          'Must be text, {env: NAME} or {file: PATH}; or on AWS {secrets_manager: NAME} or {ssm: NAME}, with no ARN.',
        ),
      );
    this.references.add(path);
    if ('store' in reference) this.storedSecrets.set(path, reference);
    let text: string;
    try {
      text = this.resolveReference(
        'file' in reference ? { file: besideItsFile(reference.file, item) } : reference,
      );
    } catch (cause) {
      return this.report(error(path, (cause as Error).message));
    }
    return this.readValue(schema, { kind: 'text', text: prefix + text, line: item.line }, path);
  }

  private reportUnknown(entry: Entry, parent: string, previous?: Entry): void {
    const { key, item, line } = entry;
    // A top-level key that only holds an anchor has its effect where the alias is.
    if (parent === '' && item.aliased) return;
    const unknown = unknownKeyIn(this.fieldOf(parent), key);
    const { severity, advice: intent } = unknown;
    const hasValue = item.kind !== 'text' || item.text !== '';
    // In `{password: ab,cd}` the tail of the password becomes a key without a value.
    const isTail = !hasValue && previous?.line === line;
    const isShown = isPrintable(key) && (hasValue || (intent !== undefined && !isTail));
    const path = childPath(parent, isShown ? key : '(key)');
    const advice = isTail ? [intent, QUOTE_THE_WHOLE].filter(Boolean).join(' ') : intent;
    const verdict = severity === 'error' ? 'Unknown field.' : 'Unknown field, which has no effect.';
    const remedy = advice ?? (severity === 'error' ? 'Remove it.' : undefined);
    this.report({ severity, path, message: remedy ? `${verdict} ${remedy}` : verdict }, entry);
    if (!isTail) this.unknownKeys.push(unknown);
  }
}

function firstMessage({ issues }: z.ZodError): string {
  return issues[0]?.message ?? 'Not valid.';
}
