# Completion for kgauge. In ~/.bashrc: eval "$(kgauge completion bash)"
_kgauge() {
  local words word
  # Bash breaks words at colons and equals signs, so the line is split afresh.
  local line=${COMP_LINE:0:COMP_POINT}
  read -r -a words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=("")
  local typed=${words[${#words[@]} - 1]}
  if [[ $typed == --*=* ]]; then
    words[${#words[@]} - 1]=${typed%%=*}
    typed=${typed#*=}
    words+=("$typed")
  fi
  local found files=0
  found=$("${1/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null) && files=1
  COMPREPLY=()
  while IFS= read -r word; do
    [[ $typed == *:* && $COMP_WORDBREAKS == *:* ]] && word=${word#"${typed%:*}:"}
    [[ -n $word ]] && COMPREPLY+=("$word")
  done <<<"$found"
  ((files)) || return 0
  compopt -o filenames -o default 2>/dev/null
  while IFS= read -r word; do COMPREPLY+=("$word"); done < <(compgen -f -- "$typed")
}
complete -F _kgauge kgauge
