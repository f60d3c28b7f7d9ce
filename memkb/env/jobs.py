"""Work that a hook leaves for later. A job is a file, so the same job twice is still one job."""

import json
import os
import sys
import time

from memkb.env import paths

_STALE_SECONDS = 300  # a worker that has not shown life for this long has died


def folder(*parts: str) -> str:
    return paths.user_dir("state", "jobs", *parts)


def detach(*arguments: str) -> None:
    """Start the worker with none of the hook's pipes, which the client would wait for."""
    import subprocess

    command = [sys.executable, "-P", "-m", "memkb.hooks.worker", *arguments]
    apart = getattr(subprocess, "DETACHED_PROCESS", 0) | getattr(
        subprocess, "CREATE_NEW_PROCESS_GROUP", 0
    )
    null = subprocess.DEVNULL
    subprocess.Popen(
        command,
        stdin=null,
        stdout=null,
        stderr=null,
        cwd=paths.user_dir("state"),
        start_new_session=True,
        creationflags=apart,
    )


def _is_alive(flag: str) -> bool:
    if time.time() - os.stat(flag).st_mtime > _STALE_SECONDS:
        return False
    if os.name == "posix" and (pid := paths.read_text(flag)).isdecimal():
        try:
            os.kill(int(pid), 0)
        except OSError:
            return False
        return True
    return time.time() - os.stat(flag).st_mtime < (10 if os.name == "posix" else _STALE_SECONDS)


def claim(flag: str) -> bool:
    """Take the right to start a process, unless a living one has it. It writes its id there."""
    os.makedirs(os.path.dirname(flag), mode=0o700, exist_ok=True)
    try:
        if os.path.exists(flag) and not _is_alive(flag):
            os.unlink(flag)
        os.close(os.open(flag, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except (FileExistsError, FileNotFoundError):
        return False
    return True


def submit(kind: str, **details: object) -> None:
    job = json.dumps({"kind": kind, **details})
    try:
        paths.write_atomic(folder(f"{kind}-{paths.file_name(job)[-8:]}.json"), job.encode(), 0o600)
        if claim(folder("worker")):
            detach()
    except OSError:
        return  # a read-only disk: the lessons at hand still serve
