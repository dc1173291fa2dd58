# shellcheck shell=bash
# Prints a name, and the resident and proportional kibibytes of its processes together.

# weigh NAME PID...
weigh() {
  local name=$1 pid
  shift
  for pid; do cat "/proc/$pid/smaps_rollup" 2>/dev/null || true; done |
    awk -v name="$name" '/^Rss:/ { rss += $2 } /^Pss:/ { pss += $2 } END { print name, rss, pss }'
}

for unit in keelson-network keelson-policy kube-proxy kubelet; do
  mapfile -t pids < <(grep -ls "/$unit.service$" /proc/[0-9]*/cgroup | cut -d / -f 3)
  weigh "$unit" "${pids[@]}"
done
mapfile -t pids < <(grep -lsx haproxy /proc/[0-9]*/comm | cut -d / -f 3)
weigh haproxy "${pids[@]}"
