import * as fs from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { checkHome } from '../../../../infra/embedded/storage/check.ts';
import { Webhook } from '../../../../infra/embedded/webhook.ts';
import { formatWebhookFile, readWebhookFile } from '../../../../infra/embedded/webhook-file.ts';
import { TestHome } from '../../../support/home.ts';
import { closedPort } from '../../../support/loopback.ts';
import { afterHarm, contentOf, filesOf, furnishedHome, HARMS, removeHome } from './home-files.ts';

const { port } = await closedPort();
const URL_TEXT = `http://127.0.0.1:${port}/hook`;

const original = await furnishedHome();
const { paths } = original;
fs.writeFileSync(paths.webhookUrl, formatWebhookFile(URL_TEXT));
// It never gets to send, so its message stays in the outbox.
const webhook = Object.assign(new Webhook(new URL(URL_TEXT), paths.outbox, () => {}), {
  sendAll: async () => {},
});
webhook.start(original.runtime.storage.files);
webhook.post({ type: 'notice', detail: { cluster: 'edge', clusterId: 'id', kind: 'Drift', message: 'm' } });

async function readAll(home) {
  const waiting = home.runtime.storage.files.pathsIn(home.paths.outbox);
  return {
    ...(await contentOf(home)),
    webhook: readWebhookFile(home.paths.webhookUrl),
    outbox: waiting.map((path) => home.runtime.storage.files.read(path).toString()),
  };
}

const whole = await readAll(original);
await original.runtime.close();
afterAll(() => removeHome(paths));

const NAMES = Object.keys(filesOf(paths));
const kindOf = (name) => name.replace(/^(blobs\/(snapshots)?|outbox\/|executions\/\w+\/).*/, '$1*');

function expectRefusal({ refusal, changed }, words) {
  expect(refusal).toContain(words);
  expect(refusal).toMatch(/Next: .*keelson home restore.*keelson recover -f cluster.yml/);
  expect(changed).toEqual([]);
}

it('is tried on every kind of file that a home has', () => {
  expect(NAMES.map(kindOf).sort()).toEqual([
    'agents.json',
    'blobs/*',
    'blobs/snapshots*',
    'executions/finished/*',
    'executions/open/*',
    'key',
    'lock/LOCK',
    'outbox/*',
    'table/CURRENT',
    'table/records-1',
    'webhook',
  ]);
});

describe.each(NAMES.map((name) => [kindOf(name), name]))('%s', (kind, name) => {
  it.each(Object.keys(HARMS))('%s: the home is whole or refuses, and no file changes', async (harm) => {
    const outcome = await afterHarm(paths, name, (path) => HARMS[harm](path, `${kind} ${harm}`), readAll);
    // The lock holds nothing, and a URL may lose the line with its checksum.
    const isHarmless = kind === 'lock/LOCK' || (kind === 'webhook' && outcome.content);
    if (isHarmless) expect(outcome).toEqual({ content: whole, changed: [] });
    else expectRefusal(outcome, `HOME/${name} `);
  });
});

it.each([
  ['table', 'HOME/table is missing'],
  ['blobs', 'HOME/blobs/'],
  ['executions', 'HOME/executions/open/'],
])('refuses a home whose folder %s is gone', async (name, words) => {
  expectRefusal(await afterHarm(paths, name, (path) => fs.rmSync(path, { recursive: true })), words);
});

it.each(['key', 'executions', 'blobs'])('makes no new table where only %s is left', async (left) => {
  const keepOnly = (directory) => {
    for (const name of fs.readdirSync(directory))
      if (name !== left) fs.rmSync(join(directory, name), { recursive: true });
  };
  expectRefusal(await afterHarm(paths, '.', keepOnly), 'HOME/table is missing');
});

it.each([
  ['key', '', 'HOME/key is empty'],
  ['key', 'k'.repeat(33), 'HOME/key has 33 bytes, and a key has 32'],
  ['key', 'k'.repeat(32), "HOME/key is not the key of this home's table"],
  ['table/records-1', 'few', 'HOME/table/records-1 is cut short: it has 3 of the'],
])('names the cause when %s holds "%s"', async (name, content, words) => {
  expectRefusal(await afterHarm(paths, name, (path) => fs.writeFileSync(path, content)), words);
});

it('notices a journal that has lost a whole turn', async () => {
  const name = NAMES.find((each) => each.startsWith('executions/open/'));
  const dropLastLine = (path) =>
    fs.writeFileSync(path, fs.readFileSync(path, 'utf8').replace(/[^\n]*\n$/, ''));
  expectRefusal(await afterHarm(paths, name, dropLastLine), `HOME/${name} is cut short`);
});

it.each(NAMES.filter((name) => /records|open/.test(name)).map((name) => [kindOf(name), name]))(
  'opens whole when a crash has torn a write to %s',
  async (_kind, name) => {
    const tear = (path) => fs.appendFileSync(path, fs.readFileSync(path).subarray(0, 40));
    expect(await afterHarm(paths, name, tear, readAll)).toEqual({ content: whole, changed: [] });
  },
);

it('takes the lock whatever an earlier release left beside it', async () => {
  const outcome = await afterHarm(paths, 'lock/CURRENT', (path) => fs.writeFileSync(path, 'MANI'), readAll);
  expect(outcome).toEqual({ content: whole, changed: [] });
});

it('finds by a check what no command has needed yet', async () => {
  const name = NAMES.find((each) => each.startsWith('blobs/snapshots'));
  const check = (home) => checkHome(home.paths, home.runtime.storage);
  const { content } = await afterHarm(paths, name, (path) => HARMS.altered(path, name), check);
  expect(content).toEqual({
    files: NAMES.length - 1,
    damaged: [{ path: expect.stringContaining(name), problem: expect.stringContaining('checksum') }],
  });
});

it('drops a waiting message that was altered or deleted, and counts it', async () => {
  const name = NAMES.find((each) => each.startsWith('outbox/'));
  const rewrite = (path) => fs.writeFileSync(path, fs.readFileSync(path, 'utf8').replace('Drift', 'Draft'));
  for (const harm of [rewrite, HARMS.deleted]) {
    const { content } = await afterHarm(paths, name, harm, async (home) => {
      const resumed = new Webhook(new URL(URL_TEXT), home.paths.outbox, () => {});
      resumed.start(home.runtime.storage.files);
      return [resumed.counts.dropped, resumed.waiting];
    });
    expect(content).toEqual([1, 0]);
  }
});

it('acknowledges no write to a table that was deleted while the engine ran', async () => {
  const home = await TestHome.open();
  fs.rmSync(home.paths.table, { recursive: true });
  await expect(home.store.clusters.getOrCreate('lost')).rejects.toThrow(
    `${home.paths.table}/records-1 is missing`,
  );
  await home.close();
});

it('finishes creating a home whose first start was killed', async () => {
  const first = await TestHome.open();
  await first.runtime.close();
  fs.renameSync(first.paths.key, `${first.paths.key}.new`);
  const home = await TestHome.open(first.paths);
  expect(await home.client.list()).toEqual([]);
  await home.close();
});
