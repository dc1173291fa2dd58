import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import type { Page } from 'playwright-core';
import ssh2 from 'ssh2';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { resting, seedFleet } from '../../console/seeded-fleet.ts';
import {
  button,
  describeInBrowser,
  editorOf,
  examine,
  linkOf,
  openPage,
  panel,
  shows,
} from '../../support/browser.ts';
import { generationOf } from '../../support/fixtures.ts';
import { recordOf, SSH_KEY, specAt, TestHome } from '../../support/home.ts';
import { LocalOperator } from '../../support/lab.ts';
import { type Endpoint, silentPort } from '../../support/loopback.ts';

const MARKUP = '<img src=x onerror=alert(1)><b>bold</b>';
const LONG_NAME = 'payments-reconciliation-frankfurt-two-blue';
/** Only a cluster that runs has these two, so they are put into the API's answers. */
const CONFIGURATION = {
  name: 'apps',
  scope: 'cluster',
  namespace: 'apps',
  complianceState: 'Non-Compliant',
  provisioningState: 'Succeeded',
  message: MARKUP,
  properties: {},
  objectCount: 2,
  statusUpdatedAt: new Date().toISOString(),
  statuses: [],
};
const UNITS = [
  { name: 'etcd', state: 'active', status: '', journal: '' },
  { name: 'kubelet', state: 'failed', status: '', journal: `kubelet[1]: Error: ${MARKUP}\nThe end.` },
];

/** An SSH server with another key than the pinned one. That fails a step at once, where a closed port is retried. */
async function strangerPort(): Promise<Endpoint> {
  const server = new ssh2.Server({ hostKeys: [SSH_KEY] }, (connection) => connection.on('error', () => {}));
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return { address: '127.0.0.1', port: (server.address() as AddressInfo).port };
}

