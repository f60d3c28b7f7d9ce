# memkb: after a failed command, name the fix if a lesson knows it.
function _memkb_start --on-event fish_preexec
    set -g _memkb_folder $PWD
end
function _memkb_prompt --on-event fish_postexec
    if string match -qvr '^(0|130|141|148)$' -- $status $pipestatus
        printf %s $argv[1] | @HOOK@ shell fish $_memkb_folder >&2
    end
end
