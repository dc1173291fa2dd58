// A one-node cluster that the real kubeadm builds on a lab host, with no help from Keelson.
import { ARCH } from '../../infra/lab/cache.ts';
import type { Lab } from '../../infra/lab/index.ts';
import { QUICK_KUBERNETES_VERSION as VERSION } from '../../infra/lab/shape.ts';
import { on } from '../support/lab.ts';
import { publishKubeadm } from '../support/upstream/kubeadm.ts';

const RELEASE = `dl.k8s.io/release/v${VERSION}/bin/linux/${ARCH}`;
const PODS = '10.244.0.0/24';
const SERVICES = '10.96.0.0/16';

function installation({ mirror, registry, images, versions }: Lab): string {
  const release = (project: string, version: string): string =>
    `${mirror}/github.com/${project}/releases/download/v${version}`;
  const network = {
    cniVersion: '1.0.0',
    name: 'pods',
    plugins: [
      {
        type: 'bridge',
        isDefaultGateway: true,
        ipMasq: true,
        ipam: { type: 'host-local', ranges: [[{ subnet: PODS }]] },
      },
    ],
  };
  return `
    mkdir -p /opt/cni/bin /etc/cni/net.d '/etc/containerd/certs.d/${registry}'
    cd /usr/local/bin
    curl -fsS ${release('containerd/containerd', versions.containerd)}/containerd-${versions.containerd}-linux-${ARCH}.tar.gz | tar -xzC ..
    curl -fsS ${release('containernetworking/plugins', versions.cni_plugins)}/cni-plugins-linux-${ARCH}-v${versions.cni_plugins}.tgz | tar -xzC /opt/cni/bin
    curl -fsS -o runc ${release('opencontainers/runc', versions.runc)}/runc.${ARCH}
    curl -fsS --remote-name-all '${mirror}/${RELEASE}/{kubelet,kubeadm}'
    chmod +x runc kubelet kubeadm
    echo '${JSON.stringify(network)}' >/etc/cni/net.d/10-pods.conflist
    cat >'/etc/containerd/certs.d/${registry}/hosts.toml' <<'END'
server = "http://${registry}"
[host."http://${registry}"]
END
    cat >/etc/containerd/config.toml <<'END'
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${images.pause}"
restrict_oom_score_adj = true
cni.bin_dir = "/opt/cni/bin"
registry.config_path = "/etc/containerd/certs.d"
END
    cat >/etc/systemd/system/kubelet.service <<'END'
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS \\
  --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf
Restart=always
END
    sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
    ip route replace ${SERVICES} dev eth0
    systemd-run --unit containerd --property Type=notify --property Delegate=yes /usr/local/bin/containerd`;
}

/** The node keeps its control-plane taint, and CoreDNS is left out: the lab's is too old for kubeadm's Corefile. */
function configuration(lab: Lab, address: string): string {
  const apiVersion = 'kubeadm.k8s.io/v1beta4';
  const documents = [
    {
      apiVersion,
      kind: 'InitConfiguration',
      localAPIEndpoint: { advertiseAddress: address },
      nodeRegistration: { kubeletExtraArgs: [{ name: 'node-ip', value: address }] },
      skipPhases: ['preflight', 'addon/coredns'],
    },
    {
      apiVersion,
      kind: 'ClusterConfiguration',
      kubernetesVersion: `v${VERSION}`,
      imageRepository: `${lab.registry}/kubeadm`,
      encryptionAlgorithm: 'ECDSA-P256',
      etcd: { local: { imageTag: `${lab.versions.etcd}-0` } },
      networking: { serviceSubnet: SERVICES },
    },
    {
      apiVersion: 'kubelet.config.k8s.io/v1beta1',
      kind: 'KubeletConfiguration',
      cgroupDriver: 'cgroupfs',
      failSwapOn: false,
    },
    {
      apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
      kind: 'KubeProxyConfiguration',
      mode: 'nftables',
      clusterCIDR: PODS,
      conntrack: { maxPerCore: 0 },
    },
  ];
  return documents.map((document) => JSON.stringify(document)).join('\n---\n');
}

/** Returns the administrator's kubeconfig. */
export async function kubeadmInit(lab: Lab, host: { name: string; address: string }): Promise<string> {
  await publishKubeadm(lab, VERSION);
  await on(host.name, installation(lab));
  await on(
    host.name,
    `echo '${configuration(lab, host.address)}' >/run/kubeadm.yml
    timeout 200 kubeadm init --config /run/kubeadm.yml || { journalctl --no-pager -n 40; exit 1; }`,
  );
  return on(host.name, 'cat /etc/kubernetes/admin.conf');
}
