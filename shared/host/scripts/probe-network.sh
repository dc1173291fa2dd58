# shellcheck shell=bash
# Prints facts about the pod network, from the network namespace of this node's probe pod. It needs only bash's sockets.
# The caller sets: peers and resolvers (addresses), query (a DNS message in base64), api_service (an address).
# shellcheck disable=SC2154

# Nothing listens in a probe pod, so a peer that is reached answers with a refusal.
CLOSED_PORT=9

# newest_in POD_ID. containerd may have lost track of an earlier sandbox, which then runs on with no network.
newest_in() {
  local cgroup stat
  grep -ls "pod$1" /proc/[0-9]*/cgroup | while read -r cgroup; do
    read -ra stat <"${cgroup%/*}/stat" && echo "${stat[21]} ${cgroup%/*}"
  done 2>/dev/null | sort -n | tail -n 1 | grep -oE '/proc/[0-9]+'
}

# A static pod's id has no dashes, so no other pod can pose as this one.
probe_process() {
  local folder id
  for folder in /var/lib/kubelet/pods/*/containers/keelson-probe; do
    id=${folder%/containers/*}
    id=${id##*/}
    [[ $id =~ ^[0-9a-f]+$ ]] && newest_in "$id" && return
  done
}

# knock ADDRESS PORT prints why it could not connect, if it could not.
knock() {
  timeout 4 "$BASH" -c ": </dev/tcp/$1/$2" 2>&1
}

rejections() {
  local name count
  while read -r name _ _ _ count _; do
    [[ $name != Icmp: || $count != [0-9]* ]] || echo "$count"
  done </proc/net/snmp
}

# A firewall's rejection reads like the peer's own refusal, and differs only in coming by ICMP.
is_peers_own_refusal() {
  local before
  for _ in 1 2 3; do
    before=$(rejections)
    [[ $(knock "$1" "$CLOSED_PORT") == *refused* && $(rejections) == "$before" ]] && return
    sleep 0.1
  done
  return 1
}

# passes_full_packet ADDRESS MTU
passes_full_packet() {
  exec 3<>"/dev/udp/$1/$CLOSED_PORT"
  for _ in 1 2 3; do
    dd if=/dev/zero bs=$(($2 - 28)) count=1 >&3 || return 0
    read -r -t 1 <&3 || (($? > 128)) || return 0
  done
  return 1
}

# kube-proxy refuses a query at once until it has heard of a new CoreDNS, which takes it up to a second.
resolve() {
  local answer pause
  for pause in "" 0.3 0.7; do
    [[ -z $pause ]] || sleep "$pause"
    answer=$(
      exec 3<>"/dev/udp/$1/53"
      base64 -d <<<"$query" >&3
      timeout 1.5 dd bs=512 count=1 <&3 | base64 -w 0
    )
    [[ -z $answer ]] || break
  done
  echo "podAnswer $1 $answer"
}

probe_from_pod() {
  local address answering reached=() mtu=576
  echo "has probePod"
  for address in "${resolvers[@]}"; do resolve "$address" & done
  knock "$api_service" 443 >/dev/null || knock "$api_service" 443 >/dev/null || echo "podUnreachable $api_service" &
  answering=$(for address in "${peers[@]}"; do [[ $(knock "$address" "$CLOSED_PORT") == *refused* ]] && echo " $address " & done)
  wait
  for address in "${peers[@]}"; do
    if [[ $answering == *" $address "* ]] && is_peers_own_refusal "$address"; then
      reached+=("$address")
    else
      echo "podUnreachable $address"
    fi
  done
  [[ ! $(ip -o link show eth0) =~ mtu\ ([0-9]+) ]] || mtu=${BASH_REMATCH[1]}
  for address in "${reached[@]}"; do passes_full_packet "$address" "$mtu" || echo "podTooNarrow $address" & done
  wait
}

if process=$(probe_process); then
  nsenter --net="$process/ns/net" "$BASH" -c "$(
    declare -p CLOSED_PORT peers resolvers query api_service
    declare -f knock rejections is_peers_own_refusal passes_full_packet resolve probe_from_pod
  ); probe_from_pod" 2>/dev/null
fi
true
