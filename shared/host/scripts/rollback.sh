# shellcheck shell=bash
# Puts this host's etcd or control plane back as it was, if its change fails. What an earlier run kept is not trusted.
# shellcheck disable=SC2154

PREVIOUS=$STATE/previous/$epoch

# keep_previous UNIT, before its first file changes. One that is down or half changed is not worth going back to.
keep_previous() {
  if [[ -d $PREVIOUS/$1 ]] || is_owed "$1" || ! systemctl is-active --quiet "$1"; then
    return 0
  fi
  rm -rf "$PREVIOUS/.$1"
  install -d -m 700 "$PREVIOUS/.$1"
  cp -a "/etc/keelson/$1" "$PREVIOUS/.$1/files"
  cp -a "/etc/systemd/system/$1.service" "$PREVIOUS/.$1/unit"
  systemctl show --property InvocationID --value "$1" >"$PREVIOUS/.$1/invocation"
  sync --file-system "$PREVIOUS"
  mv "$PREVIOUS/.$1" "$PREVIOUS/$1"
}

restore_unit() {
  local kept=$PREVIOUS/$1 file mode name
  owe_restart "$1"
  for file in "$kept"/files/*; do
    mode=$(stat -c %a "$file")
    name=${file##*/}
    write_atomically "/etc/keelson/$1/$name" "$mode" <"$file"
  done
  for file in /etc/keelson/"$1"/*; do
    [[ -e $kept/files/${file##*/} ]] || rm -f "$file"
  done
  mode=$(stat -c %a "$kept/unit")
  write_atomically "/etc/systemd/system/$1.service" "$mode" <"$kept/unit"
  systemctl daemon-reload
  # A change that was refused before the restart has left the old process running.
  if [[ $(systemctl show --property InvocationID --value "$1") != "$(<"$kept/invocation")" ]]; then
    systemctl restart "$1"
  fi
  settle "$1"
  echo "::restored:: $1"
}

roll_back_on_failure() {
  local code=$? kept
  if ((code != 0)); then
    for kept in "$PREVIOUS"/*; do
      [[ ! -d $kept ]] || restore_unit "${kept##*/}"
    done
    ! declare -F step_back_in >/dev/null || step_back_in
  fi
  rm -rf "$STATE/previous"
  exit "$code"
}

trap roll_back_on_failure EXIT
# A newer run that ends this job goes on from the host as it is.
trap 'trap - EXIT; exit 143' TERM
