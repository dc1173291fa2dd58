# shellcheck shell=bash
# What a host holds of Keelson's, by its own files: the spec may know nothing of that cluster. It follows fence.sh.
# The caller sets: units.
# shellcheck disable=SC2154

# Without the owner's file, only what nothing else writes counts: a folder's name alone does not.
holds_keelson() {
  local path
  for path in "$STATE/owner" /opt/keelson/*/receipt /etc/keelson/*/environment /etc/keelson/system/applied; do
    [[ ! -f $path ]] || return 0
  done
  for path in "${units[@]}"; do
    ! grep -qsF /etc/keelson/ "/etc/systemd/system/$path.service" || return 0
  done
  return 1
}

# Each of these outlives the data while a host is cleaned.
is_etcd_host() {
  [[ -d /etc/keelson/etcd || -e $STATE/etcd-joined || -e $STATE/etcd-join ]] ||
    grep -qsF /etc/keelson/ /etc/systemd/system/etcd.service ||
    { compgen -G '/opt/keelson/etcd-*' && compgen -G '/var/lib/etcd/restored*'; } >/dev/null
}

# It changes whenever a home claims the host, or begins a run on it.
owner_stamp() {
  { cat "$STATE/owner" "$STATE/epoch" 2>/dev/null || true; } | sha256sum | cut -d ' ' -f 1
}

# Another installation uses the same folders, units and cgroups, so cleaning would take it along.
other_installations() {
  local path process data
  for path in /etc/kubernetes/kubelet.conf /var/lib/rancher/{k3s,rke2}/agent /var/lib/k0s/* /var/snap/microk8s/current; do
    [[ ! -e $path || $path -ef /etc/keelson/kube-vip/kubeconfig ]] || echo "$path"
  done
  for path in "${units[@]}"; do
    [[ $path != keelson-* ]] || continue
    path=/etc/systemd/system/$path.service
    [[ ! -s $path ]] || grep -qF /keelson/ "$path" || echo "$path"
  done
  data=$(realpath --canonicalize-missing /var/lib/kubelet)
  grep -lsx kubelet /proc/[0-9]*/comm | while read -r process; do
    process=${process%/*}
    path=$(readlink "$process/exe") || continue
    [[ $path == "$(realpath --canonicalize-missing /opt/keelson)"/* || ! $process/root$data -ef $data ]] ||
      echo "the running $path"
  done
}

report_roles() {
  local taints=/etc/keelson/kubelet
  ! is_etcd_host || echo "::role:: etcd"
  [[ ! -d /etc/keelson/kube-apiserver ]] || echo "::role:: controlplane"
  [[ ! -d $taints ]] || grep -rqE --include taints.conf 'node-role\.kubernetes\.io/(etcd|controlplane)' "$taints" ||
    echo "::role:: worker"
}

report_data() {
  local folder
  if is_etcd_host && [[ -d /var/lib/etcd/member ]]; then
    echo "::etcd:: $(realpath /var/lib/etcd)"
  fi
  find "$STATE/snapshots/" -maxdepth 1 -name '*.backup' -printf '::backup:: %f\n'
  for folder in /var/lib/kubelet /var/lib/etcd; do
    [[ ! -L $folder || -e $folder ]] || echo "::absent:: $(readlink "$folder")"
  done
  [[ -z $(ls "$STATE/rke") ]] || echo "::has:: rke"
}

report_holdings() {
  local unit
  holds_keelson || return 0
  echo "::stamp:: $(owner_stamp)"
  echo "::owner:: $(head -n 1 "$STATE/owner" | head -c 1000)"
  echo "::epoch:: $(head -n 1 "$STATE/epoch" | head -c 100)"
  report_roles
  report_data
  for unit in "${units[@]}"; do
    # One that keeps exiting is "activating" in between, and counts throughout.
    [[ $(systemctl is-active "$unit") != @(active|activating) ]] || echo "::running:: $unit"
  done
  other_installations | sed 's/^/::other:: /'
  return 0
} 2>/dev/null
