import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Route, Router, Switch } from 'wouter';
import { local } from './api/client.ts';
import { HOME_KEY, hasStatus } from './api/queries.ts';
import { ClusterPage } from './cluster/cluster-page.tsx';
import { ExecutionPage } from './execution/execution-page.tsx';
import { AttentionPage } from './fleet/attention-page.tsx';
import { FleetPage } from './fleet/fleet-page.tsx';
import { VersionsPage } from './fleet/versions-page.tsx';
import { RolloutPage } from './rollouts/rollout-page.tsx';
import { RolloutsPage } from './rollouts/rollouts-page.tsx';
import { SitesPage } from './sites/sites-page.tsx';
import { useUnsentGuard } from './spec/draft.ts';
import { EditPage } from './spec/edit-page.tsx';
import { usePath } from './ui/address.ts';
import { Empty, Loading } from './ui/feedback.tsx';
import { Locked } from './ui/locked.tsx';
import { Page } from './ui/page.tsx';
import { TopBar } from './ui/top-bar.tsx';

function Routes(): ReactNode {
  return (
    <Router hook={usePath}>
      <Switch>
        <Route path="/" component={FleetPage} />
        <Route path="/attention" component={AttentionPage} />
        <Route path="/versions" component={VersionsPage} />
        <Route path="/sites" component={SitesPage} />
        <Route path="/rollouts" component={RolloutsPage} />
        <Route path="/rollouts/:id">{({ id }) => <RolloutPage key={id} id={id} />}</Route>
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
  useUnsentGuard();
  if (!home.isFetched) return <Loading />;
  if (hasStatus(home.error, 401)) return <Locked />;
  return (
    <>
      <TopBar home={home.data} />
      <Routes />
    </>
  );
}
