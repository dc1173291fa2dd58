/** One shell word that stands for exactly `text`. */
export function quote(text: string): string {
  if (text.includes('\0')) throw new Error('A shell word cannot hold a NUL.');
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

/** One line of shell that calls `name` with each argument as text. */
export function call(name: string, ...args: (string | number)[]): string {
  return [name, ...args.map((arg) => quote(String(arg)))].join(' ');
}

/** Bash assignments, one per line. */
export function assign(variables: Record<string, string | number | string[]>): string {
  return Object.entries(variables)
    .map(([name, value]) =>
      Array.isArray(value) ? `${name}=(${value.map(quote).join(' ')})` : `${name}=${quote(String(value))}`,
    )
    .join('\n');
}

/** One line with no quote in it, from which `printf %b` gives `text` again without starting a program. */
export function escaped(text: string): string {
  return text.replace(
    /[\\'\n\0]/g,
    (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`,
  );
}
