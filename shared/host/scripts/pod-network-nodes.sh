# shellcheck shell=bash
# Keeps the list of nodes, and prints a line whenever it changes.

nodes() {
  "$KUBECTL" --kubeconfig /etc/keelson/keelson-network/kubeconfig --cache-dir "$RUN/kubectl" get nodes "$@"
}

# fields_of PATH: the JSONPath of a node's name, range and address.
fields_of() {
  printf '{%s} ' "$1".{metadata.name,spec.podCIDR,'status.addresses[?(@.type=="InternalIP")].address'}
  printf %s '{"\n"}'
}

# note EVENT NAME RANGE ADDRESS...: fails if it changes nothing. Nodes report their own addresses, so those are checked.
note() {
  local event=$1 name=$2 range=${3:-} address=${4:-}
  if [[ $name == "$NODE_NAME" ]]; then
    address=$NODE_ADDRESS
  elif [[ $event == DELETED ]]; then
    unset 'known[$name]'
    return 0
  fi
  [[ $range =~ ^[0-9.]+/[0-9]+$ && $address =~ ^((0|[1-9][0-9]{0,2})\.){3}(0|[1-9][0-9]{0,2})$ ]] || return 1
  [[ ${known[$name]:-} != "$range $address" ]] || return 1
  known[$name]="$range $address"
}

publish() {
  local name
  for name in "${!known[@]}"; do echo "$name ${known[$name]}"; done >"$NODES.next"
  mv "$NODES.next" "$NODES"
  echo
}

# A watch does not mention the nodes that were deleted before it began.
relist() {
  local listed words
  listed=$(nodes --request-timeout 30s --output "jsonpath={range .items[*]}$(fields_of ''){end}") || return
  known=()
  while read -ra words; do
    ((${#words[@]} == 0)) || note ADDED "${words[@]}" || true
  done <<<"$listed"
  publish
}

watch_nodes() {
  local words
  local -A known=()
  while true; do
    if [[ ! -f $NODES && -z $(ip neighbour show dev "$VXLAN") ]] || relist; then
      while read -ra words; do
        if ((${#words[@]} > 1)) && note "${words[@]}"; then publish; fi
      done < <(nodes --watch --output-watch-events --output "jsonpath={.type} $(fields_of .object)")
    fi
    sleep 1
  done
}
