import type { EditorView } from '@codemirror/view';
import { Anchor, Button, Group, Kbd, NativeSelect, Stack } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, type RefObject, useEffect, useEffectEvent, useRef } from 'react';
import type { EditableSpec } from '../../shared/contract/console.ts';
import { groupWarnings } from '../../shared/contract/problem-groups.ts';
import { local } from '../api/client.ts';
import { ONCE } from '../api/queries.ts';
import { useQueryParameters } from '../ui/address.ts';
import { Empty, Failure, Loaded, Loading, Notice } from '../ui/feedback.tsx';
import { executionLink } from '../ui/links.ts';
import { Page, Panel } from '../ui/page.tsx';
import { Approval } from './approval.tsx';
import { type Draft, openDraft, useChangesOf } from './draft.ts';
import { EarlierDrafts, Moved } from './draft-notices.tsx';
import { Editor, goToLine } from './editor.tsx';
import { PlanView } from './plan-view.tsx';
import type { JsonSchema } from './schema-help.ts';
import { type Planning, usePlan } from './use-plan.ts';

const FILE_POLL_MS = 2000;

function Problems({
  problems = [],
  view,
}: Pick<Planning, 'problems'> & { view: RefObject<EditorView | null> }): ReactNode {
  return groupWarnings(problems).map(({ severity, file, line, path, message }) => (
    <Notice key={`${file} ${line} ${path} ${message}`} tone={severity === 'error' ? 'bad' : 'warn'}>
      <Anchor
        component="button"
        fz="sm"
        fw={600}
        c="inherit"
        underline="always"
        display="block"
        ta="left"
        disabled={file !== undefined}
        onClick={() => goToLine(view.current, line)}
      >
        {file ? `${file}, line` : 'Line'} {line}
        {path && `: ${path}`}
      </Anchor>
      {message}
    </Notice>
  ));
}

function Source({ cluster, spec: { path, files } }: { cluster: string; spec: EditableSpec }): ReactNode {
  const [, change] = useQueryParameters();
  if (files.length === 0)
    return (
      <Notice tone="idle">
        This is the stored spec, since the console was given no file for {cluster}, and its folder has none.
      </Notice>
    );
  if (files.length === 1) return null;
  return (
    <NativeSelect
      label={`${files.length} files are for ${cluster}`}
      value={path ?? ''}
      data={[...(path ? [] : [{ value: '', label: 'The stored spec, until you choose one' }]), ...files]}
      onChange={(event) => change({ file: event.currentTarget.value })}
    />
  );
}

interface EditProps {
  cluster: string;
  spec: EditableSpec;
  draft: Draft;
  schema: JsonSchema;
}

function Edit({ cluster, spec, draft, schema }: EditProps): ReactNode {
  useChangesOf(draft);
  const { text, original } = draft.edit ?? { text: spec.text, original: spec.text };
  // A file that has come to hold the edit is no conflict.
  const hasMoved = original !== spec.text && text !== spec.text;
  const view = useRef<EditorView>(null);
  const planning = usePlan(cluster);
  const { plan, execution, of: planned } = planning;
  const makePlan = (): void => void (hasMoved || planning.start({ text, path: spec.path }));
  const isCurrent = planned?.text === text && planned.path === spec.path;

  const [parameters, change] = useQueryParameters();
  const planIfAsked = useEffectEvent(() => {
    if (!parameters.has('plan')) return;
    change({ plan: undefined }, { replace: true });
    makePlan();
  });
  useEffect(() => planIfAsked(), []);

  return (
    <div className="columns">
      <Stack miw={0}>
        <Source cluster={cluster} spec={spec} />
        {draft.failure && (
          <Notice tone="bad" title="Your latest edits are only in this tab">
            {draft.failure.message} They are kept as soon as it answers. If it has another port now, copy them
            over.
          </Notice>
        )}
        <Panel
          title={spec.path?.split(/[\\/]/).at(-1) ?? 'Stored spec'}
          aside={
            <Group gap="xs">
              <span className="dimmed" role="status">
                {draft.edit && (draft.isKept ? 'Draft kept' : 'Keeping the draft…')}
              </span>
              <Button
                size="xs"
                variant="default"
                disabled={!draft.edit}
                onClick={() => draft.change({ text: spec.text, original: spec.text }, { setsAside: true })}
              >
                Discard edits
              </Button>
              <Button size="xs" loading={planning.isBusy} disabled={hasMoved} onClick={makePlan}>
                Plan
              </Button>
            </Group>
          }
        >
          <Editor
            view={view}
            schema={schema}
            text={text}
            problems={planning.problems}
            onChange={(next) => draft.change({ text: next, original: hasMoved ? original : spec.text })}
            onPlan={makePlan}
          />
        </Panel>
      </Stack>
      <Stack miw={0}>
        {hasMoved && <Moved draft={draft} edit={{ text, original }} spec={spec} />}
        <Panel title="Plan" aside={execution && <a href={executionLink(execution)}>See its execution</a>}>
          <Stack p="md" gap="sm" aria-live="polite">
            {!planned && (
              <Empty>
                Press Plan, or <Kbd>Ctrl</Kbd> + <Kbd>Enter</Kbd>, to see what the spec would change. A plan
                changes nothing.
              </Empty>
            )}
            <Problems problems={planning.problems} view={view} />
            {planning.isBusy && <Loading>Inspecting the hosts…</Loading>}
            <Failure error={planning.error} />
            {plan && <PlanView plan={plan} />}
            {plan && !isCurrent && (
              <Notice tone="warn">The spec or its file has changed since this plan. Plan again.</Notice>
            )}
            {plan && isCurrent && !hasMoved && (
              <Approval key={plan.id} plan={plan} edit={{ text, original }} path={spec.path} />
            )}
          </Stack>
        </Panel>
        <EarlierDrafts draft={draft} />
      </Stack>
    </div>
  );
}

export function EditPage({ cluster }: { cluster: string }): ReactNode {
  const file = useQueryParameters()[0].get('file') ?? undefined;
  const tools = useQuery({
    ...ONCE,
    gcTime: 0,
    structuralSharing: false,
    queryKey: ['draft', cluster],
    queryFn: async () => ({ draft: await openDraft(cluster), schema: (await local.schema()) as JsonSchema }),
  });
  const spec = useQuery({
    ...ONCE,
    gcTime: 0,
    queryKey: ['spec', cluster, file],
    queryFn: () => local.spec(cluster, file),
    // Each read of the stored spec goes on record.
    refetchInterval: ({ state }) => state.data?.path !== undefined && FILE_POLL_MS,
  });
  return (
    <Page title="Edit spec" trail={[cluster]}>
      <Loaded query={tools}>
        {(loaded) => (
          <Loaded query={spec}>{(data) => <Edit cluster={cluster} spec={data} {...loaded} />}</Loaded>
        )}
      </Loaded>
    </Page>
  );
}
