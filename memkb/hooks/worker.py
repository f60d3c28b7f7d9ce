"""The one detached process that does the hooks' jobs, one after another, and then exits."""

import contextlib
import glob
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from memkb.env import compaction, jobs, journal, recorded
from memkb.env.paths import read_text, write_atomic
from memkb.hooks import front
from memkb.util.types import Json

_KEEP_SESSION_DAYS = 14


def _ingest(job: Json) -> None:
    from memkb.kb import KnowledgeBase
    from memkb.transcripts import discover

    kb = KnowledgeBase(job["kb"], project=job["project"], cwd=job["cwd"])
    with tempfile.TemporaryDirectory() as scratch:
        paths = discover.of_session(job["client"], job["session"], job["transcript"], Path(scratch))
        for skipped in kb.ingest(paths)["skipped"] if paths else ():
            journal.note(
                "problems", where=os.path.basename(skipped["source"]), problem=skipped["reason"]
            )
    _sweep(os.path.dirname(journal.path("sessions/any")), _KEEP_SESSION_DAYS)
    _sweep(front.folder(), _KEEP_SESSION_DAYS)
    _sweep(recorded.folder(), recorded.KEEP_DAYS)


def _sweep(folder: str, days: int) -> None:
    for old in Path(folder).glob("[!.]*"):
        if time.time() - old.stat().st_mtime > days * 86400:
            old.unlink()


def _do(job: Json) -> None:
    from memkb import index
    from memkb.store.base import Base

    if job["kind"] == "ingest":
        _ingest(job)
    elif job["kind"] == "compact":
        compaction.compact(job["stream"])
    else:
        (index.rebuild if job.get("afresh") else index.refresh)(Base(job["root"]))


def drain() -> None:
    flag, pattern = jobs.folder("worker"), os.path.join(glob.escape(jobs.folder()), "*.json")
    for name in ("MEMKB_KB", "MEMKB_PROJECT", "MEMKB_URL"):  # each job carries its own
        os.environ.pop(name, None)
    while True:
        for path in sorted(glob.glob(pattern), reverse=True):
            write_atomic(flag, str(os.getpid()).encode())
            try:
                job = json.loads(read_text(path))
                os.unlink(path)
                _do(job)
            except Exception as error:  # nobody watches; `memkb doctor` shows it
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(path)
                journal.note(
                    "problems", where="background job", problem=f"{type(error).__name__}: {error}"
                )
        with contextlib.suppress(FileNotFoundError):
            os.unlink(flag)
        if not (glob.glob(pattern) and jobs.claim(flag)):
            return


if __name__ == "__main__":
    if sys.argv[1:2] == ["step"]:
        from memkb.session import model_step

        model_step.run(sys.argv[2], sys.argv[3:])
    else:
        drain()
