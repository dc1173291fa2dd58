# shellcheck shell=bash
# Opens firewalld and ufw. A rule is `port PORT/PROTOCOL`, `source RANGE`, or `from ADDRESS,PORT/PROTOCOL`, where a
# protocol with no ports is its number alone. What is added is noted, so that nothing of the owner's is ever closed.

# firewalld_option KIND VALUE sets option, to follow --add-, --query- or --remove-.
firewalld_option() {
  local target=${2#*,} match
  option=$1=$2
  [[ $1 == from ]] || return 0
  match="port port=\"${target%/*}\" protocol=\"${target#*/}\""
  [[ $target == */* ]] || match="protocol value=\"$target\""
  option="rich-rule=rule family=\"ipv4\" source address=\"${2%,*}\" $match accept"
}

# change_firewalld add|remove, for lines of `ZONE KIND VALUE [--permanent]` on standard input. One call serves many.
change_firewalld() {
  local zone kind value permanent option scope options
  local -A batches=()
  while read -r zone kind value permanent; do
    [[ -n $zone ]] || continue
    firewalld_option "$kind" "$value"
    batches["$zone $kind $permanent"]+="--$1-$option"$'\n'
  done
  for scope in "${!batches[@]}"; do
    read -r zone _ permanent <<<"$scope"
    mapfile -t options <<<"${batches[$scope]%$'\n'}"
    if systemctl is-active --quiet firewalld; then
      firewall-cmd --quiet ${permanent:+"$permanent"} --zone "$zone" "${options[@]}" </dev/null
    elif [[ -n $permanent ]]; then
      firewall-offline-cmd --quiet --zone "$zone" "${options[@]}" </dev/null || true
    fi
  done
}

# sync_firewalld ADDRESS RULE... Both configurations are changed directly: a reload would drop others' runtime rules.
sync_firewalld() {
  local interface own_zone zone permanent rule option open wanted=() missing=() notes=$STATE/firewalld
  local -A listed=()
  interface=$(ip -o -4 address show to "$1/32" | cut -d ' ' -f 2 | head -n 1)
  own_zone=$(firewall-cmd --get-zone-of-interface "$interface" 2>/dev/null) || own_zone=$(firewall-cmd --get-default-zone)
  for permanent in --permanent ""; do
    for rule in "${@:2}"; do
      zone=$own_zone
      [[ $rule != source* ]] || zone=trusted
      : "${listed[$zone$permanent]:=$(firewall-cmd ${permanent:+"$permanent"} --zone "$zone" --list-all | tr '\t\n' '  ') }"
      open=${listed[$zone$permanent]}
      firewalld_option "${rule% *}" "${rule#* }"
      wanted+=("$zone $rule $permanent")
      [[ $open == *" ${option#*=} "* ]] || missing+=("$zone $rule $permanent")
    done
  done
  printf '%s\n' "${missing[@]}" >>"$notes"
  printf '%s\n' "${missing[@]}" | change_firewalld add
  notes_beyond "$notes" "${wanted[@]}" | change_firewalld remove
  keep_notes "$notes" "${wanted[@]}"
}

# notes_beyond FILE LINE...
notes_beyond() {
  grep -vxFf <(printf '%s\n' "${@:2}") "$1" | sort -u || true
}

# keep_notes FILE LINE...
keep_notes() {
  { grep -xFf <(printf '%s\n' "${@:2}") "$1" || true; } | sort -u | write_atomically "$1" 600
}

# ufw_rule KIND VALUE sets words, as `ufw show added` prints them.
ufw_rule() {
  local target=${2#*,}
  words=(allow from "${2%,*}")
  [[ $1 == source ]] || words+=(to any port "${target%/*}" proto "${target#*/}")
}

# For lines of `KIND VALUE` on standard input.
close_ufw() {
  local kind value words
  while read -r kind value; do
    [[ -n $kind ]] || continue
    ufw_rule "$kind" "$value"
    ufw delete "${words[@]}" >/dev/null </dev/null
  done
}

# sync_ufw RULE...
sync_ufw() {
  local rule words added notes=$STATE/ufw
  added=$(ufw show added)$'\n'
  touch "$notes"
  for rule; do
    ufw_rule "${rule% *}" "${rule#* }"
    [[ $added != *"ufw ${words[*]}"$'\n'* && $added != *"ufw ${words[*]} comment "* ]] || continue
    echo "$rule" >>"$notes"
    ufw "${words[@]}" comment keelson >/dev/null
  done
  notes_beyond "$notes" "$@" | close_ufw
  keep_notes "$notes" "$@"
}

close_firewall() {
  [[ ! -f $STATE/firewalld ]] || change_firewalld remove <"$STATE/firewalld"
  if [[ -f $STATE/ufw ]] && command -v ufw >/dev/null; then close_ufw <"$STATE/ufw"; fi
  rm -f "$STATE/firewalld" "$STATE/ufw"
}
