"""The one detached process that does the hooks' jobs, one after another, and then exits."""

import glob
import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Literal, TypedDict

from memkb.env import compaction, jobs, journal, recorded
from memkb.env.paths import read_text, write_atomic
from memkb.hooks import front

_KEEP_SESSION_DAYS = 14
_DAY = 24 * 3600  # seconds


class _Job(TypedDict, total=False):
    """What `jobs.submit` was given."""

    kind: Literal["ingest", "compact", "refresh"]

    # These belong to `ingest`.
    client: str
    session: str
    transcript: str
    cwd: str
    kb: str
    project: str

    stream: str  # of the journal, for `compact`
    root: str  # of a base, for `refresh`
    afresh: bool


def _sweep(folder: str, days: int) -> None:
    for path in Path(folder).glob("[!.]*"):
        if time.time() - path.stat().st_mtime > days * _DAY:
            path.unlink()


def _ingest(job: _Job) -> None:
    """Learn from a session, and delete what older ones have left behind."""
    from memkb.kb import KnowledgeBase
    from memkb.transcripts import discover

    kb = KnowledgeBase(job["kb"], project=job["project"], cwd=job["cwd"])
    with tempfile.TemporaryDirectory() as scratch:
        files = discover.of_session(job["client"], job["session"], job["transcript"], Path(scratch))
        if files:
            for skipped in kb.ingest(files)["skipped"]:
                name = os.path.basename(skipped["source"])
                journal.note("problems", where=name, problem=skipped["reason"])
    _sweep(os.path.dirname(journal.path("sessions/any")), _KEEP_SESSION_DAYS)
    _sweep(front.folder(), _KEEP_SESSION_DAYS)
    _sweep(recorded.folder(), recorded.KEEP_DAYS)


def _do(job: _Job) -> None:
    from memkb import index
    from memkb.store.base import Base

    if job["kind"] == "ingest":
        _ingest(job)
    elif job["kind"] == "compact":
        compaction.compact(job["stream"])
    elif job.get("afresh"):
        index.rebuild(Base(job["root"]))
    else:
        index.refresh(Base(job["root"]))


def _take(path: str) -> None:
    """Do the job in a file."""
    try:
        job = json.loads(read_text(path))
        # The file goes first, so that the same job can be asked for again while this one runs.
        os.unlink(path)
        _do(job)
    except Exception as error:
        Path(path).unlink(missing_ok=True)
        # Nobody watches this process, but `memkb doctor` shows the journal's problems.
        journal.note("problems", where="background job", problem=f"{type(error).__name__}: {error}")


def _waiting() -> list[str]:
    """The files of the jobs. In this order a refresh, which a hook may be waiting for, is first."""
    return sorted(glob.glob(os.path.join(glob.escape(jobs.folder()), "*.json")), reverse=True)


def drain() -> None:
    """Do every job, also those that come meanwhile."""
    flag = jobs.folder("worker")
    # Each job carries its own base and project, whichever hook has started the worker.
    for name in ("MEMKB_KB", "MEMKB_PROJECT", "MEMKB_URL"):
        os.environ.pop(name, None)
    while True:
        for path in _waiting():
            # A flag that has not been written for long is taken for that of a dead worker.
            write_atomic(flag, str(os.getpid()).encode())
            _take(path)
        Path(flag).unlink(missing_ok=True)
        # A hook that saw the flag a moment ago has started no worker for its job.
        if not (_waiting() and jobs.claim(flag)):
            return


def main(arguments: list[str]) -> None:
    match arguments:
        case ["step", session, *due]:
            from memkb.session import model_step

            model_step.run(session, due)
        case _:
            drain()


if __name__ == "__main__":
    main(sys.argv[1:])
