import * as fs from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { keepHouse, MAX_LOG_BYTES } from '../../../../infra/embedded/housekeeping.ts';
import { stateMachineArn } from '../../../../infra/embedded/interpreter/arns.ts';
import { TICKS_KEPT } from '../../../../infra/embedded/runtime.ts';
import { checkHome } from '../../../../infra/embedded/storage/check.ts';
import { blankCluster } from '../../../../shared/model/cluster.ts';
import { TestHome } from '../../../support/home.ts';
import { itemsOf, LARGE } from './home-files.ts';

const DAY_MS = 86_400_000;
let home;

beforeEach(async () => {
  home = await TestHome.open();
});
afterEach(async () => {
  vi.useRealTimers();
  expect(home.log.filter((line) => line.includes('Housekeeping failed'))).toEqual([]);
  expect((await checkHome(home.paths, home.runtime.storage)).damaged).toEqual([]);
  await home.close();
});

async function daysLater(days) {
  if (!vi.isFakeTimers()) vi.useFakeTimers({ toFake: ['Date'] });
  vi.advanceTimersByTime(days * DAY_MS);
  await keepHouse(home.paths, home.runtime);
}

it('keeps the newest ticks only', async () => {
  const { engine } = home.runtime;
  const machine = stateMachineArn('reconcile');
  engine.start(machine, 'oldest');
  await home.idle();
  for (let tick = 0; tick < TICKS_KEPT; tick++) engine.start(machine, `tick-${tick}`);
  await home.idle();
  expect(fs.readdirSync(join(home.paths.executions, 'finished'))).toHaveLength(TICKS_KEPT);
  expect(engine.list(machine, { limit: 100 }).executions.map(({ name }) => name)).not.toContain('oldest');
  await daysLater(91);
  expect(fs.readdirSync(join(home.paths.executions, 'finished'))).toEqual([]);
});

it('expires each item in its time, and no other', async () => {
  const { runs, audit } = home.store;
  await runs.claimKey('edge', 'key', { runId: '1', digest: '' });
  await runs.addProgress({ cluster: 'edge', id: '1' }, { step: 'Plan', state: 'started' });
  await audit.record(undefined, { action: 'add grant', by: 'alice' });
  await audit.record(undefined, { action: 'refused', by: 'bob' });
  const left = async () => (await itemsOf(home.paths)).map(({ pk }) => pk.S).sort();
  await daysLater(6);
  expect(await left()).toEqual(['AUDIT#/home', 'AUDIT#/home', 'PROGRESS#1', 'REQUESTS#edge']);
  await daysLater(2);
  expect(await left()).toEqual(['AUDIT#/home', 'AUDIT#/home', 'PROGRESS#1']);
  await daysLater(83);
  expect(await left()).toEqual(['AUDIT#/home']);
});

it('deletes a large value once its item is overwritten, deleted or expired, and no snapshot', async () => {
  const state = home.store.stateOf(blankCluster('edge'));
  const count = () => fs.readdirSync(home.paths.blobs).length;
  await state.putSecret('kept', `old ${LARGE}`);
  await state.putSecret('kept', LARGE);
  await state.putSecret('deleted', LARGE);
  await state.deleteSecret('deleted');
  await home.store.dataOf({ id: '1', clusterId: 'id' }).putFindings([{ name: 'long', text: LARGE }]);
  const snapshot = `snapshots/keys/${'0'.repeat(36)}`;
  await home.services.blobs.put(snapshot, Buffer.from('copy'));
  fs.writeFileSync(join(home.paths.blobs, 'id%2Fspec%2Ftorn.new'), '');

  await daysLater(0.5);
  expect(count()).toBe(6);
  await daysLater(1);
  expect(count()).toBe(3);
  await daysLater(90);
  expect(count()).toBe(2);
  expect(await state.secret('kept')).toBe(LARGE);
  expect(String(await home.services.blobs.get(snapshot))).toBe('copy');
});

it('starts the log anew when it is long, under the engine that writes it', async () => {
  const log = fs.openSync(home.paths.log, 'a');
  fs.ftruncateSync(log, MAX_LOG_BYTES + 1);
  await daysLater(0);
  fs.writeSync(log, 'next');
  fs.closeSync(log);
  expect(fs.readFileSync(home.paths.log, 'utf8')).toBe('next');
  expect(fs.statSync(`${home.paths.log}.1`).size).toBe(MAX_LOG_BYTES + 1);
});
