import { structuredPatch } from 'diff';

export interface DiffLine {
  sign: '+' | '-' | ' ';
  text: string;
  /** In the new text. A removed line has none. */
  number?: number;
}

/** The stretches that differ, each with a few lines around it. */
export function hunksOf(before: string, after: string): DiffLine[][] {
  return structuredPatch('', '', before, after, '', '', { context: 4 }).hunks.map(({ newStart, lines }) => {
    let next = newStart;
    return lines.flatMap(([sign], index): DiffLine[] => {
      if (sign !== '+' && sign !== '-' && sign !== ' ') return [];
      return [{ sign, text: lines[index]?.slice(1) ?? '', number: sign === '-' ? undefined : next++ }];
    });
  });
}
