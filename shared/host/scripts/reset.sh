# shellcheck shell=bash
# Takes a host from whoever owns it, for a job that cleans it. It follows fence.sh and holdings.sh, and precedes job.sh.
# The caller sets: seen_stamp, reset_owner.
# shellcheck disable=SC2154
set -e

if ! holds_keelson; then
  rm -rf "$JOBS"
  echo '::skipped:: yes'
  exit 0
fi

install -d -m 700 "$STATE"
open_gate
if ! is_ours; then
  [[ $(owner_stamp) == "$seen_stamp" ]] ||
    fail "A home has worked on it since it was looked at. It was not touched." "Run the command again, to see what it holds now."
  # From here on no home can write to the host, or mistake it for a whole node.
  echo "$reset_owner" | write_atomically "$STATE/owner" 600
  sync "$STATE"
fi
rm -f "$STATE/epoch"
close_gate
