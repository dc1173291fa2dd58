import { Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Plan } from '../../shared/contract/plan.ts';
import { describeUnknown, idleHeadline } from '../../shared/contract/plan-text.ts';
import { Notice } from '../ui/feedback.tsx';
import { words } from '../ui/format.ts';
import { Lines } from './lines.tsx';
import { notesOf, sectionsOf } from './plan-sections.ts';

export function PlanView({ plan }: { plan: Plan }): ReactNode {
  const version = plan.kubernetesVersion && `, with Kubernetes ${plan.kubernetesVersion}`;
  const base = plan.generation === 0 ? 'A new cluster' : `Against generation ${plan.generation}`;
  return (
    <Stack gap="sm">
      <div className="dimmed">{plan.hasChanges ? `${base}${version}.` : idleHeadline(plan)}</div>
      {sectionsOf(plan).map(({ title, detail, lines }) => (
        <Stack gap={4} key={`${title} ${detail}`}>
          <div>
            <strong>{title}</strong> <span className="dimmed">{detail}</span>
          </div>
          <Lines lines={lines} />
        </Stack>
      ))}
      {describeUnknown(plan).map((line) => (
        <Notice key={line} tone="warn">
          Unknown: {line}
        </Notice>
      ))}
      {notesOf(plan).map((note) => (
        <Notice key={note} tone="idle">
          {note}
        </Notice>
      ))}
      {plan.warnings?.map(({ kind, message }) => (
        <Notice key={kind + message} tone="warn" title={words(kind)}>
          {message}
        </Notice>
      ))}
    </Stack>
  );
}
