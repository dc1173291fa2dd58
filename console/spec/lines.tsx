import type { ReactNode } from 'react';

export interface Line {
  sign: '+' | '-' | '~' | ' ';
  text: string;
  number?: number;
}

const TONES = { '+': 'good', '-': 'bad', '~': 'warn', ' ': undefined };

/** Lines of a diff or of a plan. */
export function Lines({ lines, isNumbered }: { lines: Line[]; isNumbered?: boolean }): ReactNode {
  return (
    <div className="mono" style={{ lineHeight: 1.75 }}>
      {lines.map(({ sign, text, number }, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: lines repeat, and hold no state.
        <div key={index} className="diff-line" data-tone={TONES[sign]}>
          {isNumbered && <span className="number">{number}</span>}
          <span className="sign">{sign}</span>
          <span className="prose">{text}</span>
        </div>
      ))}
    </div>
  );
}
