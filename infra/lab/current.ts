// What `lab up --current` runs: the versions that Keelson picks when a spec names none.
import { join } from 'node:path';
import { DEFAULT_KUBERNETES_VERSION, rowOf } from '../../shared/spec/version-table.ts';
import { buildProject } from './go-programs.ts';
import { cachedLayer, type Log } from './layer.ts';
import { ARCH } from './layout.ts';
import corednsImage from './recipes/coredns-image.sh?raw';
import imageStore from './recipes/image-store.sh?raw';
import { ensureGoRelease, type Runtime } from './releases.ts';

export const CURRENT_KUBERNETES_VERSION = DEFAULT_KUBERNETES_VERSION.replace(/^v/, '');

/** Older than Keelson's defaults, which could not be had whole as Go modules. The lab's spec names them. */
export const HELD_BACK = { containerd: '2.3.8', kube_router: '2.1.0' };

/** Builds the pairings of a Kubernetes version one by one, since each build uses every core. */
export async function ensureCurrent(kubernetesVersion: string, log: Log): Promise<Runtime> {
  const row = rowOf(kubernetesVersion);
  if (!row)
    throw new Error(`This Keelson has no pairings for Kubernetes ${kubernetesVersion}. Leave out --current.`);
  const { etcd, runc, cni_plugins, coredns } = row;
  const versions = { etcd, runc, cni_plugins, ...HELD_BACK };

  const mirrors: string[] = [];
  for (const project of ['etcd', 'containerd', 'runc', 'cni_plugins', 'kube_router'] as const) {
    mirrors.push(await ensureGoRelease(project, versions[project], log));
  }
  const inputs = [ARCH, await buildProject('coredns', coredns, log), coredns];
  const image = await cachedLayer(
    { name: `image-coredns-${coredns}`, script: imageStore + corednsImage, inputs },
    log,
  );
  return {
    versions,
    mirrors,
    registryStorages: [join(image, 'storage')],
    images: { coredns: `coredns/coredns:v${coredns}` },
  };
}
