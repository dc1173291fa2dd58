# shellcheck shell=bash
# Fetches from upstream or a mirror. It follows curl.sh.

# fetch URL FILE
fetch() (
  local error code=0
  exec 6>&1
  error=$(spec_curl --fail --location --output "$2" --url "$1" 2>&1 >&6) || code=$?
  error=${error%%$'\n'*}
  case $code:$error in
    0:*) ;;
    22:*' 4'[01][0-9]*) fail "Cannot download $1 ($error)." "Check the version, and that the mirror has this file." ;;
    60:*) fail "Cannot download $1 ($error)." "If a private CA signed the server's certificate, set trusted_ca." ;;
    *) fail_for_now "Cannot download $1 ($error)." "Give the host a way there, or set proxy or artifacts.mirror." ;;
  esac
)

# install_artifact DIRECTORY URL SHA256 PROGRAM [MEMBER...]
# Without members the download is the program itself; with them it is an archive that holds them.
install_artifact() (
  # None is local, since the trap of a function's subshell may outlive those.
  directory=$1 url=$2 digest=$3 program=$4
  staging=${directory%/*}/.${directory##*/}
  shift 4
  rm -rf "$staging"
  trap 'rm -rf "$staging"' EXIT
  install -d -m 755 "$staging/bin"
  fetch "$url" "$staging/download"

  actual=$(sha256sum <"$staging/download")
  if [[ ${actual%% *} != "$digest" ]]; then
    fail "The checksum of $url is wrong: expected $digest, got ${actual%% *}. It was not installed." \
      "Replace the file on the mirror, or correct artifacts.sha256."
  fi

  if (($# == 0)); then
    mv "$staging/download" "$staging/bin/$program"
  else
    tar -xzf "$staging/download" -C "$staging/bin" --no-same-owner --transform 's|.*/||' --no-anchored "$@"
  fi
  chmod 755 "$staging"/bin/*
  sync "$staging"/bin/*
  # Not before now: backups take their tools from the highest version's folder, which must not be an empty one.
  install -d -m 755 "$directory/bin"
  mv -f "$staging"/bin/* "$directory/bin/"
  # Hashing every program on every check would be slow, so the receipt notes what a change would disturb.
  { echo "$digest" && stat -c '%n %s %Y %a' "$directory"/bin/*; } | write_atomically "$directory/receipt" 644
)

# Fails like the first of the background jobs that did, but only once all have ended. One that was cut off would be
# fetched again, and its shell's last words would end up in the message.
wait_for_downloads() {
  local pid code first=0
  for pid in "$@"; do
    code=0
    wait "$pid" || code=$?
    ((first != 0)) || first=$code
  done
  return "$first"
}
