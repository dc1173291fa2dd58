# shellcheck shell=bash
# What kubeadm and the bare script both need on a host: programs, containerd, and a pod network of static routes.
# The caller sets: version, mirror, registry, arch, pause_image, address, addresses, and each program's _version.
# shellcheck disable=SC2154

GITHUB=$mirror/github.com
BIN=/usr/local/bin

# download URL PROGRAM. By renaming, since the program may be running.
download() {
  curl -fsS --output "$BIN/.$2" "$1"
  chmod +x "$BIN/.$2"
  mv "$BIN/.$2" "$BIN/$2"
}

download_kubernetes() {
  local program
  for program; do
    download "$mirror/dl.k8s.io/release/v$version/bin/linux/$arch/$program" "$program" &
  done
  wait
}

# unit NAME ARGUMENT...
unit() {
  printf '[Service]\nExecStart=%s\nRestart=always\nRestartSec=1\nDelegate=yes\nKillMode=process\n' "$BIN/$*" \
    >"/etc/systemd/system/$1.service"
}

route_pods() {
  local peer
  sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
  for peer in "${addresses[@]}"; do
    [[ $peer == "$address" ]] || ip route replace "10.42.${peer##*.}.0/24" via "$peer"
  done
  cat >/etc/cni/net.d/10-pods.conflist <<END
{
  "cniVersion": "1.0.0",
  "name": "pods",
  "plugins": [
    {"type": "bridge", "isDefaultGateway": true, "ipam": {"type": "host-local", "subnet": "10.42.${address##*.}.0/24"}}
  ]
}
END
}

# Its downloads go on in the background, until the next `wait`.
prepare_runtime() {
  mkdir -p /opt/cni/bin /etc/cni/net.d "/etc/containerd/certs.d/$registry"
  curl -fsS "$GITHUB/containerd/containerd/releases/download/v$containerd_version/containerd-$containerd_version-linux-$arch.tar.gz" |
    tar -xzC /usr/local &
  curl -fsS "$GITHUB/containernetworking/plugins/releases/download/v$cni_plugins_version/cni-plugins-linux-$arch-v$cni_plugins_version.tgz" |
    tar -xzC /opt/cni/bin &
  download "$GITHUB/opencontainers/runc/releases/download/v$runc_version/runc.$arch" runc &
  printf 'server = "%s"\n[host."%s"]\n' "http://$registry"{,} >"/etc/containerd/certs.d/$registry/hosts.toml"
  cat >/etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$pause_image"
restrict_oom_score_adj = true
cni.bin_dir = "/opt/cni/bin"
registry.config_path = "/etc/containerd/certs.d"
containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
containerd.runtimes.runc.options.SystemdCgroup = true
END
  unit containerd
  route_pods
}
