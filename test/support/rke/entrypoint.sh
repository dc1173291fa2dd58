#!/bin/sh
# What the Kubernetes containers start with. In kubelet's, containerd takes the place of cri-dockerd.
set -eu

if [ -d /host/sysctl ]; then
  # A privileged container gets a writable /proc/sys. The host's keeps the machine's global values out of reach.
  mount --move /host/sysctl /proc/sys
  # Covering Docker's cgroup mounts is not enough: the pods' runc would still find them listed.
  umount --lazy /sys
  mount --move /host/sys /sys
fi

if [ "$1" = kubelet ]; then
  log=/run/cri-dockerd.log
  : >$log
  containerd --config /opt/rke-tools/containerd.toml 2>>$log &
  # The socket appears before the old pods are recovered, and kubelet would exit at its first refusal.
  until grep -q 'successfully booted' $log; do
    kill -0 $!
    sleep 0.2
  done
fi

exec "$@"
