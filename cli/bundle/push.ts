import { appendFile, copyFile, mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type BundleManifest, contentsOf } from '../../shared/contract/bundles.ts';
import { registryUrl } from '../../shared/spec/access-values.ts';
import { mirrorPathOf } from '../artifacts/artifacts.ts';
import { print, printJson, tell } from '../terminal/output.ts';
import { readManifest, readParts } from './file.ts';
import { mergeArchives } from './layout.ts';
import { CopyFailed, skopeo } from './skopeo.ts';
import { inWorkFolder } from './work-folder.ts';

interface PushOptions {
  mirror?: string;
  registry?: string;
  json?: boolean;
}

async function fillMirror({ files }: BundleManifest, work: string, mirror: string): Promise<string[]> {
  const written: string[] = [];
  for (const { url, sha256 } of files) {
    const below = url.startsWith('https://') ? mirrorPathOf(url) : undefined;
    if (!below) {
      tell(`${url.split('?')[0]} has no place on a mirror, and was left out.`);
      continue;
    }
    const path = join(mirror, below);
    await mkdir(dirname(path), { recursive: true });
    await copyFile(join(work, sha256), `${path}.partial`);
    await rename(`${path}.partial`, path);
    written.push(path);
  }
  return written;
}

/** As a default registry does, it takes the place of the host in each name. */
async function fillRegistry({ images }: BundleManifest, work: string, url: string): Promise<string[]> {
  const registry = url.replace(/^http:\/\//, '');
  const layout = join(work, 'layout');
  const pushed: string[] = [];
  for (const name of new Set(images.map((image) => image.name))) {
    if (name.includes('@')) {
      tell(`${name} was left out. Its digest covers architectures that a bundle does not hold.`);
      continue;
    }
    const target = name.startsWith(`${registry}/`) ? name : name.replace(/^[^/]+/, () => registry);
    const archives = images
      .filter((image) => image.name === name)
      .map(({ sha256, architecture }) => ({ path: join(work, sha256), architecture }));
    await rm(layout, { recursive: true, force: true });
    await mergeArchives(archives, layout);
    tell(`Pushing ${target}`);
    const options = [
      '--quiet',
      '--all',
      '--retry-times=2',
      ...(registry === url ? [] : ['--dest-tls-verify=false']),
    ];
    await skopeo(['copy', ...options, `oci:${layout}`, `docker://${target}`]).catch((error: unknown) => {
      if (!(error instanceof CopyFailed)) throw error;
      throw new Error(`Cannot push ${target} (${error.message}). If it needs a login, run 'skopeo login'.`);
    });
    pushed.push(target);
  }
  return pushed;
}

export async function push(path: string, { mirror, registry, json }: PushOptions): Promise<void> {
  if (mirror === undefined && registry === undefined) throw new Error('Give --mirror, --registry or both.');
  if (mirror?.includes('://'))
    throw new Error('--mirror takes the folder that the mirror serves, and no URL.');
  const { data: url, error } = registryUrl.optional().safeParse(registry);
  if (error) throw new Error(`--registry: ${error.issues[0]?.message}`);
  const manifest = await readManifest(path);
  if (url) await skopeo(['--version']);

  // The bundle may be on a medium that cannot be written to, and /tmp is often small.
  const result = await inWorkFolder(
    join(process.env.TMPDIR || '/var/tmp', 'keelson-bundle.'),
    async (work) => {
      for (const { sha256 } of contentsOf(manifest)) await writeFile(join(work, sha256), '');
      for await (const { of, bytes } of readParts(path, manifest))
        await appendFile(join(work, of.sha256), bytes);
      return {
        files: mirror === undefined ? [] : await fillMirror(manifest, work, mirror),
        images: url ? await fillRegistry(manifest, work, url) : [],
      };
    },
  );
  if (json) printJson(result);
  else print([...result.files, ...result.images].join('\n'));
}
