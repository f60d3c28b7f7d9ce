# memkb: after a failed command, name the fix if a lesson knows it.
_memkb_prompt() {
  local statuses="$? ${PIPESTATUS[*]}" each entry
  local IFS=' '
  for each in $statuses; do
    case $each in 0 | 130 | 141 | 148) continue ;; esac
    entry=$(HISTTIMEFORMAT='' builtin history 1)
    if [ -n "${_memkb_folder-}" ] && [ "$entry" != "${_memkb_entry-}" ]; then
      printf %s "${entry#*[0-9][* ] }" | @HOOK@ shell bash "$_memkb_folder" >&2
    fi
    _memkb_entry=$entry
    break
  done
  _memkb_folder=$PWD
  return "${statuses%% *}"
}
[[ ${PROMPT_COMMAND-} == *_memkb_prompt* ]] || PROMPT_COMMAND=_memkb_prompt$'\n'${PROMPT_COMMAND-}
