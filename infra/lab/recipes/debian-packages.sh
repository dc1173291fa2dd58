#!/bin/bash
# An apt source with the packages that hosts ask for, and all that those depend on.
# Usage: debian-packages.sh OUT [DEBIAN_MIRROR]
set -euo pipefail
export archive=$1/mirror/debian
shift

packages=(iptables ipset conntrack nftables ethtool kmod socat ipvsadm apparmor ufw firewalld)

mkdir -p "$archive"
# shellcheck disable=SC2016 # mmdebstrap's shell expands it.
mmdebstrap --mode=root --variant=extract --format=null --include="${packages[*]}" \
  --keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
  --extract-hook='cp "$1"/var/cache/apt/archives/*.deb "$archive"' \
  trixie - "$@"

cd "$archive"
for file in *.deb; do
  # apt writes an epoch's colon as %3a, which a web server would decode.
  name=${file//%/_}
  [[ $name == "$file" ]] || mv "$file" "$name"
  dpkg-deb --field "$name"
  printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' \
    "$name" "$(stat -c %s "$name")" "$(sha256sum "$name" | head -c 64)"
done >Packages
printf 'Label: Keelson lab\nDate: %s\nSHA256:\n %s %s Packages\n' \
  "$(date -Ru)" "$(sha256sum Packages | head -c 64)" "$(stat -c %s Packages)" >Release
