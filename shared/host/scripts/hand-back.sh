# shellcheck shell=bash
# Gives a host back to RKE, and removes Keelson from it. It follows clean.sh and rke.sh.
# etcd's data and the kubelet's volumes were RKE's all along, and stay.
# shellcheck disable=SC2154

# await_container CONTAINER URL
await_container() {
  local keys deadline=$((SECONDS + 180))
  [[ -f $STOPPED/$1 ]] || return 0
  keys=$(rke_keys)
  until curl --disable -fs --noproxy '*' --max-time 3 --output /dev/null --cacert "$keys/kube-ca.pem" \
    --cert "$keys/kube-node.pem" --key "$keys/kube-node-key.pem" "$2"; do
    ((SECONDS < deadline)) ||
      fail "RKE's $1 is not healthy after 180 s." "Read 'docker logs $1' on the host, and run the command again."
    sleep 0.5
  done
}

# hand_back_servers ETCD_URL
hand_back_servers() {
  local unit
  if systemctl is-active --quiet etcd; then require_other_members; fi
  give_back etcd etcd etcd-rolling-snapshots
  await_container etcd "$1/health"
  for unit in kube-apiserver kube-controller-manager kube-scheduler; do give_back "$unit" "$unit"; done
  await_container kube-apiserver https://127.0.0.1:6443/readyz
}

hand_back_node() {
  stop_units
  # While RKE's kubelet runs, the pods and the rules are its own.
  if [[ -f $STOPPED/kubelet ]] && ! is_running kubelet; then
    stop_containers
    remove_sandboxes
    forget_stopped_pods
    remove_network
    echo "::started:: $(date +%s)"
  fi
  give_back kube-proxy nginx-proxy kube-proxy
  give_back kubelet kubelet
  await_container kubelet http://127.0.0.1:10248/healthz
}

restore_linked_folders() {
  local path
  [[ -f $STATE/links ]] || return 0
  while read -r path; do
    [[ ! -L $path ]] || rm "$path"
    [[ ! -d $path.rke || -e $path ]] || mv -T "$path.rke" "$path"
  done <"$STATE/links"
}

# hand_back ETCD_URL
hand_back() {
  docker version >/dev/null 2>&1 || fail "Docker does not answer, so RKE's containers cannot start." "Start it."
  hand_back_servers "$1"
  hand_back_node
  restore_linked_folders
  close_firewall
  remove_installation
  release_host
}
