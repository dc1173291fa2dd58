# shellcheck shell=bash
# Facts about what the host's owner has put around Keelson's components. It writes nothing, and follows inspect.sh.
# The caller sets: watched_units, named_files, pod_range, service_range, root (empty on a host).
# shellcheck disable=SC2154

# systemd's search path, in its order. A unit in one of the first four hides Keelson's own.
unit_folders=(
  "$root"/{etc,run}/systemd/system.control "$root"/run/systemd/{transient,generator.early}
  "$root"/{etc,run}/systemd/system{,.attached} "$root"/run/systemd/generator
  "$root"{/usr/local,/usr,}/lib/systemd/system "$root"/run/systemd/generator.late
)

has_unit() {
  local folder
  for folder in "${unit_folders[@]}"; do
    [[ ! -e $folder/$1 ]] || return 0
  done
  return 1
}

# names_what_is_absent KEY VALUE. A path that may be absent has "-" in front.
names_what_is_absent() {
  local words word
  read -ra words <<<"$2"
  case $1 in
    EnvironmentFile | Exec* | ConditionPathExists | AssertPathExists)
      [[ ${words[0]} =~ ^[@+:]*(/[^%*?]*)$ && ! -e $root${BASH_REMATCH[1]} ]]
      ;;
    Requires | Requisite | BindsTo)
      for word in "${words[@]}"; do
        [[ ! $word =~ ^[^@%]*\.(service|socket)$ ]] || has_unit "$word" || return 0
      done
      return 1
      ;;
    *) return 1 ;;
  esac
}

# describe_drop_in UNIT FILE. A value may be a secret, so only its kind leaves the host.
describe_drop_in() {
  local line key value kind settings=""
  while IFS= read -r line || [[ -n $line ]]; do
    [[ $line =~ ^[[:space:]]*[#\;] ]] && continue
    while [[ $line == *\\ ]]; do
      IFS= read -r value
      line="${line%\\} $value"
    done
    [[ $line =~ ^[[:space:]]*([A-Za-z]+)[[:space:]]*=[[:space:]]*(.*[^[:space:]])?[[:space:]]*$ ]] || continue
    key=${BASH_REMATCH[1]} value=${BASH_REMATCH[2]} kind=other
    if [[ -z $value ]]; then
      kind=empty
    elif [[ $value =~ ^(no|false|off|0|root|simple|exec|notify)$ || $value.service == "$1" ]]; then
      kind=plain
    elif names_what_is_absent "$key" "$value"; then
      kind=absent
    fi
    settings+=,$key=$kind
  done <"$2"
  [[ -z $settings ]] || echo "dropIn $1 ${settings#,} ${2#"$root"}"
}

describe_overrides() {
  local unit folder name file stem names drop_ins links=()
  local -A seen
  for file in "$root"/etc/systemd/system/*.service; do
    [[ ! -L $file ]] || links+=("$file")
  done
  for unit in "${watched_units[@]}"; do
    for folder in "${unit_folders[@]:0:4}"; do
      [[ ! -e $folder/$unit ]] || echo "shadow $unit ${folder#"$root"}/$unit"
    done
    names=("$unit") stem=$unit drop_ins=() seen=()
    while [[ $stem == *-* ]]; do
      stem=${stem%-*}
      names+=("$stem-.${unit##*.}")
    done
    for file in "${links[@]}"; do
      [[ ! -f $file || ! $file -ef $root/etc/systemd/system/$unit ]] || names+=("${file##*/}")
    done
    for folder in "${unit_folders[@]}"; do
      for name in "${names[@]}"; do
        [[ ! -d $folder/$name.d ]] || drop_ins+=("$folder/$name.d"/*.conf)
      done
    done
    for folder in "${unit_folders[@]}"; do
      [[ ! -d $folder/${unit##*.}.d ]] || drop_ins+=("$folder/${unit##*.}.d"/*.conf)
    done
    # Of several files with one name, systemd reads the first.
    for file in "${drop_ins[@]}"; do
      [[ -e $file && -z ${seen[${file##*/}]} ]] || continue
      seen[${file##*/}]=yes
      describe_drop_in "$unit" "$file"
    done
  done
}

# A router may have a million routes, so only those that touch the cluster's ranges are read.
describe_routes() {
  local range
  for range in "$pod_range" "$service_range"; do
    ip -4 route show root "$range" type unicast | head -n 5 | cut -d ' ' -f 1 | each innerRoute
  done
  ip -4 route show default | sed -n 's/.* via \([0-9.]*\) .*/\1/p' | each gateway
  [[ -n $(ip -4 route show table all match "$service_range" type unicast) ]] || echo "has noServiceRoute"
}

{
  describe_overrides
  for path in "${named_files[@]}"; do
    [[ -e $root$path ]] || echo "absentFile $path"
  done
  [[ -f $STATE/owner ]] || describe_routes
} 2>/dev/null
