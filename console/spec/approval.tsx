import { Button, Group, Stack, TextInput } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import type { Edit } from '../../shared/contract/console.ts';
import type { Plan } from '../../shared/contract/plan.ts';
import { local } from '../api/client.ts';
import { useOnce } from '../api/once.ts';
import { Failure, Notice } from '../ui/feedback.tsx';
import { executionLink, go } from '../ui/links.ts';
import { erasuresOf } from './plan-sections.ts';

interface Props {
  plan: Plan;
  /** What the plan was made from, and its file. */
  edit: Edit;
  path?: string;
}

export function Approval({ plan, edit, path }: Props): ReactNode {
  const erasures = erasuresOf(plan);
  const [typed, setTyped] = useState<Record<string, string>>({});
  const apply = useOnce({
    mutationFn: () =>
      local.apply(plan.cluster, {
        ...edit,
        path,
        plan: plan.id ?? '',
        confirm: { generation: plan.generation, remove: erasures },
      }),
    onSuccess: ({ execution }): void => (execution ? go(executionLink(execution)) : apply.rearm()),
  });
  return (
    <Stack gap="sm">
      <div className="dimmed prose">
        {path
          ? `Applying also saves the spec to ${path}.`
          : 'No file has this spec, so the edit is saved to none.'}
      </div>
      {erasures.map((name) => (
        <TextInput
          key={name}
          label={`Type ${name} to remove it`}
          autoComplete="off"
          spellCheck={false}
          onChange={({ currentTarget: { value } }) => setTyped({ ...typed, [name]: value.trim() })}
        />
      ))}
      <Failure error={apply.error} />
      {apply.data?.problems.map(({ severity, message }) => (
        <Notice key={message} tone={severity === 'error' ? 'bad' : 'warn'}>
          {message}
        </Notice>
      ))}
      <Group justify="end">
        <Button
          color={erasures.length > 0 ? 'red' : undefined}
          disabled={erasures.some((name) => typed[name] !== name)}
          loading={apply.isPending}
          onClick={() => apply.start()}
        >
          Apply this plan
        </Button>
      </Group>
    </Stack>
  );
}
