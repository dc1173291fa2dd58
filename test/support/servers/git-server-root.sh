#!/bin/bash
# A tree to run Git's servers in: lighttpd for git-http-backend, and OpenSSH.
# Usage: git-server-root.sh OUT [DEBIAN_MIRROR]
set -euo pipefail
root=$1/root
shift

mmdebstrap --mode=root --variant=extract --format=directory \
  --include='base-files dash git lighttpd lighttpd-mod-openssl openssh-server' \
  --keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
  trixie "$root" "$@"

mkdir -p "$root"/{dev,run/sshd,srv,var/tmp}
# Git serves only what its user owns, and the tests write the repositories as root.
cat >"$root/etc/passwd" <<'END'
git:*:0:0::/srv:/usr/bin/git-shell
sshd:*:100:65534::/run/sshd:/usr/sbin/nologin
END
