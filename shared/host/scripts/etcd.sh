# shellcheck shell=bash
# Work on a running etcd. Each change of members looks at the live list first, so it can be repeated at any time.

ETCD_SECONDS=90
# A learner has to copy the whole database before it can vote.
CATCH_UP_SECONDS=1800

# etcdctl ENDPOINTS ARGUMENT...
etcdctl() {
  local keys=/etc/keelson/etcd program
  program=$(printf '%s\n' /opt/keelson/etcd-*/bin/etcdctl | sort -V | tail -n 1)
  "$program" --cacert "$keys/ca.crt" --cert "$keys/etcd.crt" --key "$keys/etcd.key" --command-timeout 5s --endpoints "$@"
}

# report_healthy URL...: a member is healthy only if it has quorum.
report_healthy() {
  local IFS=,
  etcdctl "$*" endpoint health 2>&1 | sed -n 's/^\(\S*\) is healthy.*/::healthy:: \1/p' || true
}

# read_member ENDPOINTS PEER_URL: sets members, and the id, name and is_learner of that one. The id is empty for none.
read_member() {
  members=$(etcdctl "$1" member list) || return
  IFS=, read -r id _ name _ _ is_learner <<<"$(tr -d ' ' <<<"$members" | grep -F ",$2,")"
}

# etcd refuses a change for some seconds after a member has started or left.
# persist SECONDS WHAT COMMAND...
persist() {
  local deadline=$((SECONDS + $1)) what=$2 output
  shift 2
  until output=$("$@" 2>&1); do
    if ((SECONDS >= deadline)); then
      tail -n 1 <<<"$output"
      fail "etcd would not $what." "Make the other members healthy and reachable from here, then run 'keelson up' again."
    fi
    sleep 0.5
  done
}

try_removal() {
  read_member "$1" "$2" || return
  [[ -z $id ]] && return
  etcdctl "$1" member remove "$id" && read_member "$1" "$2" && [[ -z $id ]]
}

# remove_member PEER_URL, through the member on this host
remove_member() {
  persist "$ETCD_SECONDS" "remove the member at $1" try_removal https://127.0.0.1:2379 "$1"
}

# try_invitation ENDPOINTS PEER_URL NAME, on a host that has no data
try_invitation() {
  read_member "$1" "$2" || return
  if [[ -n $name && $is_learner == false ]]; then
    echo "A voting member already has this address, and its data is not here."
    return 1
  fi
  # A learner that has started once cannot start empty again.
  [[ -z $name ]] || try_removal "$1" "$2" || return
  [[ -n $id ]] || etcdctl "$1" member add "$3" --learner --peer-urls "$2" || return
  read_member "$1" "$2" || return
  tr -d ' ' <<<"$members" | while IFS=, read -r _ _ name url _; do
    if [[ $url == "$2" ]]; then echo "$3=$url"; else echo "$name=$url"; fi
  done | paste -sd , | sed 's/^/ETCD_INITIAL_CLUSTER=/' | write_atomically "$STATE/etcd-join" 600
}

# join_as_learner ENDPOINTS PEER_URL NAME. A learner does not count towards quorum, so one that fails costs nothing.
join_as_learner() {
  if [[ -d /var/lib/etcd/member/wal ]]; then
    persist "$ETCD_SECONDS" "list its members" read_member "$1" "$2"
    read_member "$1" "$2"
    [[ -z $id ]] || return 0
  fi
  systemctl stop etcd 2>/dev/null || true
  # What a removed member has left is kept, once, for whoever wants to look into it.
  if [[ -d /var/lib/etcd/member/wal ]]; then
    rm -rf --one-file-system /var/lib/etcd/member.replaced
    mv /var/lib/etcd/member /var/lib/etcd/member.replaced
  fi
  persist "$ETCD_SECONDS" "add this host as a learner" try_invitation "$@"
  rm -f "$STATE/etcd-joined"
  owe_restart etcd
}

try_promotion() {
  read_member "$1" "$2" || return
  [[ $is_learner == false ]] || etcdctl "$1" member promote "$id"
}

# promote ENDPOINTS PEER_URL
promote() {
  await_health etcd etcd "$CATCH_UP_SECONDS" try_promotion "$@"
}

# report_values_with PREFIX LIMIT MARK...: the keys whose values start with one of the marks.
report_values_with() {
  local prefix=$1 limit=$2 found IFS='|'
  shift 2
  # Each key is on the line before its value. Only etcdctl's failure counts, since grep fails if it finds nothing.
  found=$(
    etcdctl https://127.0.0.1:2379 --command-timeout 3m get --prefix "$prefix" |
      grep -aE -B 1 "^($*)" | grep -a "^$prefix"
    exit "${PIPESTATUS[0]}"
  ) || fail_for_now "etcd did not list its Secrets." "Run 'keelson plan' to see whether it is healthy."
  sed -n "1,${limit}s/^./::key:: &/p" <<<"$found"
}
