# shellcheck shell=bash
# Keeps the list of nodes, and prints a line whenever it changes. The caller sets: API, KEYS, NODES, NODE_NAME, NODE_ADDRESS.
# Each kubelet rewrites its whole Node every few minutes. So while nothing changes, this watches only the rows that
# `kubectl get nodes` would show. They lack the pod range, so at the first news it reads whole objects for a while.

ROWS='Accept: application/json;as=Table;v=v1;g=meta.k8s.io'
# The API server's option to leave out the columns' descriptions is named "-". They would be nine tenths of each event.
BARE_ROWS='includeObject=None&-=true'
NEWS_SECONDS=30
# A quote in what a node or a user wrote is escaped, so none of that can pass for a field. The last ends a Node.
FIELDS='^\{"type":"\w+|(?<=[{,])("metadata":\{[^{}]*?"resourceVersion":"\d+|"spec":\{"podCIDR":"[^"]+'
FIELDS+='|"type":"InternalIP","address":"[^"]+|"daemonEndpoints":\{)'
ROW='^\{"type":"MODIFIED",.*"resourceVersion":"([0-9]+)".*"cells":\["([^"]+)",("([^"\\]|\\.)*",){4}"([^"]*)"'

# nodes SECONDS QUERY OPTION..., in place of the shell that calls it. Under curl's own name, the JSON would be indented.
nodes() {
  exec curl --disable --silent --show-error --fail --no-buffer --http1.1 --noproxy '*' --user-agent keelson-network \
    --cacert "$KEYS/ca.crt" --cert "$KEYS/network.crt" --key "$KEYS/network.key" --max-time $(($1 + 15)) "${@:3}" \
    "$API/api/v1/nodes?timeoutSeconds=$1&$2"
}

# note EVENT NAME RANGE ADDRESS: fails if it changes nothing. Nodes report their own addresses, so those are checked.
note() {
  local event=$1 name=$2 range=$3 address=$4
  if [[ $name == "$NODE_NAME" ]]; then
    address=$NODE_ADDRESS
  elif [[ $event == DELETED ]]; then
    unset 'known[$name]'
    return 0
  fi
  [[ $range =~ ^[0-9.]+/[0-9]+$ && $address =~ ^((0|[1-9][0-9]{0,2})\.){3}(0|[1-9][0-9]{0,2})$ ]] || return 1
  [[ ${known[$name]:-} != "$range $address" ]] || return 1
  known[$name]="$range $address"
}

publish() {
  local name
  for name in "${!known[@]}"; do echo "$name ${known[$name]}"; done >"$NODES.next"
  mv "$NODES.next" "$NODES"
  echo
}

# read_nodes SECONDS QUERY OPTION... notes a list or the events of a watch, and sets version.
read_nodes() {
  local field value event=LISTED name="" range="" address=""
  while read -r field; do
    value=${field##*\"}
    case $field in
      '{"type"'*) event=$value ;;
      '"metadata":{"name"'*)
        name=${field#'"metadata":{"name":"'} name=${name%%\"*} range="" address=""
        [[ $event == LISTED ]] || version=$value
        ;;
      '"metadata"'*) version=$value ;;
      '"spec"'*) range=$value ;;
      '"type"'*) : "${address:=$value}" ;;
      *) ! note "$event" "$name" "$range" "$address" || [[ $event == LISTED ]] || publish ;;
    esac
  done < <(nodes "$@" | grep --line-buffered -oP "$FIELDS")
  wait $! && [[ $event != ERROR ]]
}

is_known_at() {
  [[ -n ${known[$1]:-} && ($1 == "$NODE_NAME" || ${known[$1]} == *" $2") ]]
}

# It leaves version at the event before the news. It fails if the watch breaks, since that may have been a restore.
await_news() {
  local row
  while true; do
    while read -r row; do
      if [[ $row =~ $ROW ]] && is_known_at "${BASH_REMATCH[2]}" "${BASH_REMATCH[5]}"; then
        version=${BASH_REMATCH[1]}
      else
        kill $! 2>/dev/null
        return 0
      fi
    done < <(nodes $((600 + RANDOM % 600)) "watch=1&$BARE_ROWS&resourceVersion=$version" --header "$ROWS")
    wait $! || return
    sleep 1
  done
}

watch_nodes() {
  local version
  local -A known
  while true; do
    known=()
    if read_nodes 30 '' --compressed; then
      publish
      while await_news && read_nodes "$NEWS_SECONDS" "watch=1&resourceVersion=$version"; do :; done
    fi
    sleep 1
  done
}
