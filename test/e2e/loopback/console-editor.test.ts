// The console's editor, with clusters on simulated hosts.
import { renameSync } from 'node:fs';
import { beforeAll, expect, it } from 'vitest';
import { stringify } from 'yaml';
import {
  button,
  describeInBrowser,
  editorOf,
  examine,
  openPage,
  panel,
  shows,
} from '../../support/browser.ts';
import { consoleOn } from '../../support/console.ts';
import { simulatedFleet } from '../../support/simulated-fleet.ts';

const EDIT = 'addon_job_timeout: 77\n';
const SECRET = 'b1d4c6a07e93f258';

describeInBrowser("the console's editor", (browser) => {
  const fleet = simulatedFleet();
  let original: string;
  beforeAll(async () => {
    await fleet.build('web');
    const { ssh_key: _, ...spec } = fleet.specs.web;
    original = stringify({ ...spec, ssh_key_path: 'key' });
  });

  async function open(files = { 'cluster.yml': original }) {
    const served = await consoleOn(fleet.home.transport);
    for (const [name, text] of Object.entries({ key: fleet.specs.web.ssh_key, ...files }))
      served.write(name, text);
    const refusals = [401, 409, 'ERR_'];
    const page = await openPage(browser(), served.link, { route: '/clusters/web/edit', refusals });
    const editor = editorOf(page);
    const append = async (text) => {
      await editor.write(text, { replacing: 'Control+End' });
      await page.getByText('Draft kept').waitFor();
    };
    const plan = async () => {
      await button(page, 'Plan').click();
      await button(page, 'Apply this plan').waitFor();
    };
    const applied = async () => {
      await button(page, 'Apply this plan').dblclick();
      await shows(page.getByLabel('Execution status'), 'Succeeded');
    };
    const holds = (text) => expect.poll(editor.text, { timeout: 30_000 }).toBe(text);
    return { served, page, editor, append, plan, applied, holds };
  }
  const applies = async () =>
    (await fleet.client.executions('web')).filter(({ operation }) => operation === 'converge').length;

  it('keeps a draft through a reload of another page and a discard, and none of it in the browser', async () => {
    const { page, append, holds } = await open();
    await append(`# ${SECRET}\n`);
    await page.getByRole('link', { name: 'Versions' }).click();
    await page.reload();
    await page.goBack();
    await holds(`${original}# ${SECRET}\n`);
    const inBrowser = await page.evaluate(async () =>
      JSON.stringify([
        localStorage,
        sessionStorage,
        history.state,
        document.cookie,
        await indexedDB.databases(),
      ]),
    );
    expect(inBrowser).not.toContain(SECRET);

    await button(page, 'Discard edits').click();
    await holds(original);
    await button(page, 'Bring back').waitFor();
    await page.reload();
    await button(page, 'Bring back').click();
    await holds(`${original}# ${SECRET}\n`);
  });

  it('keeps what was typed before the console stopped, and while it was away', async () => {
    const { served, page, editor, append, holds } = await open();
    await append('# before\n');
    await served.stop();
    await editor.write('# meanwhile\n', { replacing: 'Control+End' });
    await page.getByText('Your latest edits are only in this tab').waitFor();
    await served.start();
    await page.goto(served.link);
    await page.getByText('Draft kept').waitFor();

    const other = await openPage(browser(), served.link, { route: '/clusters/web/edit' });
    await holds(`${original}# before\n# meanwhile\n`);
    expect(await editorOf(other).text()).toBe(await editor.text());
  });

  it('compares a draft with a file that has changed under it, and keeps both changes', async () => {
    const { served, page, append, holds } = await open();
    await append(EDIT);
    served.write('cluster.yml', `# by a colleague\n${original}`);
    await shows(panel(page, /^The file has changed/), /by a colleague.*addon_job_timeout/s);
    expect(await button(page, 'Plan').isDisabled()).toBe(true);
    await examine(page, 'editor-moved');
    await button(page, 'Keep both').click();
    await holds(`# by a colleague\n${original}${EDIT}`);
  });

  it.for([
    ['gets a YAML error', (served) => served.write('cluster.yml', `${original}\tbroken: [\n`)],
    ['is renamed', (served) => renameSync(served.pathOf('cluster.yml'), served.pathOf('cluster.old'))],
  ])('applies nothing if the file %s between Plan and Apply', async ([, disturb]) => {
    const { served, page, append, plan, holds } = await open();
    await append(EDIT);
    await plan();
    const before = await applies();
    // After the click, so that the page cannot have noticed.
    await page.route(/\/apply$/, (route) => {
      disturb(served);
      return route.continue();
    });
    const [response] = await Promise.all([
      page.waitForResponse(/\/apply$/),
      button(page, 'Apply this plan').click(),
    ]);
    expect([response.status(), await applies()]).toEqual([409, before]);
    await panel(page, /has changed since this edit began/).waitFor();
    await holds(original + EDIT);
  });

  it('opens a file that has a tab, or a copy beside it, and offers a choice between two that say nothing', async () => {
    const tabbed = `${original}\tlabels: {}\n`;
    const { page, holds } = await open({ 'cluster.yml': tabbed, 'cluster.backup.yml': original });
    await panel(page, 'cluster.yml').waitFor();
    await holds(tabbed);

    const unclear = await open({ 'a.yml': original, 'b.yml': `# b\n${original}` });
    await unclear.page.getByLabel('2 files are for web').selectOption(unclear.served.pathOf('b.yml'));
    await unclear.holds(`# b\n${original}`);
  });

  it('points at the line that opens a quote or a brace, and at that of a wrong name', async () => {
    const { page, editor } = await open();
    for (const [text, problem] of [
      [`# one\nprefix_path: "/opt\n${original}`, /Line 2.*quote/],
      [`# one\n# two\ntimeouts: {create: 5m\n${original}`, /Line 3.*bracket/],
      [`\n\n\n${original.replace('web', 'shop')}`, /Line 4: cluster_name/],
    ]) {
      await editor.write(text);
      await editor.box.press('Control+Enter');
      await shows(panel(page, 'Plan').getByRole('alert'), problem);
    }
    await examine(page, 'problems');
  });

  it("completes a field's name and its value from the schema, with help", async () => {
    const { page, editor, holds } = await open({ 'cluster.yml': 'cluster_name: web\nnetwork:\n  ' });
    await editor.box.press('Control+End');
    await page.keyboard.type('plug');
    await page.getByRole('option', { name: /^plugin/ }).waitFor();
    await shows(page.locator('.cm-completionInfo'), /network/i);
    await page.getByRole('option', { name: /^plugin/ }).click();
    await page.keyboard.type('bui');
    await page.getByRole('option', { name: 'builtin' }).click();
    await holds('cluster_name: web\nnetwork:\n  plugin: builtin');
  });

  it('applies once for a double click, and saves with the line endings that the file had', async () => {
    const crlf = (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`;
    const { served, page, append, plan, applied } = await open({ 'cluster.yml': crlf(original) });
    await append(EDIT);
    await plan();
    await examine(page, 'plan');
    const before = await applies();
    await applied();
    expect([served.read('cluster.yml'), await applies()]).toEqual([crlf(original + EDIT), before + 1]);
  });

  it('takes a file for a flag, a variable and an include, masks each, and shows in the history that one changed', async () => {
    const manifest = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a', namespace: 'default' } };
    const withReferences = `${original.replace(
      'services:\n',
      'services:\n  kubelet:\n    extra_args: {provider-id: {file: value}}\n    extra_env: [SITE: {file: value}]\n',
    )}`;
    const { served, page, editor, plan, applied } = await open({
      'cluster.yml': withReferences,
      value: SECRET,
      include: stringify({ ...manifest, data: { a: SECRET } }),
    });
    await editor.write('addons_include: [{file: include}]\n', { replacing: 'Control+End' });
    await plan();
    await shows(panel(page, 'Plan'), /addons_include.*provider-id|provider-id.*addons_include/s);
    expect(await page.locator('main').textContent()).not.toContain(SECRET);
    await editor.write(withReferences);
    await plan();
    await applied();

    served.write('value', `${SECRET}-again`);
    await page.goBack();
    await plan();
    await applied();
    await page.getByRole('link', { name: 'web', exact: true }).click();
    await page.getByRole('tab', { name: 'Spec history' }).click();
    await shows(panel(page, /^Generation/), /provider-id.* has another secret value/);
    await page.getByLabel('Compare with').selectOption('0');
    await shows(panel(page, /^Generation/), 'SITE=***');
    expect(await page.locator('main').textContent()).not.toContain(SECRET);

    await button(page, /^Generation 1/).click();
    await page.reload();
    await panel(page, 'Generation 1').waitFor();
    await page.goBack();
    await shows(panel(page, /^Generation/), 'SITE=***');
  });
});
