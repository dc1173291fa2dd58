#!/bin/bash
# Makes the lab a cgroup of its own in every hierarchy, and prints their paths.
set -euo pipefail
name=keelson-lab
# By default, a whole cgroup gets as much of a busy processor as one process beside it.
weight=4

if [[ ! -e /sys/fs/cgroup/cgroup.controllers ]]; then
  # cgroup v1 or hybrid. Nesting under the caller keeps the lab within the caller's limits.
  while IFS=: read -r _ controllers own; do
    if [[ -n $controllers ]]; then filter=(-t cgroup -O "$controllers"); else filter=(-t cgroup2); fi
    read -r target root < <(findmnt -rn "${filter[@]}" -o TARGET,FSROOT | grep '^/sys/fs/cgroup/') || continue
    parent=$target${own#"${root%/}"}
    group=${parent%/}/$name
    mkdir -p "$group"
    if [[ $controllers == *cpuset* ]]; then
      # A new cpuset is empty, and takes no process until it is filled.
      cat "$parent/cpuset.cpus" >"$group/cpuset.cpus"
      cat "$parent/cpuset.mems" >"$group/cpuset.mems"
      echo 1 >"$group/cgroup.clone_children"
    fi
    [[ ! -e $group/cpu.shares ]] || echo $((weight * 1024)) >"$group/cpu.shares"
    echo "$group"
  done </proc/self/cgroup
  exit
fi

# In v2 a cgroup with processes cannot pass controllers on, so the caller's cannot be the parent.
if [[ -d /run/systemd/system ]]; then
  # systemd owns the tree, and hands a branch to a unit for as long as that has a process.
  systemctl is-active --quiet "$name.service" ||
    systemd-run --quiet --collect --unit "$name" --description 'Keelson lab' --service-type exec \
      --property Delegate=yes --property TasksMax=infinity --property OOMPolicy=continue \
      --property CPUWeight=$((weight * 100)) sleep infinity
  group=/sys/fs/cgroup$(systemctl show --value --property ControlGroup "$name.service")
  mkdir -p "$group/keeper"
  systemctl show --value --property MainPID "$name.service" >"$group/keeper/cgroup.procs"
else
  group=/sys/fs/cgroup/$name
  mkdir -p "$group"
  [[ ! -e $group/cpu.weight ]] || echo $((weight * 100)) >"$group/cpu.weight"
fi
read -ra available <"$group/cgroup.controllers" || true
for controller in "${available[@]}"; do
  echo "+$controller" >"$group/cgroup.subtree_control"
done
echo "$group"
