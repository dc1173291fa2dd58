# shellcheck shell=bash
# Brings components to their rendered state. A restart is noted as owed before any file changes, and
# stays owed until the component is healthy, so an interruption anywhere loses nothing. It follows progress.sh.

owe_restart() {
  # In a trap, a bare `return` would give the status of the command that failed.
  [[ -f $STATE/owed/$1 ]] && return 0
  [[ -d $STATE/owed ]] || mkdir -p "$STATE/owed"
  : >"$STATE/owed/$1"
  sync "$STATE/owed"{"/$1",}
}

is_owed() {
  [[ -f $STATE/owed/$1 ]]
}

settle() {
  sync /etc/systemd/system
  [[ ! -d /etc/keelson/$1 ]] || sync "/etc/keelson/$1"
  rm -f "$STATE/owed/$1"
}

staged_paths=()
staged_files=()

# put_file COMPONENT PATH MODE SHA256 ESCAPED. It takes effect at commit_files. With an empty COMPONENT, nothing restarts.
put_file() {
  if [[ -f $2 && $(sha256sum <"$2") == "$4 "* ]]; then
    chmod "$3" "$2"
    return
  fi
  [[ -z $1 ]] || owe_restart "$1"
  local directory=${2%/*}
  local temporary=$directory/.${2##*/}.keelson
  [[ ! -e $temporary ]] || rm -f "$temporary"
  umask 022
  [[ -d $directory ]] || mkdir -p "$directory"
  umask 077
  printf %b "$5" >"$temporary"
  umask 022
  [[ $3 == 600 ]] || chmod "$3" "$temporary"
  staged_paths+=("$2")
  staged_files+=("$temporary")
}

