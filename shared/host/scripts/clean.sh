# shellcheck shell=bash
# Removes Keelson from a host. It never deletes across a mount point, so volumes keep their data.
# The caller sets: units, outside_files, is_etcd. It puts kube-vip.sh, firewall.sh and netfilter.sh first.
# shellcheck disable=SC2154
shopt -s nullglob dotglob

read_mounts() {
  local target
  mounts=()
  while read -r _ _ _ _ target _; do
    # The kernel writes a space as \040, and printf wants \0040.
    printf -v target %b "${target//\\/\\0}"
    mounts+=("$target")
  done </proc/self/mountinfo
}

# The kernel names mount points by their real paths, and people do link /var/lib/kubelet to a larger disk.
real_path() {
  realpath --canonicalize-missing "$1"
}

unmount_below() {
  local index root
  root=$(real_path "$1")
  read_mounts
  for ((index = ${#mounts[@]} - 1; index >= 0; index--)); do
    [[ ${mounts[index]} == "$root"/* ]] || continue
    # A network volume whose server is gone would hang an ordinary unmount for good.
    timeout --signal KILL 20 umount --no-canonicalize "${mounts[index]}" 2>/dev/null ||
      umount --no-canonicalize --lazy "${mounts[index]}" 2>/dev/null || true
  done
}

# rm --one-file-system would walk into a bind mount of the same file system, so the mount table decides.
remove_tree() {
  local mount child holds_mount=""
  for mount in "${mounts[@]}"; do
    if [[ $mount == "$1" ]]; then
      echo "::kept:: $1"
      return
    fi
    [[ $mount != "$1"/* ]] || holds_mount=yes
  done
  if [[ -z $holds_mount ]]; then
    rm -rf --one-file-system "$1"
    return
  fi
  for child in "$1"/*; do
    remove_tree "$child"
  done
}

# The folder may itself be a disk that was mounted for us. Its content is ours, and the mount is not.
remove_our_folder() {
  local child
  read_mounts
  for child in "$(real_path "$1")"/*; do
    [[ ${child##*/} == lost+found || $child -ef $STATE/owner || $child -ef $STATE/epoch ]] || remove_tree "$child"
  done
  rmdir "$1" 2>/dev/null || true
}

stop_units() {
  local unit
  if [[ -f /etc/systemd/system/keelson-backup.timer ]]; then
    systemctl disable --quiet --no-reload --now keelson-backup.timer
  fi
  for unit in keelson-backup "${units[@]}"; do
    # One that was masked may still run.
    [[ -e /etc/systemd/system/$unit.service ]] || continue
    [[ ! -f /etc/systemd/system/$unit.service ]] || systemctl disable --quiet --no-reload "$unit"
    systemctl stop "$unit"
    systemctl reset-failed "$unit" 2>/dev/null || true
  done
}

pods_are_running() {
  [[ -n $(find /sys/fs/cgroup -path '*/kubepods.slice/*' -name cgroup.procs -exec cat {} + 2>/dev/null) ]]
}

stop_containers() {
  local process deadline=$((SECONDS + 10))
  systemctl kill --signal TERM kubepods.slice 2>/dev/null || true
  while ((SECONDS < deadline)) && pods_are_running; do sleep 0.2; done
  systemctl kill --signal KILL kubepods.slice 2>/dev/null || true
  systemctl stop kubepods.slice 2>/dev/null || true
  # Shims outlive containerd by design. Docker's run from elsewhere, and are left alone.
  for process in /proc/[0-9]*; do
    [[ $(readlink "$process/exe" 2>/dev/null) != "$(real_path /opt/keelson)"/containerd-* ]] ||
      kill -KILL "${process#/proc/}" 2>/dev/null || true
  done
  # Under cgroup v1, systemd does not remove what the kubelet made in hierarchies that it does not manage.
  find /sys/fs/cgroup -depth -type d -path '*/kubepods.slice*' -exec rmdir {} + 2>/dev/null || true
}

# Namespaces and sockets sit in folders shared with other runtimes. Our containers' bundles say which are ours.
remove_sandboxes() {
  local bundle path result
  for bundle in /run/keelson/containerd/io.containerd.runtime.v2.task/*/*; do
    while read -r path; do
      umount "$path" 2>/dev/null || true
      rm -f "$path"
    done < <(grep -ohsE '/run/(netns/cni-[0-9a-f-]+|containerd/s/[0-9a-f]+)' "$bundle"/{*.json,address})
  done
  # These name no owner, and a reboot orphans them. One whose namespace is gone is of no use to any runtime.
  for result in /var/lib/cni/results/cni-loopback-*; do
    path=$(grep -oE -m 1 '/[^"]*netns/[^"]+' "$result" | head -n 1) || true
    [[ -e $path ]] || rm -f "$result"
  done
  rm -f /var/lib/cni/results/keelson-*
  rmdir /var/lib/cni/results /var/lib/cni /run/containerd/s /run/containerd /run/netns 2>/dev/null || true
}

# remove_our_chains iptables|ip6tables TABLE
remove_our_chains() {
  local rules ours='(KUBE|KEELSON)-[A-Z0-9-]+' chain
  rules=$("$1-save" -t "$2" 2>/dev/null) || return 0
  # Podman uses the same port-mapping chains; the shared ones go only if nobody else has a rule in them.
  while read -r chain; do
    ours+="|$chain"
  done < <(grep -F 'name: \"keelson\"' <<<"$rules" | grep -oE 'CNI-DN-[0-9a-f]+')
  if ! grep -F 'dnat name: ' <<<"$rules" | grep -qvF 'name: \"keelson\"'; then
    ours+='|CNI-HOSTPORT-[A-Z]+'
  fi
  remove_chains "$1" "$2" "$ours"
}

remove_network() {
  local program table family link
  if ip link show kube-ipvs0 >/dev/null 2>&1; then
    for program in /opt/keelson/kube-proxy-*/bin/kube-proxy; do "$program" --cleanup 2>/dev/null || true; done
  fi
  for program in iptables ip6tables; do
    for table in filter nat mangle raw; do remove_our_chains "$program" "$table"; done
  done
  remove_sets 'keelson-.*|KUBE-.*|kube-router-.*'
  for family in ip ip6; do
    nft delete table "$family" kube-proxy 2>/dev/null || true
  done
  for link in keelson0 keelson-vxlan; do
    ip link delete "$link" 2>/dev/null || true
  done
}

remove_data() {
  local path
  for path in /var/lib/kubelet/{pods,plugins}; do
    unmount_below "$path"
  done
  if [[ -n $is_etcd ]]; then
    read_mounts
    for path in member member.replaced restored restored.partial; do
      remove_tree "$(real_path /var/lib/etcd)/$path"
    done
    rmdir /var/lib/etcd 2>/dev/null || true
  fi
  remove_our_folder /var/lib/kubelet
  if [[ -f $STATE/links ]]; then
    while read -r path; do
      [[ -L $path ]] || continue
      rmdir "$(real_path "$path")" 2>/dev/null || true
      rm "$path"
    done <"$STATE/links"
  fi
  for path in /var/log/{pods,containers,kube-audit}; do
    remove_our_folder "$path"
  done
}

remove_installation() {
  local path
  for path in /run/keelson "$STATE/containerd"; do
    unmount_below "$path"
  done
  if [[ -f $STATE/selinux ]]; then
    xargs -r -d '\n' -n 1 semanage fcontext --delete <"$STATE/selinux" || true
  fi
  if [[ -f $STATE/shared-files ]]; then
    xargs -r -d '\n' rm -f <"$STATE/shared-files"
    rmdir /opt/cni/bin /opt/cni 2>/dev/null || true
  fi
  # The kubelet writes this one, to hold up a shutdown.
  rm -f "${outside_files[@]}" /etc/systemd/logind.conf.d/99-kubelet.conf
  rmdir /etc/systemd/logind.conf.d 2>/dev/null || true
  if [[ -f $STATE/accounts ]]; then
    # Data that goes back to RKE must not stay with an id that the next account would get.
    xargs -r -I '{}' chown -R --from '{}' 0:0 /var/lib/etcd/ <"$STATE/accounts" 2>/dev/null || true
    xargs -r -n 1 userdel <"$STATE/accounts" || true
  fi
  for path in /run/keelson /etc/keelson /opt/keelson "$STATE"; do
    remove_our_folder "$path"
  done
  systemctl daemon-reload
  if systemctl is-active --quiet NetworkManager; then systemctl reload NetworkManager; fi
}

# Last, so that an interrupted cleaning is still recognised as ours to finish.
release_host() {
  rm -f "$STATE/epoch" "$STATE/owner"
  rmdir "$STATE" 2>/dev/null || true
}

clean_host() {
  # First, while kube-vip can still hand its Lease to another control plane.
  retire_kube_vip
  stop_units
  stop_containers
  remove_sandboxes
  remove_network
  close_firewall
  remove_data
  remove_installation
  release_host
}
