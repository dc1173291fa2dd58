import * as fs from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pack } from 'tar-stream';
import { afterAll, expect, it, onTestFinished } from 'vitest';
import { packHome } from '../../../../infra/embedded/storage/backup.ts';
import { freeze } from '../../../../infra/embedded/storage/freeze.ts';
import { restoreHome } from '../../../../infra/embedded/storage/restore.ts';
import { TestHome } from '../../../support/home.ts';
import {
  afterHarm,
  alterByte,
  contentOf,
  filesOf,
  furnishedHome,
  LARGE,
  removeHome,
  scratchHome,
} from './home-files.ts';

const home = await furnishedHome();
afterAll(() => home.close());
const whole = await contentOf(home);
const tar = await buffer(packHome(home.paths, freeze(home.paths, home.runtime.storage)));

function newHome() {
  const paths = scratchHome();
  onTestFinished(() => removeHome(paths));
  return paths;
}

const restore = (paths, bytes = tar) => restoreHome(paths, () => Readable.from([bytes]));
const contentAt = async (paths) => (await afterHarm(paths, '.', () => {})).content;

it('restores everything, for its owner alone', async () => {
  const paths = newHome();
  await restore(paths);
  expect(await contentAt(paths)).toEqual(whole);
  const names = Object.keys(filesOf(paths)).filter((name) => !name.startsWith('lock/'));
  expect(names.filter((name) => fs.statSync(join(paths.directory, name)).mode & 0o077)).toEqual([]);
});

it('holds one moment, whatever is written, moved, deleted and compacted while it is read', async () => {
  const { content: bytes } = await afterHarm(
    home.paths,
    '.',
    () => {},
    async (busy) => {
      const { storage, engine } = busy.runtime;
      const frozen = freeze(busy.paths, storage);
      await busy.store.stateOf(await busy.cluster('edge')).deleteAll();
      await busy.services.blobs.delete('snapshots/cluster/copy/0');
      engine.resume();
      await busy.idle();
      for (let round = 0; round < 6; round++) await busy.services.table.put({ pk: 'X', sk: 'X' }, { LARGE });
      expect(storage.records.state.edition).toBeGreaterThan(frozen.head.edition);
      return buffer(packHome(busy.paths, frozen));
    },
  );
  const paths = newHome();
  await restore(paths, bytes);
  expect(await contentAt(paths)).toEqual(whole);
});

it('backs up no damaged file', async () => {
  const name = Object.keys(filesOf(home.paths)).find((each) => each.startsWith('blobs/'));
  const backUp = async ({ paths, runtime }) => buffer(packHome(paths, freeze(paths, runtime.storage)));
  for (const harm of [fs.rmSync, (path) => alterByte(path, 0)])
    expect((await afterHarm(home.paths, name, harm, backUp)).refusal).toContain(`HOME/${name} is`);
});

it('overwrites no home that holds something, nor one that is damaged', async () => {
  const paths = newHome();
  await restore(paths);
  for (const harm of [
    () => {},
    () => fs.rmSync(paths.key),
    () => fs.rmSync(paths.table, { recursive: true }),
  ]) {
    harm();
    const before = filesOf(paths);
    await expect(restore(paths)).rejects.toThrow('never overwrites');
    expect(filesOf(paths)).toEqual(before);
  }
});

it('takes the place of a home that was only ever listed', async () => {
  const empty = await TestHome.open(newHome());
  await empty.runtime.close();
  await restore(empty.paths);
  expect(await contentAt(empty.paths)).toEqual(whole);
});

it('is repeated after an interruption, and the home does not open meanwhile', async () => {
  const paths = newHome();
  await restore(paths);
  fs.mkdirSync(paths.restoring);
  fs.renameSync(paths.table, join(paths.restoring, 'table'));
  await expect(TestHome.open(paths)).rejects.toThrow('was interrupted');
  await restore(paths);
  expect(await contentAt(paths)).toEqual(whole);
});

it('leaves nothing of a backup that is not whole, or that names a file outside a home', async () => {
  const paths = newHome();
  const at = tar.indexOf('BEGIN CERTIFICATE');
  await expect(restore(paths, tar.with(at, 0))).rejects.toThrow(
    'The backup is not whole: its agents.json is damaged',
  );
  await expect(restore(paths, tar.subarray(0, at))).rejects.toThrow();
  const stray = pack();
  stray.entry({ name: 'blobs/../notes' }, 'text');
  stray.finalize();
  await expect(restore(paths, await buffer(stray))).rejects.toThrow('no file of a home');
  expect(Object.keys(filesOf(paths))).toEqual(['lock/LOCK']);
});
