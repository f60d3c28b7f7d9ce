# memkb: after a failed command, name the fix if a lesson knows it.
_memkb_prompt() {
  local statuses="$? ${PIPESTATUS[*]}" each entry number='\#'
  local IFS=' '
  for each in $statuses; do
    case $each in 0 | 130 | 141 | 148) continue ;; esac
    entry=$(HISTTIMEFORMAT='' builtin history 1)
    ((BASH_VERSINFO[0] < 5)) || eval 'number=${number@P}' # an empty line keeps the last status
    if [ -n "${_memkb_folder-}" ] && [ "$number $entry" != "${_memkb_last-}" ]; then
      printf %s "${entry#*[0-9][* ] }" | @HOOK@ shell bash "$_memkb_folder" >&2
    fi
    _memkb_last="$number $entry"
    break
  done
  _memkb_folder=$PWD
  return "${statuses%% *}"
}
[[ ${PROMPT_COMMAND-} == *_memkb_prompt* ]] || PROMPT_COMMAND=_memkb_prompt$'\n'${PROMPT_COMMAND-}
