import { Group, Loader, Text } from '@mantine/core';
import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { hasStatus } from '../api/queries.ts';
import { Mark } from './status.tsx';
import type { Tone } from './tone.ts';

export function Notice({
  tone,
  title,
  children,
}: {
  tone: Tone;
  title?: string;
  children?: ReactNode;
}): ReactNode {
  return (
    <div className="notice" data-tone={tone} role={tone === 'bad' ? 'alert' : 'note'}>
      <Mark tone={tone === 'idle' ? 'note' : tone} />
      <div>
        {title && <strong>{title}</strong>}
        <div className="prose">{children}</div>
      </div>
    </div>
  );
}

/** What is forbidden or gone is no fault, and is said calmly. */
export function Failure({ error }: { error: Error | null }): ReactNode {
  if (!error) return null;
  const title = hasStatus(error, 403) ? 'Your credentials do not allow this' : undefined;
  return (
    <Notice tone={hasStatus(error, 403, 404) ? 'idle' : 'bad'} title={title}>
      {error.message}
    </Notice>
  );
}

export function Loading({ children = 'Loading…' }: { children?: ReactNode }): ReactNode {
  return (
    <Group justify="center" gap="xs" p="xl" role="status" className="dimmed">
      <Loader size="xs" />
      {children}
    </Group>
  );
}

export function Empty({ children }: { children: ReactNode }): ReactNode {
  return (
    <Text component="div" size="sm" c="dimmed" ta="center" p="xl">
      {children}
    </Text>
  );
}

interface LoadedProps<Data> {
  query: UseQueryResult<Data>;
  waiting?: string;
  children(data: Data): ReactNode;
}

/** When a refresh fails, the last answer stays, under the error. */
export function Loaded<Data>({ query, waiting, children }: LoadedProps<Data>): ReactNode {
  if (query.isPending) return <Loading>{waiting}</Loading>;
  return (
    <>
      <Failure error={query.error} />
      {query.data !== undefined && children(query.data)}
    </>
  );
}
