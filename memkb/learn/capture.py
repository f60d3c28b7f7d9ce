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
from typing import IO, TYPE_CHECKING, NamedTuple

from memkb.env import journal, paths
from memkb.env.forgotten import redact_together
from memkb.errors import MemkbError
from memkb.lesson import marker
from memkb.transcripts.adapter import OUTPUT_CHARS
from memkb.util.text import ends, plain

if TYPE_CHECKING:
    from memkb.results.learning import CaptureResult

_RAW_CHARS = 8 * OUTPUT_CHARS  # of an output, before colours and memkb's own text are taken out
_KEPT_CHARS = 2 * OUTPUT_CHARS
_TAIL_BYTES = 32 * OUTPUT_CHARS  # of the file, in which the latest commands are sought
_CHUNK_BYTES = 1 << 16
_KEPT_CHUNKS = 100  # at each end of a running command's output
# The statuses that a POSIX shell gives.
_CANNOT_RUN = 126
_NOT_FOUND = 127
_KILLED = 128  # plus the signal's number


class Ran(NamedTuple):
    """A command that has ended."""

    command: str
    status: int
    output: str  # stdout and stderr, as they came


def _stream(project: str) -> str:
    return f"captures/{paths.file_name(project)}"


def path(project: str) -> Path:
    """The file of a project's captures, which is read as a transcript."""
    return Path(journal.path(_stream(project)))


def statuses(project: str) -> list[object]:
    """The exit statuses of the latest recorded commands, oldest first."""
    with path(project).open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _TAIL_BYTES))
        return [row.get("exit") for row in journal.parsed(file)]


def _state_of_files(cwd: str) -> str:
    """A hash of the changes to tracked files, so that the gate can tell when code was edited."""
    if paths.find_repo(cwd) is None:
        return ""
    diff = ["git", "--no-optional-locks", "diff", "--no-ext-diff", "--no-textconv", "HEAD", "--"]
    changes = subprocess.run(diff, cwd=cwd, capture_output=True).stdout
    return hashlib.sha256(changes).hexdigest()[:12]


def _without_home(text: str) -> str:
    """The text with `~` for this user's home, which may lie where redaction would not look."""
    home = re.escape(str(Path.home()))
    # Arguments that are not UTF-8 arrive with surrogates, which cannot be stored.
    text = text.encode("utf-8", "replace").decode()
    return re.sub(rf"(?<![\w.]){home}(?<!/)(?![\w.-])", "~", text)


def record(project: str, cwd: str, command: str, status: int, output: str) -> "CaptureResult":
    """Add a command to a project's captures, redacted."""
    if not command.strip():
        raise MemkbError("The command is empty. Give the command line that ran.")
    output = marker.strip(plain(ends(output, _RAW_CHARS)))
    command, output, folder = redact_together(
        _without_home(command), _without_home(ends(output, _KEPT_CHARS)), _without_home(cwd)
    )
    state = _state_of_files(cwd)
    state_file = path(project).with_suffix(".state")
    row = {
        "type": "memkb-call",
        "command": command,
        "exit": status,
        "output": output,
        "cwd": folder,
        "edited": paths.read_text(str(state_file)) not in ("", state),
    }
    journal.append(_stream(project), [row])
    paths.write_atomic(state_file, state.encode(), paths.PRIVATE_FILE)
    return {"project": project, "path": str(path(project))}


def _relay(source: IO[bytes], target: IO[bytes], kept: list[bytes]) -> None:
    while chunk := os.read(source.fileno(), _CHUNK_BYTES):
        kept.append(chunk)
        del kept[_KEPT_CHUNKS:-_KEPT_CHUNKS]
        try:
            target.write(chunk)
            target.flush()
        except BrokenPipeError:
            # The command then meets a closed pipe, as it would without memkb.
            source.close()
            return


def _not_started(argv: Sequence[str], error: OSError) -> Ran:
    if isinstance(error, FileNotFoundError):
        return Ran(shlex.join(argv), _NOT_FOUND, f"{argv[0]}: command not found")
    return Ran(shlex.join(argv), _CANNOT_RUN, f"{argv[0]}: {error.strerror}")


def _wait(process: subprocess.Popen[bytes]) -> int:
    """The status of a process, once it has ended. It decides for itself what a signal means."""
    previous = signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    while process.returncode is None:
        # The terminal sends Ctrl+C to the command too.
        with contextlib.suppress(KeyboardInterrupt):
            process.wait()
    signal.signal(signal.SIGTERM, previous)
    if process.returncode < 0:
        return _KILLED - process.returncode
    return process.returncode


def run(argv: Sequence[str]) -> Ran:
    """Run the user's command, with its output passed through."""
    try:
        process = subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    except OSError as error:
        failed = _not_started(argv, error)
        print(failed.output, file=sys.stderr)
        return failed
    kept: list[bytes] = []
    relays = []
    for source, target in ((process.stdout, sys.stdout), (process.stderr, sys.stderr)):
        relay = threading.Thread(target=_relay, args=(source, target.buffer, kept), daemon=True)
        relay.start()
        relays.append(relay)
    status = _wait(process)
    for relay in relays:
        relay.join()
    return Ran(shlex.join(argv), status, b"".join(kept).decode("utf-8", "replace"))
