#!/bin/bash
# Installs a virtual machine: a copy of the image, with a new identity. Nothing is mounted.
# Usage: create-vm-disk.sh DISK IMAGE NAME ADDRESS GATEWAY PUBLIC_KEY_FILE MIRROR
set -euo pipefail
umask 022
disk=$1 image=$2 name=$3 address=$4 gateway=$5 public_key=$6 mirror=$7

mkdir -p "$disk"/files/etc/{apt,ssh,systemd/network}
cp --sparse=always --reflink=auto "$image/disk.img" "$disk/disk.img"
cd "$disk/files"

echo "$name" >etc/hostname
printf '%s\n' '127.0.0.1 localhost' '::1 localhost' "127.0.1.1 $name" >etc/hosts
echo "nameserver $gateway" >etc/resolv.conf
echo "deb [trusted=yes] $mirror/debian ./" >etc/apt/sources.list
tr -d - </proc/sys/kernel/random/uuid >etc/machine-id
printf '%s\n' '[Match]' 'Driver=virtio_net' '[Network]' "Address=$address/24" "Gateway=$gateway" \
  >etc/systemd/network/10-lab.network
for type in ed25519 ecdsa; do
  ssh-keygen -q -t "$type" -N '' -C "$name" -f "etc/ssh/ssh_host_${type}_key"
done
install -D -m 644 "$public_key" home/ops/.ssh/authorized_keys

{
  echo 'mkdir /home/ops/.ssh'
  find . -type f -printf 'cd /%h\nwrite %p %f\n'
  for path in /home/ops/.ssh{,/authorized_keys}; do
    printf 'set_inode_field %s %s 1000\n' "$path" uid "$path" gid
  done
} >../commands
# debugfs exits with 0 whatever happens. When all is well, its standard error holds only its version.
debugfs -w -f ../commands ../disk.img 2>../errors >/dev/null
if grep -v '^debugfs [0-9]' ../errors >&2; then exit 1; fi
cd ..
rm -r files commands errors
