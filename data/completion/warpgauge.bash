# Completion of warpgauge for bash: eval "$(warpgauge completion bash)"

_warpgauge() {
  local line=${COMP_LINE:0:COMP_POINT} words lines word
  # COMP_WORDS is also split at = and :, so the line is split here. The x keeps an empty last word.
  read -a words <<<"${line}x"
  words[-1]=${words[-1]%x}
  words=("${words[@]//[\"\']/}")
  mapfile -t lines < <("${words[0]/#\~\//$HOME/}" __complete "${words[@]:1}" 2>/dev/null)

  # Bash replaces only $2, the part after the last = or :.
  local kept=${words[-1]%"$2"}
  COMPREPLY=()
  for word in "${lines[@]:1}"; do
    word=${word%%$'\t'*}
    COMPREPLY+=("${word#"$kept"}")
  done
  [[ ${COMPREPLY[0]-} == *= ]] && compopt -o nospace

  case ${lines[0]-}:${#COMPREPLY[@]} in
    folders:*) compopt -o dirnames ;;
    files:0) compopt -o default ;;
    files:*)
      mapfile -t lines < <(compgen -f -- "$2")
      COMPREPLY+=("${lines[@]}")
      ((${#lines[@]})) && compopt -o filenames
      ;;
  esac
  return 0
}

complete -F _warpgauge warpgauge
