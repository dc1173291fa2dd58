import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { parseWebhookUrl, Webhook } from '../../../../infra/embedded/webhook.ts';
import { hostileText, SEEDED } from '../../../support/fixtures.ts';
import { eventually } from '../../../support/home.ts';
import { closedPort } from '../../../support/loopback.ts';
import { receiver } from './receiver.ts';

const notice = (kind) => ({
  type: 'notice',
  detail: { cluster: 'edge', clusterId: 'id', kind, message: 'The cause.\n  Next: the remedy.' },
});
const kindsOf = (requests) => requests.map(({ message }) => message.detail.kind);

function newOutbox() {
  const directory = mkdtempSync(join(tmpdir(), 'keelson-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return join(directory, 'outbox');
}

function sender(url, limits = {}, outbox = newOutbox()) {
  const log = [];
  const record = (message, fields) => log.push(JSON.stringify({ message, ...fields }));
  const webhook = new Webhook(parseWebhookUrl(url), outbox, record, {
    firstPauseMs: 1,
    longestPauseMs: 2,
    ...limits,
  });
  const send = (...kinds) => {
    for (const kind of kinds) webhook.post(notice(kind));
    webhook.start();
    return eventually(() => expect(webhook.waiting).toBe(0));
  };
  return { webhook, log, outbox, send };
}

it("posts JSON to the whole URL, with the URL's password as basic authentication", async () => {
  const { url, requests } = await receiver();
  const { send, outbox } = sender(url);
  await send('DriftFound');
  expect(requests).toMatchObject([
    {
      path: '/hooks/s3cret-path?key=s3cret',
      headers: { authorization: `Basic ${btoa('ops:s3cret word')}`, 'content-type': 'application/json' },
      message: { ...notice('DriftFound'), text: 'edge: DriftFound. The cause.' },
    },
  ]);
  expect(readdirSync(outbox)).toEqual([]);
});

it('keeps the order and the id through an outage, and logs no part of the URL', async () => {
  const { url, requests } = await receiver((_, count) => (count > 12 ? 200 : [503, 429][count % 2]));
  const { send, webhook, log } = sender(url);
  await send('A', 'B');
  expect(kindsOf(requests)).toEqual([...Array(13).fill('A'), 'B']);
  expect(new Set(requests.map(({ message }) => message.id)).size).toBe(2);
  expect([webhook.counts, log.length]).toEqual([{ delivered: 2, dropped: 0 }, 12]);
  expect(log.join()).not.toMatch(/s3cret|127\.0/);
});

it.each([
  [404, 1],
  [302, 1],
  [500, 8],
])('drops a message that gets %i after %i attempts, and goes on', async (status, attempts) => {
  const { url, requests } = await receiver(({ detail }) => (detail.kind === 'A' ? status : 200));
  const { send, webhook, log } = sender(url);
  await send('A', 'B');
  expect(kindsOf(requests)).toEqual([...Array(attempts).fill('A'), 'B']);
  expect(webhook.counts).toEqual({ delivered: 1, dropped: 1 });
  expect(log.at(-1)).toMatch(new RegExp(`dropped.*HTTP ${status}`));
});

it('gives up on a receiver that refuses or never answers, once the message is too old', async () => {
  const { address, port } = await closedPort();
  const silent = await receiver(() => undefined);
  for (const url of [`https://ops:s3cret@${address}:${port}/s3cret`, silent.url]) {
    const { send, webhook, log } = sender(url, {
      ageMs: 100,
      answerMs: 30,
      firstPauseMs: 20,
      longestPauseMs: 20,
    });
    await send('A');
    expect(webhook.counts).toEqual({ delivered: 0, dropped: 1 });
    expect(log.join()).not.toMatch(/s3cret|127\.0/);
  }
});

it('keeps a bounded number for the next start, which passes over a damaged one', async () => {
  const { url, requests } = await receiver();
  const first = sender(url, { waiting: 3 });
  for (const kind of 'ABCDE') first.webhook.post(notice(kind));
  expect([first.webhook.counts.dropped, readdirSync(first.outbox).length]).toEqual([2, 3]);
  writeFileSync(join(first.outbox, '0-cut-short'), '{"id":');

  await sender(url, {}, first.outbox).send('F');
  expect([kindsOf(requests), readdirSync(first.outbox)]).toEqual([[...'ADEF'], []]);
});

it('delivers although the outbox cannot be written', async () => {
  const { url, requests } = await receiver();
  const outbox = newOutbox();
  writeFileSync(outbox, '');
  await sender(url, {}, outbox).send('DiskLow');
  expect(kindsOf(requests)).toEqual(['DiskLow']);
});

it('refuses what is not one http URL, without quoting it', () => {
  const forms = ['s3cret', 'ftp://s3cret/', 'https://a/s3cret\nhttps://b/', 'https://ops:s3cret%zz@a/'];
  fc.assert(
    fc.property(fc.constantFrom(...forms), hostileText, (form, rest) => {
      expect(() => parseWebhookUrl(form + rest)).toThrow(
        /^The webhook must be one URL that starts with https:\/\/ or http:\/\/\.$/,
      );
    }),
    SEEDED,
  );
  expect(parseWebhookUrl('\uFEFFhttps://hooks.example/a\r\n').href).toBe('https://hooks.example/a');
});
