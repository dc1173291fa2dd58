# shellcheck shell=bash
# Takes in the files of a bundle. Each is named by its SHA-256, and gets that name only once it is whole and right.

INBOX=$STATE/inbox

# list_inbox DIGEST... It drops what an earlier run sent for another purpose.
list_inbox() {
  local file
  install -d -m 700 "$INBOX"
  for file in "$INBOX"/*; do
    [[ -f $file ]] || continue
    if [[ " $* " == *" $(basename "$file" .part) "* ]]; then
      echo "::held:: ${file##*/} $(stat -c %s "$file")"
    else
      rm -f "$file"
    fi
  done
}

# receive DIGEST OFFSET SIZE, from descriptor 3. A sender that was cut off and still writes puts the same bytes in the
# same places.
receive() {
  local partial=$INBOX/$1.part
  dd of="$partial" bs=1M seek="$2" oflag=seek_bytes conv=notrunc,fsync status=none <&3 ||
    fail "It cannot store the bundle's files in $INBOX." "Make room there, and run the command again."
  (($(stat -c %s "$partial") >= $3)) || return 0
  if [[ $(sha256sum <"$partial") != "$1 "* ]]; then
    rm -f "$partial"
    fail_for_now "A file of the bundle does not have its SHA-256, $1. It was not kept." \
      "Check the host's disk, and the bundle with 'keelson bundle verify'."
  fi
  mv -f "$partial" "$INBOX/$1"
  echo "::whole:: $1"
}

# In place of download.sh's.
fetch() {
  cp --reflink=auto "$INBOX/$1" "$2"
}
