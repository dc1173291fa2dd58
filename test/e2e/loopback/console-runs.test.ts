// What the console says of executions, rollouts and sites, with clusters on simulated hosts.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, it, onTestFinished } from 'vitest';
import { createApp } from '../../../functions/api/app.ts';
import { button, describeInBrowser, examine, openPage, panel, shows } from '../../support/browser.ts';
import { consoleOn } from '../../support/console.ts';
import { simulatedFleet } from '../../support/simulated-fleet.ts';

/** A way to a host's SSH port that can hold back what the host says. */
async function slowWayTo({ address, port }) {
  let held = Promise.resolve();
  const server = createServer((near) => {
    const far = connect(port, address);
    near.on('error', () => far.destroy()).pipe(far);
    far.on('error', () => near.destroy()).on('end', () => held.then(() => near.end()));
    far.on('data', (data) => held.then(() => near.write(data)));
  });
  await once(server.listen(0, address).unref(), 'listening');
  const way = {
    port: server.address().port,
    hold() {
      held = new Promise((resolve) => {
        way.release = resolve;
      });
    },
  };
  return way;
}

describeInBrowser('the console on simulated hosts', (browser) => {
  const fleet = simulatedFleet();
  const open = async (route, { transport = fleet.home.transport, ...options } = {}) =>
    openPage(browser(), (await consoleOn(transport)).link, { route, ...options });
  const pageFor = ({ cluster, id }) => open(`/clusters/${cluster}/executions/${id}`);
  const status = (page) => page.getByLabel('Execution status');
  const row = (within, name) => within.getByRole('row', { name });

  it('shows the execution that built a cluster, and its health with the evidence', async () => {
    await fleet.build('shop', {}, { nodes: 5, servers: 3 });
    const page = await pageFor((await fleet.client.executions('shop'))[0]);
    await button(page, 'Provision control plane: Succeeded').click();
    await examine(page, 'built');

    await page.getByRole('link', { name: 'shop', exact: true }).click();
    await shows(panel(page, 'Workers'), '2 of 2 ready');
    await examine(page, 'overview');
    await page.getByRole('tab', { name: 'Health' }).click();
    await shows(page.getByRole('note'), /Ready, by evidence from/);
    await fleet.simulation.stopUnit('shop', 'w1', 'kube-proxy');
    await fleet.home.succeeded(fleet.client.check('shop'));
    await shows(row(panel(page, 'Evidence'), /kube-proxy is not running/), /just now|ago/);
    await examine(page, 'health');
    await fleet.home.succeeded(fleet.client.reconcile('shop'));
  });

  it('follows a step that goes on after a cancel, and says what was done and what was not', async () => {
    const spec = await fleet.simulation.addCluster('slow', { nodes: 3, servers: 1 });
    const way = await slowWayTo(spec.nodes[1]);
    spec.nodes[1].port = way.port;
    await fleet.home.succeeded(fleet.client.apply('slow', { spec }));
    const { services } = fleet.home.runtime;
    const { log } = services;
    services.log = (message, { host }) =>
      message === 'Provision worker: started' && host === 'w1' && way.hold();
    onTestFinished(() => {
      services.log = log;
      way.release?.();
    });
    for (const node of spec.nodes.slice(1)) node.kubelet = { extra_args: { 'max-pods': '90' } };
    const page = await pageFor(await fleet.client.apply('slow', { spec }));
    await button(page, 'Provision worker: Running').waitFor();

    await button(page, 'Cancel execution').click();
    await button(page, 'Stop it').click();
    await shows(status(page), 'Cancelled');
    await page.getByText('A step has not ended yet').waitFor();
    await button(page, 'Provision worker: Still at work').waitFor();
    way.release();

    for (const look of [() => {}, () => page.reload()]) {
      await look();
      await shows(row(panel(page, 'What was done'), /^w1 Provision worker/), /Succeeded.*kubelet/);
      await shows(row(panel(page, 'What was done'), /^w2 Provision worker/), 'Not begun');
      await button(page, 'Provision worker: Succeeded').waitFor();
      await button(panel(page, 'Timeline'), /^Provision worker on w1: Succeeded/).waitFor();
    }
    await examine(page, 'cancelled');
  });

  it('shows a host that is off as failed, leads with the cause, and runs again', async () => {
    await fleet.build('dark');
    await fleet.simulation.set('dark', 'c1', 'refusing');
    const page = await pageFor(await fleet.client.reconcile('dark'));
    await shows(status(page), 'Failed', 120_000);
    await button(page, 'Inspect host: Failed').waitFor();
    const lead = page.getByRole('alert').first();
    await shows(lead.locator('strong'), /c1/);
    expect(await page.locator('main').textContent()).not.toContain('Keelson.Failed');
    await lead.getByRole('link', { name: 'Edit spec' }).waitFor();
    await examine(page, 'host-off');

    await fleet.simulation.set('dark', 'c1', 'up');
    await button(lead, 'Run again').click();
    await button(page, 'Run').click();
    await shows(status(page), 'Succeeded');
  });

  it('saves and downloads once for a double click, and lists a saved snapshot without being asked again', async () => {
    const page = await open('/clusters/shop/snapshots');
    await button(page, 'List snapshots').click();
    await button(page, 'List again').waitFor();
    await button(page, 'Save snapshot').click();
    await page.getByRole('textbox', { name: 'Name' }).fill('by-hand');
    await button(page, 'Save').dblclick();
    await shows(status(page), 'Succeeded');
    await page.goBack();
    await shows(panel(page, 'Snapshots'), 'by-hand');
    await examine(page, 'snapshots');

    await button(page, 'Kubeconfig').click();
    await Promise.all([page.waitForEvent('download'), button(page, 'Download').dblclick()]);
    await page.getByRole('tab', { name: 'Activity' }).click();
    await shows(panel(page, 'Executions'), /List snapshots.*Save snapshot.*List snapshots/);
    await shows(panel(page, 'Audit trail'), /kubeconfig/i);
    const titles = await panel(page, 'Executions').getByRole('link').allTextContents();
    expect(titles.filter((title) => title === 'Save snapshot')).toHaveLength(1);
    expect(await fleet.client.history.audit('shop', 100)).toMatchObject([{ action: 'kubeconfig' }]);
  });

  it('drains a node', async () => {
    const page = await open('/clusters/shop');
    await button(panel(page, 'Workers'), 'Maintain a node').click();
    await page.getByLabel('Node', { exact: true }).selectOption('w2');
    await examine(page, 'node-action');
    await button(page, 'Drain w2').click();
    await shows(status(page), 'Succeeded');
    expect(await fleet.simulation.object('shop', '/api/v1/nodes/w2')).toMatchObject({
      spec: { unschedulable: true },
    });
  });

  it('says that a destroyed cluster is gone, and takes its buttons away', async () => {
    const page = await open('/clusters/dark', { refusals: [404] });
    await button(page, 'Reconcile').waitFor();
    await fleet.client.destroy('dark');
    await page.getByText('Gone', { exact: true }).waitFor();
    await shows(panel(page, 'Executions'), /Destroy.*Succeeded/);
    expect(await page.locator('main').getByRole('button').count()).toBe(0);
    await examine(page, 'gone');
  });

  it('shows a rollout with its waves and gates, takes its approval, and counts versions', async () => {
    const upgrade_strategy = {
      gates: [{ name: 'names', namespace: 'kube-system', ready: 'deployment/names' }],
    };
    await Promise.all(['wave-a', 'wave-b'].map((name) => fleet.build(name)));
    for (const name of ['wave-a', 'wave-b']) {
      await fleet.simulation.pin(name, '/apis/apps/v1/namespaces/kube-system/deployments/names', {
        metadata: { generation: 1 },
        spec: { replicas: 1 },
        status: {
          observedGeneration: 1,
          replicas: 1,
          readyReplicas: 1,
          updatedReplicas: 1,
          availableReplicas: 1,
        },
      });
      await fleet.up(name, { upgrade_strategy });
    }
    const task = { kind: 'upgrade', to: 'v1.36.1' };
    const { id } = await fleet.client.rollouts.start({
      task,
      selector: 'test=wave',
      soakSeconds: 0,
      approveAfter: [1],
    });
    await fleet.reaches(id, 'AwaitingApproval');

    const page = await open('/versions');
    await shows(row(page, /v1\.36\.1/), /End(s|ed) on \d{4}/);
    await examine(page, 'versions');
    await page.getByRole('link', { name: 'Rollouts' }).click();
    await row(page, /test=wave/).waitFor();
    await examine(page, 'rollouts');
    await page.getByRole('link', { name: 'Needs attention' }).click();
    await panel(page, 'Rollouts').getByRole('link').click();
    await shows(panel(page, 'Wave 1'), '1 of 1 cluster passed; needs an approval');
    await panel(page, 'Wave 1').getByText('Gates').click();
    await shows(panel(page, 'Wave 1'), /c1.*gate/);
    await examine(page, 'rollout');
    await button(page, 'Approve').click();
    await button(page, 'Approve now').click();
    await fleet.reaches(id, 'Succeeded');
    await shows(panel(page, 'Wave 2'), '1 of 1 cluster passed');
  });

  it('shows a site whose connector has not come', async () => {
    await fleet.client.sites.add('depot');
    const page = await open('/sites');
    await shows(panel(page, 'depot'), /Offline.*Invited/);
    await examine(page, 'sites');
  });

  it("shows and does only what the caller's grants allow", async () => {
    await fleet.client.grants.add({ principal: 'carol', role: 'viewer', selector: 'test=shop' });
    const [app, { services }] = [createApp(), fleet.home.runtime];
    const transport = async ({ path, ...request }) => {
      const response = await app.request(path, request, { services, caller: 'carol', isTrusted: false });
      return { status: response.status, body: await response.text() };
    };
    const page = await open('/', { transport, refusals: [403, 404] });
    await shows(page.getByRole('status'), /^1 cluster/);
    for (const view of ['Needs attention', 'Rollouts', 'Versions', 'Sites']) {
      await page.getByRole('link', { name: view }).click();
      await page.getByRole('heading', { name: view, level: 1 }).waitFor();
      await expect.poll(() => page.getByText('Loading…').count(), { timeout: 30_000 }).toBe(0);
      expect(await page.locator('main').textContent()).not.toMatch(/wave|v1\.36|depot/);
    }
    await page.evaluate("location.hash = '#/clusters/shop'");
    await button(panel(page, 'Workers'), 'Maintain a node').click();
    await button(page, 'Drain w1').click();
    await shows(page.getByRole('dialog'), 'Your credentials do not allow this');
  });
});
