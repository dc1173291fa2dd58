#!/bin/bash
# Runs on a host: imports Docker images that stand on their own, from the mirror and the host's programs.
# Usage: make-images.sh KUBERNETES_IMAGE RELEASE_URL PROGRAMS [ETCD_IMAGE ETCD_ARCHIVE_URL]
set -euo pipefail
kubernetes_image=$1 release=$2 programs=$3 etcd_image=${4:-} etcd_archive=${5:-}
stage=/var/tmp/rke-image

begin() {
  mkdir -p "$stage"/{usr/{bin,sbin,lib,lib64,local/bin},run,var}
  install -d -m 1777 "$stage/tmp"
  ln -s usr/{bin,sbin,lib,lib64} "$stage"
  ln -s /run "$stage/var/run"
}

add_with_libraries() {
  local libraries
  mapfile -t libraries < <(ldd "$@" | grep -oP '\s\K/\S+' | sort -u)
  cp --dereference --parents -t "$stage" "$@" "${libraries[@]}"
}

finish() {
  tar -cC "$stage" . | docker import --change 'ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin' - "$1"
  rm -r "$stage"
}

begin
add_with_libraries /usr/bin/{sh,grep,mount,umount,nsenter,sleep,containerd,containerd-shim-runc-v2} \
  /usr/sbin/{runc,conntrack,nft,xtables-nft-multi}
# These libraries are for kubelet, the CNI plugins and iptables' extensions.
cp -a --parents -t "$stage" /usr/lib/*/{xtables,lib{m,dl,rt,pthread,resolv}.so.?} \
  /etc/{protocols,passwd,group,os-release} /usr/lib/os-release
for name in ip{,6}tables{,-save,-restore}; do
  ln -s xtables-nft-multi "$stage/usr/sbin/$name"
done
curl -fsS --output-dir "$stage/usr/local/bin" --remote-name-all "$release/{$programs}"
chmod +x "$stage"/usr/local/bin/*
finish "$kubernetes_image"

[[ -n $etcd_image ]] || exit 0
begin
add_with_libraries /usr/bin/sh
curl -fsS "$etcd_archive" | tar -xzC "$stage/usr/local/bin" --strip-components=1
finish "$etcd_image"
