import { Anchor, Button, Group, Kbd, Stack } from '@mantine/core';
import { useHotkeys, useWindowEvent } from '@mantine/hooks';
import { useMutation, useQuery } from '@tanstack/react-query';
import { type ReactNode, useRef, useState } from 'react';
import type { EditableSpec } from '../../shared/contract/console.ts';
import { groupWarnings } from '../../shared/contract/problem-groups.ts';
import { local, resultOf } from '../api/client.ts';
import { ONCE } from '../api/queries.ts';
import { Empty, Failure, Loaded, Loading, Notice } from '../ui/feedback.tsx';
import { executionLink } from '../ui/links.ts';
import { Page, Panel } from '../ui/page.tsx';
import { Approval } from './approval.tsx';
import { Editor, goToLine } from './editor.tsx';
import { PlanView } from './plan-view.tsx';

/** An edit outlasts a look at another page. It may hold secrets, so it is kept in memory only. */
const drafts = new Map<string, { original: string; text: string }>();

function Edit({ cluster, spec }: { cluster: string; spec: EditableSpec }): ReactNode {
  const [text, setText] = useState(() => {
    const draft = drafts.get(cluster);
    return draft?.original === spec.text ? draft.text : spec.text;
  });
  const edit = (next: string): void => {
    setText(next);
    drafts.set(cluster, { original: spec.text, text: next });
  };
  const field = useRef<HTMLTextAreaElement>(null);
  const check = useMutation({ mutationFn: (draft: string) => local.plan(cluster, draft) });
  const started = check.data?.execution;
  const planned = useQuery({
    ...ONCE,
    queryKey: ['plan', started?.id],
    queryFn: () => (started ? resultOf(started) : null),
  });
  const isPlanning = check.isPending || (started !== undefined && planned.isPending);
  const makePlan = (): void => void (isPlanning || check.mutate(text));
  useHotkeys([['mod+Enter', makePlan]], []);
  useWindowEvent('beforeunload', (event) => text !== spec.text && event.preventDefault());

  const problems = check.data?.problems ?? [];
  const plan = planned.data?.plan;
  return (
    <div className="columns">
      <Panel
        title={spec.path?.split(/[\\/]/).at(-1) ?? 'Stored spec'}
        aside={
          <Group gap="xs">
            <Button size="xs" variant="default" disabled={text === spec.text} onClick={() => edit(spec.text)}>
              Discard edits
            </Button>
            <Button size="xs" loading={isPlanning} onClick={makePlan}>
              Plan
            </Button>
          </Group>
        }
      >
        <Editor field={field} text={text} problems={problems} onChange={edit} />
      </Panel>
      <Panel title="Plan" aside={started && <a href={executionLink(started)}>See its execution</a>}>
        <Stack p="md" gap="sm" aria-live="polite">
          {check.isIdle && (
            <Empty>
              Press Plan, or <Kbd>Ctrl</Kbd> + <Kbd>Enter</Kbd>, to see what the spec would change. A plan
              changes nothing.
            </Empty>
          )}
          {groupWarnings(problems).map(({ severity, file, line, path, message }) => (
            <Notice key={`${file} ${line} ${path} ${message}`} tone={severity === 'error' ? 'bad' : 'warn'}>
              <Anchor
                component="button"
                fz="sm"
                fw={600}
                display="block"
                disabled={file !== undefined}
                onClick={() => goToLine(field.current, line)}
              >
                {file ? `${file}, line` : 'Line'} {line}
                {path && `: ${path}`}
              </Anchor>
              {message}
            </Notice>
          ))}
          {isPlanning && <Loading>Inspecting the hosts…</Loading>}
          <Failure error={check.error ?? planned.error} />
          {plan && <PlanView plan={plan} />}
          {plan && check.variables !== text && (
            <Notice tone="warn">The spec has changed since this plan. Plan again.</Notice>
          )}
          {plan && check.variables === text && (
            <>
              <div className="dimmed prose">
                {spec.path
                  ? `Applying also saves the spec to ${spec.path}.`
                  : 'No file has this spec, so the edit is saved to none.'}
              </div>
              <Approval
                key={started?.id}
                plan={plan}
                text={text}
                original={spec.text}
                onApplied={() => drafts.delete(cluster)}
              />
            </>
          )}
        </Stack>
      </Panel>
    </div>
  );
}

export function EditPage({ cluster }: { cluster: string }): ReactNode {
  // Read afresh on each visit, and never under the user's hands.
  const spec = useQuery({
    ...ONCE,
    gcTime: 0,
    queryKey: ['spec', cluster],
    queryFn: () => local.spec(cluster),
  });
  return (
    <Page title="Edit spec" trail={[cluster]}>
      <Loaded query={spec}>{(data) => <Edit cluster={cluster} spec={data} />}</Loaded>
    </Page>
  );
}
