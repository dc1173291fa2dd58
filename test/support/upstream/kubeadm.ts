// Adds kubeadm to the lab's mirror, and the images that it runs to the registry, under `kubeadm/`.
import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ARCH, ensureDebianPrograms, ensureKubernetesPrograms } from '../../../infra/lab/cache.ts';
import { hostCommand, type Lab } from '../../../infra/lab/index.ts';
import { requireRecord } from '../../../infra/lab/record.ts';
import { run } from '../../../infra/lab/run.ts';
import { publishProgram } from './images.ts';

/** Each image gets nft and its libraries: kube-proxy runs the one, and the others need the C library. */
export async function publishKubeadm(lab: Lab, version: string): Promise<void> {
  const bin = join(await ensureKubernetesPrograms(version, console.error), 'env/bin');
  const etcd = join(await ensureDebianPrograms(console.error), 'root/usr/bin/etcd');
  const libraries = await run("list nft's libraries", hostCommand('c1', ['ldd', '/usr/sbin/nft']));
  const paths = ['/usr/sbin/nft', ...(libraries.match(/\/\S+/g) ?? [])];
  const files = Object.fromEntries(paths.map((path) => [path, join(requireRecord().hostRoot, path)]));
  await Promise.all([
    copyFile(
      join(bin, 'kubeadm'),
      join(lab.mirrorDirectory, `dl.k8s.io/release/v${version}/bin/linux/${ARCH}/kubeadm`),
    ),
    publishProgram('kubeadm/etcd', etcd, { tag: `${lab.versions.etcd}-0`, files }),
    ...['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kube-proxy'].map((name) =>
      publishProgram(`kubeadm/${name}`, join(bin, name), { tag: `v${version}`, files }),
    ),
  ]);
}
