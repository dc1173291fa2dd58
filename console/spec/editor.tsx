import './editor.css';
import type { ReactNode, RefObject } from 'react';
import type { DraftOutcome } from '../../shared/contract/console.ts';

const LINE_HEIGHT = 21;

export function goToLine(field: HTMLTextAreaElement | null, line: number): void {
  if (!field) return;
  const lines = field.value.split('\n');
  const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
  field.focus({ preventScroll: true });
  field.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  field.parentElement?.scrollTo(0, (line - 6) * LINE_HEIGHT);
}

interface Props {
  field: RefObject<HTMLTextAreaElement | null>;
  text: string;
  problems: DraftOutcome['problems'];
  onChange(text: string): void;
}

/** The field is as tall as its text, so that it and the numbers scroll as one. Tab leaves it, as anywhere else. */
export function Editor({ field, text, problems, onChange }: Props): ReactNode {
  const numbers = text.split('\n').map((_, index) => index + 1);
  const toneAt = (number: number): string | undefined => {
    const here = problems.filter(({ file, line }) => !file && line === number);
    if (here.length === 0) return undefined;
    return here.some(({ severity }) => severity === 'error') ? 'bad' : 'warn';
  };
  return (
    <div className="mono editor">
      <div className="gutter" aria-hidden="true">
        {numbers.map((number) => (
          <div key={number} data-tone={toneAt(number)}>
            {number}
          </div>
        ))}
      </div>
      <textarea
        ref={field}
        aria-label="Spec"
        wrap="off"
        rows={numbers.length + 1}
        spellCheck={false}
        autoCapitalize="off"
        value={text}
        onChange={(event) => onChange(event.currentTarget.value)}
      />
    </div>
  );
}
