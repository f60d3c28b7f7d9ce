"""Questions to git, and its answers kept in the user's cache. Hooks import this.

A hook has no time to start a process on each call, and far less to load GitPython.
"""

from __future__ import annotations

import json
import os

from memkb.env import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# What could not be written yet, by its file, so that this process at least asks only once.
_unsaved: dict[str, str] = {}


def ask_git(git_dir: str, *arguments: str) -> bytes:
    """Git's output, or nothing if it fails or is not there."""
    import subprocess

    try:
        return subprocess.run(
            ["git", f"--git-dir={git_dir}", *arguments],
            cwd=git_dir,
            # The caller's environment may turn off the patterns that a question uses.
            env=os.environ | {"GIT_LITERAL_PATHSPECS": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
        ).stdout
    except (OSError, subprocess.CalledProcessError):
        return b""


def _file(topic: str, git_dir: str) -> str:
    return paths.user_dir("cache", topic, paths.file_name(git_dir))


def _write(file: str, text: str) -> None:
    # A dry run must leave a new user's home as it was.
    has_used_memkb = os.path.isdir(paths.user_dir("state"))
    if has_used_memkb and paths.remember(file, text):
        _unsaved.pop(file, None)
    else:
        _unsaved[file] = text


def keep(topic: str, git_dir: str, state: str, answer: object) -> None:
    """Keep an answer with the `state` of the files that it depends on, which is one line."""
    _write(_file(topic, git_dir), f"{state}\n{json.dumps(answer)}")


def kept(topic: str, git_dir: str) -> tuple[str, Any]:
    """The state and the answer that were last kept. They are empty and None if there are none."""
    file = _file(topic, git_dir)
    if text := _unsaved.get(file):
        _write(file, text)
    else:
        text = paths.read_text(file)
    state, _, answer = text.partition("\n")
    try:
        return state, json.loads(answer)
    except ValueError:
        return "", None
