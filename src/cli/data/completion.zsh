#compdef kgauge
# Completion for kgauge. In ~/.zshrc, after compinit: eval "$(kgauge completion zsh)"
_kgauge() {
  local found
  found=$(${(Q)words[1]/#\~/$HOME} __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null) && _files
  compadd -- ${(f)found}
}
if [[ $funcstack[1] == _kgauge ]]; then _kgauge "$@"; else compdef _kgauge kgauge; fi
