import type { ReactNode } from 'react';
import type { ClusterSummary } from '../../shared/contract/cluster.ts';
import { counted } from '../../shared/contract/counted.ts';
import { grouped } from '../../shared/contract/grouped.ts';
import { Empty, Loaded } from '../ui/feedback.tsx';
import { fromNow } from '../ui/format.ts';
import { fleetLink } from '../ui/links.ts';
import { Page, Panel } from '../ui/page.tsx';
import { Status } from '../ui/status.tsx';
import type { Standing } from '../ui/tone.ts';
import { Rows } from '../ui/values.tsx';
import { useFleet } from './use-fleet.ts';

const SOON_MS = 90 * 86_400_000;
const { compare } = new Intl.Collator('en', { numeric: true });

function supportOf({ support, linked }: ClusterSummary): Standing {
  if (!support)
    return { tone: 'idle', text: linked ? "Up to the clusters' builder" : 'Newer than this Keelson knows' };
  const end = `${support.endOfSupport}T23:59:59Z`;
  const leftMs = Date.parse(end) - Date.now();
  if (leftMs < 0) return { tone: 'bad', text: `Ended on ${support.endOfSupport}` };
  return {
    tone: leftMs < SOON_MS ? 'warn' : 'good',
    text: `Ends on ${support.endOfSupport}, ${fromNow(end)}`,
  };
}

function patchOf({ support, kubernetesVersion = '' }: ClusterSummary): ReactNode {
  if (!support) return null;
  return compare(kubernetesVersion, support.newestPatch) < 0 ? (
    <Status tone="warn" text={`Behind ${support.newestPatch}`} />
  ) : (
    'The newest known'
  );
}

function Versions({ clusters }: { clusters: ClusterSummary[] }): ReactNode {
  const running = clusters.filter(({ kubernetesVersion }) => kubernetesVersion);
  const groups = [
    ...grouped(running, ({ kubernetesVersion, linked }) => `${kubernetesVersion} ${linked ? '' : '-'}linked`),
  ]
    .flatMap(([query, members]) => (members[0] ? { query, first: members[0], size: members.length } : []))
    .sort((a, b) => compare(a.query, b.query));
  if (groups.length === 0) return <Empty>No cluster has been built or linked yet.</Empty>;
  return (
    <Rows
      items={groups}
      keyOf={({ query }) => query}
      columns={{
        version: ({ first }) => <strong>{first.kubernetesVersion}</strong>,
        clusters: ({ query, first, size }) => (
          <a className="status" href={fleetLink(query)}>
            {counted(size, first.linked ? 'linked cluster' : 'cluster')}
          </a>
        ),
        support: ({ first }) => <Status {...supportOf(first)} />,
        patch: ({ first }) => patchOf(first),
      }}
    />
  );
}

export function VersionsPage(): ReactNode {
  return (
    <Page title="Versions">
      <Panel title="Kubernetes, oldest first">
        <Loaded query={useFleet()}>
          {(rows) => <Versions clusters={rows.map(({ cluster }) => cluster)} />}
        </Loaded>
      </Panel>
    </Page>
  );
}
