// A bundle on disk: a tar of `bundle.json`, and then of each content under its SHA-256.

import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { pipeline as connect } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { extract, pack } from 'tar-stream';
import { attempt } from '../../shared/base/attempt.ts';
import { sha256 } from '../../shared/base/digest.ts';
import { messageOf } from '../../shared/base/errors.ts';
import {
  BUNDLE_PART_BYTES,
  type BundleManifest,
  bundleManifestSchema,
  type Content,
  contentsOf,
} from '../../shared/contract/bundles.ts';
import { MAX_REQUEST_BYTES } from '../../shared/contract/requests.ts';

export const MANIFEST_NAME = 'bundle.json';

export function entryNameOf({ sha256 }: Content): string {
  return `sha256/${sha256}`;
}

async function* inParts(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let held: Buffer[] = [];
  let length = 0;
  for await (const chunk of chunks) {
    held.push(chunk);
    for (length += chunk.length; length >= BUNDLE_PART_BYTES; length -= BUNDLE_PART_BYTES) {
      const all = Buffer.concat(held);
      held = [all.subarray(BUNDLE_PART_BYTES)];
      yield all.subarray(0, BUNDLE_PART_BYTES);
    }
  }
  if (length > 0) yield Buffer.concat(held);
}

export async function contentOf(path: string): Promise<Content> {
  const [whole, parts] = [createHash('sha256'), [] as string[]];
  for await (const part of inParts(createReadStream(path))) {
    whole.update(part);
    parts.push(sha256(part));
  }
  return { sha256: whole.digest('hex'), bytes: (await stat(path)).size, parts };
}

/** The same files always give the same bytes, so that a home or a host that has them is not sent them again. */
export async function writeTar(path: string, files: [name: string, source: string][]): Promise<void> {
  const tar = pack();
  const fill = async (): Promise<void> => {
    for (const [name, source] of files) {
      const { size } = await stat(source);
      await pipeline(createReadStream(source), tar.entry({ name, size, mode: 0o644, mtime: new Date(0) }));
    }
    tar.finalize();
  };
  await Promise.all([pipeline(tar, createWriteStream(path, { mode: 0o600, flush: true })), fill()]);
}

interface Entry {
  name: string;
  size: number;
  chunks: AsyncIterable<Buffer>;
}

/** Each entry has to be read before the next. */
export async function* readTar(path: string): AsyncGenerator<Entry> {
  const tar = extract();
  connect(createReadStream(path, { highWaterMark: 2 ** 20 }), tar, () => {});
  for await (const entry of tar)
    yield { name: entry.header.name, size: entry.header.size ?? 0, chunks: entry as AsyncIterable<Buffer> };
}

function damaged(path: string, reason: string): Error {
  return new Error(`${path} is damaged, or is no bundle: ${reason}. Copy it again, or make it anew.`);
}

class Mismatch extends Error {}

function explained(path: string, error: unknown): Error {
  const { code } = error as NodeJS.ErrnoException;
  if (code) return new Error(`Cannot read ${path}: ${code === 'ENOENT' ? 'there is no such file' : code}.`);
  return damaged(
    path,
    error instanceof Mismatch ? error.message : `its tar cannot be read (${messageOf(error)})`,
  );
}

export async function readManifest(path: string): Promise<BundleManifest> {
  let json = '';
  try {
    for await (const { name, size, chunks } of readTar(path)) {
      if (name === MANIFEST_NAME && size < MAX_REQUEST_BYTES) json = await text(chunks);
      break;
    }
  } catch (error) {
    throw explained(path, error);
  }
  const { data, error } = bundleManifestSchema.safeParse(attempt(() => JSON.parse(json)));
  if (data) return data;
  const [issue] = error.issues;
  if (issue?.path[0] === 'format') throw new Error(`${path}: ${issue.message}`);
  throw damaged(path, `it does not begin with a valid ${MANIFEST_NAME}`);
}

export interface Part {
  of: Content;
  index: number;
  digest: string;
  bytes: Buffer;
}

/** Each has been checked. It ends with an error unless the file is all that `manifest` lists. */
export async function* readParts(path: string, manifest: BundleManifest): AsyncGenerator<Part> {
  const expected = new Map(contentsOf(manifest).map((content) => [entryNameOf(content), content]));
  const titleOf = ({ sha256 }: Content): string | undefined =>
    manifest.files.find((file) => file.sha256 === sha256)?.url ??
    manifest.images.find((image) => image.sha256 === sha256)?.name;
  try {
    for await (const { name, chunks } of readTar(path)) {
      const of = expected.get(name);
      if (!of && name !== MANIFEST_NAME)
        throw new Mismatch(`it holds ${JSON.stringify(name)}, which it does not list`);
      const whole = createHash('sha256');
      let index = 0;
      for await (const bytes of inParts(chunks)) {
        if (!of) continue;
        const digest = sha256(bytes);
        if (digest !== of.parts[index]) throw new Mismatch(`${titleOf(of)} has changed`);
        whole.update(bytes);
        yield { of, index: index++, digest, bytes };
      }
      if (of && whole.digest('hex') !== of.sha256) throw new Mismatch(`${titleOf(of)} has changed`);
      expected.delete(name);
    }
    for (const absent of expected.values()) throw new Mismatch(`${titleOf(absent)} is missing`);
  } catch (error) {
    throw explained(path, error);
  }
}
