# shellcheck shell=bash
# Starts everything on one host, and waits only for the API, without which the others would back off. It follows host.sh.
# shellcheck disable=SC2154

KEYS=/etc/bare
KUBECONFIG_FLAG=--kubeconfig=$KEYS/kubeconfig

write_etcd() {
  local members="" server side security=()
  for server in "${servers[@]}"; do members+=",$server=https://$server:2380"; done
  for side in "" peer-; do
    security+=("--${side}cert-file=$KEYS/all.crt" "--${side}key-file=$KEYS/all.key" "--${side}trusted-ca-file=$KEYS/ca.crt")
  done
  unit etcd "--name=$address" --data-dir=/var/lib/etcd "--initial-cluster=${members#,}" "${security[@]}" \
    --{listen,advertise}-client-urls="https://$address:2379" --{listen,initial-advertise}-peer-urls="https://$address:2380"
}

write_control_plane() {
  unit kube-apiserver "--advertise-address=$address" "--etcd-servers=https://$address:2379" \
    --{etcd-cafile,client-ca-file}="$KEYS/ca.crt" --{etcd-certfile,tls-cert-file,service-account-key-file}="$KEYS/all.crt" \
    --{etcd-keyfile,tls-private-key-file,service-account-signing-key-file}="$KEYS/all.key" \
    --service-account-issuer=bare --service-cluster-ip-range=10.43.0.0/16 --authorization-mode=RBAC
  unit kube-controller-manager "$KUBECONFIG_FLAG" "--root-ca-file=$KEYS/ca.crt" \
    "--service-account-private-key-file=$KEYS/all.key"
  unit kube-scheduler "$KUBECONFIG_FLAG"
}

# start_host ARCHIVE
start_host() {
  local clients=(kubelet kube-proxy) first=(containerd) programs=(kubelet kube-proxy)
  mkdir "$KEYS"
  base64 -d <<<"$1" | tar -xzC "$KEYS"
  prepare_runtime
  unit kubelet "$KUBECONFIG_FLAG" "--node-ip=$address" --cgroup-driver=systemd --fail-swap-on=false \
    "--tls-cert-file=$KEYS/all.crt" "--tls-private-key-file=$KEYS/all.key"
  unit kube-proxy "$KUBECONFIG_FLAG" --cluster-cidr=10.42.0.0/16 --conntrack-max-per-core=0
  if [[ " ${servers[*]} " == *" $address "* ]]; then
    curl -fsS "$GITHUB/etcd-io/etcd/releases/download/v$etcd_version/etcd-v$etcd_version-linux-$arch.tar.gz" |
      tar -xzC "$BIN" --strip-components 1 --wildcards '*/etcd' &
    write_etcd
    write_control_plane
    programs+=(kube-apiserver kube-controller-manager kube-scheduler)
    first+=(etcd kube-apiserver)
    clients+=(kube-controller-manager kube-scheduler)
  fi
  download_kubernetes "${programs[@]}"
  systemctl daemon-reload
  systemctl start "${first[@]}"
  until curl -fsk -o /dev/null "https://${servers[0]}:6443/readyz"; do sleep 0.25; done
  systemctl start "${clients[@]}"
}
