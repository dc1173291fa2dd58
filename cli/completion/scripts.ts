// Each script passes the words up to the cursor to `keelson __complete`. The answer's first line is `words`, `files` or
// `folders`, and each further line is a candidate, a tab and its description.

const bash = `_keelson() {
  local line=\${COMP_LINE:0:COMP_POINT} word kind words=()
  # Bash splits words at = : and @, and they are joined again here.
  for word in "\${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
    if [[ $line == [[:space:]]* || \${#words[@]} == 0 ]]; then words+=(""); fi
    line=\${line#"\${line%%[![:space:]]*}"}
    words[\${#words[@]}-1]+=\${line:0:\${#word}}
    line=\${line:\${#word}}
  done
  COMPREPLY=()
  {
    read -r kind
    while read -r word _; do COMPREPLY+=("$word"); done
  } < <(keelson __complete -- "\${words[@]:1}" 2>/dev/null </dev/null)
  case $kind in
    files) ;;
    folders) compopt +o default -o dirnames 2>/dev/null ;;
    *) compopt +o default 2>/dev/null ;;
  esac
  return 0
}
complete -o default -F _keelson keelson`;

const zsh = `#compdef keelson
_keelson() {
  local -a answer candidates
  answer=("\${(@f)$(keelson __complete -- "\${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null </dev/null)}")
  compset -P 1 '--*='
  case $answer[1] in
    files) _files ;;
    folders) _files -/ ;;
    *)
      candidates=("\${(@)answer[2,-1]/$'\\t'/:}")
      _describe keelson candidates
      ;;
  esac
}
# Either autoloaded from a file named _keelson, or evaluated.
if [[ $funcstack[1] == _keelson ]]; then _keelson "$@"; else compdef _keelson keelson; fi`;

const fish = `function __keelson_complete
    set -l words (commandline -opc)
    set -e words[1]
    set -l current (commandline -ct)
    set -l answer (keelson __complete -- $words "$current" 2>/dev/null </dev/null)
    set -l option (string match -r -- '^--[^=]*=' "$current")
    set -l value (string replace -r -- '^--[^=]*=' '' "$current")
    set -l candidates
    switch "$answer[1]"
        case files
            set candidates (__fish_complete_path "$value")
        case folders
            set candidates (__fish_complete_directories "$value")
        case words
            set candidates $answer[2..]
    end
    for candidate in $candidates
        printf '%s%s\\n' "$option" $candidate
    end
end
complete -c keelson -e
complete -c keelson -f -a '(__keelson_complete)'`;

export const SCRIPTS = { bash, zsh, fish };
