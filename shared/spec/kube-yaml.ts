// YAML as Kubernetes reads it, for the manifests and configurations that a spec holds.

import { LineCounter, type ScalarTag, type Tags } from 'yaml';
import { z } from 'zod';
import { isTooDeep, NESTED_TOO_DEEPLY, readYamlDocuments } from '../base/nesting.ts';
import { MASK } from './access-values.ts';
import type { Item } from './document.ts';
import { DocumentError } from './syntax.ts';
import { checked } from './values.ts';

/** The library's own YAML 1.1 would also make numbers of `.` and `1:30`, and dates of others. */
const OLDER_SCALARS: ScalarTag[] = [
  {
    tag: 'tag:yaml.org,2002:int',
    default: true,
    test: /^0[0-7]+$/,
    resolve: (text) => Number.parseInt(text, 8),
  },
  {
    tag: 'tag:yaml.org,2002:bool',
    default: true,
    test: /^(y|Y|yes|Yes|YES|on|On|ON|n|N|no|No|NO|off|Off|OFF)$/,
    resolve: (text) => /^(y|on)/i.test(text),
  },
];

export interface ParsedDocument {
  value: unknown;
  line: number;
}

/** Leaves out empty documents. A refusal never quotes the text, which may hold secrets. */
export function parseKubeYaml(text: string): ParsedDocument[] {
  const lines = new LineCounter();
  const documents = readYamlDocuments(text, {
    lineCounter: lines,
    customTags: (tags: Tags): Tags => [...OLDER_SCALARS, ...tags],
    merge: true,
    uniqueKeys: false,
    logLevel: 'silent',
  });
  return documents.flatMap((document) => {
    const [failure] = document.errors;
    const { line } = lines.linePos(failure?.pos[0] ?? document.contents?.range[0] ?? 0);
    if (failure)
      throw new DocumentError(line, isTooDeep(document) ? `is ${NESTED_TOO_DEEPLY}` : 'is not valid YAML');
    try {
      const value: unknown = JSON.parse(JSON.stringify(document.toJS()));
      return value === null ? [] : [{ value, line }];
    } catch {
      throw new DocumentError(line, 'starts a document whose aliases cannot be written out');
    }
  });
}

export function describeDocumentError(cause: unknown): string {
  if (!(cause instanceof DocumentError)) throw cause;
  return `Its line ${cause.line} ${cause.message}.`;
}

/** A block of the spec, with the types that Kubernetes would give its bare values. */
export function typedValueOf(item: Item): unknown {
  if (item.kind === 'list') return item.items.map(typedValueOf);
  if (item.kind === 'map')
    return Object.fromEntries(item.entries.map((entry) => [entry.key, typedValueOf(entry.item)]));
  if (item.style !== 'PLAIN') return item.text;
  if (item.text === '') return null;
  const value = /^[-+]?[\w.][\w.+-]*$/.test(item.text) ? parseKubeYaml(item.text)[0]?.value : undefined;
  return typeof value === 'number' || typeof value === 'boolean' ? value : item.text;
}

/** A Kubernetes structure, as a block or as text. It is kept as JSON text, so that it can be masked like any secret. */
export function structure(shape: z.ZodType, expected: string): z.ZodString {
  const complaint = (text: string): string | undefined => {
    try {
      const [first, second] = parseKubeYaml(text);
      return !second && shape.safeParse(first?.value).success ? undefined : `Must be ${expected}.`;
    } catch (cause) {
      return describeDocumentError(cause);
    }
  };
  return checked(z.string(), complaint)
    .overwrite((text) => (complaint(text) ? text : JSON.stringify(parseKubeYaml(text)[0]?.value)))
    .meta({ structure: true, referable: true });
}

/** Undefined too for the mask that stands in for a reference. */
export function readStructure<Value>(text: string | undefined, shape: z.ZodType<Value>): Value | undefined {
  return text === undefined || text === MASK ? undefined : shape.parse(JSON.parse(text));
}
