// The images that the suite asks for, made from upstream's sources and Debian's packages.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ensureDebianLayer } from '../../infra/lab/cache.ts';
import { cachedLayer, type Log } from '../../infra/lab/layer.ts';
import { onPath } from '../../infra/lab/requirements.ts';
import { publishImage } from '../support/upstream/images.ts';
import type { Programs } from './programs.ts';
import layersScript from './recipes/layers.sh?raw';
import packagesScript from './recipes/packages.sh?raw';
import shellScript from './recipes/shell.sh?raw';

interface Image {
  /** From recipes/layers.sh, lowest first. */
  layers: string[];
  config: { Entrypoint?: string[]; Cmd?: string[]; User?: string; StopSignal?: string };
}

const AGNHOST = ['base', 'tools', 'agnhost'];
const agnhost: Image = { layers: AGNHOST, config: { Entrypoint: ['/agnhost'], Cmd: ['pause'] } };
const nginx: Image = {
  layers: ['base', 'nginx'],
  config: { Cmd: ['nginx', '-g', 'daemon off;'], StopSignal: 'SIGQUIT' },
};

function webServer(layer: string): Image {
  return { layers: [...AGNHOST, layer], config: { ...agnhost.config, Cmd: ['test-webserver'] } };
}

/** By their names in the suite's source, which also gives their repositories and tags. */
const IMAGES: Record<string, Image> = {
  Agnhost: agnhost,
  // The signal only gives it an id of its own. With the same id, the runtime may report a pod under the other's name.
  AgnhostPrev: { ...agnhost, config: { ...agnhost.config, StopSignal: 'SIGTERM' } },
  APIServer: { layers: ['base', 'sample-apiserver'], config: { Entrypoint: ['/sample-apiserver'] } },
  BusyBox: { layers: ['base', 'shell'], config: { Cmd: ['sh'] } },
  Etcd: { layers: ['base', 'etcd'], config: { Cmd: ['etcd'] } },
  GlibcDnsTesting: { layers: ['base', 'tools'], config: { Cmd: ['bash'] } },
  Kitten: webServer('kitten'),
  Nautilus: webServer('nautilus'),
  Nginx: nginx,
  Nonewprivs: { layers: ['base', 'nonewprivs'], config: { Cmd: ['nnp'] } },
  Pause: { layers: ['base', 'pause'], config: { Entrypoint: ['/pause'], User: '65535:65535' } },
};

const REGISTRIES = [
  'buildImageRegistry',
  'cloudProviderGcpRegistry',
  'dockerLibraryRegistry',
  'gcEtcdRegistry',
  'gcRegistry',
  'invalidRegistry',
  'privateRegistry',
  'promoterE2eRegistry',
  'sigStorageRegistry',
];
const FOLDER = 'e2e';

/** What `KUBE_TEST_REPO_LIST` should hold, for every one of the suite's registries to be the lab's. */
export function registryList(registry: string): string {
  return REGISTRIES.map((name) => `${name}: ${registry}/${FOLDER}\n`).join('');
}

/** `manifest` is the text of upstream's test/utils/image/manifest.go. */
export function referenceOf(manifest: string, id: string): `${string}:${string}` {
  const [, name, tag] =
    new RegExp(`configs\\[${id}\\] = Config\\{[\\w.]+, "(.+)", "(.+)"`).exec(manifest) ?? [];
  if (!name) throw new Error(`The suite no longer has an image ${id}. Update test/conformance/images.ts.`);
  return `${FOLDER}/${name}:${tag}`;
}

async function requireCompiler(): Promise<void> {
  if (['gcc', 'make', 'bzip2'].every(onPath)) return;
  throw new Error("BusyBox's shell is built from source. Run: apt-get install gcc libc6-dev make bzip2");
}

/** Returns the folder that holds the layers. */
export async function buildLayers({ source, bin, etcd }: Programs, log: Log): Promise<string> {
  const packages = await ensureDebianLayer({ name: 'conformance-packages', script: packagesScript }, log);
  const shell = await cachedLayer(
    { name: 'conformance-shell', script: shellScript, inputs: [packages], prepare: requireCompiler },
    log,
  );
  const inputs = [packages, source, bin, etcd, shell];
  return cachedLayer({ name: 'conformance-layers', script: layersScript, inputs }, log);
}

export async function publishImages({ source }: Programs, folder: string): Promise<void> {
  const manifest = readFileSync(join(source, 'test/utils/image/manifest.go'), 'utf8');
  for (const [id, { layers, config }] of Object.entries(IMAGES)) {
    const archives = layers.map((layer) => join(folder, `${layer}.tar`));
    await publishImage(referenceOf(manifest, id), archives, config);
  }
}
