import { readFileSync } from 'node:fs';
import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { parse, stringify } from 'yaml';
import { runningEngine } from '../../infra/embedded/launcher.ts';
import {
  browserUnavailableReason,
  button,
  editorOf,
  launchBrowser,
  linkOf,
  openPage,
  panel,
  photograph,
  shows,
} from '../support/browser.ts';
import { describeInLab, eventually, launch, succeeded } from '../support/lab.ts';
import { LAB_NETWORK } from '../support/servers/daemon.ts';
import { startS3Server } from '../support/servers/s3-server.ts';

const RUN_MS = 300_000;
const TITLE = 'the console on a real cluster';

function suite(world) {
  let serve;
  let server;
  let browser: Browser;
  let link: string;

  const status = (page: Page) => page.getByLabel('Execution status');

  const open = (route: string) => openPage(browser, link, { route });

  async function plan(edit): Promise<Page> {
    const page = await open('/clusters/lab/edit');
    const spec = parse(readFileSync(world.me.specPath, 'utf8'));
    edit(spec);
    await editorOf(page).write(stringify(spec));
    await button(page, 'Plan').click();
    await button(page, 'Apply this plan').waitFor({ timeout: RUN_MS });
    return page;
  }

  beforeAll(async () => {
    const { me } = world;
    // The engine is in the lab's network, and the console and the browser are outside.
    serve = me.start('serve');
    await eventually(async () => expect(await runningEngine(me.home)).toBeDefined());
    const env = { ...process.env, ...me.ownHome, KEELSON_HOME: me.home.directory };
    server = launch(process.execPath, [me.cli, 'console', ...me.file()], { env });
    [link, browser] = await Promise.all([linkOf(server), launchBrowser()]);
  });

  afterAll(async () => {
    await browser?.close();
    for (const program of [server, serve]) program?.child.kill();
    await Promise.all([server?.done, serve?.done]);
  });

  it('follows the execution that builds it, from start to finish', async () => {
    const id = succeeded(await world.me.tryUp(undefined, '--no-wait'));
    const page = await open(`/clusters/lab/executions/${id}`);
    await shows(status(page), 'Running');
    await button(page, 'Verify: Not run').waitFor();
    await button(page, 'Provision control plane: Running').waitFor({ timeout: RUN_MS });
    await photograph(page, 'lab-running');
    await shows(status(page), /Succeeded|Failed/, RUN_MS);
    await button(page, 'Record result: Succeeded').waitFor();

    await button(page, 'Prepare host: Succeeded').click();
    for (const { hostname_override: host } of world.me.spec.nodes) {
      await button(panel(page, 'Prepare host'), host).click();
      await shows(panel(page, 'Prepare host').getByRole('tabpanel'), `"summary": "${host}: `);
      await button(panel(page, 'Timeline'), new RegExp(`^Prepare host on ${host}: Succeeded`)).waitFor();
    }
    await photograph(page, 'lab-succeeded');
  });

  it('applies a change through its plan, and saves it to the file', async () => {
    const { me } = world;
    const worker = me.spec.nodes.at(-1).hostname_override;
    const page = await plan((spec) => {
      spec.nodes.at(-1).labels = { tier: 'gold' };
    });
    await shows(panel(page, 'Plan'), worker);
    await photograph(page, 'lab-plan');
    await button(page, 'Apply this plan').click();
    await shows(status(page), /Succeeded|Failed/, RUN_MS);
    await shows(status(page), 'Succeeded');

    await me.fetchKubeconfig();
    expect(await me.readyNodes('--selector', 'tier=gold')).toEqual([worker]);
    expect(readFileSync(me.specPath, 'utf8')).toContain('tier: gold');
    await page.getByRole('link', { name: 'lab', exact: true }).click();
    await shows(panel(page, 'Workers'), '1 of 1 ready');
    await photograph(page, 'lab-cluster');
    await page.getByRole('tab', { name: 'Spec history' }).click();
    await shows(page.locator('.diff-line[data-tone=good]'), 'tier: gold');
    await shows(button(page, /^Generation 2/), /just now|ago/);
  });

  it('saves a snapshot, and lists it on request', async () => {
    const page = await open('/clusters/lab/snapshots');
    await button(page, 'Save snapshot').click();
    await page.getByRole('textbox', { name: 'Name' }).fill('by-hand');
    await page.keyboard.press('Enter');
    await shows(status(page), 'Succeeded', RUN_MS);
    await page.goBack();
    await button(page, 'List snapshots').click();
    await shows(panel(page, 'Snapshots'), 'by-hand');
    await photograph(page, 'lab-snapshots');
  });

  it('lists a snapshot that is in S3', async () => {
    const s3 = await startS3Server(LAB_NETWORK);
    onTestFinished(() => s3.stop());
    await s3.createBucket('backups');
    const { url: endpoint, region, accessKey: access_key, secretKey: secret_key } = s3;
    const s3backupconfig = { endpoint, bucket_name: 'backups', region, access_key, secret_key };
    const page = await plan((spec) => {
      spec.services = { ...spec.services, etcd: { backup_config: { s3backupconfig } } };
    });
    await button(page, 'Apply this plan').click();
    await shows(status(page), 'Succeeded', RUN_MS);
    await page.evaluate("location.hash = '#/clusters/lab/snapshots'");
    await button(page, 'Save snapshot').click();
    await page.getByRole('textbox', { name: 'Name' }).fill('afar');
    await page.keyboard.press('Enter');
    await shows(status(page), 'Succeeded', RUN_MS);
    await page.goBack();
    await button(page, 'List snapshots').click();
    await shows(page.getByRole('row', { name: /^afar/ }), /c1, S3$/);
    expect(await s3.request('GET', '/backups')).toContain('afar');

    const undo = await plan((spec) => delete spec.services.etcd);
    await button(undo, 'Apply this plan').click();
    await shows(status(undo), 'Succeeded', RUN_MS);
  });

  it('removes no node until its name is typed', async () => {
    const worker = world.me.spec.nodes.at(-1).hostname_override;
    const page = await plan((spec) => {
      spec.nodes.pop();
      spec.nodes[0].role = ['etcd', 'controlplane', 'worker'];
    });
    const name = page.getByLabel(`Type ${worker} to remove it`);
    await name.fill(worker.slice(0, -1));
    expect(await button(page, 'Apply this plan').isDisabled()).toBe(true);
    await photograph(page, 'lab-removal');
    await name.fill(worker);
    expect(await button(page, 'Apply this plan').isDisabled()).toBe(false);
  });

  it("opens a failed step with its unit's journal", async () => {
    const page = await plan((spec) => {
      spec.services = { ...spec.services, scheduler: { extra_args: { vmodule: 'no-such-pattern' } } };
    });
    await button(page, 'Apply this plan').click();
    await shows(status(page), /Succeeded|Failed/, RUN_MS);
    await page.reload();

    await shows(panel(page, 'Provision control plane').getByRole('alert'), 'kube-scheduler');
    const units = panel(page, /^Units on /);
    await shows(units.getByRole('button', { expanded: true }), 'kube-scheduler');
    await shows(units.locator('.journal [data-tone=bad]'), 'invalid argument "no-such-pattern"');
    await photograph(page, 'lab-failed');
  });
}

const unavailable = browserUnavailableReason();
if (unavailable) it.skip(`${TITLE} (skipped: ${unavailable})`);
else describeInLab(TITLE, { controlPlanes: 1, workers: 1 }, suite);
