#!/bin/bash
# A minimal Debian 13 disk and its kernel. As in Debian's cloud images, there is no iptables.
# Usage: vm-image.sh OUT [DEBIAN_MIRROR]
set -euo pipefail
out=$1 root=$1/root
shift

packages=(
  linux-image-cloud-amd64 systemd systemd-sysv udev dbus kmod openssh-server sudo
  curl ca-certificates openssl iproute2 procps
)

# This kernel has NVMe and ext4 built in, so it needs no initrd, which is slow to make and to boot.
INITRD=No mmdebstrap --mode=root --variant=apt --format=directory --include="${packages[*]}" \
  --keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
  --dpkgopt='path-exclude=/usr/share/doc/*' \
  --dpkgopt='path-exclude=/usr/share/man/*' \
  --dpkgopt='path-exclude=/usr/share/locale/*' \
  trixie "$root" "$@"

cd "$root"
chroot . /usr/sbin/useradd --create-home --shell /bin/bash --password '*' ops
echo 'ops ALL=(ALL) NOPASSWD: ALL' >etc/sudoers.d/ops
chmod 440 etc/sudoers.d/ops
echo '/dev/nvme0n1 / ext4 defaults 0 0' >etc/fstab
chroot . /usr/bin/systemctl --root=/ --quiet enable systemd-networkd
# Each machine gets its own.
rm -f etc/{hostname,hosts,resolv.conf,machine-id,apt/sources.list} var/lib/dbus/machine-id etc/ssh/ssh_host_*

# Work that a first boot would do, and that is slow under emulation.
chroot . /usr/bin/journalctl --update-catalog
touch etc/.updated var/.updated

# So that a machine is the same at any hour.
for timer in usr/lib/systemd/system/*.timer; do
  ln -s /dev/null "etc/systemd/system/${timer##*/}"
done

cd "$out"
cp "$root"/boot/vmlinuz-* kernel
# kubelet evicts pods when a disk is nearly full. The file is sparse.
mke2fs -q -t ext4 -E lazy_itable_init=0 -d "$root" disk.img 16G
rm -rf --one-file-system "$root"
