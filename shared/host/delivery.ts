// Sends a host the files of a bundle that it lacks, a part at a time, from wherever the last attempt stopped.

import pLimit from 'p-limit';
import { TransientError } from '../base/errors.ts';
import { call } from '../base/shell.ts';
import { BUNDLE_PART_BYTES, type Content } from '../contract/bundles.ts';
import type { Session } from '../ssh/session.ts';
import { fenced, type Job, outputOf, runJob, tagged, type Writer } from './jobs.ts';
import bundleScript from './scripts/bundle.sh?raw';

/** Each holds a few parts in memory, and all share one way out. */
const inTurn = pLimit(6);
/** For the last part, and for the host to check the file. */
const AFTER_DEADLINE_MS = 120_000;

export interface Delivery {
  session: Session;
  writer: Writer;
  claim: Job['claim'];
  part(digest: string): Promise<Uint8Array>;
  deadlineMs: number;
}

/** Bytes by digest, and infinity for a file that is whole. The inbox keeps only `digests`. */
export async function keepInInbox(
  { session, writer, claim }: Pick<Delivery, 'session' | 'writer' | 'claim'>,
  digests: string[],
): Promise<Map<string, number>> {
  const script = [bundleScript, call('list_inbox', ...digests)].join('\n');
  const held = tagged(await runJob(session, writer, { name: 'inbox', script, claim }), 'held');
  // A whole file sorts after a part of it.
  const entries = held
    .sort()
    .reverse()
    .map((line): [string, number] => {
      const [name = '', bytes] = line.split(' ');
      return [name.slice(0, 64), name.endsWith('.part') ? Number(bytes) : Number.POSITIVE_INFINITY];
    });
  return new Map(entries);
}

/** False if the time ran out first, or if the connection was lost after some headway. */
export async function deliver(contents: Content[], delivery: Delivery): Promise<boolean> {
  const { session, writer, part, deadlineMs } = delivery;
  const held = await keepInInbox(
    delivery,
    contents.map(({ sha256 }) => sha256),
  );
  let partsRead = 0;

  async function* bytesOf(parts: string[]): AsyncGenerator<Uint8Array> {
    for (const digest of parts) {
      if (Date.now() > deadlineMs) return;
      yield await part(digest);
      partsRead++;
    }
  }
  const send = async ({ sha256, bytes, parts }: Content): Promise<boolean> => {
    if (Date.now() > deadlineMs) return false;
    const first = Math.floor(Math.min(held.get(sha256) ?? 0, bytes) / BUNDLE_PART_BYTES);
    const receive = call('receive', sha256, first * BUNDLE_PART_BYTES, bytes);
    const script = [fenced(writer), 'set -e', 'require_current_epoch', bundleScript, receive].join('\n');
    const options = {
      input: bytesOf(parts.slice(first)),
      timeoutMs: deadlineMs + AFTER_DEADLINE_MS - Date.now(),
    };
    const result = await session.run(script, options).catch((error: unknown) => {
      // The first few may only have been read ahead.
      if (!(error instanceof TransientError) || partsRead < 6) throw error;
    });
    return result ? tagged(outputOf(session.label, result), 'whole').length > 0 : false;
  };
  return inTurn(async () => {
    for (const content of contents)
      if (held.get(content.sha256) !== Number.POSITIVE_INFINITY && !(await send(content))) return false;
    return true;
  });
}
