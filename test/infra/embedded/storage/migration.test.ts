// The LevelDB here is written by dynalite, as the earlier releases had it. test/versions runs those releases themselves.
import { once } from 'node:events';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { CreateTableCommand, DynamoDBClient, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { ClassicLevel } from 'classic-level';
import dynalite from 'dynalite';
import { afterAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { TABLE_NAME } from '../../../../infra/embedded/database.ts';
import { localClientConfig } from '../../../../infra/embedded/sockets.ts';
import { checkLevelDb } from '../../../../infra/embedded/storage/leveldb-check.ts';
import { TestHome } from '../../../support/home.ts';
import {
  afterHarm,
  alterByte,
  contentOf,
  filesOf,
  furnishedHome,
  HARMS,
  removeHome,
  scratchHome,
} from './home-files.ts';

const read = (home) => contentOf(home, { hasSnapshot: false });
const source = await furnishedHome();
const whole = await read(source);
const { paths } = source;
await source.services.blobs.delete('snapshots/cluster/copy/0');
await source.runtime.close();
afterAll(() => removeHome(paths));

async function putByDynalite(items, isFirst) {
  const server = dynalite({ path: paths.table, createTableMs: 0 });
  fs.rmSync(paths.tableSocket, { force: true });
  await once(server.listen(paths.tableSocket), 'listening');
  const client = new DynamoDBClient(localClientConfig(paths.tableSocket));
  const table = {
    TableName: TABLE_NAME,
    BillingMode: 'PAY_PER_REQUEST',
    AttributeDefinitions: ['pk', 'sk'].map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
    KeySchema: ['pk', 'sk'].map((AttributeName, index) => ({
      AttributeName,
      KeyType: index ? 'RANGE' : 'HASH',
    })),
  };
  if (isFirst) await client.send(new CreateTableCommand(table));
  for (const Item of items)
    await vi.waitFor(() => client.send(new PutItemCommand({ TableName: TABLE_NAME, Item })), 60_000);
  client.destroy();
  await new Promise((resolve) => server.close(resolve));
}

// The second start turns the first one's log into a sorted table. As in life, a run's end is the last that is stored.
const isRun = ({ pk }) => pk.S.startsWith('RUNS#');
const run = whole.items.find(isRun);
fs.rmSync(paths.table, { recursive: true });
await putByDynalite(
  whole.items.filter((item) => !isRun(item)),
  true,
);
await putByDynalite([{ ...run, status: { S: 'RUNNING' } }, run]);

const NAMES = Object.keys(filesOf(paths)).filter((name) => !/^(lock|executions)\//.test(name));
const nameOf = (extension) => NAMES.find((name) => name.endsWith(extension));
const afterHarmTo = (name, harm) => afterHarm(paths, name, harm, read);

function expectRefusal({ refusal, changed }, words) {
  expect(refusal).toContain(words);
  expect(refusal).toContain('keelson recover');
  expect(changed).toEqual([]);
}

function copy() {
  const home = scratchHome(paths);
  onTestFinished(() => removeHome(home));
  return home;
}

async function migrated() {
  const home = await TestHome.open(copy());
  await home.runtime.close();
  return home.paths;
}

it('opens whole, again and again, and leaves a folder that LevelDB refuses', async () => {
  const home = await migrated();
  expect(fs.readdirSync(home.table)).toEqual(['CURRENT', 'records-1']);
  await expect(new ClassicLevel(home.table).open()).rejects.toMatchObject({
    cause: { message: expect.stringContaining('written-by-a-newer-keelson') },
  });
  expect((await afterHarm(home, '.', () => {}, read)).content).toEqual(whole);
});

it('watches over the journals and the blobs that it found', async () => {
  const home = await migrated();
  for (const name of Object.keys(filesOf(home)).filter((each) => /^(blobs|executions)/.test(each)))
    expectRefusal(
      await afterHarm(home, name, (path) => alterByte(path, 30), read),
      `HOME/${name} is damaged`,
    );
});

it('starts again after an interruption', async () => {
  const interrupt = (table) => {
    fs.writeFileSync(join(table, 'CURRENT.new'), '');
    fs.writeFileSync(join(table, 'records-1'), 'half');
  };
  expect((await afterHarmTo('table', interrupt)).content).toEqual(whole);
});

it('does not take an empty LevelDB, which an earlier release made for want of CURRENT, for the home', async () => {
  const home = await migrated();
  fs.rmSync(join(home.table, 'CURRENT'));
  const empty = new ClassicLevel(home.table);
  await empty.open();
  await empty.close();
  expectRefusal(await afterHarm(home, '.', () => {}), "HOME/table/CURRENT is an earlier Keelson's");
});

describe.each(NAMES.map((name) => [name.replace(/^blobs.*/, 'a blob'), name]))('%s', (kind, name) => {
  it.each(['deleted', 'truncated', 'altered'])(
    '%s: the home is whole, or refused untouched',
    async (harm) => {
      const outcome = await afterHarmTo(name, (path) => HARMS[harm](path, `${kind} ${harm}`));
      if (/LOCK|LOG/.test(name)) expect(outcome.content).toEqual(whole);
      // A manifest that lost its last edit names a log that is gone, and the refusal names both.
      else expectRefusal(outcome, `HOME/${name}`);
    },
  );
});

it('notices a changed byte all through a log and a manifest, and in the footer of a sorted table', () => {
  const { table, directory } = copy();
  for (const name of [nameOf('.log'), NAMES.find((each) => each.includes('MANIFEST')), nameOf('.ldb')]) {
    const path = join(directory, name);
    const { size } = fs.statSync(path);
    for (let at = name.endsWith('.ldb') ? size - 60 : 0; at < size; at += at < 20 || at > size - 60 ? 1 : 7) {
      alterByte(path, at, 0x10);
      expect(() => checkLevelDb(table), `${name} at ${at}`).toThrow(path);
      alterByte(path, at, 0x10);
    }
  }
});

it('notices a log that has lost whole records', async () => {
  const keepFirst = (path) => fs.truncateSync(path, 7 + fs.readFileSync(path).readUInt16LE(4));
  for (const harm of [keepFirst, HARMS.emptied])
    expectRefusal(await afterHarmTo(nameOf('.log'), harm), `HOME/${nameOf('.log')} has lost its end`);
});

it.each([
  [
    'a buffer of a long record',
    (first) => Buffer.concat([first.subarray(0, 4), Buffer.from([0, 32, 1]), Buffer.alloc(4089, 7)]),
  ],
  ['zeros', () => Buffer.alloc(300)],
])('opens whole when a crash has left %s at the end of the log', async (_what, tailOf) => {
  const tear = (path) => fs.appendFileSync(path, tailOf(fs.readFileSync(path)));
  expect((await afterHarmTo(nameOf('.log'), tear)).content).toEqual(whole);
});
