// Turns Azure's flat settings into a chart's values, by the rules of `helm --set`.

import { z } from 'zod';
import { readYamlDocument } from '../../base/nesting.ts';

export type Values = Record<string, unknown>;
type Step = string | number;

const MAX_INDEX = 999;
const SEGMENT = String.raw`((?:\\.|[^.[\]\\])+)((?:\[\d+\])*)`;
const WHOLE_KEY = new RegExp(`^${SEGMENT}(?:\\.${SEGMENT})*$`);

/** `a.b[0].c\.d` gives a, b, 0 and `c.d`. Undefined for a key that is not well formed. */
export function stepsOf(key: string): Step[] | undefined {
  if (!WHOLE_KEY.test(key)) return undefined;
  const steps = [...key.matchAll(new RegExp(SEGMENT, 'g'))].flatMap(([, name = '', indices = '']) => [
    name.replace(/\\(.)/g, '$1'),
    ...(indices.match(/\d+/g) ?? []).map(Number),
  ]);
  const isUsable = (step: Step): boolean =>
    typeof step === 'number' ? step <= MAX_INDEX : step !== '__proto__';
  return steps.every(isUsable) ? steps : undefined;
}

/** A template takes the text "false" for true. All but these stays text, `1.10` and `007` included. */
export function typed(text: string): string | number | boolean {
  if (text === 'true' || text === 'false') return text === 'true';
  return /^(0|-?[1-9]\d{0,14})$/.test(text) ? Number(text) : text;
}

/** False if something else is in the way. */
function place(root: Values, steps: Step[], value: unknown): boolean {
  let parent: object = root;
  for (const [index, step] of steps.entries()) {
    const next = steps[index + 1];
    if (!Object.hasOwn(parent, step)) {
      Reflect.set(parent, step, next === undefined ? value : typeof next === 'number' ? [] : {});
    } else if (next === undefined) {
      return false;
    }
    const child: unknown = Reflect.get(parent, step);
    if (next === undefined) break;
    if (typeof child !== 'object' || child === null || Array.isArray(child) !== (typeof next === 'number'))
      return false;
    parent = child;
  }
  return true;
}

/** The values, and the keys that are malformed or that clash with an earlier one. */
export function expand(
  settings: [key: string, value: unknown][],
  base: Values = {},
): { values: Values; refused: string[] } {
  const values = structuredClone(base);
  const refused = settings.filter(([key, value]) => {
    const steps = stepsOf(key);
    return !steps || !place(values, steps, value);
  });
  return { values, refused: refused.map(([key]) => key) };
}

const valuesSchema = z.record(z.string(), z.json());

/** Reads a values file as Helm does, in YAML 1.1 with dates as text. Undefined for anything but one map. */
export function parseValues(text: string): Values | undefined {
  const document = readYamlDocument(text, {
    version: '1.1',
    customTags: (tags) =>
      tags.filter(
        (tag) => typeof tag === 'string' || !(tag.tag.endsWith('timestamp') || tag.format === 'TIME'),
      ),
  });
  try {
    return document.errors.length > 0 ? undefined : valuesSchema.safeParse(document.toJS() ?? {}).data;
  } catch {
    // Its aliases expand too far, or into themselves.
    return undefined;
  }
}

/** JSON, in which no text can be taken for a number, with the characters escaped that YAML does not allow. */
export function valuesFile(values: Values): string {
  return JSON.stringify(values).replace(
    /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
