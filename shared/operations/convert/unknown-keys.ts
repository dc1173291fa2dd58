import { isDeepStrictEqual } from 'node:util';
import { ANY_KEY } from '../../spec/field-names.ts';
import { childPath } from '../../spec/problem.ts';
import type { UnknownKey } from '../../spec/unknown-keys.ts';
import { type ParseResult, parseSpec } from '../../validate/parse.ts';
import { Editor, type Field } from './editor.ts';

type Edit = (field: Field) => void;

function apply(editor: Editor, { block, key }: UnknownKey, edit: Edit): void {
  for (const field of editor.find(childPath(block.replaceAll(ANY_KEY, '*'), '*')))
    if (field.name === key) edit(field);
}

function resultOf(text: string, unknown: UnknownKey, edit: Edit): ParseResult {
  const trial = new Editor(text);
  apply(trial, unknown, edit);
  return parseSpec(trial.toString());
}

function errorsOf({ problems }: ParseResult): string[] {
  return problems.filter(({ severity }) => severity === 'error').map(({ path, message }) => path + message);
}

/**
 * Renames a misspelled key where that brings no new error, and removes the other unknown keys that are errors. A cluster
 * that runs was built without them, so with `keepsBehaviour` none is renamed.
 */
export function convertUnknownKeys(editor: Editor, keepsBehaviour = false): void {
  const found = new Map<string, UnknownKey>();
  parseSpec(editor.toString(), { onUnknownKey: (each) => found.set(`${each.block} ${each.key}`, each) });
  for (const unknown of [...found.values()].filter(({ severity }) => severity === 'error')) {
    const { misspelled, advice = '' } = unknown;
    const text = editor.toString();
    const before = parseSpec(text);
    const remove: Edit = (field) =>
      field.remove(`Removed. It is no field, and had no effect. ${advice}`.trim());
    const rename: Edit = (field) =>
      misspelled && !field.sibling(misspelled)
        ? field.rename(misspelled, `Renamed to "${misspelled}". It had no effect, and now has.`)
        : remove(field);

    const isKnown = (error: string): boolean => errorsOf(before).includes(error);
    if (misspelled && !keepsBehaviour && errorsOf(resultOf(text, unknown, rename)).every(isKnown))
      apply(editor, unknown, rename);
    // Through an anchor, the same line may be a real field of another block.
    else if (isDeepStrictEqual(resultOf(text, unknown, remove).spec, before.spec))
      apply(editor, unknown, remove);
  }
}
