import { Button, Group, Stack, TextInput } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import type { Execution } from '../../shared/contract/execution.ts';
import type { Plan } from '../../shared/contract/plan.ts';
import { local } from '../api/client.ts';
import { Failure, Notice } from '../ui/feedback.tsx';
import { executionLink, go } from '../ui/links.ts';
import { erasuresOf } from './plan-sections.ts';

interface Props {
  plan: Plan;
  /** The text that the plan was made from. */
  text: string;
  original: string;
  onApplied(): void;
}

export function Approval({ plan, text, original, onApplied }: Props): ReactNode {
  const erasures = erasuresOf(plan);
  const [typed, setTyped] = useState<Record<string, string>>({});
  const apply = useMutation({
    mutationFn: () =>
      local.apply(plan.cluster, {
        text,
        original,
        plan: plan.id ?? '',
        confirm: { generation: plan.generation, remove: erasures },
      }),
    onSuccess({ execution, saveFailure }) {
      if (!execution) return;
      onApplied();
      // The page stays, so that the user cannot miss it.
      if (!saveFailure) go(executionLink(execution));
    },
  });
  const started: Execution | undefined = apply.data?.execution;
  return (
    <Stack gap="sm">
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
      {apply.data?.saveFailure && <Notice tone="warn">{apply.data.saveFailure}</Notice>}
      <Group justify="end">
        {started ? (
          <a href={executionLink(started)}>Follow the execution</a>
        ) : (
          <Button
            color={erasures.length > 0 ? 'red' : undefined}
            disabled={erasures.some((name) => typed[name] !== name)}
            loading={apply.isPending}
            onClick={() => apply.mutate()}
          >
            Apply this plan
          </Button>
        )}
      </Group>
    </Stack>
  );
}
