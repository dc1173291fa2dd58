import pMap from 'p-map';
import { BUNDLE_PART_BYTES, NO_BUNDLE } from '../../shared/contract/bundles.ts';
import type { KeelsonClient } from '../../shared/contract/client.ts';
import { shortId } from '../../shared/model/bundle.ts';
import { connect } from '../connect.ts';
import { print, printJson, tell } from '../terminal/output.ts';
import { type Part, readManifest, readParts } from './file.ts';

/** Sends the home the parts that it lacks, and returns the bundle's id. */
export async function uploadBundle(client: KeelsonClient, name: string, path: string): Promise<string> {
  const manifest = await readManifest(path);
  const { id, missing } = await client.call('offerBundle', { name, body: manifest });
  if (missing.length === 0) return id;
  tell(
    `Uploading up to ${(missing.length * BUNDLE_PART_BYTES) / 2 ** 20} MiB of ${path}, which the home lacks.`,
  );
  const unsent = new Set(missing);
  const send = async ({ digest, bytes }: Part): Promise<unknown> =>
    unsent.delete(digest) &&
    client.call('putBundlePart', { name, digest: id, body: { content: bytes.toString('base64') } });
  await pMap(readParts(path, manifest), send, { concurrency: 2 });
  return id;
}

/** What a request says for `--bundle FILE`, for `--no-bundle`, and for neither. */
export async function bundleChoice(
  client: KeelsonClient,
  name: string,
  { bundle }: { bundle?: string | false },
): Promise<string | undefined> {
  if (bundle === undefined) return undefined;
  return bundle === false ? NO_BUNDLE : uploadBundle(client, name, bundle);
}

export async function upload(name: string, path: string, { json }: { json?: boolean }): Promise<void> {
  const id = await uploadBundle(await connect(), name, path);
  if (json) printJson({ id });
  else print(`The home has the bundle ${shortId(id)} for ${name}.`);
}
