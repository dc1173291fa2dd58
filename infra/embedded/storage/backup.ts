// A home as a tar of its own files.
import { closeSync, createReadStream, existsSync, openSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { type Pack, pack } from 'tar-stream';
import type { Home } from '../home.ts';
import { formatWebhookFile, readWebhookFile } from '../webhook-file.ts';
import { ALTERED, DamageError } from './faults.ts';
import { FROZEN_RECORDS, type Frozen } from './freeze.ts';
import { formatHead, headPath } from './head.ts';
import { digestOfKey, readKey, WRONG_KEY } from './key.ts';
import { recordsPath, scanRecords, seedOf } from './record-file.ts';
import { checkContent } from './register.ts';

function checkRecords(home: Home, { folder, head }: Frozen): void {
  const file = openSync(join(folder, FROZEN_RECORDS), 'r');
  try {
    const end = scanRecords(file, seedOf(head), () => {});
    if (end < head.length)
      throw new DamageError(recordsPath(home.table, head), `${ALTERED}, from byte ${end}`);
  } finally {
    closeSync(file);
  }
}

async function fill(tar: Pack, home: Home, frozen: Frozen): Promise<void> {
  const { folder, head, files } = frozen;
  const headerOf = (path: string): { name: string; mode: number } => ({
    name: relative(home.directory, path),
    mode: 0o600,
  });
  const add = (path: string, content: Buffer | string): Promise<void> =>
    new Promise((resolve, reject) => {
      tar.entry(headerOf(path), content, (error) => (error ? reject(error) : resolve())).on('error', reject);
    });

  const key = readKey(home.key);
  if (digestOfKey(key) !== head.keyDigest) throw new DamageError(home.key, WRONG_KEY);
  checkRecords(home, frozen);
  await add(home.key, key);
  await add(headPath(home.table), formatHead(head));
  const records = recordsPath(home.table, head);
  if (head.length === 0) await add(records, '');
  else
    await pipeline(
      createReadStream(join(folder, FROZEN_RECORDS), { end: head.length - 1 }),
      tar.entry({ ...headerOf(records), size: head.length }) as unknown as NodeJS.WritableStream,
    );
  for (const [position, { name, sum }] of files.entries()) {
    const path = join(home.directory, name);
    const content = await readFile(join(folder, String(position)));
    checkContent(path, content, sum);
    await add(path, content.subarray(0, sum.size));
  }
  if (existsSync(home.webhookUrl))
    await add(home.webhookUrl, formatWebhookFile(readWebhookFile(home.webhookUrl)));
}

/** It fails on a damaged file, so that no backup holds one. */
export function packHome(home: Home, frozen: Frozen): Readable {
  const tar = pack();
  fill(tar, home, frozen).then(
    () => tar.finalize(),
    (error: Error) => tar.destroy(error),
  );
  return tar as unknown as Readable;
}
