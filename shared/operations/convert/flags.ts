import { flagProblems } from '../../validate/flags/check.ts';
import type { FlagProblem, GivenFlag } from '../../validate/flags/given.ts';
import { parseSpec } from '../../validate/parse.ts';
import type { Editor, Field } from './editor.ts';

/** A flag that was renamed is looked at again, and so is a list that was put right. */
const ROUNDS = 3;

function fieldsOf(editor: Editor, { path, key }: GivenFlag): Field[] {
  const block = path.split('.').slice(0, 3).join('.');
  return editor.find(`${block}.*`).filter(({ name }) => name.trim().replace(/^-+/, '') === key);
}

function mendField(editor: Editor, field: Field, { flag, mend, cause }: FlagProblem): void {
  if (mend?.kind === 'move') {
    editor.set(mend.field, flag.value, `Set to the value of the flag ${flag.name}.`);
    field.remove(`Moved to ${mend.field}.`);
  } else if (mend?.kind === 'switch on') {
    editor.set(mend.field, 'true', `Set to true. ${cause}`);
  } else if (mend?.kind === 'rename' && !field.sibling(mend.name)) {
    field.rename(mend.name, `Renamed to "${mend.name}". ${cause}`);
  } else if (mend?.kind === 'replace entry') {
    field.replaceEntry(mend.entry, mend.by, `${mend.by ? 'Corrected' : 'Removed from the list'}. ${cause}`);
  } else {
    field.remove(`Removed. ${cause}`);
  }
}

/** Mends each flag that the cluster would not work with, unless only the user can say how. */
export function convertFlags(editor: Editor): void {
  for (let round = 0; round < ROUNDS; round++) {
    const { spec } = parseSpec(editor.toString());
    const problems = spec ? flagProblems(spec).filter(({ mend }) => mend) : [];
    if (problems.length === 0) return;
    const fields = problems.map(({ flag }) => fieldsOf(editor, flag));
    for (const [index, problem] of problems.entries())
      for (const field of fields[index] ?? []) mendField(editor, field, problem);
  }
}
