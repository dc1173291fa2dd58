# shellcheck shell=bash
# Prints one fact per line: a name, then its value. It writes nothing, unless fence_first is set and the host is
# already ours: then it first ends what an older run left running, so that the facts stay true.
# The caller sets: fence_first, internal_address, commands, units, outside_files.
# shellcheck disable=SC2154

if [[ -n $fence_first ]] && is_ours; then
  open_gate
  is_superseded || raise_epoch
  close_gate
fi

# The end of a pipeline then needs no process of its own.
shopt -s lastpipe

# Each line of standard input becomes a fact.
each() {
  local line
  while IFS= read -r line || [[ -n $line ]]; do
    [[ -z $line ]] || echo "$1 $line"
  done
}

nearest_existing() {
  local path=$1
  while [[ ! -e $path ]]; do path=$(dirname "$path"); done
  echo "$path"
}

describe_system() {
  local name module kernel release machine kibibytes
  read -r kernel release machine < <(uname -srm)
  printf '%s\n' "kernel $kernel" "kernelRelease $release" "machine $machine" "cpus $(getconf _NPROCESSORS_ONLN)"
  read -r _ kibibytes _ </proc/meminfo
  echo "memoryKibibytes $kibibytes"
  for name in apt-get dnf zypper; do
    ! command -v "$name" >/dev/null || echo "packageManager $name"
  done
  sed -n 's/^PRETTY_NAME=//p' /etc/os-release | tr -d '"' | each os
  each machineId </etc/machine-id
  each bootId </proc/sys/kernel/random/boot_id
  getconf GNU_LIBC_VERSION | cut -d ' ' -f 2 | each glibc
  [[ ! -d /run/systemd/system ]] || echo "has systemd"
  for name in "${commands[@]}"; do
    command -v "$name" >/dev/null || echo "missingCommand $name"
  done

  if [[ -f /sys/fs/cgroup/cgroup.controllers ]]; then
    echo "has cgroup2"
    tr ' ' '\n' </sys/fs/cgroup/cgroup.controllers | each controller
  else
    sed -n 's/^\([a-z_]*\)\s.*\s1$/\1/p' /proc/cgroups | each controller
  fi
  [[ -z $(tail -n +2 /proc/swaps) ]] || echo "has swap"
  for module in overlay:/sys/module/overlay br_netfilter:/proc/sys/net/bridge vxlan:/sys/module/vxlan; do
    [[ -d ${module#*:} ]] || modprobe --dry-run "${module%:*}" || echo "missingModule ${module%:*}"
  done
  # One of these that is built in shows nowhere but in the kernel's own list.
  if [[ -f /lib/modules/$release/modules.builtin ]]; then
    for module in xt_conntrack ip_set ip_vs; do
      [[ -d /sys/module/$module ]] || grep -qsF "/$module.ko" "/lib/modules/$release"/modules.{builtin,dep} ||
        echo "missingModule $module"
    done
  fi

  local programs
  programs=$(nearest_existing /opt/keelson)
  ! findmnt -n -o VFS-OPTIONS -T "$programs" | tail -n 1 | grep -qwE 'noexec|ro' || echo "has lockedOpt"
  df --output=avail -BM "$programs" | tail -n 1 | tr -dc 0-9 | each freeMebibytes

  [[ ! -f /sys/fs/selinux/enforce ]] || echo "has selinux"
  [[ $(cat /sys/fs/selinux/enforce) != 1 ]] || echo "has selinuxEnforcing"
  ! grep -qs container_runtime_exec_t /etc/selinux/*/contexts/files/file_contexts || echo "has containerPolicy"
  ! systemctl is-active --quiet firewalld || echo "has firewalld"
  ! grep -qs '^ENABLED=yes' /etc/ufw/ufw.conf || ! command -v ufw >/dev/null || echo "has ufw"
  [[ ! -d /etc/NetworkManager ]] || echo "has networkManager"
}

describe_network() {
  ip -o -4 address show | sed -n 's|.* inet \([0-9.]*\).*|\1|p' | each address
  # Pods' interfaces may be hundreds.
  ip -brief address show | grep -vE '^(veth|cali|lxc)[0-9a-f]{7}' | tr -s ' ' | each interface
  local link mtu
  for link in /sys/class/net/*; do
    [[ $link =~ /(veth|cali|lxc)[0-9a-f]{7} ]] || { read -r mtu <"$link/mtu" && echo "mtu ${link##*/} $mtu"; }
    [[ ! $link/device/driver -ef /sys/bus/pci/drivers/vmxnet3 ]] || echo "has vmxnet3"
  done
  if [[ $internal_address == *[!0-9.]* ]]; then
    timeout 5 getent ahostsv4 "$internal_address" | cut -d ' ' -f 1 | sort -u | each resolvedAddress
  fi
  sed -n 's/^nameserver\s*\(\S*\).*/\1/p' /etc/resolv.conf | each nameserver
  ! grep -qs '^nameserver' /run/systemd/resolve/resolv.conf || echo "has resolvedUpstream"
  local protocol endpoint
  ss -Hltun | while read -r protocol _ _ _ endpoint _; do
    echo "listening ${endpoint##*:}/$protocol"
  done | sort -u
}

describe_leftovers() {
  local path unit
  for path in /etc/kubernetes/{kubelet.conf,pki/ca.crt,ssl/kube-ca.pem,manifests/*.yaml} \
    /var/lib/kubelet/{config.yaml,kubeconfig,pki/*} /var/lib/etcd/member /etc/keelson/* \
    /var/lib/rancher/{k3s,rke2}/agent /var/lib/k0s/* /var/snap/microk8s/current; do
    [[ ! -e $path ]] || echo "leftover $path"
  done
  for unit in "${units[@]}"; do
    for path in {/etc,/usr/lib,/lib}/systemd/system/"$unit".service; do
      [[ ! -e $path ]] || echo "leftover $path"
    done
  done
  grep -hsxE 'kubelet|kube-apiserver|kube-proxy|etcd' /proc/[0-9]*/comm | sort -u | each "leftover running"
}

# A receipt holds a download's digest, then a line for each of its programs.
describe_artifacts() {
  local receipt digest noted line
  local -A present
  stat -c '%n %s %Y %a' /opt/keelson/*/bin/* | while IFS= read -r line; do
    present[${line%%/bin/*}]+=$line$'\n'
  done
  for receipt in /opt/keelson/*/receipt; do
    [[ -f $receipt ]] || continue
    noted=""
    { read -r digest && IFS= read -r -d '' noted; } <"$receipt"
    [[ -z $noted || $noted != "${present[${receipt%/*}]}" ]] || echo "artifact $digest ${receipt%/*}"
  done
}

describe_units() {
  local unit installed=()
  for unit in "${units[@]}"; do
    [[ ! -f /etc/systemd/system/$unit.service ]] || installed+=("$unit")
  done
  ((${#installed[@]} > 0)) || return 0
  paste -d ' ' <(printf '%s\n' "${installed[@]}") <(systemctl is-active "${installed[@]}") \
    <(systemctl is-enabled "${installed[@]}") | each unit
}

describe_installation() {
  local path files=()
  each owner <"$STATE/owner"
  report_marks
  [[ ! -d /var/lib/etcd/member ]] || echo "has etcdData"
  [[ $(cat /proc/sys/net/{ipv4/ip_forward,bridge/bridge-nf-call-iptables}) == $'1\n1' ]] || echo "has forwardingOff"
  path=$(cat /etc/keelson/kube-vip/link)
  [[ -z $path || $path -ef /etc/keelson/kube-vip/kubeconfig ]] || echo "has kubeVipLinkLost"
  find "$STATE/owed" -type f -printf 'owed %f\n'

  describe_artifacts
  describe_units
  sed -nE 's#^(ExecStart=| +)/opt/keelson/([^/]*)/.*#program \2#p' /etc/systemd/system/{etcd,kube-apiserver,kubelet}.service

  mapfile -t files < <(find /etc/keelson -mindepth 2 -type f ! -name '.*' ! -path '*[^[:alnum:]/._:-]*')
  for path in "${outside_files[@]}"; do
    [[ ! -f $path ]] || files+=("$path")
  done
  if ((${#files[@]} > 0)); then
    paste -d ' ' <(stat -L -c %a "${files[@]}") <(sha256sum "${files[@]}" | tr -s ' ') | each file
  fi
}

# age_of FILE...: in seconds, of the first that exists.
age_of() {
  local changed
  changed=$(stat -c %Y "$@" | head -n 1)
  [[ -z $changed ]] || echo $(($(date +%s) - changed))
}

describe_upkeep() {
  local backups=$STATE/snapshots timer=/etc/systemd/system/keelson-backup.timer
  reboot_reason | each rebootReason
  stat -c 'etcdBytes %s' /var/lib/etcd/member/snap/db
  df --output=pcent,target /var/lib/{etcd,kubelet} "$STATE" /var/log | tail -n +2 | tr -d % | sed 's/^ *//' | sort -u | each disk
  find /etc/keelson -name '*.crt' ! -name '*ca.crt' ! -name signer.crt -exec cat {} + |
    tr -d '\n' | sed -E 's/-----[A-Z ]+-----/\n/g' | each certificate
  TZ=UTC find "$backups" -maxdepth 1 -name '*.backup' ! -name 'before-restore-*' -printf '%TFT%TTZ %s %f\n' |
    sort | tail -n 1 | each newestBackup
  {
    tail -n 1 "$backups/.uploaded"
    ! grep -qx uploaded "$backups/.named" || sed 's/ .*//;q' "$backups/.named"
  } | each uploaded
  [[ -f $timer ]] || return 0
  systemctl is-active --quiet "${timer##*/}" && systemctl is-enabled --quiet "${timer##*/}" || echo "has backupTimerOff"
  age_of "$backups/.scheduled" "$timer" | each backupAge
  age_of "$backups/.uploaded" /etc/keelson/keelson-backup/backup.sh | each uploadAge
  head -c 400 "$backups/.error" | head -n 1 | each backupError
}

{
  describe_system
  describe_network
  if [[ -f $STATE/owner ]]; then
    describe_installation
    describe_upkeep
  else
    describe_leftovers
  fi
} 2>/dev/null
