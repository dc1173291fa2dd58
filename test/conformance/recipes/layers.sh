#!/bin/bash
# The layers of the suite's images, as OUT/NAME.tar. images.ts says which image has which.
# Usage: layers.sh OUT PACKAGES_LAYER KUBERNETES_SOURCE SUITE_PROGRAMS ETCD SHELL_LAYER
set -euo pipefail
shopt -s inherit_errexit
out=$1 debian=$2/root source=$3 programs=$4 etcd=$5 shell=$6/sh
images=$source/test/images
stage=$out/stage

# Reads from inside Debian's tree, where its absolute links lead to the right files.
add_debian_file() {
  local layer=$1 file=$2 target=${3:-/usr${2#/usr}}
  chroot "$debian" /usr/bin/cat "$file" | install -D /dev/stdin "$stage/$layer$target"
}

add_debian_program() {
  local layer=$1 program=$2 library
  add_debian_file "$@"
  for library in $(chroot "$debian" /usr/bin/env LD_TRACE_LOADED_OBJECTS=1 "$program" | grep -oE '/[^ ]+'); do
    [[ -e $stage/base$library ]] || add_debian_file "$layer" "$library"
  done
}

base=$stage/base
install -d "$base"/{etc,root,home,run,usr/{bin,lib,lib64},var/log}
install -d -m 1777 "$base/tmp"
ln -s usr/bin usr/lib usr/lib64 "$base"
ln -s ../run "$base/var/run"
for program in bash busybox getent printenv; do
  add_debian_program base "/usr/bin/$program"
done
ln -s bash "$base/usr/bin/sh"
for applet in $(chroot "$debian" /usr/bin/busybox --list); do
  [[ -e $base/usr/bin/$applet ]] || ln -s busybox "$base/usr/bin/$applet"
done
install -m 644 "$debian/usr/lib/os-release" "$base/etc"
printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/:/bin/false >"$base/etc/passwd"
printf '%s\n' root:x:0: nogroup:x:65534: >"$base/etc/group"
echo 'hosts: files dns' >"$base/etc/nsswitch.conf"

install -D "$shell" "$stage/shell/usr/bin/sh"

for program in curl dig ip nslookup socat ss; do
  add_debian_program tools "/usr/bin/$program"
done
add_debian_program tools /usr/bin/nc.openbsd /usr/bin/nc

install -D "$programs/agnhost" "$stage/agnhost/agnhost"
ln -s agnhost "$stage/agnhost/agnhost-2"
install -d "$stage/agnhost/uploads"
install -m 644 "$images"/agnhost/porter/localhost.{crt,key} "$stage/agnhost"

for animal in kitten nautilus; do
  install -D -m 644 -t "$stage/$animal" "$images/$animal"/html/*
done

add_debian_program nginx /usr/sbin/nginx
install -d "$stage/nginx"/{etc/nginx,var/lib/nginx,var/log/nginx}
install -D -m 644 -t "$stage/nginx/usr/share/nginx/html" "$debian/usr/share/nginx/html/index.html"
cat >"$stage/nginx/etc/nginx/nginx.conf" <<'CONF'
user nobody nogroup;
error_log stderr;
events {}
http {
  access_log /dev/stdout;
  server {
    listen 80;
    root /usr/share/nginx/html;
  }
}
CONF

# Debian's tree is another layer of the cache, and must stay as it is. The mount ends with this script.
mount -t tmpfs tmpfs "$debian/tmp"
cp "$source/build/pause/linux/pause.c" "$debian/tmp"
chroot "$debian" /usr/bin/tcc -o /tmp/pause /tmp/pause.c
install -D "$debian/tmp/pause" "$stage/pause/pause"

install -D -m 6755 "$programs/nnp" "$stage/nonewprivs/usr/local/bin/nnp"
install -D "$programs/sample-apiserver" "$stage/sample-apiserver/sample-apiserver"
install -D "$etcd" "$stage/etcd/usr/local/bin/etcd"

for layer in "$stage"/*; do
  tar --owner=0 --group=0 --sort=name -C "$layer" -cf "$out/$(basename "$layer").tar" .
done
rm -r "$stage"
