import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Compliance } from '../../shared/contract/heartbeat.ts';
import { client } from '../api/client.ts';
import { Empty, Loaded } from '../ui/feedback.tsx';
import { Panel } from '../ui/page.tsx';
import { Status } from '../ui/status.tsx';
import type { Tone } from '../ui/tone.ts';
import { Rows, When } from '../ui/values.tsx';

const TONES: Record<Compliance, Tone> = {
  Compliant: 'good',
  'Non-Compliant': 'bad',
  Pending: 'busy',
  Suspended: 'idle',
  Unknown: 'warn',
};

export function Flux({ cluster }: { cluster: string }): ReactNode {
  const configurations = useQuery({
    queryKey: ['live', 'flux', cluster],
    queryFn: () => client.flux.configurations(cluster),
    refetchInterval: 10_000,
  });
  return (
    <Panel title="Flux configurations">
      <Loaded query={configurations}>
        {(items) =>
          items.length === 0 ? (
            <Empty>Nothing is configured.</Empty>
          ) : (
            <Rows
              items={items}
              keyOf={({ name }) => name}
              columns={{
                name: ({ name }) => <strong>{name}</strong>,
                compliance: ({ complianceState: text }) => <Status tone={TONES[text]} text={text} />,
                namespace: ({ namespace }) => namespace,
                revision: ({ sourceSyncedCommitId }) => (
                  <span className="mono prose">{sourceSyncedCommitId ?? '–'}</span>
                ),
                objects: ({ objectCount }) => objectCount,
                changed: ({ statusUpdatedAt }) => <When at={statusUpdatedAt} />,
                message: ({ message, errorMessage }) => (
                  <span className="prose">{errorMessage ?? message}</span>
                ),
              }}
            />
          )
        }
      </Loaded>
    </Panel>
  );
}
