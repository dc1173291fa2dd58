import { Button, Group, Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Edit, EditableSpec } from '../../shared/contract/console.ts';
import { Notice } from '../ui/feedback.tsx';
import { Panel } from '../ui/page.tsx';
import { When } from '../ui/values.tsx';
import { replayed } from './diff.ts';
import type { Draft } from './draft.ts';
import { Hunks } from './hunks.tsx';

/** Whichever is chosen, the draft as it was stays among the earlier ones. */
export function Moved({ draft, edit, spec }: { draft: Draft; edit: Edit; spec: EditableSpec }): ReactNode {
  const merged = replayed(edit, spec.text);
  const choose = (text: string) => () => draft.change({ text, original: spec.text }, { setsAside: true });
  return (
    <Panel title={`The ${spec.path ? 'file' : 'stored spec'} has changed since this edit began`}>
      <Stack p="md" gap="sm">
        <strong>What has changed there</strong>
        <Hunks before={edit.original} after={spec.text} />
        <strong>Your edit</strong>
        <Hunks before={edit.original} after={edit.text} />
        {merged === undefined && (
          <Notice tone="warn">
            Both have changed the same lines. Keep yours, and bring the other in by hand.
          </Notice>
        )}
        <Group justify="end" gap="xs">
          <Button variant="default" onClick={choose(spec.text)}>
            Drop mine
          </Button>
          <Button variant="default" onClick={choose(edit.text)}>
            Keep only mine
          </Button>
          {merged !== undefined && <Button onClick={choose(merged)}>Keep both</Button>}
        </Group>
      </Stack>
    </Panel>
  );
}

export function EarlierDrafts({ draft }: { draft: Draft }): ReactNode {
  if (draft.earlier.length === 0) return null;
  return (
    <Panel title="Earlier drafts">
      <Stack p="md" gap="xs">
        {draft.earlier.map((earlier) => (
          <Group key={earlier.text} justify="space-between" align="start" wrap="nowrap">
            <details style={{ minWidth: 0 }}>
              <summary>
                Set aside <When at={earlier.at} />
              </summary>
              <Hunks before={earlier.original} after={earlier.text} />
            </details>
            <Button
              size="xs"
              variant="default"
              flex="none"
              onClick={() => draft.change(earlier, { setsAside: true })}
            >
              Bring back
            </Button>
          </Group>
        ))}
      </Stack>
    </Panel>
  );
}
