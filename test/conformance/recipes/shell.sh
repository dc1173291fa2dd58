#!/bin/bash
# BusyBox's shell as its authors released it, as OUT/sh. Debian's build drops variables with a dash in their name, which
# four tests look for, and another test expects this shell's own wording of an error.
# Usage: shell.sh OUT PACKAGES_LAYER
set -euo pipefail
out=$1 debian=$2/root

mkdir -p "$out/work/lists/partial"
cd "$out/work"
sed -nE '1s|^deb (\[.*\] )?|deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] |p' \
  "$debian/etc/apt/sources.list" >sources.list
apt=(-o "Dir::Etc::sourcelist=$PWD/sources.list" -o Dir::Etc::sourceparts=- -o "Dir::State::lists=$PWD/lists"
  -o "Dir::Cache=$PWD" -o APT::Sandbox::User=root)
apt-get "${apt[@]}" update
apt-get "${apt[@]}" source --download-only busybox
tar -xf busybox_*.orig.tar.bz2 --strip-components=1

# Only the shell, with its default settings.
make defconfig
grep -E '^CONFIG_(ASH|SH_IS_ASH|SHELL_ASH|FEATURE_SH_|LFS|LONG_OPTS|FEATURE_FANCY_(ECHO|SLEEP)|FLOAT_DURATION|FEATURE_TEST_64)' .config >wanted
echo CONFIG_STATIC=y >>wanted
make allnoconfig
sed -i -E "/^(# )?($(cut -d = -f 1 wanted | paste -sd '|'))[ =]/d" .config
cat wanted >>.config
make oldconfig < <(yes '')
make -j "$(nproc)"

install busybox "$out/sh"
rm -r "$out/work"
