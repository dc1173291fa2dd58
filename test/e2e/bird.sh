#!/bin/bash
# Debian's BIRD and its libraries, unpacked but never installed.
# Usage: bird.sh OUT [DEBIAN_MIRROR]
set -euo pipefail

mmdebstrap --mode=root --variant=extract --format=directory --include=base-files,bird2 \
  --keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
  trixie "$1/root" "${@:2}"
