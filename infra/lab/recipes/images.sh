#!/bin/bash
# The images that every lab has. Follows image-store.sh.
# Usage: images.sh OUT ARCH DEBIAN_LAYER CONDA_LAYER NODE_LAYER
set -euo pipefail
stage=$1/stage debian=$3/root conda=$4/env node=$(realpath "$5/env")

first_version() { grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | sed -n 1p; }

# Reads from inside Debian's tree, where its absolute links lead to the right files.
add_debian_file() {
  local name=$1 file=$2
  install -d "$stage/$name/$(dirname "$file")"
  chroot "$debian" /usr/bin/busybox cat "$file" | install /dev/stdin "$stage/$name/$file"
}

# With -P, catatonit does what upstream's pause does: it reaps orphans and waits for a signal.
install -D "$debian/usr/bin/catatonit" "$stage/pause/pause"
publish pause "$(chroot "$debian" /usr/bin/catatonit --version | first_version)" \
  '"User":"65535:65535","Entrypoint":["/pause","-P"]'

install -D "$debian/usr/bin/busybox" "$stage/busybox/bin/busybox"
for applet in $("$debian/usr/bin/busybox" --list); do
  [[ $applet == busybox ]] || ln -s busybox "$stage/busybox/bin/$applet"
done
install -d -m 1777 "$stage/busybox/tmp"
install -d "$stage/busybox/etc"
printf '%s\n' root:x:0:0::/:/bin/sh nobody:x:65534:65534::/:/bin/false >"$stage/busybox/etc/passwd"
publish busybox "$("$debian/usr/bin/busybox" --help 2>&1 | first_version)" '"Cmd":["sh"]'

install -D "$conda/bin/coredns" "$stage/coredns/coredns"
publish coredns "$(basename "$conda"/conda-meta/coredns-*.json | first_version)" '"Entrypoint":["/coredns"]'

install -D "$debian/usr/sbin/haproxy" "$stage/haproxy/usr/local/sbin/haproxy"
libraries=$(chroot "$debian" /usr/bin/busybox env LD_TRACE_LOADED_OBJECTS=1 /usr/sbin/haproxy | grep -oE '/[^ ]+')
# glibc loads libgcc_s on demand when a thread exits, so the loader does not list it.
for library in $libraries $(cd "$debian" && echo lib/*/libgcc_s.so.1); do
  add_debian_file haproxy "$library"
done
publish haproxy "$(chroot "$debian" /usr/sbin/haproxy -v | first_version)" \
  '"User":"99:99","StopSignal":"SIGUSR1","Cmd":["haproxy","-f","/usr/local/etc/haproxy/haproxy.cfg"]'

# Like the stock Alpine image, it has a BusyBox shell and a user named node.
cp -a "$stage/busybox" "$stage/node"
echo node:x:1000:1000::/home/node:/bin/sh >>"$stage/node/etc/passwd"
install -d "$stage/node/home/node"
install -D "$node/bin/node" "$stage/node/usr/local/bin/node"
# conda's libraries go where the program looks for them, in ../lib. The C library is Debian's.
for library in $(ldd "$node/bin/node" | grep -oE '/[^ ]+'); do
  if [[ $library == "$node"/* ]]; then
    install -D -t "$stage/node/usr/local/lib" "$library"
  else
    add_debian_file node "$library"
  fi
done
publish node "$("$node/bin/node" --version | first_version)" '"Cmd":["node"]'

finish
