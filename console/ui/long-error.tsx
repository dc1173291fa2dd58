import { Anchor } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import type { ReactNode } from 'react';

const MOST_LINES = 5;

/** An error starts with its cause and ends with what to do. The log lines between them are shown on request. */
export function LongError({ text }: { text: string }): ReactNode {
  const [isWhole, { toggle }] = useDisclosure();
  const lines = text.split('\n');
  if (lines.length <= MOST_LINES) return text;
  const remedy = lines.find((line) => line.startsWith('  Next: '))?.trim();
  return (
    <>
      {isWhole ? text : [lines[0], remedy].filter(Boolean).join('\n')}
      <Anchor component="button" display="block" fz="sm" aria-expanded={isWhole} onClick={toggle}>
        {isWhole ? 'Show less' : `Show all ${lines.length} lines`}
      </Anchor>
    </>
  );
}
