# shellcheck shell=bash
# Prints what someone would look at first on a host that misbehaves. It writes nothing, and reads no file of keys.
# The caller sets: units, boundary, journal_lines.
# shellcheck disable=SC2154

section() {
  printf '\n%s %s\n' "$boundary" "$1"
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
} 2>&1
true
