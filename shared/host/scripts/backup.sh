# shellcheck shell=bash
# Saves, lists and opens backups. A backup is a line that names the format, a line with the cluster's sealed keys, the
# compressed and encrypted snapshot, and an HMAC of all that. It follows fence.sh and s3.sh.
# The caller sets: folder, node_name, sealed_keys, data_key, mac_key, timeout_seconds, interval_seconds,
# keep, time_format.
# shellcheck disable=SC2154

FORMAT="keelson-backup 1"
SCHEDULED=$folder/.scheduled
UPLOADED=$folder/.uploaded

# Part-way through an upgrade, a host may have the programs of either version.
TOOLS=$(printf '%s\n' /opt/keelson/etcd-*/bin | sort -V | tail -n 1)

local_etcdctl() {
  local keys=/etc/keelson/etcd
  "$TOOLS/etcdctl" --cacert "$keys/ca.crt" --cert "$keys/etcd.crt" --key "$keys/etcd.key" \
    --endpoints https://127.0.0.1:2379 "$@"
}

cipher() {
  KEY=$data_key openssl enc -aes-256-ctr -pbkdf2 -pass env:KEY "$@"
}

# For what only reads, and so needs neither the folder nor its lock.
use_scratch_in() {
  scratch=$(mktemp -d -p "$1" .scratch-XXXXXX)
  trap 'rm -rf "$scratch"' EXIT
}

# Keeps the timer and a run out of each other's way, until this shell exits.
lock_folder() {
  umask 077
  mkdir -p "$folder"
  exec 8<"$folder"
  flock 8
  rm -rf "$folder"/.scratch-*
  use_scratch_in "$folder"
}

# require_room FOLDER BYTES
require_room() {
  (($(df --output=avail -B1 "$1" | tail -n 1) > $2)) ||
    fail "It has too little room in $1." "Free $(($2 / 1048576 + 1)) MiB there."
}

# unpack BACKUP: prints its snapshot.
unpack() {
  head -c -64 "$1" | tail -n +3 | cipher -d | gzip -d
}

is_intact() {
  [[ $(head -c -64 "$1" | hmac "$mac_key") == "$(tail -c 64 "$1" | tr -d '\0')" ]]
}

# pack SNAPSHOT NAME. The backup gets its name only once it has been read back.
pack() {
  local partial=$scratch/backup mac
  { printf '%s\n' "$FORMAT" "$sealed_keys" && gzip -1 <"$1" | cipher; } >"$partial"
  mac=$(hmac "$mac_key" <"$partial")
  printf %s "$mac" >>"$partial"
  sync "$partial"
  [[ $(unpack "$partial" | digest) == "$(digest <"$1")" ]] ||
    fail "The backup does not read back as it was written." "Check the host's disk."
  mv -f "$partial" "$folder/$2.backup"
  sync "$folder"
}

# save NAME
save() {
  local snapshot=$scratch/snapshot.db
  # A member that is cut off would still give a snapshot, of data that may be long out of date.
  local_etcdctl endpoint health >/dev/null 2>&1 ||
    fail "Its etcd member is down, or has no quorum." "Read 'journalctl -u etcd' on the host."
  require_room "$folder" $((3 * $(stat -c %s /var/lib/etcd/member/snap/db)))
  local_etcdctl --command-timeout "${timeout_seconds}s" snapshot save "$snapshot" >/dev/null 2>&1 ||
    fail "etcd gave no snapshot within $timeout_seconds s." "Read 'journalctl -u etcd', or raise backup_config.timeout."
  # etcd ends a snapshot with the SHA-256 of the rest. etcdutl also walks the database's pages.
  if [[ $(head -c -32 "$snapshot" | digest) != "$(tail -c 32 "$snapshot" | to_hex)" ]] ||
    { [[ -x $TOOLS/etcdutl ]] && ! "$TOOLS/etcdutl" snapshot status "$snapshot" >/dev/null; }; then
    fail "The snapshot of etcd is damaged." "Check the host's disk."
  fi
  pack "$snapshot" "$1"
}

