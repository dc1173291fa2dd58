# shellcheck shell=bash
# Asks each program for its own health, at the address that its unit on this host gives it. It follows progress.sh,
# etcd.sh and etcd-data.sh. A program that is well prints nothing. The caller sets: units.
# shellcheck disable=SC2154

# curl's status for a request that got no answer in time.
SILENT=28
MEND_OVERDUE_SECONDS=300

# ask URL OPTION... prints what was wrong. The caller sets patience, in seconds.
ask() {
  local answer status=0
  answer=$(curl --disable --silent --show-error --noproxy '*' --max-time "$patience" --write-out '\n%{http_code}' "$@" 2>&1) ||
    status=$?
  [[ $answer != *$'\n'200 ]] || return 0
  grep -vE '^(\[\+\]|000$|$)' <<<"$answer" | head -n 3
  return $((status ? status : 1))
}

# address_of UNIT FLAG: where to dial what listens on that flag's address.
address_of() {
  local address
  address=$(flag_of "$1" "$2" 0.0.0.0)
  [[ $address =~ ^(0\.0\.0\.0|::)(:[0-9]+)?$ ]] && address=127.0.0.1${BASH_REMATCH[2]}
  echo "$address"
}

ask_api_server() {
  local keys=/etc/keelson/kube-apiserver
  ask "https://127.0.0.1:6443$1" --insecure --cert $keys/apiserver-kubelet-client.crt --key $keys/apiserver-kubelet-client.key
}

ask_containerd() {
  [[ $(</etc/systemd/system/keelson-containerd.service) =~ ExecStart=([^ ]*)/containerd ]] || return 0
  { timeout "$patience" "${BASH_REMATCH[1]}/ctr" --address /run/keelson/containerd/containerd.sock version >/dev/null; } 2>&1 ||
    return $(($? == 124 ? SILENT : 1))
}

ask_network() {
  local mended=/run/keelson-network/mended
  [[ ! -f $mended ]] || (($(date +%s) - $(stat -c %Y $mended) < MEND_OVERDUE_SECONDS)) || return "$SILENT"
  ! is_stopped keelson-network || return "$SILENT"
}

is_stopped() {
  grep -qs '^State:.T' "/proc/$(systemctl show --property MainPID --value "$1")/status"
}

# Only a member that has a quorum gives the list.
list_members() {
  local listed
  listed=$(etcdctl https://127.0.0.1:2379 --command-timeout "${patience}s" member list 2>/dev/null) ||
    { echo 'it has no quorum, or is still starting' && return 1; }
  tr -d ' ' <<<"$listed" | sed 's/^/etcdMember /' >&3
}

ask_health() {
  local address
  case $1 in
  etcd) list_members ;;
  kube-apiserver) ask_api_server /readyz ;;
  kube-controller-manager) ask "https://$(address_of "$1" bind-address):$(flag_of "$1" secure-port 10257)/healthz" --insecure ;;
  kube-scheduler) ask "https://$(address_of "$1" bind-address):$(flag_of "$1" secure-port 10259)/healthz" --insecure ;;
  keelson-containerd) ask_containerd ;;
  kubelet) ask "http://$(address_of "$1" healthz-bind-address):$(flag_of "$1" healthz-port 10248)/healthz" ;;
  kube-proxy)
    address=$(address_of "$1" healthz-bind-address)
    [[ $address == *:* ]] || address+=:10256
    ask "http://$address/livez"
    ;;
  keelson-policy) ask "http://127.0.0.1:$(flag_of "$1" health-port 20244)/healthz" ;;
  keelson-network) ask_network ;;
  haproxy) ask "http://127.0.0.1:6445$(sed -n 's/^ *monitor-uri //p' /etc/keelson/haproxy/haproxy.cfg)" ;;
  esac
}

# These two are slow to tell their health while what they depend on is down, which no restart would mend.
ask_life() {
  case $1 in
  etcd) ask https://127.0.0.1:2379/version --insecure --cert /etc/keelson/etcd/etcd.crt --key /etc/keelson/etcd/etcd.key ;;
  kube-apiserver) ask_api_server /livez/ping ;;
  *) ask_health "$1" ;;
  esac
}

# A program is hung if it is silent twice, and idle meanwhile. One that is silent and busy is only slow.
examine() {
  # shellcheck disable=SC2034
  local patience=3 effort=0 images="" said status=0
  ask_health "$1" >/dev/null && return
  patience=5
  is_progressing "$1" 0
  ask_life "$1" >/dev/null || status=$?
  if ((status == SILENT)) && ! is_progressing "$1" "$patience"; then
    echo "ailment $1 hung"
  elif ! said=$(ask_health "$1"); then
    echo "ailment $1 failing $(tr -s '[:space:]' ' ' <<<"$said" | cut -c 1-300)"
    return 1
  fi
}

examine_etcd() {
  if [[ $1 != active ]] || ! examine etcd; then
    ! is_etcd_damaged || echo "has etcdDamaged"
  fi
  [[ $1 != active ]] || etcd_alarms | sed 's/^/etcdAlarm /'
}

# examine_unit NAME STATE
examine_unit() {
  if [[ $1 == etcd ]]; then
    examine_etcd "$2"
  elif [[ $2 == active ]]; then
    examine "$1"
  fi
} 3>&1

describe_health() {
  local unit installed=() files=() states index
  for unit in "${units[@]}"; do
    [[ ! -f /etc/systemd/system/$unit.service ]] || installed+=("$unit") files+=("/etc/systemd/system/$unit.service")
  done
  ((${#installed[@]} > 0)) || return 0
  mapfile -t states < <(systemctl is-active "${installed[@]}")
  for index in "${!installed[@]}"; do examine_unit "${installed[index]}" "${states[index]}" & done
  [[ ! -f /etc/keelson/manifests/haproxy.yaml ]] || examine haproxy &
  grep -ohE '/opt/keelson/[^/]+' "${files[@]}" /etc/keelson/keelson-containerd/config.toml |
    sort -u | sed 's/^/programFolder /'
  wait
}

! is_ours || describe_health 2>/dev/null
