import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { counted } from '../../shared/contract/counted.ts';
import { hasEnded, type StagedDetail, type Steering } from '../../shared/contract/staged.ts';
import { client } from '../api/client.ts';
import { Action } from '../ui/action.tsx';
import { Loaded, Notice } from '../ui/feedback.tsx';
import { duration } from '../ui/format.ts';
import { clusterLink, executionLink } from '../ui/links.ts';
import { Facts, Page, Panel } from '../ui/page.tsx';
import { Status } from '../ui/status.tsx';
import { Rows, When } from '../ui/values.tsx';
import { standingOf } from './standing.ts';

const POLL_MS = 2000;

/** What the cluster's execution has said of its gates. It is read only once it is opened, since a wave may be large. */
function Gates({ cluster, id }: { cluster: string; id: string }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const said = useQuery({
    queryKey: ['live', 'gates', cluster, id],
    queryFn: async () =>
      (await client.progress(cluster, id)).filter(({ message }) =>
        /^(\S+: )?The gate "|passed its gates/.test(message),
      ),
    enabled: isOpen,
    refetchInterval: 2 * POLL_MS,
  });
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>Gates</summary>
      {isOpen && (
        <Loaded query={said}>
          {(events) => (
            <div className="prose">
              {events
                .map(({ host, message }) =>
                  host && !message.startsWith(host) ? `${host}: ${message}` : message,
                )
                .join('\n') || 'No gate has been asked.'}
            </div>
          )}
        </Loaded>
      )}
    </details>
  );
}

function Wave({ rollout, index }: { rollout: StagedDetail; index: number }): ReactNode {
  const [number, targets = []] = [index + 1, rollout.waves[index]];
  const passed = targets.filter(({ state }) => state === 'Passed').length;
  const approval = rollout.approved >= number ? '; approved' : '; needs an approval afterwards';
  const needsApproval = rollout.approveAfter.includes(number) && number < rollout.waves.length;
  return (
    <Panel
      title={`Wave ${number}`}
      aside={
        <span className="dimmed">
          {passed} of {counted(targets.length, 'cluster')} passed{needsApproval && approval}
        </span>
      }
    >
      <Rows
        widths={['20%', '14%', '14%']}
        items={targets}
        keyOf={({ cluster }) => cluster}
        columns={{
          cluster: ({ cluster }) => (
            <a className="prose" href={clusterLink(cluster)}>
              {cluster}
            </a>
          ),
          state: ({ state }) => <Status {...standingOf(state)} />,
          execution: ({ cluster, executionId: id }) =>
            id && <a href={executionLink({ cluster, id })}>The latest</a>,
          detail: ({ cluster, message, executionId }) => (
            <>
              {message && <div className="prose">{message}</div>}
              {executionId && <Gates cluster={cluster} id={executionId} />}
            </>
          ),
        }}
      />
    </Panel>
  );
}

function Steer({ rollout }: { rollout: StagedDetail }): ReactNode {
  const { id, state, title } = rollout;
  const offer = (action: Steering['action'], label: string, effect: string): ReactNode => (
    <Action
      label={label}
      title={`${label}: ${title}?`}
      verb={`${label} now`}
      color={action === 'cancel' ? 'red' : undefined}
      run={() => client.rollouts.steer(id, { action })}
    >
      <div>{effect}</div>
    </Action>
  );
  if (hasEnded(rollout)) return null;
  const isStopped = state === 'Paused' || state === 'Halted';
  return (
    <>
      {state === 'AwaitingApproval' && offer('approve', 'Approve', 'The next wave begins.')}
      {isStopped && offer('resume', 'Resume', 'It goes on, and a cluster that has failed is tried again.')}
      {!isStopped &&
        offer('pause', 'Pause', 'No further cluster begins. Executions that are under way go on.')}
      {offer(
        'cancel',
        'Cancel',
        'It ends for good, and nothing is undone. Executions that are under way go on.',
      )}
    </>
  );
}

export function RolloutPage({ id }: { id: string }): ReactNode {
  const rollout = useQuery({
    queryKey: ['live', 'rollout', id],
    queryFn: () => client.rollouts.get(id),
    refetchInterval: POLL_MS,
  });
  const { data } = rollout;
  return (
    <Page
      title={data?.title ?? 'Rollout'}
      badge={data && <Status pill {...standingOf(data.state)} />}
      actions={data && <Steer rollout={data} />}
    >
      <Loaded query={rollout}>
        {(detail) => (
          <>
            {detail.message && <Notice tone={standingOf(detail.state).tone}>{detail.message}</Notice>}
            <Facts
              facts={{
                Selector: detail.selector ?? 'Every cluster',
                Soak: detail.soakSeconds > 0 ? duration(detail.soakSeconds * 1000) : 'None',
                Started: <When at={detail.startedAt} />,
                By: detail.policy ? `The policy ${detail.policy}` : detail.requestedBy,
                Rollout: id,
              }}
            />
            {detail.waves.map((targets, index) => (
              <Wave key={targets[0]?.cluster} rollout={detail} index={index} />
            ))}
          </>
        )}
      </Loaded>
    </Page>
  );
}
