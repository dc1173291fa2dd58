# shellcheck shell=bash
# Moves a backup to the home and back, one part at a time. It follows backup.sh.
# The caller sets: folder, part_bytes.
# shellcheck disable=SC2154

# report_part NAME INDEX
report_part() {
  local file=$folder/$1.backup
  [[ -f $file ]] || fail "$1 was deleted while it was being copied." "Save another snapshot."
  printf '::part:: '
  dd if="$file" bs="$part_bytes" skip="$2" count=1 iflag=fullblock status=none | base64 --wrap 0
  echo
}

# report_received FILE BYTES: makes way for it, and says how much of it has come before.
report_received() {
  local received
  umask 077
  mkdir -p "$folder"
  find "$folder" -maxdepth 1 -name '.incoming-*' ! -name "$1" -delete
  touch "$folder/$1"
  received=$(stat -c %s "$folder/$1")
  require_room "$folder" $(($2 - received))
  echo "::received:: $received"
}

# receive_part FILE INDEX, from descriptor 3
receive_part() {
  dd of="$folder/$1" bs="$part_bytes" seek="$2" count=1 iflag=fullblock conv=notrunc status=none <&3
}

drop_received() {
  rm -f "$folder"/.incoming-*
}
