"""Work that a hook leaves for later. A job is a file, so the same job twice is still one job."""

import json
import os
import sys
import time

from memkb.env import paths

_STALE_SECONDS = 300  # a worker that has not shown life for this long has died
_START_SECONDS = 10  # for a new worker to write its process id


def folder(*parts: str) -> str:
    return paths.user_dir("state", "jobs", *parts)


def detach(*arguments: str) -> None:
    """Start the worker with none of the hook's pipes, which the client would wait for."""
    import subprocess

    windows_flags = 0
    if sys.platform == "win32":
        windows_flags = subprocess.DETACHED_PROCESS | subprocess.CREATE_NEW_PROCESS_GROUP
    subprocess.Popen(
        [sys.executable, "-P", "-m", "memkb.hooks.worker", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=paths.user_dir("state"),
        start_new_session=True,
        creationflags=windows_flags,
    )


def _is_alive(flag: str) -> bool:
    """Whether the process that has claimed a flag still runs."""
    age = time.time() - os.stat(flag).st_mtime
    if age > _STALE_SECONDS:
        return False
    if os.name != "posix":
        # On Windows `os.kill` cannot merely ask about a process, so only the age tells.
        return True
    pid = paths.read_text(flag)
    if not pid.isdecimal():
        return age < _START_SECONDS
    try:
        os.kill(int(pid), 0)
    except OSError:
        return False
    return True


def claim(flag: str) -> bool:
    """Take the right to start a process, unless a living one has it.

    The right is the file `flag`, into which the process writes its id.
    """
    os.makedirs(os.path.dirname(flag), mode=paths.PRIVATE_FOLDER, exist_ok=True)
    try:
        if os.path.exists(flag) and not _is_alive(flag):
            os.unlink(flag)
        os.close(os.open(flag, os.O_CREAT | os.O_EXCL | os.O_WRONLY, paths.PRIVATE_FILE))
    except (FileExistsError, FileNotFoundError):
        return False
    return True


def submit(kind: str, **details: object) -> None:
    """Leave a job for the worker, and start one if none runs."""
    job = json.dumps({"kind": kind, **details})
    file = folder(f"{kind}-{paths.short_hash(job)}.json")
    try:
        paths.write_atomic(file, job.encode(), paths.PRIVATE_FILE)
        if claim(folder("worker")):
            detach()
    except OSError:
        # On a read-only disk, the lessons at hand still serve.
        return
