import { type ReactNode, useEffect, useRef } from 'react';
import { isFault, tellingLine } from './units.ts';

/** Opens at the line that most likely says why the unit stopped. */
export function Journal({ text }: { text: string }): ReactNode {
  const lines = text.split('\n');
  const telling = tellingLine(lines);
  const box = useRef<HTMLPreElement>(null);
  useEffect(() => {
    const line = box.current?.children[telling] as HTMLElement | undefined;
    box.current?.scrollTo(0, (line?.offsetTop ?? 0) - 60);
  }, [telling]);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard has to reach it.
    <pre className="output journal" ref={box} tabIndex={0}>
      {lines.map((line, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: lines repeat, and hold no state.
        <span key={index} data-tone={isFault(line) ? 'bad' : undefined}>
          {line}
        </span>
      ))}
    </pre>
  );
}
