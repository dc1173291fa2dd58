# shellcheck shell=bash
# Tests the paths between hosts with short-lived listeners. Nothing is written to disk.

# listen ADDRESS PORT/PROTOCOL...: listens until descriptor 3 closes, and prints the datagrams that arrive.
listen() {
  local address=$1 port listeners=()
  shift
  for port in "$@"; do
    if [[ $port == */udp ]]; then
      timeout 120 systemd-socket-activate --datagram --listen "$address:${port%/*}" \
        "$BASH" -c 'exec cat <&3' 2>/dev/null 3<&- &
    else
      # The kernel completes connections on its own, so nothing needs to accept them.
      timeout 120 systemd-socket-activate --listen "$address:${port%/*}" sleep 120 2>/dev/null 3<&- &
    fi
    listeners+=($!)
  done
  # With the connection gone, the echo below would end this shell, and leave them in the next run's way.
  trap '' PIPE
  for port in "$@"; do
    for _ in {1..100}; do
      [[ -z $(ss -Hln "--${port#*/}" sport = ":${port%/*}") ]] || break
      sleep 0.05
    done
  done
  echo listening
  cat <&3 >/dev/null
  kill "${listeners[@]}" 2>/dev/null
  wait
}

# probe NAME ADDRESS/PORT/PROTOCOL...: prints the TCP targets that answer, and sends NAME to the UDP ones.
probe() {
  local name=$1 target address port protocol
  shift
  for target in "$@"; do
    IFS=/ read -r address port protocol <<<"$target"
    if [[ $protocol == udp ]]; then
      for _ in 1 2 3; do
        echo "$name" >"/dev/udp/$address/$port"
        sleep 0.05
      done &
    else
      # shellcheck disable=SC2016
      timeout 5 "$BASH" -c ': <"/dev/tcp/$0/$1"' "$address" "$port" && echo "$target" &
    fi
  done 2>/dev/null
  wait
}
