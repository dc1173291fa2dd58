import type { ReactNode } from 'react';
import type { Standing, Tone } from './tone.ts';

const RING = 'M8 1.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 1 0 0-13';

/** Each tone has a shape of its own, so that nothing is told by colour alone. */
const SHAPES: Record<Tone | 'note', string> = {
  good: `${RING}M5.2 8.2l2 2l3.6-4`,
  bad: `${RING}M5.7 5.7l4.6 4.6M10.3 5.7l-4.6 4.6`,
  warn: 'M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1',
  busy: 'M8 1.5a6.5 6.5 0 1 0 6.5 6.5',
  idle: `${RING}M5.5 8h5`,
  note: `${RING}M8 7.5v3.5M8 5v.1`,
};

export function Mark({ tone }: { tone: keyof typeof SHAPES }): ReactNode {
  return (
    <svg className="mark" data-tone={tone} width="16" height="16" viewBox="0 0 16 16" aria-hidden="true">
      <path
        d={SHAPES[tone]}
        fill="none"
        stroke="currentColor"
        strokeWidth="1.6"
        strokeLinecap="round"
        strokeLinejoin="round"
      />
    </svg>
  );
}

export function Status({ tone, text, pill, hint }: Standing & { pill?: boolean; hint?: string }): ReactNode {
  return (
    <span className="status" data-tone={tone} data-pill={pill} title={hint}>
      <Mark tone={tone} />
      {text}
    </span>
  );
}
