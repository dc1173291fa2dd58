// Gives a host images under RKE's names, and the sidekick whose volume the Kubernetes containers start from.
import { ARCH } from '../../../infra/lab/cache.ts';
import type { Lab } from '../../../infra/lab/index.ts';
import { on } from '../lab.ts';
import { IMAGES, KUBERNETES } from './defaults.ts';
import entrypoint from './entrypoint.sh?raw';
import { commandLine, writeFiles } from './hosts.ts';
import makeImages from './make-images.sh?raw';
import type { RkeNode } from './nodes.ts';

const STAGE = '/run/rke-tools';

/** Every folder is apart from those of Docker's containerd, and of any that is installed later. */
function containerdConfig({ images, registry }: Lab): string {
  return `version = 2
root = "/var/lib/cri-dockerd"
state = "/run/cri-dockerd"
grpc.address = "/run/cri-dockerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${images.pause}"
restrict_oom_score_adj = true
netns_mounts_under_state_dir = true
cni.bin_dir = "/opt/cni/bin"
registry.mirrors."${registry}".endpoint = ["http://${registry}"]
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options.Root = "/run/cri-dockerd/runc"
`;
}

function importImages({ mirror, versions: { etcd } }: Lab, { name, roles }: RkeNode): Promise<string> {
  const programs = ['kubelet', 'kube-proxy'];
  if (roles.includes('controlplane'))
    programs.push('kube-apiserver', 'kube-controller-manager', 'kube-scheduler');
  const release = `${mirror}/dl.k8s.io/release/v${KUBERNETES}/bin/linux/${ARCH}`;
  const archive = `${mirror}/github.com/etcd-io/etcd/releases/download/v${etcd}/etcd-v${etcd}-linux-${ARCH}.tar.gz`;
  const args = [
    IMAGES.kubernetes,
    release,
    programs.join(),
    ...(roles.includes('etcd') ? [IMAGES.etcd, archive] : []),
  ];
  return on(name, commandLine(['bash', '-c', makeImages, 'make-images', ...args]));
}

async function createSidekick(lab: Lab, host: string): Promise<void> {
  const files = {
    [`${STAGE}/entrypoint.sh`]: entrypoint,
    [`${STAGE}/containerd.toml`]: containerdConfig(lab),
  };
  await writeFiles(host, files, '755');
  await on(
    host,
    `docker pull --quiet ${lab.images.busybox}
    docker tag ${lab.images.busybox} ${IMAGES.tools}
    docker create --name service-sidekick --label io.rancher.rke.container.name=service-sidekick \\
      --network none --volume /opt/rke-tools ${IMAGES.tools}
    docker cp ${STAGE}/. service-sidekick:/opt/rke-tools
    rm -r ${STAGE}`,
  );
}

export async function installImages(lab: Lab, node: RkeNode): Promise<void> {
  await Promise.all([importImages(lab, node), createSidekick(lab, node.name)]);
}
