#!/bin/bash
# An earlier Keelson, built from this repository's history.
# Usage: build-release.sh OUT COMMIT REPOSITORY
set -euo pipefail
out=$1 commit=$2 repository=$3

git -C "$repository" archive "$commit" | tar -x -C "$out"
cd "$out"
node scripts/setup.mjs
