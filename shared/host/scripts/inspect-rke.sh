# shellcheck shell=bash
# Adds the facts of RKE's installation to those of inspect.sh. It writes nothing.
# The caller sets: docker_socket, rke_containers.
# shellcheck disable=SC2154

container() {
  timeout 20 docker --host "unix://$docker_socket" container inspect --format "$@"
}

# describe_rke_file FACT NAME
describe_rke_file() {
  local path=$rke_prefix/etc/kubernetes/ssl/$2
  [[ ! -f $path ]] || echo "rkeDigest $1 $(tr -d '[:space:]' <"$path" | sha256sum | cut -d ' ' -f 1)"
}

# source_of CONTAINER PATH: where the container's path is on the host.
source_of() {
  container "{{range .Mounts}}{{if eq .Destination \"$2\"}}{{.Source}}{{end}}{{end}}" "$1"
}

describe_rke() {
  local etcd_folder
  echo "rkeSocket $docker_socket"
  container '{{.Name}} {{.State.Running}} {{.HostConfig.RestartPolicy.Name}}' "${rke_containers[@]}" | each rkeContainer
  rke_prefix=$(source_of kubelet /etc/kubernetes)
  rke_prefix=${rke_prefix%/etc/kubernetes}
  describe_rke_file ca kube-ca.pem
  describe_rke_file serviceAccount kube-service-account-token-key.pem
  if container '{{.Path}} {{.Args}}' kube-apiserver | grep -qF -e --encryption-provider-config; then
    describe_rke_file encryption encryption.yaml
  fi
  etcd_folder=$(source_of etcd /var/lib/rancher/etcd)
  [[ -z $etcd_folder || ! -d $etcd_folder/member ]] || printf 'has etcdData\nrkeEtcdFolder %s\n' "$etcd_folder"
}

describe_rke 2>/dev/null
