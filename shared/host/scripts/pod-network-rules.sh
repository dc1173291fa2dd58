# shellcheck shell=bash
# The network's firewall rules. What they refuse is in the mangle table, which comes before other programs' filters.

NODE_SET=keelson-nodes

# What iptables listed for each chain once it had been written, by TABLE/CHAIN.
declare -A written=()

# ensure_chain TABLE CHAIN RULE...
ensure_chain() {
  local table=$1 chain=$2 listed
  shift 2
  listed=$(iptables --wait -t "$table" -S "$chain" 2>/dev/null) || true
  [[ $listed != "${written[$table/$chain]-never}" ]] || return 0
  [[ -z ${written[$table/$chain]:-} ]] || was_flushed=yes
  printf '%s\n' "*$table" ":$chain - [0:0]" "${@/#/-A $chain }" COMMIT | iptables-restore --wait --noflush || return
  written[$table/$chain]=$(iptables --wait -t "$table" -S "$chain")
}

# ensure_jump TABLE CHAIN: to KEELSON-CHAIN, behind the owner's own rules but before one that turns everything away.
ensure_jump() {
  local rule position=0 jump=(-j "KEELSON-$2") catch_all="^-A $2( -m comment --comment (\"[^\"]*\"|[^ ]+))? -j (REJECT|DROP)( |$)"
  while read -r rule; do
    [[ $rule != "-A $2 ${jump[*]}" ]] || return 0
    if [[ $rule =~ $catch_all ]]; then
      iptables --wait -t "$1" -D "$2" "${jump[@]}" 2>/dev/null || true
      iptables --wait -t "$1" -I "$2" "$position" "${jump[@]}"
      return
    fi
    # The first line is the policy, so this is the number of the next rule.
    position=$((position + 1))
  done < <(iptables --wait -t "$1" -S "$2")
  iptables --wait -t "$1" -A "$2" "${jump[@]}"
}

# The nodes that this one sends to are those that it hears.
ensure_node_set() {
  {
    echo "create $NODE_SET hash:ip"
    echo "create $NODE_SET-next hash:ip"
    echo "flush $NODE_SET-next"
    bridge fdb show dev "$VXLAN" | sed -n "s/.* dst \([0-9.]*\) .*/add $NODE_SET-next \1/p"
    echo "swap $NODE_SET-next $NODE_SET"
    echo "destroy $NODE_SET-next"
  } | ipset -exist restore
}

ensure_rules() {
  local was_flushed="" tunnel="-p udp --dport $VXLAN_PORT" status=0
  ensure_node_set || return
  # A neighbour may name this node as its router. NodePorts and replies come to the node's own address, and pass.
  ensure_chain mangle KEELSON-PREROUTING "-i $BRIDGE -j RETURN" "-i $VXLAN -j RETURN" "-i lo -j RETURN" \
    "-d $POD_RANGE -j DROP" "-d $SERVICE_RANGE -j DROP" &&
    ensure_jump mangle PREROUTING || status=1
  ensure_chain mangle KEELSON-INPUT "-i $BRIDGE $tunnel -j DROP" "-i $VXLAN $tunnel -j DROP" \
    "$tunnel -m set ! --match-set $NODE_SET src -j DROP" &&
    ensure_jump mangle INPUT || status=1
  # Masqueraded, a pod's own VXLAN would pass for its node's, and could claim any source. Nor may a neighbour pose as a pod.
  ensure_chain mangle KEELSON-FORWARD "-i $BRIDGE ! -d $POD_RANGE $tunnel -j DROP" \
    "-i $BRIDGE -j RETURN" "-i $VXLAN -j RETURN" "-s $POD_RANGE -j DROP" &&
    ensure_jump mangle FORWARD || status=1
  # Docker sets the forwarding policy to DROP.
  ensure_chain filter KEELSON-FORWARD "-s $POD_RANGE -j ACCEPT" "-d $POD_RANGE -j ACCEPT" &&
    ensure_jump filter FORWARD || status=1
  ensure_chain nat KEELSON-POSTROUTING "-s $POD_RANGE ! -d $POD_RANGE -j MASQUERADE --random-fully" &&
    ensure_jump nat POSTROUTING || status=1

  if [[ -n $was_flushed ]]; then
    echo "The firewall was flushed. Restarting what else keeps rules in it."
    systemctl try-restart --no-block kube-proxy
    systemctl try-restart --no-block keelson-policy 2>/dev/null || true
  fi
  return "$status"
}
