/** Fields of the same meaning under each of `blocks`. A key may name several, with spaces between. */
export function under(blocks: string | string[], fields: Record<string, string>): [string, string][] {
  return [blocks]
    .flat()
    .flatMap((block) =>
      Object.entries(fields).flatMap(([names, text]) =>
        names.split(' ').map((name): [string, string] => [block ? `${block}.${name}` : name, text]),
      ),
    );
}
