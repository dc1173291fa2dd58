#!/bin/bash
# Debian's programs for the suite's images, unpacked but never installed.
# Usage: packages.sh OUT [DEBIAN_MIRROR]
set -euo pipefail
out=$1
shift

packages=(
  base-files bash bind9-dnsutils busybox coreutils curl iproute2 libc-bin netcat-openbsd nginx socat
  # To compile upstream's pause.
  libc6-dev tcc
)

mmdebstrap --mode=root --variant=extract --format=directory --include="${packages[*]}" \
  --keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
  trixie "$out/root" "$@"
