"""The command line of a hook. It succeeds whatever happens, as a failing hook can block every call."""

import os
import shlex

from memkb.clients.moment import FAILURE_EVENT
from memkb.clients.protocol import Client, HookLines

# sh reads this as /dev/null, and PowerShell as a variable that is not set, which is its null.
_NOWHERE = "${unset-/dev/null}"


def front_of(hook: str) -> str:
    """The `memkb-front` that is installed beside a `memkb-hook`."""
    return os.path.join(os.path.dirname(hook), "memkb-front")


def _quoted_for_powershell(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _posix(hook: str, client: Client, event: str) -> str:
    """A line that tries the front, then the hook, and at last says nothing."""
    programs = [shlex.quote(hook)]
    kind = client.kind_of(event)
    # The front would start the hook for every failure anyway.
    if kind in ("before", "after") and event.lower() != FAILURE_EVENT:
        programs.insert(0, f"{shlex.quote(front_of(hook))} {kind}")
    tries = [f"{program} {client.hook_arguments(event)} 2>/dev/null" for program in programs]
    if client.silence:
        tries.append(f"echo {client.silence}")
    else:
        tries.append("true")
    return " || ".join(tries)


def _powershell_call(hook: str, client: Client, event: str) -> str:
    program = hook
    if os.path.dirname(hook) or " " in hook:
        program = f"& {_quoted_for_powershell(hook)}"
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
    """One event's lines. `is_posix_only` holds for a user's own settings, except on Windows."""
    posix = _posix(hook, client, event)
    call = _powershell_call(hook, client, event)
    if not is_posix_only:
        usual = _for_any_shell(posix, call)
    elif client.hook_may_get_here_document:
        # Without the braces, a here-document would reach only the last of the tries.
        usual = f"{{ {posix}; }}"
    else:
        usual = posix
    return HookLines(posix, f"try {{ {call} }} catch {{}}; exit 0", usual)
