#!/bin/bash
# The read-only root that every host boots from.
# Usage: host-root.sh OUT [DEBIAN_MIRROR]
set -euo pipefail
out=$1
shift

packages=(
  systemd systemd-sysv dbus openssh-server sudo
  curl ca-certificates openssl iproute2 iptables ipset nftables conntrack ethtool procps util-linux mount
  # Debian's runc links to it, where upstream's is static.
  libseccomp2
  # Software that gets in a cluster's way on real hosts. It stays off until a test starts it.
  firewalld network-manager systemd-resolved tinyproxy fish
)

mmdebstrap --mode=root --variant=apt --format=directory --include="${packages[*]}" \
  --keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
  --dpkgopt='path-exclude=/usr/share/doc/*' \
  --dpkgopt='path-exclude=/usr/share/man/*' \
  --dpkgopt='path-exclude=/usr/share/locale/*' \
  trixie "$out/root" "$@"
