import { Divider } from '@mantine/core';
import type { ReactNode } from 'react';
import { hunksOf } from './diff.ts';
import { Lines } from './lines.tsx';

export function Hunks({ before, after }: { before: string; after: string }): ReactNode {
  return hunksOf(before, after).map((lines, index) => (
    <div key={lines.find(({ number }) => number)?.number ?? 0}>
      {index > 0 && <Divider my="xs" variant="dashed" />}
      <Lines lines={lines} isNumbered />
    </div>
  ));
}
