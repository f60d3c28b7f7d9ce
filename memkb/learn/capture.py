"""Record commands from people's shells and from CI, for `resolve` to put through the gate."""

import contextlib
import hashlib
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from memkb.env import journal, paths
from memkb.errors import MemkbError
from memkb.lesson import marker
from memkb.transcripts.adapter import OUTPUT_CHARS
from memkb.util.redact import redact_together
from memkb.util.text import ends, plain


def _stream(project: str) -> str:
    return f"captures/{paths.file_name(project)}"


def path(project: str) -> Path:
    return Path(journal.path(_stream(project)))


def statuses(project: str) -> list[object]:
    """Of the latest recorded commands, oldest first."""
    with path(project).open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 32 * OUTPUT_CHARS))
        return [row.get("exit") for row in journal.parsed(file)]


def _edits(cwd: str) -> str:
    """Stands for the state of the tracked files, so that the gate can tell when code was edited."""
    if paths.find_repo(cwd) is None:
        return ""
    ask = ["git", "--no-optional-locks", "diff", "--no-ext-diff", "--no-textconv", "HEAD", "--"]
    return hashlib.sha256(subprocess.run(ask, cwd=cwd, capture_output=True).stdout).hexdigest()[:12]


def record(project: str, cwd: str, command: str, status: int, output: str) -> None:
    if not command.strip():
        raise MemkbError("The command is empty. Give the command line that ran.")
    output = ends(marker.strip(plain(ends(output, 8 * OUTPUT_CHARS))), 2 * OUTPUT_CHARS)
    home = re.compile(
        rf"(?<![\w.]){re.escape(str(Path.home()))}(?<!/)(?![\w.-])"
    )  # it may lie anywhere
    command, output, folder = redact_together(
        *(home.sub("~", t.encode("utf-8", "replace").decode()) for t in (command, output, cwd))
    )
    state, memo = _edits(cwd), path(project).with_suffix(".state")
    edited = paths.read_text(str(memo)) not in ("", state)
    row = {
        "type": "memkb-call",
        "command": command,
        "exit": status,
        "output": output,
        "cwd": folder,
    }
    journal.append(_stream(project), [row | {"edited": edited}])
    paths.write_atomic(memo, state.encode(), 0o600)


def _relay(source: IO[bytes], target: IO[bytes], kept: list[bytes]) -> None:
    while chunk := os.read(source.fileno(), 1 << 16):
        kept.append(chunk)
        del kept[100:-100]
        try:
            target.write(chunk)
            target.flush()
        except BrokenPipeError:
            source.close()  # the command meets a closed pipe, as it would without memkb
            return


def run(argv: Sequence[str]) -> tuple[str, int, str]:
    """Run the user's command with its output passed through: the line, its status, its output."""
    command = shlex.join(argv)
    try:
        process = subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        said = f"{argv[0]}: {'command not found' if missing else error.strerror}"
        print(said, file=sys.stderr)
        return command, 127 if missing else 126, said
    kept: list[bytes] = []
    pipes = ((process.stdout, sys.stdout.buffer), (process.stderr, sys.stderr.buffer))
    relays = [threading.Thread(target=_relay, args=(*pipe, kept), daemon=True) for pipe in pipes]
    for relay in relays:
        relay.start()
    previous = signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    while process.returncode is None:
        with contextlib.suppress(KeyboardInterrupt):  # the terminal sends it to the command too
            process.wait()
    signal.signal(signal.SIGTERM, previous)
    for relay in relays:
        relay.join()
    status = process.returncode if process.returncode >= 0 else 128 - process.returncode
    return command, status, b"".join(kept).decode("utf-8", "replace")