describeInBrowser('the console on a seeded home', (browser) => {
  let me: LocalOperator;
  let server: ReturnType<LocalOperator['start']>;
  let link: string;
  let failedId: string;

  const names = (page: Page) => page.locator('tbody a');
  const focused = (page: Page) => page.locator(':focus');

  const open = (route: string, options = {}) => openPage(browser(), link, { route, ...options });

  function specText({ address, port }: Endpoint): string {
    const key = me.write('id_ecdsa', SSH_KEY);
    return `cluster_name: web
ssh_key_path: ${key}
nodes:
  - address: ${address}
    port: ${port}
    internal_address: 192.0.2.1
    hostname_override: n1
    user: ops
    role: [etcd, controlplane, worker]
`;
  }

  beforeAll(async () => {
    me = new LocalOperator({});
    const home = await TestHome.open(me.home);
    const endpoint = await strangerPort();
    const spec = specAt(endpoint, { cluster_name: 'web' });
    const recoveryKeyReadAt = new Date().toISOString();
    const fields = { ...resting(), nodeCount: 1, kubernetesVersion: 'v1.99.1', recoveryKeyReadAt };
    const web = await home.seed('web', spec, { ...fields, generation: 2, appliedGeneration: 2 });
    await home.store.stateOf(web).putGeneration(
      2,
      generationOf(
        specAt(endpoint, {
          cluster_name: 'web',
          services: { kubelet: { extra_args: { 'max-pods': '200' } } },
        }),
      ),
    );
    const failing = home.ended(home.client.reconcile('web'));
    await home.seed('worrying', spec, {
      ...fields,
      labels: { note: MARKUP },
      parts: [{ type: 'Flux', status: 'False', reason: 'NonCompliant', message: '', observedGeneration: 1 }],
      failure: { step: 'Verify', message: MARKUP },
      warnings: [{ kind: 'DiskLow', message: MARKUP }],
    });
    const long = await home.seed(LONG_NAME, spec, {
      ...fields,
      kubernetesVersion: 'v1.99.10',
      labels: { env: 'prod-canary', [LONG_NAME]: LONG_NAME },
    });
    await home.store.stateOf(long).putNode(recordOf(LONG_NAME));
    await seedFleet(home, 997);
    failedId = (await failing).id;
    await home.idle();
    await home.runtime.close();

    server = me.start('console', '--file', me.write('web.yml', specText(endpoint)));
    link = await linkOf(server);
  });

  afterAll(async () => {
    server?.child.kill();
    await server?.done;
    await me?.dispose();
  });

  it('asks for the link, and takes its token out of the address', async () => {
    const page = await openPage(browser(), new URL(link).origin, { refusals: [401] });
    await shows(page.getByRole('heading'), 'Open the link from your terminal');
    await examine(page, 'locked');
    await page.goto(link);
    await page.getByRole('heading', { name: 'Fleet' }).waitFor();
    expect(page.url()).not.toContain('token');
  });

  it('searches, sorts and opens 1,000 clusters from the keyboard', async () => {
    const page = await open('/');
    await shows(page.getByRole('status'), '1,000 clusters');
    expect(await names(page).count()).toBe(50);
    await examine(page, 'fleet');

    await button(page, 'Health').press('Enter');
    await shows(page.locator('tbody tr').first(), /Degraded|Stalled/);
    await button(page, /^With warnings/).press('Space');
    await shows(page.getByRole('status'), '18 of 1,000');
    await button(page, /^Clusters/).press('Space');

    await page.keyboard.press('/');
    await page.keyboard.type('env=staging degraded');
    await shows(page.getByRole('status'), /^1 of 1,000/);
    await page.keyboard.press('ArrowDown');
    await shows(focused(page), 'store-135');
    await page.keyboard.press('Enter');
    await shows(page.getByRole('heading', { level: 1 }), 'store-135');
    await page.goBack();
    expect(await page.getByRole('searchbox').inputValue()).toBe('env=staging degraded');
  });

  it('matches terms exactly, combines tiles, and keeps the view in the address', async () => {
    const page = await open('/');
    const count = page.getByRole('status');
    for (const [query, found] of [
      [`${LONG_NAME} env=prod-canary v1.99.10`, 1],
      [`${LONG_NAME} env=prod`, 0],
      [`${LONG_NAME} v1.99.1`, 0],
      ['depot-008 disconnected', 1],
      ['depot-008 connected', 0],
    ]) {
      await page.getByRole('searchbox').fill(query);
      await shows(count, new RegExp(`^${found} of 1,000`));
    }
    await page.getByRole('searchbox').fill('env=prod');
    await button(page, /^Drifted/).click();
    await shows(count, /^17 of 1,000/);
    await button(page, /^Agent\/Flux faults/).click();
    await button(page, 'Version').click();
    await shows(count, /^\d of 1,000/);
    const shown = await names(page).allTextContents();

    const shared = await open(new URL(page.url()).hash.slice(1));
    await expect.poll(() => names(shared).allTextContents(), { timeout: 30_000 }).toEqual(shown);
    await page.goBack();
    await page.goBack();
    await shows(count, /^17 of 1,000/);
  });

  it('counts a cluster as unhealthy while it is repaired, and lists all that needs attention', async () => {
    const page = await open('/attention');
    await page.route(/\/v1\/clusters\?/, async (route) => {
      const json = await (await route.fetch()).json();
      for (const { name, conditions } of json.items.filter(({ name }) => name === 'store-135'))
        Object.assign(
          conditions.find(({ type }) => type === 'Reconciling'),
          { status: 'True', message: name },
        );
      await route.fulfill({ json });
    });
    await page.reload();
    await shows(page.getByRole('row', { name: /^store-135/ }), /Degraded/);
    await examine(page, 'attention');
    await page.getByRole('link', { name: 'Fleet', exact: true }).click();
    await button(page, /^Reconciling/).click();
    await button(page, /^Not ready/).click();
    await shows(names(page), /^store-135$/);
    await page.unrouteAll({ behavior: 'ignoreErrors' });
  });

  it('keeps every column in view at 1280 px beside a long name, and a short word in one piece', async () => {
    const page = await open('/?q=v1.99.10');
    await page.setViewportSize({ width: 1280, height: 800 });
    const isAllInView = () =>
      page
        .locator('th')
        .evaluateAll((cells) => cells.every((cell) => cell.getBoundingClientRect().right <= 1280));
    await shows(names(page), LONG_NAME);
    expect(await isAllInView()).toBe(true);
    await names(page).click();
    await panel(page, 'Control planes').waitFor();
    expect(await isAllInView()).toBe(true);
    await examine(page, 'long-name');

    await page.setViewportSize({ width: 1280, height: 800 });
    await page.evaluate("location.hash = '#/clusters/web/activity'");
    const lines = await page
      .getByText('alice', { exact: true })
      .first()
      .evaluate((word) => word.getClientRects().length);
    expect(lines).toBe(1);
  });

  it("says that repair is off once 'keelson serve' has stopped", async () => {
    const page = await open(`/clusters/${LONG_NAME}`, { refusals: [502] });
    const repair = page.locator('dt:text-is("Repair") + dd');
    const serve = me.start('serve');
    await shows(repair, 'Active');
    serve.child.kill();
    await serve.done;
    await shows(repair, "Off until 'keelson serve' runs");
  });

  it("shows markup in a label, a warning and an error as text, in the system's colours or the others", async () => {
    const page = await open('/clusters/worrying', { colorScheme: 'dark' });
    await page.route(/\/flux$/, (route) => route.fulfill({ json: { items: [CONFIGURATION] } }));
    await page.reload();
    await shows(panel(page, 'Flux configurations'), MARKUP);
    await examine(page, 'markup');
    await page.emulateMedia({ colorScheme: 'dark' });
    await shows(page.locator('.label'), `note=${MARKUP}`);
    await shows(page.getByRole('note'), MARKUP);
    await shows(panel(page, 'Conditions'), MARKUP);
    expect(await page.locator('main img, main b').count()).toBe(0);

    const brightness = () =>
      page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)?.[0]));
    await expect.poll(brightness, { timeout: 30_000 }).toBeLessThan(50);
    await button(page, 'Switch to light').press('Enter');
    await page.reload();
    await button(page, 'Switch to dark').waitFor();
    expect(await brightness()).toBeGreaterThan(200);
  });

  it('opens a failed execution at its failed step, and walks the graph with the arrow keys', async () => {
    const page = await open(`/clusters/web/executions/${failedId}`);
    await shows(page.getByLabel('Execution status'), 'Failed');
    const failed = page
      .getByRole('toolbar', { name: 'Steps', exact: true })
      .getByRole('button', { pressed: true });
    expect(await failed.getAttribute('aria-label')).toBe('Plan: Failed');
    await shows(panel(page, 'Plan').getByRole('alert'), /host key/i);
    await shows(panel(page, 'Units on n1'), 'The host could not be read');
    await page.route(/\/diagnosis$/, (route) =>
      route.fulfill({ json: { items: [{ host: 'n1', units: UNITS }] } }),
    );
    await button(page, 'Read again').click();
    await shows(page.locator('.journal [data-tone=bad]'), MARKUP);
    await examine(page, 'failed');

    await failed.press('ArrowUp');
    await panel(page, 'Inspect host').getByRole('tab', { name: 'Input' }).press('Enter');
    await shows(page.getByRole('tabpanel'), '"label": "n1"');
    await button(page, /^Inspect host: /).press('ArrowUp');
    await shows(panel(page, 'Look for drift').getByRole('tabpanel'), '"summary"');
    await page.keyboard.press('End');
    await shows(focused(page), /^Record/);
  });

  it("shows a cluster's spec history, and who downloaded its kubeconfig", async () => {
    const page = await open('/clusters/web');
    await shows(panel(page, 'Control planes'), 'n1');
    await examine(page, 'cluster');
    await page.getByRole('tab', { name: 'Spec history' }).click();
    await shows(page.locator('.diff-line[data-tone=good]'), 'max-pods');
    await examine(page, 'history');

    await button(page, 'Kubeconfig').click();
    await examine(page, 'dialog');
    const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Download').click()]);
    expect(readFileSync(await download.path(), 'utf8')).toContain('client-key-data');
    await page.getByRole('tab', { name: 'Activity' }).click();
    await shows(panel(page, 'Audit trail'), /kubeconfig/i);
    await shows(panel(page, 'Executions'), 'Reconcile');
    await examine(page, 'activity');
  });

  // The answers are those of a home on AWS, and are put in on their way to the page.
  it('links to the AWS console, and does without a history or a spec that it may not read', async () => {
    const page = await open('/clusters/web', { refusals: [403, 404] });
    const consoleUrl = 'https://console.example/execution';
    const refusal = (status: number) => ({ status, json: { error: { code: 'Refused', message: 'No.' } } });
    await page.route(/\/generations\//, (route) => route.fulfill(refusal(403)));
    await page.route(/\/history$/, (route) => route.fulfill(refusal(404)));
    await page.route(/\/executions\/[\w-]+$/, async (route) =>
      route.fulfill({ json: { ...(await (await route.fetch()).json()), consoleUrl } }),
    );
    await page.getByRole('tab', { name: 'Spec history' }).click();
    await shows(page.getByRole('note'), 'Your credentials do not allow this');

    await button(page, 'Reconcile').click();
    await button(page, 'Reconcile now').click();
    await shows(panel(page, 'State machine'), 'no history');
    await shows(page.getByRole('alert'), /host key/i);
    expect(await page.getByRole('link', { name: 'Open in the AWS console' }).getAttribute('href')).toBe(
      consoleUrl,
    );
  });

  it("points at a spec's problems by line, and cancels a plan that hangs", async () => {
    const page = await open('/clusters/web/edit');
    const editor = editorOf(page);
    await editor.write(`kubernetes_version: "${MARKUP}"\n`, { replacing: 'Control+End' });
    await editor.box.press('Control+Enter');
    await shows(panel(page, 'Plan').getByRole('alert'), 'Line 10');
    await button(page, /^Line 10/).press('Enter');
    expect(await page.evaluate(() => getSelection()?.toString())).toContain(MARKUP);

    await editor.write(specText((await silentPort()).endpoint));
    await button(page, 'Plan').click();
    await page.getByRole('link', { name: 'See its execution' }).click();
    await button(page, 'Inspect host: Running').waitFor();
    await button(page, 'Cancel execution').click();
    await button(page, 'Stop it').click();
    await shows(page.getByLabel('Execution status'), 'Cancelled');
    await button(page, 'Inspect host: Still at work').waitFor();
  });
});
