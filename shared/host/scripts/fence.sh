# shellcheck shell=bash
# Keeps a host to one writer. Stopping an execution does not stop its commands, so the host itself refuses them.
# The caller sets: cluster_id, node_name, epoch, generation, tenure, revision.
# shellcheck disable=SC2154

STATE=/var/lib/keelson
JOBS=/run/keelson-jobs

report() {
  printf '::cause:: %s\n::remedy:: %s\n' "$1" "$2"
}

# fail CAUSE REMEDY
fail() {
  report "$@"
  exit 64
}

# For what may pass by itself.
fail_for_now() {
  report "$@"
  exit 75
}

# write_atomically PATH MODE, from standard input. The kubelet ignores the dotted name in its manifest folder.
write_atomically() {
  local directory=${1%/*}
  local temporary=$directory/.${1##*/}.keelson
  (umask 022 && mkdir -p "$directory")
  (umask 077 && cat >"$temporary")
  chmod "$2" "$temporary"
  sync "$temporary"
  mv -fT "$temporary" "$1"
}

is_ours() {
  local owner_cluster owner_node
  [[ -f $STATE/owner ]] && read -r owner_cluster owner_node _ <"$STATE/owner" &&
    [[ $owner_cluster == "$cluster_id" && $owner_node == "$node_name" ]]
}

# read_marks sets seen_epoch, seen_generation, seen_tenure and seen_revision. Before there was a second line, the epoch
# stood for the revision.
read_marks() {
  seen_epoch=0 seen_generation=0 seen_tenure=0 seen_revision=0
  [[ -f $STATE/epoch ]] || return 0
  {
    read -r seen_epoch seen_generation
    read -r seen_tenure seen_revision || seen_tenure=0 seen_revision=$seen_epoch
  } <"$STATE/epoch"
}

report_marks() {
  read_marks
  echo "marks $seen_epoch $seen_generation $seen_tenure $seen_revision"
}

is_superseded() {
  read_marks
  ((seen_epoch > epoch || seen_generation > generation || seen_tenure > tenure || seen_revision > revision))
}

require_current_epoch() {
  is_ours || fail "It no longer belongs to this cluster." "Run 'keelson plan' to see what it holds."
  if is_superseded; then
    report "A newer run has taken over this host." "If 'keelson executions' shows none, it was another home's. Use that, or 'keelson recover'."
    exit 77
  fi
}

# Holds the gate on descriptor 9 until close_gate or exit.
open_gate() {
  exec 9<"$STATE"
  flock 9
}

close_gate() {
  exec 9<&-
}

# With the gate held: turns away older runs from now on, and ends whatever they left running.
raise_epoch() {
  local job marks="$epoch $generation"$'\n'"$tenure $revision"
  if [[ $(cat "$STATE/epoch" 2>/dev/null) != "$marks" ]]; then
    echo "$marks" | write_atomically "$STATE/epoch" 600
  fi
  for job in "$JOBS"/*; do
    [[ -d $job && ${job##*/} != "$epoch"-* ]] || continue
    systemctl stop "keelson-job-${job##*/}" 2>/dev/null || true
    rm -rf "$job"
  done
}
