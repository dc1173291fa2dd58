import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import type { Browser, Page } from 'playwright-core';
import ssh2 from 'ssh2';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { resting, seedFleet } from '../console/seeded-fleet.ts';
import {
  browserUnavailableReason,
  button,
  launchBrowser,
  linkOf,
  openPage,
  panel,
  photograph,
  shows,
} from '../support/browser.ts';
import { generationOf } from '../support/fixtures.ts';
import { SSH_KEY, specAt, TestHome } from '../support/home.ts';
import { LocalOperator } from '../support/lab.ts';
import { type Endpoint, silentPort } from '../support/loopback.ts';

const MARKUP = '<img src=x onerror=alert(1)><b>bold</b>';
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
const unavailable = browserUnavailableReason();

/** An SSH server with another key than the pinned one. That fails a step at once, where a closed port is retried. */
async function strangerPort(): Promise<Endpoint> {
  const server = new ssh2.Server({ hostKeys: [SSH_KEY] }, (connection) => connection.on('error', () => {}));
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return { address: '127.0.0.1', port: (server.address() as AddressInfo).port };
}

const title = `the console on a seeded home${unavailable ? ` (skipped: ${unavailable})` : ''}`;

describe.skipIf(unavailable)(title, () => {
  let me: LocalOperator;
  let server: ReturnType<LocalOperator['start']>;
  let browser: Browser;
  let link: string;
  let failedId: string;

  const names = (page: Page) => page.locator('tbody a');
  const focused = (page: Page) => page.locator(':focus');

  const open = (route: string, options = {}) => openPage(browser, link, { route, ...options });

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
    const launching = launchBrowser();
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
    await seedFleet(home, 998);
    failedId = (await failing).id;
    await home.idle();
    await home.runtime.close();

    server = me.start('console', '--file', me.write('web.yml', specText(endpoint)));
    [link, browser] = await Promise.all([linkOf(server), launching]);
  });

  afterAll(async () => {
    await browser?.close();
    server?.child.kill();
    await server?.done;
    await me?.dispose();
  });

  it('asks for the link, and takes its token out of the address', async () => {
    const page = await openPage(browser, new URL(link).origin, { refusals: [401] });
    await shows(page.getByRole('heading'), 'Open the link from your terminal');
    await photograph(page, 'locked');
    await page.goto(link);
    await page.getByRole('heading', { name: 'Fleet' }).waitFor();
    expect(page.url()).not.toContain('token');
  });

  it('searches, sorts and opens 1,000 clusters from the keyboard', async () => {
    const page = await open('/');
    await shows(page.getByRole('status'), '1,000 clusters');
    expect(await names(page).count()).toBe(50);
    await photograph(page, 'fleet');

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

  it("shows markup in a label, a warning and an error as text, in the system's colours or the others", async () => {
    const page = await open('/clusters/worrying', { colorScheme: 'dark' });
    await page.route(/\/flux$/, (route) => route.fulfill({ json: { items: [CONFIGURATION] } }));
    await page.reload();
    await shows(panel(page, 'Flux configurations'), MARKUP);
    await photograph(page, 'markup');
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
    await photograph(page, 'failed');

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
    await photograph(page, 'cluster');
    await page.getByRole('tab', { name: 'Spec history' }).click();
    await shows(page.locator('.diff-line[data-tone=good]'), 'max-pods');
    await photograph(page, 'history');

    await button(page, 'Kubeconfig').click();
    await photograph(page, 'dialog');
    const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Download').click()]);
    expect(readFileSync(await download.path(), 'utf8')).toContain('client-key-data');
    await page.getByRole('tab', { name: 'Activity' }).click();
    await shows(panel(page, 'Audit trail'), /kubeconfig/i);
    await shows(panel(page, 'Executions'), 'Reconcile');
    await photograph(page, 'activity');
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
    await shows(page.getByRole('alert'), 'Failed at Plan');
    expect(await page.getByRole('link', { name: 'Open in the AWS console' }).getAttribute('href')).toBe(
      consoleUrl,
    );
  });

  it("points at a spec's problems by line, and cancels a plan that hangs", async () => {
    const page = await open('/clusters/web/edit');
    const editor = page.getByRole('textbox', { name: 'Spec' });
    await editor.fill(`${await editor.inputValue()}kubernetes_version: "${MARKUP}"\n`);
    await editor.press('Control+Enter');
    await shows(panel(page, 'Plan').getByRole('alert'), 'Line 10');
    await button(page, /^Line 10/).press('Enter');
    expect(await page.evaluate(() => getSelection()?.toString())).toContain(MARKUP);
    await photograph(page, 'problems');

    await editor.fill(specText((await silentPort()).endpoint));
    await button(page, 'Plan').click();
    await page.getByRole('link', { name: 'See its execution' }).click();
    await button(page, 'Inspect host: Running').waitFor();
    await button(page, 'Cancel execution').click();
    await button(page, 'Stop it').click();
    await shows(page.getByLabel('Execution status'), 'Cancelled');
    await button(page, 'Inspect host: Stopped').waitFor();
  });
});
