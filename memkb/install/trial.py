"""Run a client's hook commands as the client would, on a made-up failure that leaves no trace."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memkb.clients.protocol import HOOK_SECONDS, Client, Moment
from memkb.env import paths
from memkb.install import targets
from memkb.install.lines import front_of, hook_lines
from memkb.util.text import one_line
from memkb.util.types import Json

_COMMAND = "frobnicate --made-up"
_ERROR = "frobnicate: error: unrecognized option '--made-up'"
_TIP = "Leave that flag out"
_LESSON = f"""---
title: frobnicate has no such flag
tip: {_TIP}
trigger: {{program: frobnicate, has: [--made-up]}}
error_pattern: unrecognized option '--made-up'
---
"""
_TRIES = 2  # on a busy machine, the first hook may use up its time on reading the base


@contextmanager
def stage() -> Iterator[Path]:
    """A folder with a base of one lesson, in which the hooks also keep all their state."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch).resolve()
        paths.write_atomic(folder / "base" / paths.SETTINGS, b"")
        paths.write_atomic(folder / "base/lessons/made-up.md", _LESSON.encode())
        yield folder


def _environment(folder: Path) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith("MEMKB_")}
    own = {f"XDG_{kind}_HOME": str(folder / kind) for kind in ("STATE", "CACHE", "DATA", "CONFIG")}
    return kept | own | {"MEMKB_KB": str(folder / "base")}


def _invocation(
    client: Client, event: str, is_tracked: bool, payload: str
) -> tuple[list[str], str]:
    """The program with its arguments, and what it reads.

    The line is made afresh and not read from the settings, which a cloned project could have changed.
    """
    hook, is_windows = targets.program("memkb-hook", is_tracked), os.name == "nt"
    if client.script and not is_windows and shutil.which(front_of(hook)):
        return [front_of(hook), event, client.name], payload
    if client.script:
        return [hook, client.name], payload
    line = hook_lines(hook, client, event, is_posix_only=not (is_tracked or is_windows)).usual
    if is_windows:
        powershell = shutil.which("pwsh") or "powershell"
        return [powershell, "-NoProfile", "-NonInteractive", "-Command", line], payload
    if client.sends_here_document:
        return ["sh", "-c", f"{line} <<'PAYLOAD'\n{payload}\nPAYLOAD"], ""
    return ["sh", "-c", line], payload


def _fault(client: Client, event: str, result: Json, is_tracked: bool, folder: Path) -> str:
    """What went wrong with one hook, or nothing."""
    payload = {
        "hook_event_name": event,
        "session_id": os.urandom(4).hex(),
        "cwd": str(folder),
        "tool_name": "shell",
        "tool_input": {"command": _COMMAND},
    }
    command, stdin = _invocation(client, event, is_tracked, json.dumps(payload | result))
    try:
        done = subprocess.run(
            command,
            input=stdin,
            cwd=folder,
            env=_environment(folder),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=HOOK_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"its {event} hook gave no answer within {HOOK_SECONDS} seconds"
    except OSError as error:
        return f"its {event} hook cannot be started ({error.strerror})"
    if done.returncode:
        return f"its {event} hook exits with {done.returncode} ({one_line(done.stderr, 100)})"
    if _TIP not in done.stdout:
        return f"its {event} hook gave no advice on a made-up failure"
    return ""


def fault(client: Client, is_tracked: bool, folder: Path) -> str:
    """Why its hooks do not stop the failure or do not explain it, or nothing if they do both."""
    events = client.events or ("before",)
    before = next(each for each in events if Moment(client.name, each, "").kind == "before")
    for event, result in ((before, {}), client.made_up_failure(_ERROR)):
        for _ in range(_TRIES):
            if not (found := _fault(client, event, result, is_tracked, folder)):
                break
        else:
            return found
    return ""
