import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Route, Router, Switch } from 'wouter';
import { useHashLocation } from 'wouter/use-hash-location';
import { local } from './api/client.ts';
import { HOME_KEY, hasStatus } from './api/queries.ts';
import { ClusterPage } from './cluster/cluster-page.tsx';
import { ExecutionPage } from './execution/execution-page.tsx';
import { FleetPage } from './fleet/fleet-page.tsx';
import { EditPage } from './spec/edit-page.tsx';
import { Empty, Loading } from './ui/feedback.tsx';
import { Locked } from './ui/locked.tsx';
import { Page } from './ui/page.tsx';
import { TopBar } from './ui/top-bar.tsx';

function Routes(): ReactNode {
  return (
    <Router hook={useHashLocation}>
      <Switch>
        <Route path="/" component={FleetPage} />
        <Route path="/clusters/:name/executions/:id">
          {({ name, id }) => <ExecutionPage key={id} cluster={name} id={id} />}
        </Route>
        <Route path="/clusters/:name/edit">{({ name }) => <EditPage key={name} cluster={name} />}</Route>
        <Route path="/clusters/:name/:tab?">
          {({ name, tab }) => <ClusterPage key={name} name={name} tab={tab} />}
        </Route>
        <Route>
          <Page title="Not found" trail={[]}>
            <Empty>The console has no page at this address.</Empty>
          </Page>
        </Route>
      </Switch>
    </Router>
  );
}

export function App(): ReactNode {
  const home = useQuery({ queryKey: HOME_KEY, queryFn: local.home });
  if (!home.isFetched) return <Loading />;
  if (hasStatus(home.error, 401)) return <Locked />;
  return (
    <>
      <TopBar home={home.data} />
      <Routes />
    </>
  );
}
