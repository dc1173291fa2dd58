import { Tabs } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { ClusterStatus } from '../../shared/contract/cluster.ts';
import { client } from '../api/client.ts';
import { hasStatus } from '../api/queries.ts';
import { EXECUTION_STANDINGS, titleOf } from '../execution/standing.ts';
import { driftOf, expiryOf, healthOf, repairOf } from '../fleet/standing.ts';
import { Loaded, Notice } from '../ui/feedback.tsx';
import { clusterLink, executionLink, go } from '../ui/links.ts';
import { Facts, Page } from '../ui/page.tsx';
import { Status } from '../ui/status.tsx';
import { Labels, When } from '../ui/values.tsx';
import { Actions } from './actions.tsx';
import { Activity, useExecutions } from './activity.tsx';
import { Health } from './health.tsx';
import { Overview } from './overview.tsx';
import { Snapshots } from './snapshots.tsx';
import { SpecHistory } from './spec-history.tsx';

function Summary({ cluster, isStale }: { cluster: ClusterStatus; isStale: boolean }): ReactNode {
  const { generation, appliedGeneration, repair, labels, checkedAt, activeExecution } = cluster;
  const { data: executions = [] } = useExecutions(cluster.name);
  const latest =
    executions.find(({ id }) => id === activeExecution) ??
    executions.find(({ operation }) => !['plan', 'diagnose', 'check', 'snapshot'].includes(operation));
  const [drift, expiry] = [driftOf(cluster), expiryOf(cluster, Date.now())];
  return (
    <Facts
      facts={{
        Kubernetes: cluster.kubernetesVersion,
        Nodes: cluster.nodeCount,
        Generation:
          generation === appliedGeneration ? generation : `${generation} (${appliedGeneration} applied)`,
        'Latest change': latest && (
          <a href={executionLink(latest)}>
            <Status
              tone={EXECUTION_STANDINGS[latest.status].tone}
              text={`${titleOf(latest)} ${EXECUTION_STANDINGS[latest.status].text.toLowerCase()}`}
            />
          </a>
        ),
        Drift: drift && <Status {...drift} />,
        Repair: repair && <Status {...(isStale ? { tone: 'warn', text: 'Unknown' } : repairOf(repair))} />,
        Site: cluster.site && <a href="#/sites">{cluster.site.name}</a>,
        'Certificates expire': expiry && <Status {...expiry} hint={cluster.certificatesExpireAt} />,
        Checked: checkedAt && <When at={checkedAt} />,
        Labels: Object.keys(labels).length > 0 && <Labels labels={labels} />,
      }}
    />
  );
}

function Sections({ cluster, tab }: { cluster: ClusterStatus; tab?: string }): ReactNode {
  const { name, linked } = cluster;
  const sections = [
    { value: 'overview', title: 'Overview', content: <Overview cluster={cluster} /> },
    { value: 'health', title: 'Health', content: <Health cluster={cluster} /> },
    { value: 'activity', title: 'Activity', content: <Activity cluster={name} /> },
    { value: 'history', title: 'Spec history', content: <SpecHistory cluster={cluster} /> },
    ...(linked ? [] : [{ value: 'snapshots', title: 'Snapshots', content: <Snapshots cluster={name} /> }]),
  ];
  return (
    <Tabs
      value={sections.find(({ value }) => value === tab)?.value ?? 'overview'}
      onChange={(value) => value && go(clusterLink(name, value))}
      keepMounted={false}
    >
      <Tabs.List mb="md">
        {sections.map(({ value, title }) => (
          <Tabs.Tab key={value} value={value}>
            {title}
          </Tabs.Tab>
        ))}
      </Tabs.List>
      {sections.map(({ value, content }) => (
        <Tabs.Panel key={value} value={value}>
          {content}
        </Tabs.Panel>
      ))}
    </Tabs>
  );
}

export function ClusterPage({ name, tab }: { name: string; tab?: string }): ReactNode {
  const status = useQuery({
    queryKey: ['live', 'cluster', name],
    queryFn: () => client.status(name),
    refetchInterval: 3000,
  });
  if (hasStatus(status.error, 404)) {
    return (
      <Page title={name} trail={[]} badge={<Status pill tone="idle" text="Gone" />}>
        <Notice tone="idle">
          This home has no such cluster, or none that you may see. If it was destroyed, its past is below.
        </Notice>
        <Activity cluster={name} />
      </Page>
    );
  }
  return (
    <Page
      title={name}
      trail={[]}
      badge={
        status.data && (
          <Status pill {...(status.isError ? { tone: 'warn', text: 'Unknown' } : healthOf(status.data))} />
        )
      }
      actions={status.data && <Actions cluster={status.data} />}
    >
      <Loaded query={status}>
        {(cluster) => (
          <>
            <Summary cluster={cluster} isStale={status.isError} />
            <Sections cluster={cluster} tab={tab} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
