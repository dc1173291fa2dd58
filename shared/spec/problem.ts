export type Severity = 'error' | 'warning';

export interface Place {
  line: number;
  /** A file that the spec extends, by its path from the spec's folder. Absent for the spec itself. */
  file?: string;
}

export function placeOf({ line, file }: Place): Place {
  return { line, ...(file && { file }) };
}

export interface Problem extends Place {
  severity: Severity;
  /** In cluster.yml spelling, such as `nodes[2].role`. Empty for the document as a whole. */
  path: string;
  message: string;
}

/** A problem found by code that sees values but no lines. */
export type Finding = Omit<Problem, keyof Place>;

export const error = (path: string, message: string): Finding => ({ severity: 'error', path, message });
export const warning = (path: string, message: string): Finding => ({ severity: 'warning', path, message });
export const unused = (path: string, reason: string): Finding =>
  warning(path, `Has no effect, since ${reason}.`);

/** Whether text from a spec is plainly a name, and so safe to repeat: base64, tokens and `a:b` are not. */
export function isPrintable(text: string): boolean {
  if (!/^[\w./-]{1,80}$/.test(text)) return false;
  return text
    .split(/[_./-]/)
    .every((word) => word.length <= 32 && /^([a-z]*([A-Z][a-z]+)*[A-Z]*|k8s)\d*$/.test(word));
}

export function childPath(parent: string, key: string): string {
  return parent === '' ? key : `${parent}.${key}`;
}

/** The path of a key that the user chose, which may be a secret typed in the wrong place. */
export function userKeyPath(parent: string, key: string): string {
  return childPath(parent, isPrintable(key) ? key : '(key)');
}

/** Tells which fields hold a stand-in for a bad value, so that one mistake is not reported twice. */
export type WasRejected = (path: string) => boolean;

/** Each index whose key an earlier item has, with that item's index. Empty keys never match. */
export function repeatsOf(keys: string[]): [index: number, first: number][] {
  const seen = new Map<string, number>();
  return keys.flatMap((key, index): [number, number][] => {
    const first = seen.get(key);
    if (first !== undefined) return [[index, first]];
    if (key !== '') seen.set(key, index);
    return [];
  });
}
