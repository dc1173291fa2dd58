#!/bin/bash
# Finds out which etcd, containerd, runc and CNI plugins Debian and conda-forge gave.
# Usage: packaged-versions.sh OUT DEBIAN_LAYER CONDA_LAYER
set -euo pipefail
out=$1 debian=$2/root conda=$3/env

first_version() { grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | sed -n 1p; }

etcd=$(chroot "$debian" /usr/bin/etcd --version | first_version)
containerd=$(chroot "$debian" /usr/bin/containerd --version | first_version)
runc=$(chroot "$debian" /usr/sbin/runc --version | first_version)
# These binaries do not know their own version, but their package does.
cni=$(basename "$conda"/conda-meta/cni-plugins-*.json | first_version)

printf '{"etcd":"%s","containerd":"%s","runc":"%s","cni_plugins":"%s"}\n' \
  "$etcd" "$containerd" "$runc" "$cni" >"$out/versions.json"
