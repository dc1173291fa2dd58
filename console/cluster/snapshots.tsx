import { Button, Group } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { placesOf, type Snapshot } from '../../shared/contract/snapshots.ts';
import { client, resultOf } from '../api/client.ts';
import { ONCE } from '../api/queries.ts';
import { Empty, Loaded } from '../ui/feedback.tsx';
import { Panel } from '../ui/page.tsx';
import { Rows, When } from '../ui/values.tsx';
import { useExecutions } from './activity.tsx';

export function SnapshotRows({ snapshots }: { snapshots: Snapshot[] }): ReactNode {
  if (snapshots.length === 0) return <Empty>There are no snapshots.</Empty>;
  return (
    <Rows
      items={snapshots.toSorted((a, b) => b.savedAt.localeCompare(a.savedAt))}
      keyOf={({ name, savedAt }) => `${name} ${savedAt}`}
      columns={{
        name: ({ name }) => name,
        saved: ({ savedAt }) => <When at={savedAt} />,
        size: ({ bytes }) => `${(bytes / 2 ** 20).toFixed(1)} MiB`,
        copies: placesOf,
      }}
    />
  );
}

/** The clusters whose snapshots were asked for on this page, and so are listed again once they may have changed. */
const asked = new Set<string>();

export function Snapshots({ cluster }: { cluster: string }): ReactNode {
  const { data: executions } = useExecutions(cluster);
  const lastChange = executions?.find(
    ({ operation, snapshot, status }) =>
      status !== 'RUNNING' && (snapshot !== undefined || ['converge', 'takeover'].includes(operation)),
  );
  const listing = useQuery({
    ...ONCE,
    queryKey: ['snapshots', cluster, lastChange?.id],
    queryFn: async () => {
      asked.add(cluster);
      return resultOf(await client.snapshots.list(cluster));
    },
    enabled: executions !== undefined && asked.has(cluster),
  });
  const list = (
    <Button
      size="xs"
      variant="default"
      loading={listing.isFetching || !executions}
      onClick={() => listing.refetch({ cancelRefetch: false })}
    >
      {listing.isFetched ? 'List again' : 'List snapshots'}
    </Button>
  );
  return (
    <Panel
      title="Snapshots"
      aside={
        <Group gap="xs">
          {listing.data?.finishedAt && (
            <span className="dimmed">
              Listed <When at={listing.data.finishedAt} />
            </span>
          )}
          {list}
        </Group>
      }
    >
      {listing.isFetched || listing.isFetching ? (
        <Loaded query={listing} waiting="Asking the hosts…">
          {({ snapshots = [] }) => <SnapshotRows snapshots={snapshots} />}
        </Loaded>
      ) : (
        <Empty>Only the hosts know their snapshots, so listing them starts an execution.</Empty>
      )}
    </Panel>
  );
}
