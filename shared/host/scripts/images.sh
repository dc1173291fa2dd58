# shellcheck shell=bash
# Imports a bundle's images, and pins them, since the kubelet would delete what it believes it can pull again.
# The caller sets: ctr, and the arrays import_options and images, in which each is "NAME DIGEST ARCHIVE".
# shellcheck disable=SC2154

pinned_images() {
  "${ctr[@]}" images list 'labels.keelson==bundle,labels."io.cri-containerd.pinned"==pinned' |
    tail -n +2 | tr -s ' ' | cut -d ' ' -f 1,3
}

import_images() {
  local image name digest archive pinned
  # It is called again once containerd has started.
  "${ctr[@]}" --connect-timeout=2s --timeout=3s version &>/dev/null || return 0
  # Before any pin, so that none is lost sight of.
  touch "$STATE/images"
  for image in "${images[@]}"; do
    read -r name digest archive <<<"$image"
    archive=$STATE/inbox/$archive
    [[ -f $archive ]] || continue
    "${ctr[@]}" images import "${import_options[@]}" "$archive" >/dev/null ||
      fail "containerd cannot import $name." "Make room in $STATE, or read 'journalctl -u keelson-containerd'."
    "${ctr[@]}" images label "$name" keelson=bundle io.cri-containerd.pinned=pinned >/dev/null
    rm -f "$archive"
  done
  pinned=$(pinned_images)
  while read -r name digest; do
    [[ -z $name || " ${images[*]} " == *" $name $digest "* ]] ||
      "${ctr[@]}" images label "$name" keelson= io.cri-containerd.pinned= >/dev/null
  done <<<"$pinned"
  if ((${#images[@]} > 0)); then
    pinned_images | write_atomically "$STATE/images" 600
  else
    rm -f "$STATE/images"
  fi
}

# While containerd is down, what it held last is taken to be there, unless its database is gone.
describe_images() {
  local pinned
  [[ -f $STATE/images ]] || return 0
  pinned=$(set -o pipefail && pinned_images) || { [[ ! -d $STATE/containerd/io.containerd.metadata.v1.bolt ]] || pinned=$(<"$STATE/images"); }
  each image <<<"$pinned"
}
