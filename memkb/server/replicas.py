"""Ingest jobs across replicas: procrastinate's queue in PostgreSQL, and the git remote as the store."""

import asyncio
import contextlib
import json
import sys
import tempfile
import time
from pathlib import Path

import procrastinate
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from psycopg.rows import dict_row
from psycopg.types.json import Jsonb

from memkb.env import config, paths
from memkb.errors import MemkbError
from memkb.index import postgres
from memkb.review import pullrequest, sync
from memkb.server import ingest_process
from memkb.server.jobs import Job, require_room
from memkb.store.base import Base
from memkb.util.types import Json

_SHARED_REF = "refs/memkb/replicas"  # on the remote: the proposals branch of all replicas
_TASK = "ingest"
_RETRY_SECONDS = 5
_POLL_SECONDS = 1
_HEARTBEAT_SECONDS = 2
_DEAD_SECONDS = 5 * _HEARTBEAT_SECONDS  # without a heartbeat; the replica's job is given out again

# A job has its body only until it is over.
_CREATE_JOBS = """
    create table if not exists memkb_jobs (
        job_id text primary key, project text, status text, report jsonb, error text, body bytea
    )"""
_SELECT_JOBS = "select job_id, project, status, report, error from memkb_jobs"
_COUNT_WAITING = "select count(*) from memkb_jobs where body is not null"
_QUEUE_JOB = """
    insert into memkb_jobs values (%s, %s, 'queued', null, null, %s)
    on conflict (job_id) do update set status = 'queued', error = null, body = excluded.body
    where memkb_jobs.status = 'failed'"""
_START_JOB = """
    update memkb_jobs set status = 'running' where job_id = %s and body is not null
    returning project, body"""
_END_JOB = """
    update memkb_jobs set status = %s, report = %s, error = %s, body = null where job_id = %s"""
_SELECT_BATCH = "select value from memkb_state where key = 'batch'"
_SAVE_BATCH = """
    insert into memkb_state values ('batch', %s)
    on conflict (key) do update set value = excluded.value"""