commit_files() {
  local index
  ((${#staged_files[@]} > 0)) || return 0
  sync "${staged_files[@]}"
  for index in "${!staged_files[@]}"; do
    mv -fT "${staged_files[index]}" "${staged_paths[index]}"
  done
  staged_paths=()
  staged_files=()
}

# drop_file COMPONENT PATH
drop_file() {
  [[ -e $2 ]] || return 0
  owe_restart "$1"
  rm -f "$2"
}

start_unit() {
  if ! systemctl is-enabled --quiet "$1"; then
    systemctl enable --quiet --no-reload "$1"
  fi
  if is_owed "$1"; then
    systemctl daemon-reload
    systemctl restart "$1" || true
  else
    systemctl start "$1" || true
  fi
}

# load_units UNIT... One reload serves them all: each takes systemd about as long as starting a program.
load_units() {
  systemctl enable --quiet --no-reload "$@"
  systemctl daemon-reload
}

# A unit that fails is reported by its health check.
start_loaded_unit() {
  systemctl restart "$1" || true
}

start_timer() {
  systemctl daemon-reload
  systemctl enable --quiet --no-reload "$1.timer"
  systemctl restart "$1.timer"
}

# Read from systemd, so that it is also right when an earlier attempt did the restart.
report_start_time() {
  echo "::started:: $(date -d "$(TZ=UTC systemctl show --property ExecMainStartTimestamp --value "$1")" +%s)"
}

restart_count() {
  systemctl show --property NRestarts --value "$1"
}

MAX_WAIT_SECONDS=1800

# await_health COMPONENT UNIT SECONDS COMMAND... The seconds count from its last progress, so a slow host is waited for.
await_health() {
  local component=$1 unit=$2 limit=$3 started=$SECONDS counted=$SECONDS progressed=$SECONDS
  # These two are for is_progressing.
  # shellcheck disable=SC2034
  local effort=0 images=""
  local restarts="" output tenths problem="" remedy="mend what it names"
  shift 3
  ! is_owed "$unit" || remedy+=" there or in the spec"
  until output=$("$@" 2>&1); do
    : "${restarts:=$(restart_count "$unit")}"
    # A unit is restarted at most every two seconds.
    if ((SECONDS - counted >= 2)); then
      if is_progressing "$unit" $((SECONDS - counted)); then progressed=$SECONDS; fi
      counted=$SECONDS
      (($(restart_count "$unit") < restarts + 3)) || problem="keeps exiting"
    fi
    if [[ -z $problem ]] && ((SECONDS - progressed >= limit)); then
      problem="is not healthy, and has made no progress for $limit s"
    elif [[ -z $problem ]] && ((SECONDS - started >= limit + MAX_WAIT_SECONDS)); then
      problem="is still busy starting after $((SECONDS - started)) s"
      remedy="give the host more CPU, memory or bandwidth"
    fi
    if [[ -n $problem ]]; then
      ! declare -F "explain_$unit" >/dev/null || "explain_$unit"
      # A program that rejects a flag prints its whole usage, indented, after the line that matters. One that crashes prints its stack.
      journalctl --quiet --unit "$unit" --since "-$((SECONDS - started + 2))s" --output cat |
        grep -vE '^(\s|$|I[0-9]{4} |goroutine |created by )|flags:$|^\S+\(.*\)$' | tail -n 8 | cut -c 1-400 || true
      tail -n 2 <<<"$output" | cut -c 1-400
      systemctl show --property DropInPaths --value "$unit" | sed -n 's/^\//Its unit is changed by \//p' || true
      fail "$component $problem." "Read 'journalctl -u $unit' on the host, $remedy, and run 'keelson up' again."
    fi
    # Each look takes CPU from what it waits for, so the pause grows to a tenth of the wait.
    tenths=$((SECONDS - started < 2 ? 2 : SECONDS - started > 20 ? 20 : SECONDS - started))
    sleep "$((tenths / 10)).$((tenths % 10))"
  done
}

# release_balancer PORT. A kubelet that has not reached the API since it started ends no pod, so it would never replace
# a balancer that has no server left (kubernetes#105543). Started again, it knows only the new one.
release_balancer() {
  local attempt status
  for attempt in 1 2 3; do
    ((attempt == 1)) || sleep 1
    status=0
    curl --disable --silent --insecure --noproxy '*' --max-time 3 "https://127.0.0.1:$1/" >/dev/null || status=$?
    # With 7, nothing listens.
    ((status != 0 && status != 7)) || return 0
  done
  systemctl try-restart kubelet
}

# end_listener PORT
end_listener() {
  ss -Hltnp "sport = :$1" | grep -oE 'pid=[0-9]+' | cut -d = -f 2 | sort -u | xargs -r kill -KILL || true
}

remove_component() {
  local unit=/etc/systemd/system/$1.service
  if [[ -f ${unit%.*}.timer ]]; then
    systemctl disable --quiet --now "$1.timer"
    rm -f "${unit%.*}.timer"
  fi
  if [[ -f $unit ]]; then
    systemctl disable --quiet --now "$1"
    rm -f "$unit"
    systemctl daemon-reload
  fi
  # Its member has been removed by now. Data that no member of ours wrote is left alone.
  if [[ $1 == etcd && (-e $STATE/etcd-joined || -e $STATE/etcd-join) ]]; then
    rm -rf --one-file-system /var/lib/etcd/member{,.replaced}
    rm -f "$STATE/etcd-joined" "$STATE/etcd-join"
  fi
  # The copy of the cluster's state holds what only a control plane may.
  [[ $1 != kube-apiserver ]] || rm -f "$STATE/recovery"
  rm -f "/etc/keelson/manifests/$1.yaml" "$STATE/owed/$1"
  rm -rf --one-file-system "/etc/keelson/${1:?}"
}

# require_quorum_without_me NEEDED ETCDCTL... ENDPOINTS: refuses a restart that the other members could not cover.
require_quorum_without_me() {
  local needed=$1 healthy
  shift
  if ! is_owed etcd || ! systemctl is-active --quiet etcd; then
    return 0
  fi
  healthy=$("$@" endpoint health 2>&1 | grep -c 'is healthy') || true
  # With no healthy member at all, there is no quorum left to protect.
  if ((healthy > 0 && healthy < needed)); then
    fail "Restarting its etcd member would lose quorum: $healthy of the others are healthy, and $needed must be." \
      "Repair the other etcd members first."
  fi
}

install -d -m 700 /etc/keelson
