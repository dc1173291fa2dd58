# shellcheck shell=bash
# Prints what someone would look at first on a host that misbehaves. It writes nothing, and prints no file of keys.
# It follows etcd.sh. The caller sets: units, boundary, journal_lines, full, namespaces, most_logs, log_lines, log_bytes.
# shellcheck disable=SC2154

section() {
  printf '\n%s %s\n' "$boundary" "$1"
}

# Each question is asked whatever came of the last, since a member without quorum still answers some.
report_etcd() {
  local question
  [[ -f /etc/systemd/system/etcd.service ]] || return 0
  section etcd
  for question in 'endpoint status' 'endpoint health' 'member list' 'alarm list'; do
    echo "etcdctl $question"
    # shellcheck disable=SC2086
    etcdctl https://127.0.0.1:2379 --command-timeout 3s --write-out table $question 2>&1 | head -n 40
  done
  find /var/lib/etcd/ -type f -printf '%TY-%Tm-%Td %TH:%TM %12s %p\n' | sort | tail -n 30
}

# From the kubelet's files, which are there when the API is not. They include a container's run before its last.
report_pod_logs() {
  local namespace file name
  for namespace in "${namespaces[@]}"; do
    find /var/log/pods/"$namespace"_*/ -mindepth 2 -maxdepth 2 -name '*.log' -size +0 -printf '%T@ %p\n' 2>/dev/null
  done | sort -rn | head -n "$most_logs" | while read -r _ file; do
    name=${file#/var/log/pods/}
    section "pod $name"
    # Without a line that is cut, which could begin in the middle of a secret.
    { echo && tail -c "$((log_bytes + 1))" "$file"; } | tail -c "$((log_bytes + 1))" | sed 1d | tail -n "$log_lines"
  done
}

{
  section system
  sed -n 's/^PRETTY_NAME=//p' /etc/os-release | tr -d '"'
  uname -srm
  date -u
  echo "load $(</proc/loadavg)"
  grep -E '^(MemTotal|MemAvailable|SwapTotal):' /proc/meminfo
  timeout 10 df -h / /var/lib/{etcd,kubelet,keelson} 2>/dev/null | uniq
  ip -brief address show | grep -vE '^(veth|cali|lxc)[0-9a-f]{7}' | head -n 40

  for unit in "${units[@]}"; do
    [[ -f /etc/systemd/system/$unit.service ]] || continue
    section "$unit/state"
    systemctl is-active "$unit"
    section "$unit/status"
    # Without the process tree, whose command lines hold the user's flags.
    systemctl status --no-pager --full --lines 0 "$unit" | sed -E '/^ +CGroup:/,$d; /^ +Process:/d'
    section "$unit/journal"
    # A program that rejects a flag prints its whole usage, indented, after the line that matters.
    journalctl --quiet --no-pager --no-hostname --utc --output short-iso --unit "$unit" --lines $((10 * journal_lines)) |
      grep -vE '^\S+ \S+: (\s|$)|flags:$' | tail -n "$journal_lines"
  done

  if [[ $full == true ]]; then
    report_etcd
    report_pod_logs
  fi
} 2>&1
true
