"""The command line of a hook. It succeeds whatever happens, as a failing hook can block every call."""

import os
import shlex

from memkb.clients.protocol import Client, HookLines, Moment

# sh reads this as /dev/null, and PowerShell as a variable that is not set, which is its null.
_NOWHERE = "${unset-/dev/null}"


def front_of(hook: str) -> str:
    return os.path.join(os.path.dirname(hook), "memkb-front")


def _quoted_for_powershell(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _posix(hook: str, client: Client, event: str) -> str:
    programs, kind = [shlex.quote(hook)], Moment(client.name, event, client.name).kind
    if kind in ("before", "after") and not event.endswith("Failure"):
        programs.insert(0, f"{shlex.quote(front_of(hook))} {kind}")
    tries = [f"{program} {client.hook_arguments(event)} 2>/dev/null" for program in programs]
    return " || ".join([*tries, f"echo {client.silence}" if client.silence else "true"])


def _powershell_call(hook: str, client: Client, event: str) -> str:
    program = f"& {_quoted_for_powershell(hook)}" if os.path.dirname(hook) or " " in hook else hook
    return f"{program} {client.hook_arguments(event)}"


def _for_any_shell(posix: str, call: str) -> str:
    """One line for sh and for PowerShell, each of which passes over the other's part.

    PowerShell runs `Invoke-Expression` and exits. sh finds no such command, and runs `eval`.
    A payload that PowerShell pipes in reaches only the first command, so `set` keeps it.
    One that comes as a here-document reaches only the last, which is `eval`.
    """
    script = f"try {{ if ($payload) {{ $payload | {call} }} else {{ {call} }} }} catch {{}}; exit 0"
    for_powershell = f"Invoke-Expression {_quoted_for_powershell(script)} 2>{_NOWHERE}"
    return f"set payload; {for_powershell}; eval {shlex.quote(posix)}"


def hook_lines(hook: str, client: Client, event: str, is_posix_only: bool) -> HookLines:
    """`is_posix_only` holds for a user's own settings, on any system but Windows."""
    posix, call = _posix(hook, client, event), _powershell_call(hook, client, event)
    if not is_posix_only:
        usual = _for_any_shell(posix, call)
    elif client.hook_may_get_here_document:
        usual = f"{{ {posix}; }}"
    else:
        usual = posix
    return HookLines(posix, f"try {{ {call} }} catch {{}}; exit 0", usual)
