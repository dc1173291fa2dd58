#!/bin/bash
# CoreDNS under upstream's name and tag. Follows image-store.sh.
# Usage: coredns-image.sh OUT ARCH PROGRAMS_DIRECTORY VERSION
set -euo pipefail
stage=$1/stage bin=$3 version=$4

install -D "$bin/coredns" "$stage/coredns/coredns/coredns"
publish coredns/coredns "v$version" '"Entrypoint":["/coredns"]'
finish
