// What a user changed, as against what that does to the hosts, which is the rest of the plan.

import { isDeepStrictEqual } from 'node:util';
import { counted } from '../contract/counted.ts';
import type { Plan } from '../contract/plan.ts';
import { shortId } from '../model/bundle.ts';
import { childPath } from '../spec/problem.ts';
import type { Redact } from '../spec/redaction.ts';
import type { Spec } from '../spec/schema.ts';
import { maskSecrets, redactorOf } from '../spec/secrets.ts';
import type { Release } from '../spec/versions.ts';

type Difference = NonNullable<Plan['differences']>[number];

export const MAX_DIFFERENCES = 60;
export const MAX_VALUE_LENGTH = 120;
/** How much of a long value is kept before the place where it changes. */
const CONTEXT_LENGTH = 30;

/** `real` is only ever compared. All that leaves this file comes from `shown`. */
interface Value {
  real: unknown;
  shown: unknown;
}

interface Changed {
  path: string;
  before: unknown;
  after: unknown;
}

interface Compared {
  spec: Spec;
  release?: Release;
  bundle?: { id: string };
}

const isBlock = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null;

function childOf({ real, shown }: Value, key: string): Value {
  const at = (value: unknown): unknown =>
    isBlock(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  return { real: at(real), shown: at(shown) };
}

/** Such as a node's roles, which read better whole than entry by entry. */
function isShortList({ real, shown }: Value): boolean {
  if (real === undefined) return true;
  if (!Array.isArray(real) || real.some(isBlock)) return false;
  return isDeepStrictEqual(real, shown) && JSON.stringify(real).length <= MAX_VALUE_LENGTH;
}

function pathTo(parent: string, key: string, isList: boolean): string {
  if (isList) return `${parent}[${key}]`;
  return /^[\w-]{1,64}$/.test(key) ? childPath(parent, key) : `${parent}[${JSON.stringify(clip(key, 0))}]`;
}

function compare(path: string, before: Value, after: Value): Changed[] {
  if (isDeepStrictEqual(before.real, after.real)) return [];
  const whole = [{ path, before: before.shown, after: after.shown }];
  const present = [before.shown, after.shown].filter((value) => value !== undefined);
  if (!present.every(isBlock) || (isShortList(before) && isShortList(after))) return whole;

  const keys = new Set(present.flatMap((block) => Object.keys(block)));
  const inside = [...keys].flatMap((key) =>
    compare(pathTo(path, key, present.every(Array.isArray)), childOf(before, key), childOf(after, key)),
  );
  if (present.length === 2) return inside;
  // A block that comes or goes brings its empty defaults along, which say nothing.
  const telling = inside.filter(
    ({ before, after }) => !/^(\{\}|\[\])$/.test(JSON.stringify(before ?? after)),
  );
  return telling.length > 0 ? telling : whole;
}

function split(spec: Spec): { settings: Value; nodes: Map<string, Value> } {
  const { nodes, inline_fields: _, secret_fields: __, ...real } = spec;
  const { nodes: masked, ...shown } = maskSecrets(spec);
  return {
    settings: { real, shown },
    nodes: new Map(
      nodes.map((node, index) => [node.hostname_override, { real: node, shown: masked[index] }]),
    ),
  };
}

function compareSpecs(stored: Spec, draft: Spec): Changed[] {
  const [before, after] = [split(stored), split(draft)];
  const identity = (node?: Value): unknown =>
    node && Object.fromEntries(['address', 'role'].map((key) => [key, childOf(node, key).shown]));
  const nodes = [...new Set([...before.nodes.keys(), ...after.nodes.keys()])].flatMap((name) => {
    const [path, from, to] = [`nodes[${name}]`, before.nodes.get(name), after.nodes.get(name)];
    return from && to ? compare(path, from, to) : { path, before: identity(from), after: identity(to) };
  });
  return [...compare('', before.settings, after.settings), ...nodes];
}

function compareReleases(before: Compared, after: Compared): Changed[] {
  const flat = ({ release, bundle }: Compared): Value => {
    const real = { ...release?.versions, images: release?.images, bundle: bundle && shortId(bundle.id) };
    return { real, shown: real };
  };
  return before.release && after.release ? compare('resolved', flat(before), flat(after)) : [];
}

function clip(text: string, from: number): string {
  const end = from + MAX_VALUE_LENGTH;
  return `${from > 0 ? '...' : ''}${text.slice(from, end)}${end < text.length ? '...' : ''}`;
}

/** Long values are cut around the first place where they differ, so that two of them never look the same. */
function describe({ path, before, after }: Changed, redact: Redact): Difference {
  // A secret may also have been pasted into a field that is not meant for one.
  const hide = (_: string, value: unknown): unknown => (typeof value === 'string' ? redact(value) : value);
  const [from, to] = [before, after].map((value) => {
    if (value === undefined) return undefined;
    const json = JSON.stringify(value, hide);
    return { json, text: typeof value === 'string' ? (JSON.parse(json) as string) : json };
  });
  let common = 0;
  while (from && to && common < from.text.length && from.text[common] === to.text[common]) common++;
  const start = common < MAX_VALUE_LENGTH ? 0 : common - CONTEXT_LENGTH;
  const bounded = ({ json, text }: { json: string; text: string }): string =>
    text.length <= MAX_VALUE_LENGTH ? json : JSON.stringify(clip(text, start));
  return { path, ...(from && { before: bounded(from) }), ...(to && { after: bounded(to) }) };
}

/** The paths of the values that differ behind the same mask. */
export function maskedDifferences(before: Spec, after: Spec): string[] {
  return compareSpecs(before, after)
    .filter((change) => isDeepStrictEqual(change.before, change.after))
    .map(({ path }) => path);
}

/** A secret that changed has the same mask on both sides. `notes` tells of the differences that did not fit. */
export function differencesFrom(
  stored: Compared | undefined,
  draft: Compared,
): Pick<Plan, 'differences' | 'notes'> {
  if (!stored) return { notes: [] };
  const changed = [...compareReleases(stored, draft), ...compareSpecs(stored.spec, draft.spec)];
  const redact = redactorOf(stored.spec, draft.spec);
  const rest = changed.length - MAX_DIFFERENCES;
  return {
    differences: changed.slice(0, MAX_DIFFERENCES).map((change) => describe(change, redact)),
    notes: rest > 0 ? [`The spec differs in ${counted(rest, 'more field')} than are listed.`] : [],
  };
}
