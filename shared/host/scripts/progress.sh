# shellcheck shell=bash
# Tells a slow program from a stuck one. The caller keeps: effort, images.

# effort_of UNIT: the milliseconds for which its process has run, or has waited for a CPU.
effort_of() {
  local file ran waited total=0
  for file in /proc/"$(systemctl show --property MainPID --value "$1")"/task/*/schedstat; do
    read -r ran waited _ 2>/dev/null <"$file" && total=$((total + (ran + waited) / 1000000))
  done
  echo "$total"
}

# It changes as an image arrives and is unpacked.
image_bytes() {
  du --summarize --bytes /var/lib/keelson/containerd/io.containerd.content.v1.content 2>/dev/null | cut -f 1 || true
}

# is_progressing UNIT SECONDS, since the last call. A program that only waits or retries is idle for most of its time.
is_progressing() {
  local last_effort=$effort last_images=$images
  effort=$(effort_of "$1")
  [[ $1 != kubelet ]] || images=$(image_bytes)
  ((effort - last_effort >= $2 * 250)) || [[ $images != "$last_images" ]]
}
