// Moves a backup between a host and the home. No more than one part is in memory, and a later call goes on from there.

import { createHmac } from 'node:crypto';
import { messageOf, PermanentError, TransientError } from '../../base/errors.ts';
import { assign, call } from '../../base/shell.ts';
import { outputOf, tagged } from '../../host/jobs.ts';
import partsScript from '../../host/scripts/backup-parts.sh?raw';
import { derivedKey, keyThatOpens } from '../../pki/recovery-key.ts';
import type { Session } from '../../ssh/session.ts';
import {
  type BackupCopies,
  type BackupCopy,
  type Original,
  PART_BYTES,
  partCount,
} from '../../store/backup-copies.ts';

const PART_TIMEOUT_MS = 180_000;
const MAC_BYTES = 64;

/** A host's folder of backups. */
export interface BackupFolder {
  session: Session;
  /** Shell that defines the functions of backup.sh. */
  functions: string;
}

async function run({ session, functions }: BackupFolder, command: string, input?: Buffer): Promise<string> {
  const script = [functions, assign({ part_bytes: PART_BYTES }), partsScript, 'set -eo pipefail', command];
  return outputOf(session.label, await session.run(script.join('\n'), { timeoutMs: PART_TIMEOUT_MS, input }));
}

function readPart(copies: BackupCopies, copy: BackupCopy, index: number): Promise<Buffer> {
  return copies.part(copy, index).catch((error: unknown) => {
    throw new TransientError({
      cause: `The home's copy of ${copy.name} cannot be read (${messageOf(error)}).`,
      remedy: 'Choose another snapshot, or bring the home back from a backup of it.',
    });
  });
}

export async function sealedKeysOf(copies: BackupCopies, copy: BackupCopy): Promise<string> {
  return (await readPart(copies, copy, 0)).toString('latin1').split('\n', 2)[1] ?? '';
}

/** Reads the stored parts back, and holds them to the HMAC that the host wrote when it saved the snapshot. */
async function isIntact(copies: BackupCopies, copy: BackupCopy, key: string): Promise<boolean> {
  const mac = createHmac('sha256', derivedKey(key, 'mac'));
  let tail = Buffer.alloc(0);
  for (let index = 0; index < partCount(copy); index++) {
    const read = Buffer.concat([tail, await copies.part(copy, index)]);
    mac.update(read.subarray(0, -MAC_BYTES));
    tail = read.subarray(-MAC_BYTES);
  }
  return mac.digest('hex') === tail.toString('latin1');
}

interface Fetch {
  from: BackupFolder;
  copies: BackupCopies;
  recoveryKey: string;
  /** No part but the first is begun after this. */
  deadlineMs: number;
}

async function fill(copy: BackupCopy, { from, copies, recoveryKey, deadlineMs }: Fetch): Promise<boolean> {
  const refusal = (cause: string): PermanentError =>
    new PermanentError({ host: from.session.label, cause, remedy: 'Save another snapshot.' });
  const damaged = refusal(`${copy.name} is damaged, or was changed.`);
  const discarded = refusal(`The copy of ${copy.name} was discarded while it was being made.`);
  for (let index = copy.storedParts; index < partCount(copy); index++) {
    if (index > copy.storedParts && Date.now() >= deadlineMs) return false;
    const [base64 = ''] = tagged(await run(from, call('report_part', copy.name, index)), 'part');
    const part = Buffer.from(base64, 'base64');
    if (part.length !== Math.min(PART_BYTES, copy.bytes - index * PART_BYTES)) throw damaged;
    if (!(await copies.putPart(copy, index, part))) throw discarded;
  }
  if (copy.bytes <= MAC_BYTES) throw damaged;
  const key = keyThatOpens(recoveryKey, await sealedKeysOf(copies, copy));
  if (!key) throw refusal(`${copy.name} was saved under a recovery key that this home lacks, or is damaged.`);
  if (!(await isIntact(copies, copy, key))) throw damaged;
  if (!(await copies.markWhole(copy))) throw discarded;
  return true;
}

/** False if the time was up first. An older copy goes only once this one is whole. */
export async function fetchBackup(original: Original, fetch: Fetch): Promise<boolean> {
  const { copies } = fetch;
  const copy = await copies.begin(original);
  try {
    return copy.state === 'whole' || (await fill(copy, fetch));
  } catch (error) {
    // After a lost connection it can go on. Otherwise the parts may be what fills the home's disk.
    if (!(error instanceof TransientError)) await copies.giveUp(copy);
    throw error;
  } finally {
    await copies.prune(Date.now());
  }
}

/** The file, in a host's folder of backups, that a run sends a copy to. No listing shows it. */
export function incomingFile(runId: string): string {
  return `.incoming-${runId}`;
}

interface Delivery {
  to: BackupFolder;
  copies: BackupCopies;
  file: string;
  deadlineMs: number;
}

/** False if the time was up first. The host checks the file when it opens it. */
export async function sendBackup(
  copy: BackupCopy,
  { to, copies, file, deadlineMs }: Delivery,
): Promise<boolean> {
  const received = Number(tagged(await run(to, call('report_received', file, copy.bytes)), 'received')[0]);
  if (received === copy.bytes) return true;
  const first = Math.floor(received / PART_BYTES);
  for (let index = first; index < partCount(copy); index++) {
    if (index > first && Date.now() >= deadlineMs) return false;
    await run(to, call('receive_part', file, index), await readPart(copies, copy, index));
  }
  return true;
}

export async function dropSentBackup(to: BackupFolder): Promise<void> {
  await run(to, 'drop_received');
}
