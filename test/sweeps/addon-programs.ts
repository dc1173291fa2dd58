// The programs of the add-ons that Keelson offers, as images in the lab, with their manifests on its mirror.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { ARCH, ensureCondaLayer } from '../../infra/lab/cache.ts';
import { buildGoPrograms } from '../../infra/lab/go-build.ts';
import type { Lab } from '../../infra/lab/index.ts';
import { run } from '../../infra/lab/run.ts';
import { QUICK_KUBERNETES_VERSION } from '../../infra/lab/shape.ts';
import { UPSTREAMS, type Upstream, urlOf } from '../../shared/parts/manifests/catalogue.ts';
import { rowOf } from '../../shared/spec/version-table.ts';
import { publishProgram } from '../support/upstream/images.ts';
import { readUpstream } from '../support/upstream/manifests.ts';

const TRAEFIK = '3.7.1';
/** conda-forge's build needs no library, but is started by this. */
const LOADER = ARCH === 'arm64' ? '/lib/ld-linux-aarch64.so.1' : '/lib64/ld-linux-x86-64.so.2';
const METRICS_SERVER = '0.8.1';
const LOCAL_PATH = '0.0.37';
const LOCAL_PATH_MODULE = 'github.com/rancher/local-path-provisioner';

async function build(name: string, version: string, path: string): Promise<string> {
  return join(await buildGoPrograms({ label: name, version, programs: { [name]: path } }), name);
}

async function mirror(lab: Lab, upstream: Upstream, read: (url: string) => Promise<string>): Promise<void> {
  const url = urlOf(upstream, rowOf(QUICK_KUBERNETES_VERSION));
  const path = join(lab.mirrorDirectory, url.replace('https://', ''));
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, await read(url));
}

export async function publishTraefik(): Promise<string> {
  const layer = await ensureCondaLayer(`traefik-${TRAEFIK}`, [`traefik==${TRAEFIK}`], console.error);
  return publishProgram('library/traefik', join(layer, 'env/bin/traefik'), {
    tag: `v${TRAEFIK}`,
    files: { [LOADER]: LOADER },
  });
}

export async function publishMetricsServer(lab: Lab): Promise<string> {
  const program = await build(
    'metrics-server',
    METRICS_SERVER,
    'sigs.k8s.io/metrics-server/cmd/metrics-server',
  );
  await mirror(lab, UPSTREAMS.metrics, readUpstream);
  return publishProgram('metrics-server', program, { tag: `v${METRICS_SERVER}` });
}

/** Its Go module holds the manifest too, which Keelson checks against the pinned digest. */
export async function publishLocalPath(lab: Lab): Promise<string> {
  const program = await build('local-path-provisioner', LOCAL_PATH, LOCAL_PATH_MODULE);
  const args = ['mod', 'download', '-json', `${LOCAL_PATH_MODULE}@v${LOCAL_PATH}`];
  const { Dir } = JSON.parse(await run("find the provisioner's module", { file: 'go', args }));
  await mirror(lab, UPSTREAMS.localPath, () => readFile(join(Dir, 'deploy/local-path-storage.yaml'), 'utf8'));
  return publishProgram('rancher/local-path-provisioner', program, { tag: `v${LOCAL_PATH}` });
}
