"""Ingest jobs, and their queue on one machine: a folder, so that an accepted job outlives a crash."""

import json
import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Protocol

from memkb.env import paths
from memkb.env.config import user_setting
from memkb.errors import MemkbError
from memkb.server import ingest_process
from memkb.server.schema import JOB_STATUSES, JobStatus
from memkb.store.base import Base
from memkb.util.types import Json

_USUAL_QUEUE_LIMIT = 100
_KEEP_SECONDS = 30 * 24 * 60 * 60  # the record of a job that is over
_RETRY_SECONDS = 5


class QueueFull(MemkbError):
    """The queue has no room."""


@dataclass(frozen=True)
class Job:
    """The ingest of one body for one project. Its fields are those of its record and its reply."""

    job_id: str
    project: str
    status: JobStatus = "queued"
    report: Json | None = None
    error: str | None = None


class Queue(Protocol):
    def submit(self, job_id: str, project: str, body: Path) -> None:
        """Take the body over, and return only once the job is safe.

        A known job is left alone, unless it has failed.
        """

    def get(self, job_id: str) -> Job | None: ...

    def jobs(self) -> list[Job]: ...

    def work(self) -> None:
        """Do jobs for ever."""


def count_by_status(jobs: Iterable[Job]) -> dict[JobStatus, int]:
    """How many jobs have each status, also one that none has."""
    counts = Counter(job.status for job in jobs)
    return {status: counts[status] for status in JOB_STATUSES}


def require_room(waiting: int) -> None:
    """Refuse another job if as many are waiting as the settings allow."""
    setting = user_setting("server", "queue", "")
    limit = int(setting) if setting.isdecimal() else _USUAL_QUEUE_LIMIT
    if waiting >= limit:
        raise QueueFull(f"The queue is full, with {waiting} jobs. Try again later.")


class FolderQueue:
    """Each job has a record, ID.json, and until it is over its body, ID.jsonl."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._folder = Path(paths.user_dir("state", "server", paths.file_name(Base(root).identity)))
        # Bodies are not redacted yet, so only this user may read them.
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = threading.Lock()
        self._submitted = threading.Event()

    def submit(self, job_id: str, project: str, body: Path) -> None:
        with self._lock:
            known = self.get(job_id)
            if known is None or known.status == "failed":
                require_room(len(self._bodies()))
                # The body goes first, so that a crash leaves no queued job without one.
                body.replace(self._body(job_id))
                self._save(Job(job_id, project))
        self._submitted.set()

    def get(self, job_id: str) -> Job | None:
        try:
            return Job(**json.loads(paths.read_text(str(self._record(job_id)))))
        except ValueError:
            return None

    def jobs(self) -> list[Job]:
        found = []
        for record in self._folder.glob("*.json"):
            if job := self.get(record.stem):
                found.append(job)
        return found

    def work(self) -> None:
        while True:
            # It is cleared before the folder is read, so that no job can slip in unnoticed.
            self._submitted.clear()
            try:
                self.run_waiting()
            except OSError as error:
                # After a full disk or a stop the job stays, and is tried again.
                print(f"A job could not be run: {error}", file=sys.stderr)
                time.sleep(_RETRY_SECONDS)
                continue
            self._submitted.wait()

    def run_waiting(self) -> None:
        """Do jobs, the oldest first, until none is left."""
        while job := self._start_next():
            outcome = ingest_process.run(self._root, job.project, self._body(job.job_id))
            self._save(replace(job, **outcome._asdict()))
        self._drop_old_records()

    def _start_next(self) -> Job | None:
        with self._lock:
            for body in sorted(self._bodies(), key=os.path.getmtime):
                job = self.get(body.stem)
                # A job that is found running was cut off by a crash.
                if job and job.status in ("queued", "running"):
                    self._save(replace(job, status="running"))
                    return job
                # Its job is over, or was never accepted.
                body.unlink()
        return None

    def _drop_old_records(self) -> None:
        with self._lock:
            for record in self._folder.glob("*.json"):
                if time.time() - record.stat().st_mtime > _KEEP_SECONDS:
                    record.unlink()

    def _record(self, job_id: str) -> Path:
        return self._folder / f"{job_id}.json"

    def _body(self, job_id: str) -> Path:
        return self._folder / f"{job_id}.jsonl"

    def _bodies(self) -> list[Path]:
        return list(self._folder.glob("*.jsonl"))

    def _save(self, job: Job) -> None:
        paths.write_atomic(
            self._record(job.job_id), json.dumps(asdict(job)).encode(), paths.PRIVATE_FILE
        )
