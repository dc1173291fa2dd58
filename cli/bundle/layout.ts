// One image as an OCI image layout, in a folder and as a tar.

import { createWriteStream } from 'node:fs';
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { z } from 'zod';
import { sha256 } from '../../shared/base/digest.ts';
import { readTar, writeTar } from './file.ts';

const BLOBS = 'blobs/sha256';
const INDEX_TYPE = 'application/vnd.oci.image.index.v1+json';

const descriptorSchema = z.object({
  mediaType: z.string(),
  digest: z.string().regex(/^sha256:[0-9a-f]{64}$/),
  size: z.number(),
});
type Descriptor = z.infer<typeof descriptorSchema>;

async function readJson(...path: string[]): Promise<unknown> {
  return JSON.parse(await readFile(join(...path), 'utf8'));
}

function indexOf(manifests: object[]): string {
  return JSON.stringify({ schemaVersion: 2, mediaType: INDEX_TYPE, manifests });
}

async function manifestIn(layout: string): Promise<Descriptor> {
  return z.object({ manifests: z.tuple([descriptorSchema]) }).parse(await readJson(layout, 'index.json'))
    .manifests[0];
}

/** A registry hands out an image that has one architecture, whichever was asked for. */
export async function architectureIn(layout: string): Promise<string> {
  const blob = ({ digest }: Descriptor): Promise<unknown> => readJson(layout, BLOBS, digest.slice(7));
  const { config } = z.object({ config: descriptorSchema }).parse(await blob(await manifestIn(layout)));
  return z.object({ architecture: z.string() }).parse(await blob(config)).architecture;
}

/** containerd will import it under `name`. Returns the digest of its manifest. */
export async function archiveLayout(layout: string, name: string, archive: string): Promise<string> {
  const manifest = await manifestIn(layout);
  await writeFile(
    join(layout, 'index.json'),
    indexOf([{ ...manifest, annotations: { 'io.containerd.image.name': name } }]),
  );
  const blobs = (await readdir(join(layout, BLOBS))).sort().map((blob) => `${BLOBS}/${blob}`);
  await writeTar(
    archive,
    ['oci-layout', 'index.json', ...blobs].map((file) => [file, join(layout, file)]),
  );
  return manifest.digest;
}

/** Makes one image with several architectures out of an archive for each. */
export async function mergeArchives(
  archives: { path: string; architecture: string }[],
  layout: string,
): Promise<void> {
  await mkdir(join(layout, BLOBS), { recursive: true });
  const manifests: object[] = [];
  for (const { path, architecture } of archives) {
    for await (const { name, chunks } of readTar(path)) {
      if (!/^(oci-layout|index\.json|blobs\/sha256\/[0-9a-f]{64})$/.test(name))
        throw new Error(
          `An image in the bundle holds ${JSON.stringify(name)}, which is no part of an OCI layout.`,
        );
      await pipeline(chunks, createWriteStream(join(layout, name)));
    }
    manifests.push({ ...(await manifestIn(layout)), platform: { os: 'linux', architecture } });
  }
  const index = indexOf(manifests);
  await writeFile(join(layout, BLOBS, sha256(index)), index);
  const descriptor = {
    mediaType: INDEX_TYPE,
    digest: `sha256:${sha256(index)}`,
    size: Buffer.byteLength(index),
  };
  await writeFile(join(layout, 'index.json'), indexOf([descriptor]));
}
