import { Group, Loader, Text } from '@mantine/core';
import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { ApiError } from '../../shared/contract/client.ts';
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
  if (error instanceof ApiError && error.code === 'Unauthenticated')
    return (
      <Notice tone="bad" title="The home does not accept your credentials">
        {`${error.message}\nIf they have expired, renew them, and start 'keelson console' again.`}
      </Notice>
    );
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

/** When a refresh fails, the last answer stays under the error, with its age. */
export function Loaded<Data>({ query, waiting, children }: LoadedProps<Data>): ReactNode {
  if (query.isPending) return <Loading>{waiting}</Loading>;
  return (
    <>
      <Failure error={query.error} />
      {query.error && query.data !== undefined && (
        <Notice tone="warn">
          What follows is from {new Date(query.dataUpdatedAt).toLocaleTimeString()}, and may no longer be
          true.
        </Notice>
      )}
      {query.data !== undefined && children(query.data)}
    </>
  );
}
