import { createHash } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { mirrored, type Platform } from '../../shared/host/artifacts.ts';
import { downloadDirectly, openDownload } from '../../shared/operations/link/download.ts';
import { inventoryOf, type MirroredFile } from '../../shared/operations/mirror/inventory.ts';
import { downloadUrl } from '../../shared/spec/access-values.ts';
import type { Spec } from '../../shared/spec/schema.ts';
import { loadIncludes } from '../spec/local-files.ts';
import { directoryOf, resolveSpecFile } from '../spec/spec-file.ts';
import { formatProblems, print, printJson, table, tell } from '../terminal/output.ts';
import { type FromSource, mirrorThenUpstream, onlyFrom } from './artifact-sources.ts';

export interface ArtifactsOptions {
  file: string;
  output?: string;
  arch?: string[];
  oldGlibc?: boolean;
  from?: string;
  upstream?: boolean;
  json?: boolean;
}

const MACHINES = new Map([
  ['amd64', 'x86_64'],
  ['arm64', 'aarch64'],
]);
const DOWNLOAD_TIMEOUT_MS = 3_600_000;

export function platformsOf({ arch = ['amd64'], oldGlibc }: ArtifactsOptions): Platform[] {
  return arch.flatMap((name) => {
    const machine = MACHINES.get(name);
    if (!machine) throw new Error('--arch: It must be amd64 or arm64.');
    return [{ machine, glibc: '2.35' }, ...(oldGlibc ? [{ machine }] : [])];
  });
}

/** Below a mirror's root. Undefined for a URL that hosts do not take from the mirror. */
export function mirrorPathOf(url: string): string | undefined {
  if (mirrored(url, '.') === url) return undefined;
  const { host, pathname } = new URL(url);
  const path = host + decodeURIComponent(pathname);
  return path.split(/[/\\]/).includes('..') ? undefined : path;
}

async function digestOf(path: string): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(path), hash);
  return hash.digest('hex');
}

/** A file gets its name only once it is whole and right, so an interrupted run can be repeated. */
export async function save(spec: Spec, { url, sha256, text }: MirroredFile, path: string): Promise<void> {
  if (existsSync(path) && (await digestOf(path)) === sha256) return;
  tell(`Downloading ${url}`);
  const partial = `${path}.partial`;
  await mkdir(dirname(path), { recursive: true });
  try {
    await writeFile(
      partial,
      text ?? (await openDownload(spec, mirrored(url, spec.artifacts.mirror), DOWNLOAD_TIMEOUT_MS)),
    );
    const actual = await digestOf(partial);
    if (actual !== sha256)
      throw new Error(`${url} has the SHA-256 ${actual}, not ${sha256}. It was not kept.`);
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
}

export function sourceOf(spec: Spec, { from, upstream }: ArtifactsOptions): FromSource {
  const mirror = downloadUrl.optional().safeParse(from);
  if (!mirror.success) throw new Error(`--from: ${mirror.error.issues[0]?.message}`);
  return mirror.data || upstream ? onlyFrom(spec, mirror.data) : mirrorThenUpstream(spec);
}

export async function loadSpec({ file }: ArtifactsOptions): Promise<Spec> {
  const { ok, problems, spec } = await resolveSpecFile(file);
  for (const line of formatProblems(file, problems)) tell(line);
  if (!ok || !spec) throw new Error(`${file} has errors.`);
  const [unread] = loadIncludes(spec, directoryOf(file));
  if (unread) throw new Error(`${unread.path}: ${unread.message}`);
  return spec;
}

export async function artifacts(options: ArtifactsOptions): Promise<void> {
  const platforms = platformsOf(options);
  const spec = await loadSpec(options);
  const fromSource = sourceOf(spec, options);
  const { files, images } = await inventoryOf(spec, platforms, (url) =>
    fromSource(url, (source) => downloadDirectly(source, url)),
  );
  const { output } = options;
  for (const file of files) {
    const path = mirrorPathOf(file.url);
    if (!path)
      tell(
        `Hosts fetch ${file.url.split('?')[0]} themselves. For a site without a way there, use a local file.`,
      );
    else if (output) await fromSource(file.url, (source) => save(source, file, join(output, path)));
  }
  const listed = files.map(({ url, sha256 }) => ({
    url: url.replace(/\?.*/, ''),
    sha256,
    path: mirrorPathOf(url),
  }));
  if (options.json) return printJson({ files: listed, images });
  print(table([['SHA-256', 'FILE'], ...listed.map(({ sha256, url }) => [sha256, url])]));
  print(`\n${table([['IMAGE', 'PULLED AS'], ...images.map(({ source, target }) => [source, target])])}`);
}
