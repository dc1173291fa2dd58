import { applyPatch, structuredPatch } from 'diff';
import type { Edit } from '../../shared/contract/console.ts';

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

/** An edit, made again in a text that has moved. Undefined if both have changed the same lines, or their neighbours. */
export function replayed({ original, text }: Edit, moved: string): string | undefined {
  return applyPatch(moved, structuredPatch('', '', original, text, '', '', { context: 1 })) || undefined;
}
