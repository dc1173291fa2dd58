# shellcheck shell=bash
# What goes wrong with a member's data, and how it is mended. It follows etcd.sh.

DEFAULT_QUOTA_BYTES=$((2 * 1024 ** 3))
DAMAGE='go\.etcd\.io/bbolt|failed to (open database|recover v3 backend)|crc mismatch|wal: |tocommit\(|permanently removed from the cluster'
# With these the data may be whole, and a new member would fare no better.
HOSTS_FAULT='no space left|permission denied|read-only file system|input/output error|cannot allocate memory'

# flag_of UNIT NAME DEFAULT
flag_of() {
  if [[ $(<"/etc/systemd/system/$1.service") =~ .*\ \"?--$2=([^\ \"[:cntrl:]]+) ]]; then
    echo "${BASH_REMATCH[1]}"
  else
    echo "$3"
  fi
}

# By what etcd says as it keeps exiting. One crash, which it has got over, does not count.
is_etcd_damaged() {
  local said
  [[ -d /var/lib/etcd/member ]] || return 1
  said=$(journalctl --quiet --unit etcd --since -30s --output cat | grep -v '"level":"info"')
  (($(grep -c 'Scheduled restart job' <<<"$said") > 0)) && grep -qE "$DAMAGE" <<<"$said" && ! grep -qE "$HOSTS_FAULT" <<<"$said" &&
    ! etcdctl https://127.0.0.1:2379 --command-timeout 1s endpoint status &>/dev/null
}

# Called by await_health, before it blames anything else.
explain_etcd() {
  ! is_etcd_damaged || fail "etcd cannot use its data, which is damaged or disowned." \
    "If a majority of the members is left, 'keelson up' offers to replace this one. If not, use 'keelson snapshot restore'."
}

etcd_alarms() {
  etcdctl https://127.0.0.1:2379 --command-timeout 2s alarm list | sed -n 's/.* alarm:\([A-Z]*\).*/\1/p' | sort -u
}

status_field() {
  etcdctl https://127.0.0.1:2379 endpoint status --write-out fields | sed -n "s/^\"$1\" : //p"
}

# The API server compacts the history every few minutes, and cannot while it may not write.
clear_space_alarm() {
  local quota size
  quota=$(flag_of etcd quota-backend-bytes 0)
  ((quota > 0)) || quota=$DEFAULT_QUOTA_BYTES
  if (($(status_field DBSize) > quota * 9 / 10)); then
    # It fails if another member got there first.
    etcdctl https://127.0.0.1:2379 --command-timeout 3m compact --physical "$(status_field Revision)" &>/dev/null || true
    persist "$ETCD_SECONDS" "defragment its data" etcdctl https://127.0.0.1:2379 --command-timeout 3m defrag
  fi
  size=$(status_field DBSize)
  ((size <= quota * 9 / 10)) || fail "etcd is full: without its history it still holds $size bytes, and its quota is $quota." \
    "Raise quota-backend-bytes in services.etcd.extra_args, and run 'keelson up'."
  # The command would lift every alarm, and corruption must stay in sight.
  [[ $(etcd_alarms) != NOSPACE ]] || persist "$ETCD_SECONDS" "lift its alarm" etcdctl https://127.0.0.1:2379 alarm disarm
}