class PostgresQueue:
    """One job runs at a time across all replicas, so each sees what the last one proposed."""

    def __init__(self, root: str) -> None:
        self._root = root
        base = Base(root)
        if not base.remote or base.settings.review != "pr":
            raise MemkbError(
                'Replicas share a git remote. Serve a clone of a base that has review = "pr".'
            )
        # A request's branch is named after its clone, and all replicas must push to the same one.
        paths.write_atomic(base.shared_path("clone-id"), b"server")

        # Requests send jobs from threads, while the worker runs in an event loop of its own.
        url = config.user_setting("database", "url")
        self._sender = procrastinate.App(
            connector=procrastinate.SyncPsycopgConnector(conninfo=url, min_size=1, max_size=2)
        )
        self._create_tables()
        self._sender.open()
        self._worker = procrastinate.App(
            connector=procrastinate.PsycopgConnector(conninfo=url, min_size=1, max_size=4)
        )
        retry = procrastinate.RetryStrategy(wait=_RETRY_SECONDS)
        self._worker.task(name=_TASK, retry=retry)(self._run_job)

    def _create_tables(self) -> None:
        with postgres.explained(), postgres.connect() as db, db.transaction():
            postgres.prepare(db)
            db.execute(_CREATE_JOBS)
            # procrastinate's schema cannot be applied twice.
            [(is_new,)] = db.execute("select to_regclass('procrastinate_jobs') is null").fetchall()
            if is_new:
                db.execute(self._sender.schema_manager.get_schema())

    def submit(self, job_id: str, project: str, body: Path) -> None:
        known = self.get(job_id)
        if known is None or known.status == "failed":
            [waiting] = _execute(_COUNT_WAITING)
            require_room(waiting["count"])
            _execute(_QUEUE_JOB, job_id, project, body.read_bytes())
        elif known.status != "queued":
            return
        # A job that was queued already is sent too, as a replica may have died between the steps.
        with contextlib.suppress(AlreadyEnqueued):
            self._sender.configure_task(_TASK, lock="proposals").defer(job_id=job_id)

    def get(self, job_id: str) -> Job | None:
        for row in _execute(f"{_SELECT_JOBS} where job_id = %s", job_id):
            return Job(**row)
        return None

    def jobs(self) -> list[Job]:
        return [Job(**row) for row in _execute(_SELECT_JOBS)]

    def work(self) -> None:
        while True:
            try:
                asyncio.run(self._work())
            except Exception as error:
                # The database has gone away, and is tried until it is back.
                print(f"The job queue stopped: {error!r}", file=sys.stderr)
            time.sleep(_HEARTBEAT_SECONDS)

    async def _work(self) -> None:
        async with self._worker.open_async(), asyncio.TaskGroup() as tasks:
            rescue = tasks.create_task(self._rescue_jobs_of_dead_replicas())
            await self._worker.run_worker_async(
                install_signal_handlers=False,  # only the main thread can, and uvicorn has it
                update_heartbeat_interval=_HEARTBEAT_SECONDS,
                fetch_job_polling_interval=_POLL_SECONDS,
                delete_jobs="always",  # memkb_jobs is the record
            )
            rescue.cancel()

    async def _rescue_jobs_of_dead_replicas(self) -> None:
        manager = self._worker.job_manager
        while True:
            for job in await manager.get_stalled_jobs(seconds_since_heartbeat=_DEAD_SECONDS):
                # Another replica may have been first.
                with contextlib.suppress(ConnectorException):
                    await manager.retry_job(job)
            await asyncio.sleep(_HEARTBEAT_SECONDS)

    def _run_job(self, job_id: str) -> None:
        """Do one job. If this raises, as when the remote cannot be reached, it is tried again."""
        started = _execute(_START_JOB, job_id)
        # A job that was sent twice is over by the second time.
        if not started:
            return
        [job] = started
        base = Base(self._root, alone=True)
        with base.writing():
            _take_over(base)
        with tempfile.TemporaryDirectory() as scratch:
            body = Path(scratch, f"{job_id}.jsonl")
            body.write_bytes(job["body"])
            # The journal is thrown away with the body, as it would be only this replica's.
            env = {"XDG_STATE_HOME": scratch}
            outcome = ingest_process.run(self._root, job["project"], body, env)
        _open_request(base)
        _hand_on(base)
        _execute(_END_JOB, outcome.status, Jsonb(outcome.report), outcome.error, job_id)


def _execute(statement: str, *values: object) -> list[Json]:
    """Run one statement, and return its rows, if it has any."""
    with postgres.explained(), postgres.connect() as db:
        cursor = db.cursor(row_factory=dict_row).execute(statement, values)
        if cursor.description is None:
            return []
        return cursor.fetchall()


def _shared_tip(base: Base) -> str:
    return base.git.run("ls-remote", base.remote, _SHARED_REF).partition("\t")[0]


def _take_over(base: Base) -> None:
    """Take the proposals, and the record of the open request, from whichever replica was last."""
    tip = _shared_tip(base)
    if tip:
        base.git.run("fetch", "--quiet", "--no-tags", base.remote, _SHARED_REF)
    base.proposals.move(tip)
    batch = None
    rows = _execute(_SELECT_BATCH)
    if rows and rows[0]["value"]:
        batch = sync.Batch(**json.loads(rows[0]["value"]))
    sync.record(base, batch)
    sync.reconcile(base, sync.fetch(base))


def _open_request(base: Base) -> None:
    request = pullrequest.publish(base, lambda plan: True)
    if request["pushed"] and not request["opened"]:
        why = request["problem"] or "neither gh nor glab is installed"
        place = request["url"] or f"from {request['branch']}"
        print(f"No request was opened, as {why}. Open one by hand: {place}", file=sys.stderr)


def _hand_on(base: Base) -> None:
    """Leave what `_take_over` needs, for whichever replica is next."""
    tip = base.proposals.tip()
    # With no proposals left the tip is empty, and this push deletes the ref.
    if tip or _shared_tip(base):
        base.git.run("push", "--quiet", "--force", base.remote, f"{tip}:{_SHARED_REF}")
    batch = sync.pushed(base)
    _execute(_SAVE_BATCH, json.dumps(batch._asdict()) if batch else "")
