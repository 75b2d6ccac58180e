#compdef warpgauge
# Completion of warpgauge for zsh, after compinit: eval "$(warpgauge completion zsh)"

_warpgauge() {
  local -a lines whole keys
  local line word program=${(Q)words[1]} result=1
  program=${program/#\~\//$HOME/}
  lines=("${(@f)$($program __complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
  for line in "${(@)lines[2,-1]}"; do
    word=${line%%$'\t'*}
    line=${${line//:/\\:}/$'\t'/:}
    if [[ $word == *= ]]; then keys+=("$line"); else whole+=("$line"); fi
  done
  _describe value whole && result=0
  _describe key keys -S '' && result=0

  compset -P 1 '--*='
  case $lines[1] in
    files) _files && result=0 ;;
    folders) _files -/ && result=0 ;;
  esac
  return result
}

# From a folder of $fpath, this file is itself the function.
if [[ $funcstack[1] == _warpgauge ]]; then _warpgauge "$@"; else compdef _warpgauge warpgauge; fi
