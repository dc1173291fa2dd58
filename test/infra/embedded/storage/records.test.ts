import * as fs from 'node:fs';
import fc from 'fast-check';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { headPath, readHead } from '../../../../infra/embedded/storage/head.ts';
import { Records } from '../../../../infra/embedded/storage/records.ts';
import { openStorage } from '../../../../infra/embedded/storage/storage.ts';
import { TestHome } from '../../../support/home.ts';
import { alterByte, removeHome, scratchHome } from './home-files.ts';

let paths;
let records;

beforeEach(async () => {
  paths = scratchHome();
  ({ records } = await openStorage(paths));
});
afterEach(async () => {
  vi.useRealTimers();
  await records.close();
  removeHome(paths);
});

const contentOf = (from) =>
  Object.fromEntries(
    from.partitions().flatMap((p) => from.keys(p).map((key) => [p + key, from.get(p, key)])),
  );

async function reopened() {
  const copy = new Records(paths.table);
  const content = contentOf(copy);
  await copy.close();
  return content;
}

it('holds what a map would, through syncs, compactions and restarts', async () => {
  const model = {};
  const change = fc.record({
    kind: fc.constantFrom('put', 'put', 'put', 'delete', 'sync', 'restart'),
    partition: fc.constantFrom('a/', 'é/'),
    key: fc.constantFrom('1', '2', 'ü'),
    size: fc.integer({ min: 0, max: 60_000 }),
  });
  for (const { kind, partition, key, size } of fc.sample(change, { seed: 18, numRuns: 400 })) {
    if (kind === 'put') model[partition + key] = { text: 'x'.repeat(size) };
    if (kind === 'put') records.put(partition, key, model[partition + key]);
    if (kind === 'delete' && delete model[partition + key]) records.delete(partition, key);
    if (kind === 'sync') await records.sync();
    if (kind !== 'restart') continue;
    await records.close();
    records = new Records(paths.table);
    expect(contentOf(records)).toEqual(model);
  }
  expect(await reopened()).toEqual(model);
  expect(readHead(paths.table).edition).toBeGreaterThan(2);
  expect(fs.readdirSync(paths.table)).toHaveLength(2);
});

it('notices every changed byte and every cut of what was acknowledged, and opens at every tear after it', async () => {
  for (const key of ['a', 'b']) records.put('p/', key, { key });
  await records.sync();
  const acknowledged = fs.statSync(records.path).size;
  const head = fs.readFileSync(headPath(paths.table));
  records.put('p/', 'a', { key: 'later' });
  await records.sync();
  fs.writeFileSync(headPath(paths.table), head);
  const before = { 'p/a': { key: 'a' }, 'p/b': { key: 'b' } };

  for (const path of [records.path, headPath(paths.table)]) {
    const bytes = fs.readFileSync(path);
    for (let at = 0; at < bytes.length; at++) {
      for (const harm of [() => alterByte(path, at), () => fs.truncateSync(path, at)]) {
        harm();
        if (path === records.path && at >= acknowledged) expect(await reopened()).toEqual(before);
        else await expect(reopened()).rejects.toThrow(path);
        fs.writeFileSync(path, bytes);
      }
    }
  }
  // A power cut may undo the head's last change, but not the sync before it.
  expect(await reopened()).toEqual({ ...before, 'p/a': { key: 'later' } });
});

it('writes on after a torn record', async () => {
  records.put('p/', 'a', {});
  await records.close();
  fs.appendFileSync(records.path, Buffer.alloc(500));
  records = new Records(paths.table);
  records.put('p/', 'b', {});
  await records.sync();
  expect(await reopened()).toEqual({ 'p/a': {}, 'p/b': {} });
});

it('notices a byte that changes after it was opened', () => {
  records.put('p/', 'a', { n: 1 });
  alterByte(records.path, -2);
  expect(() => records.get('p/', 'a')).toThrow(`${records.path} is damaged`);
});

it('lets an expired record hide the one before it, and gives its room back', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  records.put('p/', 'a', { lasts: true });
  records.put('p/', 'a', { text: 'x'.repeat(1_100_000) }, Date.now() / 1000 + 60);
  records.put('p/', 'b', {});
  vi.advanceTimersByTime(62_000);
  expect(await reopened()).toEqual({ 'p/b': {} });
  records.expire();
  expect(contentOf(records)).toEqual({ 'p/b': {} });
  expect(fs.statSync(records.path).size).toBeLessThan(100);
});

it('answers a write to the table only once the head has it, and lets one of many claims win', async () => {
  const home = await TestHome.open();
  const isSynced = () =>
    readHead(home.paths.table).length === fs.statSync(home.runtime.storage.records.path).size;
  const claim = (runId) => home.store.runs.claimKey('edge', 'key', { runId, digest: '' });
  const claims = await Promise.all(Array.from({ length: 30 }, (_, index) => claim(String(index))));
  expect([new Set(claims.map(({ runId }) => runId)).size, isSynced()]).toEqual([1, true]);
  await home.store.runs.addProgress({ cluster: 'edge', id: '1' }, { step: 'Plan', state: 'started' });
  await home.services.flush();
  expect(isSynced()).toBe(true);
  await home.close();
});
