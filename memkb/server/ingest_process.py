"""Run one job's `memkb ingest`.

It has a process of its own, so that requests are not kept waiting and its memory is returned.
"""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from memkb.lesson.evidence import SOURCE_END_CHARS
from memkb.server.schema import JobStatus
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.util.text import one_line
from memkb.util.types import Json

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
# click catches an interrupt and exits as for any error, so only its last words tell of one.
_LAST_WORDS_OF_AN_INTERRUPT = (b"Aborted!", b"KeyboardInterrupt")
_ERROR_CHARS = 300


class JobEnding(NamedTuple):
    """How a job ended."""

    status: JobStatus
    report: Json | None  # what `ingest --json` printed, without the server's paths
    error: str | None


def run(root: str, project: str, body: Path, env: dict[str, str] | None = None) -> JobEnding:
    """Ingest a body. If the server is being stopped this raises, as the job is not at fault."""
    # With -P, nothing in the folder of the bodies can be imported.
    memkb = [sys.executable, "-P", "-m", "memkb"]
    done = subprocess.run(
        [*memkb, "ingest", "--json", "--fresh", f"--kb={root}", f"--project={project}", body.name],
        cwd=body.parent,  # so that the report and the evidence name no folder of the server
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if _was_stopped(done):
        raise InterruptedError("it was stopped from outside")
    try:
        report = json.loads(done.stdout)
    except ValueError:
        return JobEnding("failed", None, _last_words(done, root) or "the ingest was killed")

    for lesson in report["lessons"]:
        del lesson["base"]
    # A job that is done again after a kill finds nothing new, but should still name its lessons.
    if not report["lessons"]:
        report["lessons"] = _proposed_from(root, body.name)
    error = None
    if report["skipped"]:
        error = report["skipped"][0]["reason"]
    return JobEnding("failed" if done.returncode else "done", report, error)


def _was_stopped(done: subprocess.CompletedProcess[bytes]) -> bool:
    if -done.returncode in _STOP_SIGNALS:
        return True
    return done.stderr.rstrip().endswith(_LAST_WORDS_OF_AN_INTERRUPT)


def _last_words(done: subprocess.CompletedProcess[bytes], root: str) -> str:
    last_line = done.stderr.decode("utf-8", "replace").strip().rpartition("\n")[2]
    return one_line(last_line.replace(root, "the base"), _ERROR_CHARS)


def _proposed_from(root: str, file_name: str) -> list[dict[str, str]]:
    """The waiting lessons that name a file as their source, as a report lists them."""
    name_end = file_name[-SOURCE_END_CHARS:]
    found = []
    for entry in Catalog(Base(root)).waiting():
        lesson = entry.lesson
        sources = lesson.text.rpartition("## Source")[2]
        if entry.change == "new" and name_end in sources:
            found.append(
                {
                    "id": lesson.id,
                    "title": lesson.title,
                    "status": "proposed",
                    "project": lesson.key,
                    "risk": lesson.risk,
                }
            )
    return found
