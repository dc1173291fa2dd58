# shellcheck shell=bash
# Mends running pods' links and host ports, from what the CNI library has kept of each: one line of JSON.
# shellcheck disable=SC2154

# The kubelet then makes the pod's sandbox again.
restart_pod() {
  "$CTR" --address "$RUN/containerd/containerd.sock" --namespace k8s.io tasks kill --signal KILL "$1" 2>/dev/null &&
    echo "Restarted the sandbox $1, which had lost its link."
  return 0
}

# ensure_link VETH NAMESPACE
ensure_link() {
  local link=/sys/class/net/$1 mtu flags
  read -r mtu <"$link/mtu" && read -r flags <"$link/flags" || return 0
  [[ $link/master -ef /sys/class/net/$BRIDGE && $mtu == "$POD_MTU" ]] && ((flags & 1)) && return 0
  echo "Mending the link $1."
  ip link set "$1" master "$BRIDGE" mtu "$POD_MTU" up
  bridge link set dev "$1" hairpin on
  nsenter --net="$2" ip link set eth0 mtu "$POD_MTU"
  nsenter --net="$2" ip neighbour flush dev eth0
}

# map_ports ADD|DEL SANDBOX NAMESPACE RECORD. Two of the record's keys get the names by which the plugin reads them.
map_ports() {
  local input=${4/',"capabilityArgs":{'/',"runtimeConfig":{'}
  input=${input/',"result":{'/',"prevResult":{'}
  CNI_COMMAND=$1 CNI_CONTAINERID=$2 CNI_NETNS=$3 CNI_IFNAME=eth0 CNI_PATH=${PORTMAP%/*} "$PORTMAP" >/dev/null \
    <<<"{\"cniVersion\":\"1.0.0\",\"name\":\"keelson\",\"type\":\"portmap\",${input#\{}"
}

# Empty if the rules that lead to them are gone.
mapped_sandboxes() {
  if [[ $(iptables --wait -t nat -S PREROUTING) == *CNI-HOSTPORT-DNAT* ]]; then
    iptables --wait -t nat -S CNI-HOSTPORT-DNAT
  fi
}

ensure_pods() {
  local file record result sandbox veth namespace mapped=unread
  [[ -n ${gateway:-} ]] || return 0
  for file in /var/lib/cni/results/keelson-*-eth0; do
    record=""
    read -r record 2>/dev/null <"$file" || true
    # Past the pod's annotations, which may say anything.
    [[ $record =~ ,\"result\":(\{.*) ]] || continue
    result=${BASH_REMATCH[1]}
    [[ $result =~ \"name\":\"(veth[0-9a-f]+)\".*\"sandbox\":\"([^\"]+)\" ]] || continue
    veth=${BASH_REMATCH[1]}
    namespace=${BASH_REMATCH[2]}
    # Records outlast a reboot.
    [[ -e $namespace ]] || continue
    sandbox=${file##*/keelson-}
    sandbox=${sandbox%-eth0}

    if [[ ! -d /sys/class/net/$veth || $result != *"\"gateway\":\"$gateway\""* ]]; then
      restart_pod "$sandbox"
      continue
    fi
    ensure_link "$veth" "$namespace"
    [[ $record == *'"portMappings":[{'* ]] || continue
    [[ $mapped != unread ]] || mapped=$(mapped_sandboxes)
    [[ $mapped != *"$sandbox"* ]] || continue
    echo "Mapping the host ports of the sandbox $sandbox again."
    map_ports ADD "$sandbox" "$namespace" "$record"
    # The pod may have ended meanwhile.
    [[ -d /sys/class/net/$veth ]] || map_ports DEL "$sandbox" "$namespace" "$record"
  done
  return 0
}
