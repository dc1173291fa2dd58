import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DynamoDBClient, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { expect, it, onTestFinished, vi } from 'vitest';
import { TABLE_NAME } from '../../../../infra/embedded/database.ts';
import { runningEngine, socketTransport } from '../../../../infra/embedded/launcher.ts';
import { localClientConfig } from '../../../../infra/embedded/sockets.ts';
import { KeelsonClient } from '../../../../shared/contract/client.ts';
import { failure, nodes, PATIENTLY, SSH_KEY, workspace } from '../../../support/workspace.ts';
import { alterByte, filesOf, itemsOf } from './home-files.ts';

it('backs a running home up, names its damage, and restores it', async () => {
  const { keelson, write, home, directory, stopEngines } = workspace();
  write('phrase', 'a long enough passphrase\n');
  write('other', 'another long passphrase\n');
  const backup = ['home', 'backup', '-o', 'copy', '--passphrase-file', 'phrase'];
  const restore = (phrase) => keelson('home', 'restore', '-f', 'copy', '--passphrase-file', phrase);
  expect(await keelson(...backup)).toMatchObject(failure('There is no home'));

  await keelson('up', '--yes', '-f', 'edge.yml');
  const runs = (await keelson('executions', 'edge', '--json')).stdout;
  const { pid } = await runningEngine(home);
  expect(await keelson(...backup)).toMatchObject({ code: 0, stdout: 'copy\n' });
  expect((await runningEngine(home)).pid).toBe(pid);
  const copy = join(directory, 'copy');
  expect([fs.statSync(copy).mode & 0o777, fs.readdirSync(home.backingUp)]).toEqual([0o600, []]);
  expect(await keelson(...backup)).toMatchObject(failure('replaces no file'));

  await stopEngines();
  fs.rmSync(join(home.table, 'CURRENT'));
  const before = filesOf(home);
  expect(await keelson('list')).toMatchObject(failure(`${home.table}/CURRENT is missing`));
  expect(await restore('phrase')).toMatchObject(failure('never overwrites'));
  expect(filesOf(home)).toEqual(before);

  fs.renameSync(home.directory, `${home.directory}.damaged`);
  expect(await restore('other')).toMatchObject(failure('The passphrase is wrong, or copy is damaged'));
  expect(await restore('phrase')).toMatchObject({ code: 0, stdout: expect.stringContaining('is restored') });
  expect((await keelson('executions', 'edge', '--json')).stdout).toBe(runs);

  const journal = join(
    home.directory,
    Object.keys(filesOf(home)).find((name) => name.endsWith('.jsonl')),
  );
  alterByte(journal, 500);
  expect(await keelson('home', 'check')).toMatchObject({ code: 1, stdout: expect.stringContaining(journal) });
  expect(await keelson('home', 'check', '--discard')).toMatchObject({ code: 0 });
  expect(fs.existsSync(journal.replace(home.directory, home.discarded))).toBe(true);
  expect(await keelson('home', 'check')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('is whole'),
  });
});

it('keeps every acknowledged write when it is killed among writes and compactions', async () => {
  const { keelson, home } = workspace();
  const acknowledged = new Map();
  for (const writes of [40, 75, 110]) {
    expect(await keelson('list')).toMatchObject({ code: 0 });
    const stored = new Map((await itemsOf(home)).map(({ sk, n }) => [sk.S, Number(n.N)]));
    for (const [sk, n] of acknowledged) expect(stored.get(sk)).toBeGreaterThanOrEqual(n);

    const { pid } = await runningEngine(home);
    const client = new DynamoDBClient({ ...localClientConfig(home.tableSocket), maxAttempts: 1 });
    let left = writes;
    const writeOn = async (sk) => {
      for (let n = (stored.get(sk) ?? 0) + 1; ; n++) {
        const Item = { pk: { S: 'X' }, sk: { S: sk }, n: { N: String(n) }, text: { S: 'x'.repeat(50_000) } };
        await client.send(new PutItemCommand({ TableName: TABLE_NAME, Item }));
        acknowledged.set(sk, n);
        if (--left === 0) process.kill(pid, 'SIGKILL');
      }
    };
    await Promise.allSettled([...'abcdef'].map(writeOn));
    expect(left).toBeLessThanOrEqual(0);
  }
});

const MOUNT = [
  '--map-root-user',
  '--mount',
  'sh',
  '-c',
  'mount -t tmpfs -o size=2m none "$0" && echo && exec cat',
];

/** A small file system that only its holder has mounted, by the path at which others reach it. */
async function smallDisk(skip) {
  const point = fs.mkdtempSync(join(tmpdir(), 'disk-'));
  onTestFinished(() => fs.rmdirSync(point));
  if (spawnSync('unshare', [...MOUNT, point]).status !== 0) skip('unshare cannot mount a file system here');
  const holder = spawn('unshare', [...MOUNT, point]);
  onTestFinished(() => void holder.stdin.end());
  await once(holder.stdout, 'data');
  return `/proc/${holder.pid}/root${point}`;
}

it('names a full disk, loses nothing to it, and goes on when there is room', async ({ skip }) => {
  const disk = await smallDisk(skip);
  const { keelson, home, stopEngines } = workspace(undefined, join(disk, 'home'));
  const filler = join(disk, 'filler');
  const fill = () => expect(() => fs.writeFileSync(filler, Buffer.alloc(3_000_000))).toThrow('ENOSPC');
  const full = `The disk that holds ${home.directory} is full`;
  await keelson('up', '--yes', '-f', 'edge.yml');
  const [first] = JSON.parse((await keelson('executions', 'edge', '--json')).stdout);

  // In the middle of a run.
  const client = new KeelsonClient(socketTransport(home));
  const { id } = await client.plan('edge', { cluster_name: 'edge', ssh_key: SSH_KEY, nodes });
  fill();
  await vi.waitFor(() => expect(client.execution('edge', id, 50)).rejects.toThrow(full), PATIENTLY);
  expect(await keelson('plan', '-f', 'edge.yml')).toMatchObject(failure(full));
  fs.rmSync(filler);
  await vi.waitFor(
    async () => expect((await client.execution('edge', id, 50)).status).toBe('FAILED'),
    PATIENTLY,
  );

  // At a start.
  await stopEngines();
  fill();
  expect(await keelson('list')).toMatchObject(failure(full));
  fs.rmSync(filler);
  expect(await keelson('plan', '-f', 'edge.yml')).toMatchObject(failure('unreachable'));
  expect(JSON.parse((await keelson('executions', 'edge', '--json')).stdout)).toContainEqual(first);
  expect(await keelson('home', 'check')).toMatchObject({ code: 0 });
});
