#!/bin/bash
# Debian's Docker, with its containerd and runc, unpacked but never installed.
# Usage: docker-programs.sh OUT [DEBIAN_MIRROR]
set -euo pipefail

mmdebstrap --mode=root --variant=extract --format=directory --include=base-files,docker.io,docker-cli \
  --keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
  trixie "$1/root" "${@:2}"
