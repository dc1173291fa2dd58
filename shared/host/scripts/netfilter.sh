# shellcheck shell=bash
# Removes rules and sets by name, and leaves other programs' alone.

# remove_chains iptables|ip6tables TABLE PATTERN
remove_chains() {
  local rules
  rules=$("$1-save" -t "$2" 2>/dev/null) || return 0
  grep -qE "^:($3) " <<<"$rules" || return 0
  {
    echo "*$2"
    grep -E -- "^-A .* -[jg] ($3)( |$)" <<<"$rules" | grep -vE "^-A ($3) " | sed 's/^-A/-D/' || true
    grep -oE "^:($3) " <<<"$rules" | sed 's/^:/-F /'
    grep -oE "^:($3) " <<<"$rules" | sed 's/^:/-X /'
    echo COMMIT
  } | "$1-restore" --wait --noflush
}

# remove_sets PATTERN. The kernel holds on to a set for a moment after its last rule has gone.
remove_sets() {
  local name
  for name in $(ipset list -name 2>/dev/null | grep -xE "$1" || true); do
    ipset destroy "$name" 2>/dev/null || { sleep 1 && ipset destroy "$name"; } || true
  done
}

# Left in place, they would go on enforcing the last policies that the enforcer saw.
remove_policy_rules() {
  remove_chains iptables filter 'KUBE-(ROUTER|POD-FW|NWPLCY)-[A-Z0-9-]+'
  remove_sets 'KUBE-(SRC|DST)-.*|kube-router-.*'
}
