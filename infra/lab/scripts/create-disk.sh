#!/bin/bash
# Installs a host: its own layer over the shared root, with a new identity. Needs a mount namespace.
# Usage: create-disk.sh DISK BASE NAME ADDRESS GATEWAY PUBLIC_KEY_FILE MIRROR
set -euo pipefail
umask 022
disk=$1 base=$2 name=$3 address=$4 gateway=$5 public_key=$6 mirror=$7

mkdir -p "$disk"/{upper,work,root}
cd "$disk"
# Relative names keep commas and colons in the cache's path out of the mount options.
ln -s "$base" base
# containerd's overlays cannot stand on an overlay, so /var is a plain directory.
cp -a base/var var
mount -t overlay overlay -o lowerdir=base,upperdir=upper,workdir=work root
mount --bind var root/var
cd root

echo "$name" >etc/hostname
printf '%s\n' '127.0.0.1 localhost' '::1 localhost' "$address $name" >etc/hosts
rm -f etc/resolv.conf etc/machine-id var/lib/dbus/machine-id etc/ssh/ssh_host_*
echo "nameserver $gateway" >etc/resolv.conf
echo "deb [trusted=yes] $mirror/debian ./" >etc/apt/sources.list
tr -d - </proc/sys/kernel/random/uuid >etc/machine-id
for type in ed25519 ecdsa; do
  ssh-keygen -q -t "$type" -N '' -C "$name" -f "etc/ssh/ssh_host_${type}_key"
done

chroot . /usr/sbin/useradd --create-home --shell /bin/bash --password '*' ops
install -d -m 700 home/ops/.ssh
install -m 600 "$public_key" home/ops/.ssh/authorized_keys
chroot . /usr/bin/chown -R ops: /home/ops
echo 'ops ALL=(ALL) NOPASSWD: ALL' >etc/sudoers.d/ops
chmod 440 etc/sudoers.d/ops

chroot . /usr/bin/systemctl --root=/ --quiet disable \
  firewalld NetworkManager NetworkManager-dispatcher NetworkManager-wait-online systemd-resolved tinyproxy

# These would act on the shared kernel, or on hardware that is not there.
for unit in \
  systemd-{binfmt,modules-load,pstore,udevd,udev-trigger}.service systemd-udevd-{control,kernel}.socket \
  systemd-journald-audit.socket proc-sys-fs-binfmt_misc.automount \
  sys-kernel-{config,debug,tracing}.mount sys-fs-fuse-connections.mount dev-hugepages.mount \
  getty.target console-getty.service; do
  ln -sf /dev/null "etc/systemd/system/$unit"
done
# So that a host is the same at any hour.
for timer in usr/lib/systemd/system/*.timer; do
  ln -sf /dev/null "etc/systemd/system/${timer##*/}"
done
mkdir -p etc/systemd/journald.conf.d
printf '%s\n' '[Journal]' 'ReadKMsg=no' 'Audit=' >etc/systemd/journald.conf.d/lab.conf
