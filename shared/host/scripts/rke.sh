# shellcheck shell=bash
# Stops RKE's containers in favour of Keelson's units, starts them again, and in the end removes them. It follows etcd.sh.
# The caller sets: docker_socket, rke_containers, other_members.
# shellcheck disable=SC2154

# One file for each container that Keelson has stopped, with the restart policy that it had.
STOPPED=$STATE/rke
export DOCKER_HOST=unix://$docker_socket

rke_keys() {
  local format='{{range .Mounts}}{{if eq .Destination "/etc/kubernetes"}}{{.Source}}{{end}}{{end}}' folder
  folder=$(docker container inspect --format "$format" kubelet 2>/dev/null) || true
  echo "${folder:-/etc/kubernetes}/ssl"
}

# adopt_folder PATH. With a prefix_path, RKE's data is already where the link is going to point.
adopt_folder() {
  if [[ -d $1 && ! -L $1 ]]; then
    mv -T "$1" "$1.rke"
  fi
  grep -qsxF "$1" "$STATE/links" || echo "$1" >>"$STATE/links"
}

# save_before_takeover URL NAME FOLDER. It follows backup.sh, and leaves a plain copy that needs no Keelson to restore.
save_before_takeover() {
  local keys url=$1
  keys=$(rke_keys)
  # shellcheck disable=SC2317,SC2329
  local_etcdctl() {
    "$TOOLS/etcdctl" --cacert "$keys/kube-ca.pem" --cert "$keys/kube-node.pem" --key "$keys/kube-node-key.pem" \
      --endpoints "$url" "$@"
  }
  lock_folder
  save "$2"
  write_atomically "$3/$2" 600 <"$scratch/snapshot.db"
  echo "::saved:: $2"
}

# One or two members cannot do without any, so there is nothing to check.
require_other_members() {
  local needed=$(((${#other_members[@]} + 1) / 2 + 1)) healthy
  ((${#other_members[@]} >= needed)) || return 0
  healthy=$(report_healthy "${other_members[@]}" | wc -l)
  ((healthy >= needed)) ||
    fail "Stopping its etcd member would lose quorum: $healthy of the others are healthy, and $needed must be." \
      "Mend the other members first."
}

is_running() {
  [[ $(docker container inspect --format '{{.State.Running}}' "$1" 2>/dev/null) == true ]]
}

stop_container() {
  local policy
  if [[ ! -f $STOPPED/$1 ]]; then
    policy=$(docker container inspect --format '{{.HostConfig.RestartPolicy.Name}}' "$1")
    echo "${policy:-no}" | write_atomically "$STOPPED/$1" 600
    sync "$STOPPED"
  fi
  docker update --restart no "$1" >/dev/null
  # An API server would wait a minute for its watches.
  docker stop -t 10 "$1" >/dev/null
}

start_container() {
  [[ -f $STOPPED/$1 ]] || return 0
  docker update --restart "$(<"$STOPPED/$1")" "$1" >/dev/null
  docker start "$1" >/dev/null
}

pod_processes() {
  find /sys/fs/cgroup \( -path '*/kubepods/*' -o -path '*/kubepods.slice/*' \) -name cgroup.procs \
    -exec cat {} + 2>/dev/null | sort -u | grep -vx 0 || true
}

# No pod may run twice, so whatever Docker does not know of in the pods' cgroups is ended too.
stop_rke_pods() {
  local kind deadline
  for kind in container podsandbox; do
    docker ps --quiet --filter "label=io.kubernetes.docker.type=$kind" | xargs -r docker stop -t 30 >/dev/null
  done
  pod_processes | xargs -r kill -TERM 2>/dev/null || true
  deadline=$((SECONDS + 10))
  while [[ -n $(pod_processes) ]] && ((SECONDS < deadline)); do sleep 0.2; done
  pod_processes | xargs -r kill -KILL 2>/dev/null || true
  find /sys/fs/cgroup -depth -type d \( -name kubepods -o -path '*/kubepods/*' \) -exec rmdir {} + 2>/dev/null || true
}

# No CNI plugin saw those pods go. Their host ports would still lead to them, and their addresses stay taken.
forget_stopped_pods() {
  local program rules
  for program in iptables{,-legacy,-nft} ip6tables{,-legacy,-nft}; do
    rules=$("$program-save" -t nat 2>/dev/null | grep '^-A CNI-HOSTPORT-DNAT ' | grep -v podman) || continue
    printf '*nat\n%s\nCOMMIT\n' "${rules//-A CNI-HOSTPORT-DNAT/-D CNI-HOSTPORT-DNAT}" | "$program-restore" --wait --noflush
  done
  find /var/lib/cni/networks -type f -name '[0-9a-f]*[.:]*' ! -name 'last_reserved_ip*' ! -path '*podman*' \
    -delete 2>/dev/null || true
}

# RKE's image has its own iptables, whose rules the host's may not see.
clear_service_rules() {
  local image
  image=$(docker container inspect --format '{{.Image}}' kube-proxy)
  timeout 60 docker run --rm --privileged --network host --volumes-from kube-proxy --entrypoint kube-proxy "$image" \
    --cleanup >/dev/null 2>&1 || true
}

handed_over=()

# hand_over UNIT CONTAINER...
hand_over() {
  local unit=$1 container
  shift
  if [[ $unit == etcd ]]; then
    ! is_running etcd || require_other_members
    touch "$STATE/etcd-joined"
  fi
  handed_over+=("$unit $*")
  for container; do stop_container "$container"; done
  ! systemctl is-active --quiet "$unit" || return 0
  case $unit in
    kubelet)
      stop_rke_pods
      forget_stopped_pods
      ;;
    kube-proxy) clear_service_rules ;;
  esac
}

# give_back UNIT CONTAINER...
give_back() {
  local container
  if [[ -f /etc/systemd/system/$1.service ]]; then
    systemctl disable --quiet --now "$1"
  fi
  # RKE's etcd may run as a user of its own.
  if [[ $1 == etcd && -f $STOPPED/etcd ]]; then
    chown --recursive --reference /var/lib/etcd/. /var/lib/etcd/member
  fi
  for container in "${@:2}"; do start_container "$container"; done
}

give_back_if_failed() {
  local code=$? entry words
  if ((code != 0)); then
    for entry in "${handed_over[@]}"; do
      read -ra words <<<"$entry"
      give_back "${words[@]}" && echo "::restored:: RKE's ${words[0]}"
    done
  fi
  exit "$code"
}

give_back_on_failure() {
  trap give_back_if_failed EXIT
  # A newer run that ends this job goes on from the host as it is.
  trap 'trap - EXIT; exit 143' TERM
}

# RKE's keys go too, but for those that a flag or a CNI configuration still names. Docker and its images stay.
remove_rke() {
  local keys path container
  docker version >/dev/null 2>&1 || fail "Docker does not answer, so RKE's containers cannot be removed." "Start it."
  keys=$(rke_keys)
  for path in "$keys"/{kube-*-key.pem,kubecfg-*.yaml,encryption.yaml}; do
    grep -rqsF "ssl/${path##*/}" /etc/systemd/system/{etcd,kube*}.service /etc/keelson /etc/cni/net.d || rm -f "$path"
  done
  docker ps --all --quiet --filter label=io.kubernetes.docker.type --filter status=exited | xargs -r docker rm >/dev/null
  for container in "${rke_containers[@]}" service-sidekick; do
    ! docker container inspect "$container" >/dev/null 2>&1 || docker rm --force "$container" >/dev/null
  done
  rm -rf "$STOPPED"
}
