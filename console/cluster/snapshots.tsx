import { Button } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { placesOf, type Snapshot } from '../../shared/contract/snapshots.ts';
import { client, resultOf } from '../api/client.ts';
import { Empty, Loaded } from '../ui/feedback.tsx';
import { Panel } from '../ui/page.tsx';
import { Rows, When } from '../ui/values.tsx';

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

export function Snapshots({ cluster }: { cluster: string }): ReactNode {
  const listing = useQuery({
    queryKey: ['snapshots', cluster],
    queryFn: async () => resultOf(await client.snapshots.list(cluster)),
    enabled: false,
    retry: false,
  });
  const list = (
    <Button size="xs" variant="default" loading={listing.isFetching} onClick={() => listing.refetch()}>
      {listing.isFetched ? 'List again' : 'List snapshots'}
    </Button>
  );
  return (
    <Panel title="Snapshots" aside={list}>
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
