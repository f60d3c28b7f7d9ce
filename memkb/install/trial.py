"""Run a client's hook commands as the client would, on a made-up failure that leaves no trace."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memkb.clients.protocol import HOOK_SECONDS, Client
from memkb.clients.scripted import ScriptedClient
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
_STDERR_CHARS = 100


class _Invocation(NamedTuple):
    command: list[str]
    stdin: str


@contextmanager
def stage() -> Iterator[Path]:
    """A folder with a base of one lesson, in which the hooks also keep all their state."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch).resolve()
        paths.write_atomic(folder / "base" / paths.SETTINGS, b"")
        paths.write_atomic(folder / "base/lessons/made-up.md", _LESSON.encode())
        yield folder


def _environment(folder: Path) -> dict[str, str]:
    """The user's variables, but with all that memkb reads and writes inside the stage."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("MEMKB_")}
    for kind in ("STATE", "CACHE", "DATA", "CONFIG"):
        variables[f"XDG_{kind}_HOME"] = str(folder / kind)
    variables["MEMKB_KB"] = str(folder / "base")
    return variables


@dataclass(frozen=True)
class _Trial:
    client: Client
    is_tracked: bool  # the hooks are a project's or the plugin's, and find memkb on the PATH
    folder: Path

    def _invocation(self, event: str, payload: str) -> _Invocation:
        # The line is made afresh and not read from the settings, which a clone could have changed.
        hook = targets.program("memkb-hook", self.is_tracked)
        is_windows = os.name == "nt"
        if isinstance(self.client, ScriptedClient):
            if not is_windows and shutil.which(front_of(hook)):
                return _Invocation([front_of(hook), event, self.client.name], payload)
            return _Invocation([hook, self.client.name], payload)
        is_posix_only = not (self.is_tracked or is_windows)
        line = hook_lines(hook, self.client, event, is_posix_only).usual
        if is_windows:
            shell = shutil.which("pwsh") or "powershell"
            return _Invocation([shell, "-NoProfile", "-NonInteractive", "-Command", line], payload)
        if self.client.sends_here_document:
            return _Invocation(["sh", "-c", f"{line} <<'PAYLOAD'\n{payload}\nPAYLOAD"], "")
        return _Invocation(["sh", "-c", line], payload)

    def _try_once(self, event: str, result: Json) -> str:
        # A lesson speaks once in a session, so each try has a new one.
        session = os.urandom(4).hex()
        payload = self.client.made_up_call(event, session, str(self.folder), _COMMAND) | result
        invocation = self._invocation(event, json.dumps(payload))
        try:
            done = subprocess.run(
                invocation.command,
                input=invocation.stdin,
                cwd=self.folder,
                env=_environment(self.folder),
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
            stderr = one_line(done.stderr, _STDERR_CHARS)
            return f"its {event} hook exits with {done.returncode} ({stderr})"
        if _TIP not in done.stdout:
            return f"its {event} hook gave no advice on a made-up failure"
        return ""

    def fault(self, event: str, result: Json) -> str:
        """What is wrong with one hook, or nothing. `result` has the keys that tell how the call ended."""
        for _ in range(_TRIES):
            found = self._try_once(event, result)
            if not found:
                break
        return found


def _event_before_a_call(client: Client) -> str:
    for event, kind in client.events.items():
        if kind == "before":
            return event
    return "before"  # an extension uses memkb's own name


def fault(client: Client, is_tracked: bool, folder: Path) -> str:
    """Why its hooks do not stop the failure or do not explain it, or nothing if they do both."""
    trial = _Trial(client, is_tracked, folder)
    if found := trial.fault(_event_before_a_call(client), {}):
        return found
    return trial.fault(*client.made_up_failure(_ERROR))
