import { MASK } from './access-values.ts';

export type Redact = (text: string) => string;

/** Masking anything shorter would garble messages, and show the secret by its gaps. */
const MIN_LENGTH = 4;
/** A shorter value that is no secret by its field, such as a user's name, is masked only as a whole word. */
const MIN_INFIX_LENGTH = 8;

function spellingsOf(value: string): string[] {
  return [value, value.trim(), JSON.stringify(value).slice(1, -1), Buffer.from(value).toString('base64')];
}

function wordPattern(word: string): RegExp {
  return new RegExp(`(?<![\\w-])${word.replace(/[^\w]/g, '\\$&')}(?![\\w-])`, 'g');
}

/** Longest first, so that a value inside another leaves nothing behind. */
export function redactorOfValues(secrets: string[], referenced: string[]): Redact {
  const isTelling = (value: string): boolean =>
    value.length >= MIN_LENGTH && !/^(true|false|\*+)$/.test(value);
  const others = referenced.filter(isTelling).flatMap(spellingsOf);
  const anywhere = new Set([...secrets, ...others.filter(({ length }) => length >= MIN_INFIX_LENGTH)]);
  const patterns = [...new Set([...secrets, ...others])]
    .filter(({ length }) => length >= MIN_LENGTH)
    .sort((a, b) => b.length - a.length)
    .map((value) => (anywhere.has(value) ? value : wordPattern(value)));
  return (text) => patterns.reduce<string>((result, pattern) => result.replaceAll(pattern, MASK), text);
}
