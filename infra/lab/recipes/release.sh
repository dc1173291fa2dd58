#!/bin/bash
# One release, packed and checksummed as its makers publish it.
# Usage: release.sh OUT PROJECT VERSION ARCH PROGRAMS_DIRECTORY
set -euo pipefail
out=$1 project=$2 version=$3 arch=$4 bin=$5

enter() {
  mkdir -p "$out/mirror/$1"
  cd "$out/mirror/$1"
}
enter_github() { enter "github.com/$1/releases/download/v$version"; }

# Usage: pack ARCHIVE FOLDER_INSIDE PROGRAM...
pack() {
  tar --owner=0 --group=0 --dereference --hard-dereference --transform="s|^|$2|" -C "$bin" -c "${@:3}" |
    gzip -1 >"$1"
}

case $project in
kubernetes)
  enter "dl.k8s.io/release/v$version/bin/linux/$arch"
  for name in kubectl kubelet kube-proxy kube-apiserver kube-controller-manager kube-scheduler; do
    ln -L "$bin/$name" "$name"
    # Upstream's file holds the digest alone, with no line end.
    sha256sum "$name" | head -c 64 >"$name.sha256"
  done
  ;;
etcd)
  enter_github etcd-io/etcd
  name=etcd-v$version-linux-$arch
  pack "$name.tar.gz" "$name/" etcd etcdctl etcdutl
  sha256sum "$name.tar.gz" >SHA256SUMS
  ;;
containerd)
  enter_github containerd/containerd
  name=containerd-$version-linux-$arch.tar.gz
  pack "$name" bin/ containerd containerd-shim-runc-v2 ctr
  sha256sum "$name" >"$name.sha256sum"
  ;;
runc)
  enter_github opencontainers/runc
  cp "$bin/runc" "runc.$arch"
  cat >runc.sha256sum <<MESSAGE
-----BEGIN PGP SIGNED MESSAGE-----
Hash: SHA256

$(sha256sum "runc.$arch")
-----BEGIN PGP SIGNATURE-----

$(echo 'The lab signs nothing: this is only the envelope.' | base64)
-----END PGP SIGNATURE-----
MESSAGE
  ;;
cni_plugins)
  enter_github containernetworking/plugins
  name=cni-plugins-linux-$arch-v$version.tgz
  pack "$name" '' .
  sha256sum "$name" >"$name.sha256"
  ;;
kube_router)
  enter_github cloudnativelabs/kube-router
  name=kube-router_${version}_linux_$arch.tar.gz
  pack "$name" '' kube-router
  sha256sum "$name" >"kube-router_${version}_checksums.txt"
  ;;
esac
