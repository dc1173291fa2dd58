// Makes images from files on this machine, and pushes them to the running lab's registry.
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { chmod, copyFile, mkdir, mkdtemp, rm, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { ARCH } from '../../../infra/lab/cache.ts';
import { inLabNetwork } from '../../../infra/lab/network.ts';
import { requireRecord } from '../../../infra/lab/record.ts';
import { run } from '../../../infra/lab/run.ts';

const OCI = 'application/vnd.oci.image';
const PATH = 'PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
const CA_BUNDLE = '/etc/ssl/certs/ca-certificates.crt';

export interface ProgramImage {
  tag: string;
  /** `uid:gid`. Root by default. */
  user?: string;
  /** Where the program is in the image. `/usr/local/bin/NAME` by default. */
  entrypoint?: string;
  /** More files: each path in the image, with the file to copy there. */
  files?: Record<string, string>;
}

interface Descriptor {
  mediaType: string;
  digest: string;
  size: number;
}

function curl(...args: string[]): Promise<string> {
  return run("push to the lab's registry", inLabNetwork(['curl', '-fsS', '--noproxy', '*', ...args]));
}

async function pushBlob(repositoryUrl: string, file: string, mediaType: string): Promise<Descriptor> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(file), hash);
  const digest = `sha256:${hash.digest('hex')}`;
  const headers = await curl('--include', '--request', 'POST', `${repositoryUrl}/blobs/uploads/`);
  await curl('--upload-file', file, `${/^location: (\S+)/im.exec(headers)?.[1]}&digest=${digest}`);
  return { mediaType, digest, size: (await stat(file)).size };
}

async function pushManifest(
  url: string,
  tag: string,
  config: Descriptor,
  layers: Descriptor[],
): Promise<void> {
  const mediaType = `${OCI}.manifest.v1+json`;
  const manifest = JSON.stringify({ schemaVersion: 2, mediaType, config, layers });
  await curl('-XPUT', '-H', `Content-Type: ${mediaType}`, '-d', manifest, `${url}/manifests/${tag}`);
}

/** Pushes one layer that is no image, such as manifests or a chart. */
export async function publishArtifact(
  reference: `${string}:${string}`,
  layer: { mediaType: string; content: Buffer },
  config: { mediaType: string; content: object },
): Promise<void> {
  const [name, tag = ''] = reference.split(':');
  const url = `http://${requireRecord().lab.registry}/v2/${name}`;
  const stage = await mkdtemp(join(tmpdir(), 'keelson-artifact-'));
  try {
    await writeFile(join(stage, 'layer'), layer.content);
    await writeFile(join(stage, 'config'), JSON.stringify(config.content));
    const layers = [await pushBlob(url, join(stage, 'layer'), layer.mediaType)];
    await pushManifest(url, tag, await pushBlob(url, join(stage, 'config'), config.mediaType), layers);
  } finally {
    await rm(stage, { recursive: true, force: true });
  }
}

/** The same files give the same archive, and so the same digest. */
async function packLayer(stage: string, files: Record<string, string>): Promise<string> {
  const root = join(stage, 'root');
  await mkdir(join(root, 'tmp'), { recursive: true });
  await chmod(join(root, 'tmp'), 0o1777);
  for (const [path, source] of Object.entries(files)) {
    await mkdir(dirname(join(root, path)), { recursive: true });
    await copyFile(source, join(root, path));
  }
  const layer = join(stage, 'layer');
  const uniform = ['--owner=0', '--group=0', '--mode=a+rx', '--mtime=@0', '--sort=name'];
  await run('pack an image', { file: 'tar', args: [...uniform, '-C', root, '-cf', layer, '.'] });
  return layer;
}

/** Pushes uncompressed tar files, lowest first, as an image with the given OCI `config`. Returns its reference. */
export async function publishImage(reference: string, layerFiles: string[], config: object): Promise<string> {
  const [name, tag = 'latest'] = reference.split(':');
  const { registry } = requireRecord().lab;
  const url = `http://${registry}/v2/${name}`;
  const stage = await mkdtemp(join(tmpdir(), 'keelson-image-'));
  try {
    const layers = await Promise.all(layerFiles.map((file) => pushBlob(url, file, `${OCI}.layer.v1.tar`)));
    const settings = {
      architecture: ARCH,
      os: 'linux',
      config: { Env: [PATH], ...config },
      rootfs: { type: 'layers', diff_ids: layers.map((layer) => layer.digest) },
    };
    await writeFile(join(stage, 'config'), JSON.stringify(settings));
    await pushManifest(url, tag, await pushBlob(url, join(stage, 'config'), `${OCI}.config.v1+json`), layers);
    return `${registry}/${name}:${tag}`;
  } finally {
    await rm(stage, { recursive: true, force: true });
  }
}

/** Wraps a static program in an image that also has `/tmp` and the public CAs. Returns its reference. */
export async function publishProgram(name: string, binary: string, image: ProgramImage): Promise<string> {
  const { tag, user, entrypoint = `/usr/local/bin/${basename(name)}` } = image;
  const stage = await mkdtemp(join(tmpdir(), 'keelson-layer-'));
  try {
    const files = {
      [entrypoint]: binary,
      [CA_BUNDLE]: join(requireRecord().hostRoot, CA_BUNDLE),
      ...image.files,
    };
    const layer = await packLayer(stage, files);
    return await publishImage(`${name}:${tag}`, [layer], { User: user, Entrypoint: [entrypoint] });
  } finally {
    await rm(stage, { recursive: true, force: true });
  }
}
