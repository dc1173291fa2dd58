# shellcheck shell=bash
# What kubeadm's packages would set up, and its commands. It follows host.sh.

install_kubeadm() {
  prepare_runtime
  download_kubernetes kubeadm kubelet
  # shellcheck disable=SC2016
  unit kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf \
    --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf '$KUBELET_KUBEADM_ARGS'
  echo EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env >>/etc/systemd/system/kubelet.service
  systemctl daemon-reload
  systemctl start containerd
}

# with_configuration YAML ARGUMENT...
with_configuration() {
  echo "$1" >/run/kubeadm.yml
  kubeadm "${@:2}" --config /run/kubeadm.yml >&2 </dev/null
}

upgrade() {
  kubeadm upgrade "$@" --skip-phases preflight,addon/coredns >&2 </dev/null
}
