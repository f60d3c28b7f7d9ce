"""Ingest jobs on one machine: a folder as the queue, so that an accepted job outlives a crash."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Protocol

from memkb.env import paths
from memkb.env.config import user_setting
from memkb.errors import MemkbError
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.util.text import one_line
from memkb.util.types import Json

_KEEP_SECONDS = 30 * 86400  # the record of a job that is over
_INTERRUPTED = (b"Aborted!", b"KeyboardInterrupt")


class Full(MemkbError):
    """The queue has no room."""


class Queue(Protocol):
    """A job is `job_id`, `project`, `status`, `report` and `error`."""

    def submit(self, job_id: str, project: str, body: Path) -> None:
        """Take the body over, and return only once the job is safe. A known job is left alone."""

    def get(self, job_id: str) -> Json | None: ...

    def jobs(self) -> list[Json]: ...

    def work(self) -> None:
        """Do jobs for ever."""


def check_room(waiting: int) -> None:
    limit = user_setting("server", "queue", "100")
    if waiting >= (int(limit) if limit.isdecimal() else 100):
        raise Full(f"The queue is full, with {waiting} jobs. Try again later.")


def _filed_from(root: str, source: str) -> list[Json]:
    """A job that is done again after a kill finds nothing new. Its lessons name it as their source."""
    catalog = Catalog(Base(root))
    new = [entry.lesson for entry in catalog.waiting() if entry.change == "new"]
    linked = [each for each in new if source[-12:] in each.text.rpartition("## Source")[2]]
    return [
        {"id": e.id, "title": e.title, "status": "proposed", "project": e.key, "risk": e.risk}
        for e in linked
    ]


def run_ingest(root: str, project: str, body: Path, env: dict[str, str] | None = None) -> Json:
    """In a process of its own, so that requests are not kept waiting and its memory is returned."""
    command = [
        sys.executable,
        "-P",
        "-m",
        "memkb",
        "ingest",
        "--json",
        "--fresh",
        f"--kb={root}",
        f"--project={project}",
        body.name,
    ]
    done = subprocess.run(
        command,
        cwd=body.parent,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if -done.returncode in (signal.SIGINT, signal.SIGTERM) or done.stderr.rstrip().endswith(
        _INTERRUPTED
    ):
        raise InterruptedError(
            "it was stopped from outside"
        )  # with the server; the job is not at fault
    try:
        report = json.loads(done.stdout)
    except ValueError:
        said = (
            done.stderr.decode("utf-8", "replace")
            .strip()
            .rpartition("\n")[2]
            .replace(root, "the base")
        )
        return {
            "status": "failed",
            "report": None,
            "error": one_line(said, 300) or "the ingest was killed",
        }
    for lesson in report["lessons"]:
        del lesson["base"]
    report["lessons"] = report["lessons"] or _filed_from(root, body.name)
    return {
        "status": "failed" if done.returncode else "done",
        "report": report,
        "error": next((each["reason"] for each in report["skipped"]), None),
    }


class FolderQueue:
    def __init__(self, root: str) -> None:
        self._root = root
        self.folder = Path(paths.user_dir("state", "server", paths.file_name(Base(root).identity)))
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock, self._wake = threading.Lock(), threading.Event()

    def _body(self, job_id: str) -> Path:
        return self.folder / f"{job_id}.jsonl"

    def _put(self, job: Json) -> None:
        paths.write_atomic(self.folder / f"{job['job_id']}.json", json.dumps(job).encode(), 0o600)

    def submit(self, job_id: str, project: str, body: Path) -> None:
        with self._lock:
            if (self.get(job_id) or {"status": "failed"})["status"] == "failed":
                check_room(len(list(self.folder.glob("*.jsonl"))))
                body.replace(self._body(job_id))
                self._put(
                    {
                        "job_id": job_id,
                        "project": project,
                        "status": "queued",
                        "report": None,
                        "error": None,
                    }
                )
        self._wake.set()

    def get(self, job_id: str) -> Json | None:
        try:
            return dict(json.loads(paths.read_text(str(self.folder / f"{job_id}.json"))))
        except ValueError:
            return None

    def jobs(self) -> list[Json]:
        return [job for path in self.folder.glob("*.json") if (job := self.get(path.stem))]

    def _next(self) -> Json | None:
        """Bodies are what is left to do. One whose job was never accepted, or is over, goes."""
        with self._lock:
            for body in sorted(self.folder.glob("*.jsonl"), key=os.path.getmtime):
                if (job := self.get(body.stem)) and job["status"] in ("queued", "running"):
                    self._put(job | {"status": "running"})
                    return job
                body.unlink()
            for done in self.folder.glob("*.json"):
                if time.time() - done.stat().st_mtime > _KEEP_SECONDS:
                    done.unlink()
        return None

    def work(self) -> None:
        while True:
            self._wake.clear()
            try:
                while job := self._next():
                    self._put(
                        job | run_ingest(self._root, job["project"], self._body(job["job_id"]))
                    )
            except OSError as error:  # a full disk, a stop: the job stays, and is tried again
                print(f"A job could not be run: {error}", file=sys.stderr)
                time.sleep(5)
                continue
            self._wake.wait()
