import { Code, Group } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { ConnectorStatus, Site } from '../../shared/contract/sites.ts';
import { client } from '../api/client.ts';
import { useFleet } from '../fleet/use-fleet.ts';
import { Empty, Loaded } from '../ui/feedback.tsx';
import { clusterLink } from '../ui/links.ts';
import { Page, Panel } from '../ui/page.tsx';
import { Status } from '../ui/status.tsx';
import type { Tone } from '../ui/tone.ts';
import { Rows, When } from '../ui/values.tsx';

const TONES: Record<ConnectorStatus['state'], Tone> = {
  Online: 'good',
  Offline: 'bad',
  Invited: 'idle',
  Expired: 'idle',
  Revoked: 'idle',
};

function SitePanel({ site, clusters }: { site: Site; clusters: string[] }): ReactNode {
  const aside = (
    <Group gap="sm">
      {clusters.map((name) => (
        <a key={name} href={clusterLink(name)}>
          {name}
        </a>
      ))}
      <Status pill tone={site.isOnline ? 'good' : 'bad'} text={site.isOnline ? 'Online' : 'Offline'} />
    </Group>
  );
  return (
    <Panel title={site.name} aside={aside}>
      <Rows
        widths={[]}
        items={site.connectors}
        keyOf={({ id }) => id}
        columns={{
          connector: ({ id }) => <span className="mono">{id}</span>,
          state: ({ state }) => <Status tone={TONES[state]} text={state} />,
          machine: ({ machine }) => <span className="prose">{machine}</span>,
          heard: ({ seenAt }) => seenAt && <When at={seenAt} />,
          credential: ({ joinBy, issuedAt, isRotationDue }) => (
            <>
              {joinBy ? 'Its token expires' : 'Made'} <When at={joinBy ?? issuedAt} />
              {isRotationDue && ', to be replaced'}
            </>
          ),
        }}
      />
    </Panel>
  );
}

export function SitesPage(): ReactNode {
  const sites = useQuery({
    queryKey: ['live', 'sites'],
    queryFn: () => client.sites.list(),
    refetchInterval: 5000,
  });
  const clusters = (useFleet().data ?? []).map(({ cluster }) => cluster);
  const namesAt = ({ name }: Site): string[] =>
    clusters.filter(({ site }) => site?.name === name).map((cluster) => cluster.name);
  return (
    <Page title="Sites">
      <Loaded query={sites}>
        {(all) =>
          all.length > 0 ? (
            all.map((site) => <SitePanel key={site.name} site={site} clusters={namesAt(site)} />)
          ) : (
            <div className="panel">
              <Empty>
                There is no site. <Code>keelson site add</Code> makes one, for hosts that the home cannot
                dial.
              </Empty>
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}
