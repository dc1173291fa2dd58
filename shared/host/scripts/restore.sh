# shellcheck shell=bash
# Replaces etcd's data. It follows backup.sh.
# The caller sets: etcd_bin.
# shellcheck disable=SC2154

DATA=/var/lib/etcd
STAGED=$DATA/restored

# open_backup NAME IS_IN_S3 FILE
open_backup() {
  local name=$1 is_in_s3=$2 file=$3
  lock_folder
  if [[ -n $is_in_s3 ]]; then
    file=$scratch/download
    timeout_seconds=86400 s3 GET "$s3_prefix$name.backup" "" /dev/null "$file"
  fi
  is_intact "$file" || fail "The backup $name is damaged, or was changed. The cluster was not touched." "Choose another."
  unpack "$file" >"$scratch/snapshot.db"
}

# open_rke_snapshot PATH. gzip reads the first file of a zip, which is the snapshot, and warns of the rest with 2.
open_rke_snapshot() {
  local snapshot
  lock_folder
  snapshot=$scratch/snapshot.db
  if [[ $1 == *.zip ]]; then
    gzip -dc <"$1" >"$snapshot" 2>/dev/null || (($? == 2)) || : >"$snapshot"
  else
    cp "$1" "$snapshot"
  fi
  [[ -s $snapshot && $(head -c -32 "$snapshot" | digest) == "$(tail -c 32 "$snapshot" | to_hex)" ]] ||
    fail "$1 is damaged, or is no snapshot of etcd." "Copy it again. Unzip one of over 4 GiB yourself, and give that file."
}

# stage REVISION ETCDUTL_OPTION...: builds the new data beside the old, while the cluster runs on.
stage() {
  local target=$1 snapshot=$scratch/snapshot.db revision
  shift
  install -d -m 700 "$DATA"
  rm -rf --one-file-system "$STAGED" "$STAGED.partial"
  require_room "$DATA" $((2 * $(stat -c %s "$snapshot")))

  revision=$("$etcd_bin/etcdutl" snapshot status "$snapshot" --write-out json | sed 's/.*"revision":\([0-9]*\).*/\1/')
  "$etcd_bin/etcdutl" snapshot restore "$snapshot" --data-dir "$STAGED.partial" --mark-compacted \
    --bump-revision $((target > revision ? target - revision : 1000000000)) "$@"
  sync --file-system "$STAGED.partial"
  mv "$STAGED.partial" "$STAGED"
}

# stop_cluster UNIT...: pods run on.
stop_cluster() {
  local unit
  for unit in "$@"; do
    [[ ! -f /etc/systemd/system/$unit.service ]] || systemctl stop "$unit"
  done
}

# stop_flux CTR...: with the kubelet stopped, its controllers stay down until they are on hold.
stop_flux() {
  local id filter='labels."io.kubernetes.pod.namespace"==flux-system,labels."io.cri-containerd.kind"==container'
  systemctl is-active --quiet keelson-containerd || return 0
  for id in $("$@" containers list --quiet "$filter"); do
    "$@" tasks kill --signal KILL "$id" 2>/dev/null || true
  done
}

# set_data_aside NAME. The stopped member's file is all there is to take, if it had no quorum.
set_data_aside() {
  local database=$DATA/member/snap/db
  lock_folder
  if [[ -f $database && ! -e $folder/$1.backup ]]; then
    require_room "$folder" $((3 * $(stat -c %s "$database")))
    { cat "$database" && from_hex "$(digest <"$database")"; } >"$scratch/snapshot.db"
    pack "$scratch/snapshot.db" "$1"
  fi
  [[ ! -e $folder/$1.backup ]] || echo "::saved:: $1"
  # After a reboot, this keeps the unit from founding an empty cluster.
  touch "$STATE/etcd-joined"
  sync "$STATE"
  rm -rf --one-file-system "$DATA/member"
}

# take_staged_data NAME
take_staged_data() {
  [[ -d $STAGED/member ]] || return 0
  set_data_aside "$1"
  mv "$STAGED/member" "$DATA/member"
  sync "$DATA"
  rmdir "$STAGED"
}
