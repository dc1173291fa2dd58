# shellcheck shell=bash
# The VXLAN device, the bridge, the routes, and the file that tells containerd of them.

# mac_of KIND ADDRESS sets mac, without a process for each of a thousand nodes.
mac_of() {
  # shellcheck disable=SC2086
  printf -v mac '02:%s:%02x:%02x:%02x:%02x' "$1" ${2//./ }
}

ensure_device() {
  local mac
  mac_of 4b "$NODE_ADDRESS"
  if [[ $(ip -d link show "$VXLAN" 2>/dev/null) != *"$mac "*"id $VXLAN_ID local $NODE_ADDRESS "*"dstport $VXLAN_PORT "* ]]; then
    ip link delete "$VXLAN" 2>/dev/null || true
    ip link add "$VXLAN" address "$mac" type vxlan id "$VXLAN_ID" local "$NODE_ADDRESS" dstport "$VXLAN_PORT" nolearning
  fi
  # vmxnet3 is left to finish the inner packet's checksum, and gets it wrong.
  [[ -z ${SOFTWARE_CHECKSUMS:-} ]] || ethtool --offload "$VXLAN" tx-checksum-ip-generic off >/dev/null
  ip link set "$VXLAN" mtu "$POD_MTU" up
}

# Sets own_range too. Until there is a list, what is there stays.
ensure_peers() {
  local name range address mac key routing=() forwarding=()
  local -A wanted=([$SERVICE_RANGE]=yes)
  [[ -f $NODES ]] || return 0
  while read -r name range address; do
    if [[ $name == "$NODE_NAME" ]]; then
      own_range=$range
      continue
    fi
    mac_of 4b "$address"
    wanted+=([$range]=yes [${range%/*}]=yes [$mac]=yes)
    routing+=("neighbour replace ${range%/*} lladdr $mac dev $VXLAN nud permanent")
    routing+=("route replace $range via ${range%/*} dev $VXLAN onlink")
    forwarding+=("fdb replace $mac dev $VXLAN dst $address self permanent")
  done <"$NODES"

  while read -r key _; do
    [[ -n ${wanted[$key]:-} ]] || routing+=("route delete $key dev $VXLAN")
  done < <(ip -4 route show dev "$VXLAN")
  while read -r key _; do
    [[ -n ${wanted[$key]:-} ]] || routing+=("neighbour delete $key dev $VXLAN")
  done < <(ip -4 neighbour show dev "$VXLAN" nud permanent)
  while read -r key _ address _; do
    [[ -n ${wanted[$key]:-} ]] || forwarding+=("fdb delete $key dev $VXLAN dst $address self")
  done < <(bridge fdb show dev "$VXLAN")

  [[ -z ${own_range:-} ]] || ensure_only_address "$VXLAN" "${own_range%/*}/32"
  printf '%s\n' "${forwarding[@]}" | bridge -force -batch - && printf '%s\n' "${routing[@]}" | ip -force -batch -
}

# ensure_only_address DEVICE ADDRESS/LENGTH
ensure_only_address() {
  [[ $(ip -4 -brief address show dev "$1") =~ ^[^\ ]+\ +[A-Z]+\ +"$2"\ *$ ]] && return 0
  ip -4 address flush dev "$1"
  ip address add "$2" dev "$1"
}

# The host has to route a Service's address somewhere before kube-proxy gets to change it.
ensure_service_route() {
  [[ -n $(ip -4 route show default) || -n $(ip -4 route show "$SERVICE_RANGE") ]] ||
    ip route add "$SERVICE_RANGE" dev "$VXLAN" src "$NODE_ADDRESS"
}

cni_configuration() {
  cat <<JSON
{
  "cniVersion": "1.0.0",
  "name": "keelson",
  "plugins": [
    {
      "type": "bridge",
      "bridge": "$BRIDGE",
      "isDefaultGateway": true,
      "forceAddress": true,
      "hairpinMode": true,
      "mtu": $POD_MTU,
      "ipam": { "type": "host-local", "subnet": "$own_range", "dataDir": "$RUN/ipam" }
    },
    { "type": "portmap", "capabilities": { "portMappings": true } }
  ]
}
JSON
}

# Sets gateway too. The bridge's own address is fixed, so that pods still know it after it has been made again.
ensure_bridge() {
  local mac first configuration file=$RUN/cni/10-keelson.conflist
  [[ -n ${own_range:-} ]] || return 0
  first=${own_range%/*}
  gateway=${first%.*}.$((${first##*.} + 1))
  mac_of 4c "$NODE_ADDRESS"
  [[ -d /sys/class/net/$BRIDGE ]] || ip link add "$BRIDGE" address "$mac" type bridge
  ip link set "$BRIDGE" mtu "$POD_MTU" up
  ensure_only_address "$BRIDGE" "$gateway/${own_range#*/}" || return
  ip route replace "$own_range" dev "$BRIDGE" proto kernel scope link src "$gateway"

  configuration=$(cni_configuration)
  [[ ! -f $file || $(<"$file") != "$configuration" ]] || return 0
  # In the same folder, because containerd reacts to writes and renames there, and not to new files.
  mkdir -p "$RUN/cni"
  (umask 077 && echo "$configuration" >"$RUN/cni/next")
  mv "$RUN/cni/next" "$file"
}
