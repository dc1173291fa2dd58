# shellcheck shell=bash
# Removes programs that nothing needs any more.
# The caller sets: program_names, wanted_folders, previous_folders. A folder is given by its name alone.
# shellcheck disable=SC2154

PROGRAMS=/opt/keelson
SETTINGS=(/etc/keelson /etc/systemd/system "$STATE/previous")
BUNDLES=/run/keelson/containerd

# A pod keeps the shim and the runc that it began with, also for its later containers. Its bundle names both.
folders_in_use() {
  {
    find /proc -mindepth 2 -maxdepth 2 -name exe -printf '%l\n' || true
    grep -rah /bin "${SETTINGS[@]}" /proc/[0-9]*/cmdline || true
    find "$BUNDLES" -maxdepth 4 -type f \( -name options.json -o -name shim-binary-path \) -exec grep -ah '' {} + || true
  } 2>/dev/null | { grep -aoE '/[a-z0-9-]+-[0-9][^/[:space:][:cntrl:]]*/bin' || true; } | cut -d / -f 2 | sort -u
}

holds_mount() {
  local target root
  root=$(realpath "$1")
  while read -r _ _ _ _ target _; do
    printf -v target %b "${target//\\/\\0}"
    [[ $target/ != "$root"/* ]] || return 0
  done </proc/self/mountinfo
  return 1
}

forget_label() {
  local rule="$1/bin(/.*)?"
  grep -qsxF "$rule" "$STATE/selinux" || return 0
  semanage fcontext --delete "$rule" || return 0
  { grep -vxF "$rule" "$STATE/selinux" || true; } | write_atomically "$STATE/selinux" 644
}

brings_new_version() {
  local folder
  for folder in "${wanted_folders[@]}"; do
    [[ -d $PROGRAMS/$folder ]] || return 0
  done
  return 1
}

# Before new versions arrive, so that those which they replace stay, as the way back.
prune_programs() {
  local name folder needed
  brings_new_version || return 0
  # A program whose restart is owed still goes by files that have been replaced.
  [[ -z $(ls "$STATE/owed" 2>/dev/null) ]] || return 0
  needed=$(printf '%s\n' "${wanted_folders[@]}" "${previous_folders[@]}" && folders_in_use)
  for name in "${program_names[@]}"; do
    # The dotted ones are downloads that were cut off.
    for folder in "$PROGRAMS"/{,.}"$name"-[0-9]*; do
      if [[ ! -d $folder || -L $folder ]] || grep -qxF "${folder##*/}" <<<"$needed" || holds_mount "$folder"; then
        continue
      fi
      forget_label "$folder"
      rm -rf --one-file-system "$folder"
    done
  done
}
