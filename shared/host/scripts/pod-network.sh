#!/usr/bin/env bash
# The built-in pod network: a bridge for this node's pods, and VXLAN to every other node's.
# A node's VXLAN address follows from its IP address, so the Node objects say all there is to know.
# One half keeps a list of them. The other applies it, and does so again and again, which mends whatever was lost.
# Its unit sets: API, CTR, PORTMAP, NODE_NAME, NODE_ADDRESS, POD_RANGE, SERVICE_RANGE, POD_MTU, VXLAN_PORT, VXLAN_ID,
# and optionally SOFTWARE_CHECKSUMS.
set -euo pipefail
shopt -s nullglob

BRIDGE=keelson0
VXLAN=keelson-vxlan
RUN=/run/keelson
# A line of `NAME RANGE ADDRESS` for each node. It outlasts a restart of this unit, and an API that is down.
NODES=$RUN/nodes
MEND_SECONDS=15
KEYS=${0%/*}

# shellcheck source=shared/host/scripts/pod-network-nodes.sh
source "${0%/*}/nodes.sh"
# shellcheck source=shared/host/scripts/pod-network-links.sh
source "${0%/*}/links.sh"
# shellcheck source=shared/host/scripts/pod-network-rules.sh
source "${0%/*}/rules.sh"
# shellcheck source=shared/host/scripts/pod-network-pods.sh
source "${0%/*}/pods.sh"

# A part that fails keeps no other from being mended.
mend() {
  local part status=0
  for part in ensure_device ensure_peers ensure_service_route ensure_rules ensure_bridge ensure_pods; do
    "$part" || status=1
  done
  # By this, a health check tells that it has not hung.
  touch /run/keelson-network/mended
  mend_at=$((SECONDS + MEND_SECONDS))
  return "$status"
}

# Every node does this for each that joins, so it leaves out what does not depend on the list.
apply_list() {
  local last_range=${own_range:-}
  ensure_peers
  ensure_node_set
  [[ ${own_range:-} == "$last_range" ]] || { ensure_bridge && ensure_pods; }
}

mkdir -p "$RUN/cni"
ensure_device
mend
touch /run/keelson-network/ready

# Each line says that the list has changed. With the watcher gone, this unit ends and is started again.
while read -r -t $((mend_at > SECONDS ? mend_at - SECONDS : 1)) || (($? > 128)); do
  while read -r -t 0 && read -r; do :; done
  if ((SECONDS < mend_at)); then apply_list; else mend; fi </dev/null || true
done < <(watch_nodes)
exit 1
