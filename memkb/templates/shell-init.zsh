# memkb: after a failed command, name the fix if a lesson knows it.
_memkb_start() { _memkb_line=$3 _memkb_folder=$PWD; }
_memkb_prompt() {
  local statuses="$? ${(j: :)pipestatus}"
  emulate -L zsh
  if [[ -n ${_memkb_line-} && -n ${${(s: :)statuses}:#(0|130|141|148)} ]]; then
    print -rn -- $_memkb_line | @HOOK@ shell zsh $_memkb_folder >&2
  fi
  _memkb_line=
}
autoload -Uz add-zsh-hook
add-zsh-hook preexec _memkb_start
add-zsh-hook precmd _memkb_prompt