upload() {
  s3 PUT "$s3_prefix$1.backup" "" "$folder/$1.backup" "$scratch/answer"
}

delete_here() {
  rm -f "$folder/$1.backup"
}

delete_from_s3() {
  s3 DELETE "$s3_prefix$1.backup" "" /dev/null "$scratch/answer"
}

# retain LEDGER NAME DELETER: notes a good backup, and only then deletes the oldest of those that this host has noted.
retain() {
  local name
  echo "$2" >>"$1"
  for name in $(head -n "-$keep" "$1"); do
    "$3" "$name"
  done
  tail -n "$keep" "$1" | write_atomically "$1" 600
}

is_due() {
  local age
  [[ -f $SCHEDULED ]] || return 0
  age=$(($(date +%s) - $(stat -c %Y "$SCHEDULED")))
  ((age < 0 || age >= interval_seconds * 99 / 100))
}

# An upload that fails is tried again at each tick, with no new snapshot to push the older ones out.
save_and_upload_if_due() {
  local name
  lock_folder
  if is_due; then
    name=$(date -u "+$time_format")_$node_name
    save "$name"
    retain "$SCHEDULED" "$name" delete_here
  fi
  name=$(tail -n 1 "$SCHEDULED")
  if [[ -n $s3_url && -f $folder/$name.backup ]] && ! grep -qsxF "$name" "$UPLOADED"; then
    upload "$name"
    retain "$UPLOADED" "$name" delete_from_s3
  fi
}

# The timer's work. It leaves the cause of a failure for the next check to report.
tick() {
  local output code
  output=$(
    exec 2>&1
    set -euo pipefail
    save_and_upload_if_due
  )
  code=$?
  rm -f "$folder/.error"
  ((code != 0)) || return 0
  echo "$output"
  { sed -n 's/^::cause:: //p' <<<"$output" | grep . || tail -n 1 <<<"$output"; } >"$folder/.error"
  return "$code"
}

# save_named NAME RUN UPLOADS. It replaces no backup, and repeats nothing that the same run has done.
save_named() {
  local record=$folder/.named
  lock_folder
  if ! grep -qsxF "$1 $2" "$record"; then
    s3_status=""
    [[ -z $3 ]] || s3_request GET "$s3_prefix$1.backup" "" /dev/null /dev/null --range 0-0
    [[ ! -e $folder/$1.backup && $s3_status != 2* ]] || fail "There already is a snapshot named $1." "Choose another name."
    echo "$1 $2" >"$record"
  fi
  [[ -e $folder/$1.backup ]] || save "$1"
  if [[ -n $3 ]] && ! grep -qx uploaded "$record"; then
    upload "$1"
    echo uploaded >>"$record"
  fi
}

# save_before_change GENERATION: keeps the first since that generation was applied, and the latest.
save_before_change() {
  local name=generation-$1
  lock_folder
  [[ ! -e $folder/$name.backup ]] || name+=-latest
  save "$name"
  find "$folder" -name 'generation-*' ! -name "generation-$1.backup" ! -name "generation-$1-latest.backup" -delete
  echo "::saved:: $name"
}

list_here() {
  [[ ! -d $folder ]] || TZ=UTC find "$folder" -maxdepth 1 -name '*.backup' -printf '::found:: %TFT%TTZ %s %f\n'
}

list_s3() {
  use_scratch_in /run
  s3_list
}

# report_head NAME IS_IN_S3
report_head() {
  local file=$folder/$1.backup
  if [[ -n $2 ]]; then
    use_scratch_in /run
    file=$scratch/head
    s3 GET "$s3_prefix$1.backup" "" /dev/null "$file" --range 0-262143
  fi
  [[ $(head -c 64 "$file" | head -n 1 | tr -d '\0') == "$FORMAT" ]] ||
    fail "$1 is no backup, or a newer Keelson wrote it." "Choose another."
  echo "::keys:: $(head -n 2 "$file" | tail -n 1)"
}
