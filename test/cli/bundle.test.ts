import { randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import {
  contentOf,
  entryNameOf,
  MANIFEST_NAME,
  readManifest,
  readParts,
  writeTar,
} from '../../cli/bundle/file.ts';
import { uploadBundle } from '../../cli/bundle/upload.ts';
import sweepBlobs from '../../functions/events/sweep-blobs.ts';
import { BUNDLE_PART_BYTES } from '../../shared/contract/bundles.ts';
import { listedUrl } from '../../shared/model/bundle.ts';
import { fullImageName } from '../../shared/parts/images.ts';
import { chooseBundle, HeldBundle } from '../../shared/plan/bundle.ts';
import { generationOf, render, SEEDED, specWith } from '../support/fixtures.ts';
import { specAt, TestHome } from '../support/home.ts';
import { closedPort } from '../support/loopback.ts';

const folder = mkdtempSync(join(tmpdir(), 'keelson-bundle-'));
afterAll(() => rmSync(folder, { recursive: true }));

function written(content) {
  const path = join(folder, crypto.randomUUID());
  writeFileSync(path, content);
  return path;
}

async function bundleOf(contents, fields = {}) {
  const files = [];
  const entries = [];
  for (const [url, content] of Object.entries(contents)) {
    const path = written(content);
    files.push({ url: listedUrl(url), ...(await contentOf(path)) });
    entries.push([entryNameOf(files.at(-1)), path]);
  }
  const manifest = { format: 1, kubernetesVersion: 'v1.37.3', files, images: [], ...fields };
  const path = written('');
  await writeTar(path, [[MANIFEST_NAME, written(JSON.stringify(manifest))], ...entries]);
  return path;
}

async function readWhole(path) {
  const manifest = await readManifest(path);
  const parts = [];
  for await (const { bytes } of readParts(path, manifest)) parts.push(bytes);
  return { manifest, bytes: Buffer.concat(parts) };
}

describe('a bundle on disk', () => {
  it('gives back what was packed, at any size around a part', async () => {
    for (const size of [0, 1, BUNDLE_PART_BYTES - 1, BUNDLE_PART_BYTES, 2 * BUNDLE_PART_BYTES + 1]) {
      const content = randomBytes(size);
      expect((await readWhole(await bundleOf({ a: content }))).bytes.equals(content)).toBe(true);
    }
  });

  it('never gives other contents once it is cut short or a byte has changed', async () => {
    const path = await bundleOf({ a: 'a'.repeat(3000), b: 'b'.repeat(3000) });
    const [file, { bytes }] = [readFileSync(path), await readWhole(path)];
    await fc.assert(
      fc.asyncProperty(fc.nat(file.length - 1), fc.boolean(), async (at, isCut) => {
        const changed = isCut ? file.subarray(0, at) : Buffer.from(file).fill(file[at] ^ 1, at, at + 1);
        const result = await readWhole(written(changed)).catch((error) => error);
        if (result instanceof Error)
          expect(result.message).toMatch(/is damaged, or is no bundle|newer Keelson/);
        else expect(result.bytes).toEqual(bytes);
      }),
      { ...SEEDED, numRuns: 150 },
    );
  });

  it('names what is wrong with a file that is none', async () => {
    await expect(readManifest(join(folder, 'absent'))).rejects.toThrow('there is no such file');
    await expect(readManifest(folder)).rejects.toThrow('EISDIR');
    await expect(readManifest(written('nodes: []\n'))).rejects.toThrow('is no bundle');
    await expect(readManifest(await bundleOf({}, { format: 2 }))).rejects.toThrow('newer Keelson');
  });
});

it.for([
  ['busybox', 'docker.io/library/busybox:latest'],
  ['rancher/local-path:v1', 'docker.io/rancher/local-path:v1'],
  ['index.docker.io/node:22', 'docker.io/library/node:22'],
  ['localhost/a', 'localhost/a:latest'],
  ['registry:5000/a/b', 'registry:5000/a/b:latest'],
  ['example.com/a:1@sha256:ab', 'example.com/a@sha256:ab'],
])('knows %s as %s', ([image, name]) => expect(fullImageName(image)).toBe(name));

describe("a home's bundles", () => {
  let home;
  beforeAll(async () => {
    home = await TestHome.open();
  });
  afterAll(() => home.close());
  const open = (cluster, id) => HeldBundle.open(home.store.bundles, cluster, id);
  const sweepAfter = (days) =>
    sweepBlobs.handler({ time: new Date(Date.now() + days * 86_400_000).toISOString() }, home.services);

  it('takes only the parts that it lacks, and lends no cluster the bundle of another', async () => {
    const shared = randomBytes(BUNDLE_PART_BYTES + 1);
    const first = await uploadBundle(home.client, 'a', await bundleOf({ shared }));
    const put = vi.spyOn(home.services.blobs, 'put');
    const second = await uploadBundle(
      home.client,
      'a',
      await bundleOf({ shared, 'https://example.com/a.yml?token=s3cret': 'text' }),
    );

    expect(put.mock.calls.map(([, content]) => content.length < 1000)).toEqual([true, true]);
    expect(put.mock.calls.join()).not.toContain('s3cret');
    expect(await (await open('a', second)).download('https://example.com/a.yml?token=s3cret')).toBe('text');
    await expect(open('b', first)).rejects.toThrow('does not have the bundle');
    await expect(
      home.client.call('putBundlePart', { name: 'a', digest: first, body: { content: 'AAAA' } }),
    ).rejects.toThrow('no part of');
  });

  it('uses none that is half uploaded', async () => {
    const { id } = await home.client.call('offerBundle', {
      name: 'a',
      body: await readManifest(await bundleOf({ a: 'unsent' })),
    });
    await expect(open('a', id)).rejects.toThrow('does not have all of the bundle');
  });

  it('keeps those that a generation was made from, and others for a month', async () => {
    const [used, unused] = [
      await uploadBundle(home.client, 'kept', await bundleOf({ both: 'both', a: 'used' })),
      await uploadBundle(home.client, 'kept', await bundleOf({ both: 'both', a: 'unused' })),
    ];
    await home.seed('kept', specAt(await closedPort()), { bundles: [used] });

    await sweepAfter(29);
    expect(await (await open('kept', unused)).download('a')).toBe('unused');
    await sweepAfter(31);
    await expect(open('kept', unused)).rejects.toThrow('does not have');
    expect(await (await open('kept', used)).download('both')).toBe('both');
    const names = [];
    for await (const { name } of home.services.blobs.list()) names.push(name);
    expect(names.filter((name) => name.startsWith('bundles/'))).toHaveLength(3);
  });

  it("chooses the cluster's own, or the one for another version, unless it is told otherwise", async () => {
    const [own, spare, next] = [
      await uploadBundle(home.client, 'c', await bundleOf({ a: '1' })),
      await uploadBundle(home.client, 'c', await bundleOf({ a: '2' })),
      await uploadBundle(home.client, 'c', await bundleOf({ a: '3' }, { kubernetesVersion: 'v1.38.0' })),
    ];
    const release = (kubernetes) => ({ versions: { kubernetes } });
    const choose = async (version, bundle, previous = { bundle: { id: own } }) =>
      (
        await chooseBundle(
          { home: home.store, cluster: { name: 'c' }, bundle },
          { ...previous, release: release('1.37.3') },
          release(version),
        )
      )?.id;

    expect([await choose('1.37.3'), await choose('1.37.3', spare), await choose('1.38.0')]).toEqual([
      own,
      spare,
      next,
    ]);
    expect([await choose('1.37.3', 'none'), await choose('1.38.0', undefined, {})]).toEqual([
      undefined,
      undefined,
    ]);
  });

  it('refuses one that lacks a program or an image, or has another checksum', async () => {
    const spec = specWith();
    const [first, second] = render(spec).artifacts;
    const held = await open(
      'd',
      await uploadBundle(home.client, 'd', await bundleOf({ [first.url]: 'program' })),
    );

    expect(held.programFaults([first], {})).toEqual([]);
    expect(held.programFaults([first, second], {})[0].cause).toContain(`lacks ${second.url}`);
    expect(held.programFaults([first], { [first.url]: '0'.repeat(64) })[0].cause).toContain('was expected');
    expect(held.imageFaults(generationOf(spec), [{ machine: 'aarch64' }])[0].cause).toMatch(
      /lacks \S+pause:\S+ for arm64/,
    );
  });
});
