export type Labels = Record<string, string>;

const TERM = /^(?:!([\w.\\@+-]+)|([\w.\\@+-]+)(?:\s*(!=|==?)\s*([\w.\\@+-]*))?)$/;

export const SELECTOR_SYNTAX =
  'Write terms such as env=prod, tier!=edge, gpu or !legacy, with commas between them.';

function termsOf(selector: string): (RegExpExecArray | null)[] {
  return selector.split(',').map((term) => TERM.exec(term.trim()));
}

export function isSelector(text: string): boolean {
  return termsOf(text).every(Boolean);
}

/** Every term must hold. As in Kubernetes, `a!=b` also holds where there is no label `a`. */
export function matches(selector: string, labels: Labels): boolean {
  const labelled = (name: string): string | undefined =>
    Object.hasOwn(labels, name) ? labels[name] : undefined;
  return termsOf(selector).every((term) => {
    if (!term) return false;
    const [, absent, name = '', operator, value] = term;
    if (absent) return labelled(absent) === undefined;
    if (!operator) return labelled(name) !== undefined;
    return (labelled(name) === value) === (operator !== '!=');
  });
}

function implies(
  [, absent, name, operator, value]: string[],
  [, notSet, other, test, wanted]: string[],
): boolean {
  const isEqual = operator !== undefined && operator !== '!=';
  if (notSet) return absent === notSet;
  if (absent) return test === '!=' && absent === other;
  if (name !== other) return false;
  if (!test) return !operator || isEqual;
  if (test !== '!=') return isEqual && value === wanted;
  return isEqual ? value !== wanted : operator === '!=' && value === wanted;
}

/** Whether `wide` picks all that `narrow` could ever pick. It does if each of its terms follows from one of those. */
export function isWithin(narrow: string, wide: string): boolean {
  const given = termsOf(narrow);
  return termsOf(wide).every((term) => term && given.some((other) => other && implies(other, term)));
}
