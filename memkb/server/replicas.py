"""Ingest jobs across replicas: procrastinate's queue in PostgreSQL, and the git remote as the store."""

import asyncio
import contextlib
import json
import sys
import tempfile
import time
from pathlib import Path

import procrastinate
from procrastinate.exceptions import AlreadyEnqueued
from psycopg.rows import dict_row
from psycopg.types.json import Jsonb

from memkb.env import config, paths
from memkb.errors import MemkbError
from memkb.index import postgres
from memkb.review import pullrequest, sync
from memkb.server.jobs import check_room, run_ingest
from memkb.store.base import Base
from memkb.util.types import Json

_SHARED = "refs/memkb/replicas"  # on the remote: the proposals branch of all replicas
_JOBS = (
    "create table if not exists memkb_jobs (job_id text primary key, "
    "project text, status text, report jsonb, error text, body bytea)"
)
_COLUMNS = "job_id, project, status, report, error"
_HEARTBEAT = (
    2  # seconds; a replica that misses five is taken for dead, and its job is given out again
)


class PostgresQueue:
    """One job runs at a time across all replicas, so each sees what the last one proposed."""

    def __init__(self, root: str) -> None:
        self._root, base, url = root, Base(root), config.user_setting("database", "url")
        if not base.remote or base.settings.review != "pr":
            raise MemkbError(
                'Replicas share a git remote. Serve a clone of a base that has review = "pr".'
            )
        paths.write_atomic(base.shared_path("clone-id"), b"server")
        self._sender = procrastinate.App(
            connector=procrastinate.SyncPsycopgConnector(conninfo=url, min_size=1, max_size=2)
        )
        with postgres.explained(), postgres.connect() as db, db.transaction():
            postgres.prepare(db)
            db.execute(_JOBS)
            if db.execute("select to_regclass('procrastinate_jobs') is null").fetchall()[0][0]:
                db.execute(self._sender.schema_manager.get_schema())
        self._sender.open()
        self._worker = procrastinate.App(
            connector=procrastinate.PsycopgConnector(conninfo=url, min_size=1, max_size=4)
        )
        self._worker.task(name="ingest", retry=procrastinate.RetryStrategy(wait=5))(self._do)

    def _rows(self, query: str, *values: object) -> list[Json]:
        with postgres.explained(), postgres.connect() as db:
            cursor = db.cursor(row_factory=dict_row).execute(query, values)
            return cursor.fetchall() if cursor.description else []

    def submit(self, job_id: str, project: str, body: Path) -> None:
        status = (self.get(job_id) or {"status": "failed"})["status"]
        if status == "failed":
            check_room(
                self._rows("select count(*) from memkb_jobs where body is not null")[0]["count"]
            )
            again = (
                "update set status = 'queued', error = null, body "
                "= excluded.body where memkb_jobs.status = 'failed'"
            )
            self._rows(
                f"insert into memkb_jobs values (%s, %s, 'queued', null, null, %s) on conflict (job_id) do {again}",
                job_id,
                project,
                body.read_bytes(),
            )
        if status in ("failed", "queued"):  # a replica may have died between the two steps
            with contextlib.suppress(AlreadyEnqueued):
                self._sender.configure_task("ingest", lock="proposals").defer(job_id=job_id)

    def get(self, job_id: str) -> Json | None:
        return next(
            iter(self._rows(f"select {_COLUMNS} from memkb_jobs where job_id = %s", job_id)), None
        )

    def jobs(self) -> list[Json]:
        return self._rows(f"select {_COLUMNS} from memkb_jobs")

    def _adopt(self, base: Base) -> None:
        """Take over the proposals, and the record of the open PR, from whichever replica was last."""
        git = base.git
        shared = git.run("ls-remote", base.remote, _SHARED).partition("\t")[0]
        if shared:
            git.run("fetch", "--quiet", "--no-tags", base.remote, _SHARED)
        base.proposals.move(shared)
        batch = self._rows("select value from memkb_state where key = 'batch'")
        sync.record(
            base,
            sync.Batch(**json.loads(batch[0]["value"])) if batch and batch[0]["value"] else None,
        )
        sync.reconcile(base, sync.fetch(base))

    def _do(self, job_id: str) -> None:
        """Raising leaves the job to be tried again, as when the remote cannot be reached."""
        rows = self._rows(
            "update memkb_jobs set status = 'running' where job_id = %s and body is not null returning project, body",
            job_id,
        )
        if not rows:
            return
        base = Base(self._root, alone=True)
        with base.writing():
            self._adopt(base)
        with (
            tempfile.TemporaryDirectory() as scratch
        ):  # as is the journal: it would be one replica's
            (body := Path(scratch, f"{job_id}.jsonl")).write_bytes(rows[0]["body"])
            result = run_ingest(self._root, rows[0]["project"], body, {"XDG_STATE_HOME": scratch})
        if (request := pullrequest.publish(base, lambda plan: True))["pushed"] and not request[
            "opened"
        ]:
            why = request["problem"] or "neither gh nor glab is installed"
            place = request["url"] or f"from {request['branch']}"
            print(f"No request was opened, as {why}. Open one by hand: {place}", file=sys.stderr)
        if (tip := base.proposals.tip()) or base.git.run("ls-remote", base.remote, _SHARED):
            base.git.run("push", "--quiet", "--force", base.remote, f"{tip}:{_SHARED}")
        batch = sync.pushed(base)
        self._rows(
            "insert into memkb_state values ('batch', %s) on conflict (key) do update set value = excluded.value",
            json.dumps(batch._asdict()) if batch else "",
        )
        self._rows(
            "update memkb_jobs set status = %s, report = %s, error = %s, body = null where job_id = %s",
            result["status"],
            Jsonb(result["report"]),
            result["error"],
            job_id,
        )

    async def _rescue(self) -> None:
        while True:
            for job in await self._worker.job_manager.get_stalled_jobs(
                seconds_since_heartbeat=5 * _HEARTBEAT
            ):
                with contextlib.suppress(
                    procrastinate.exceptions.ConnectorException
                ):  # another was first
                    await self._worker.job_manager.retry_job(job)
            await asyncio.sleep(_HEARTBEAT)

    async def _work(self) -> None:
        async with self._worker.open_async(), asyncio.TaskGroup() as tasks:
            rescue = tasks.create_task(self._rescue())
            await self._worker.run_worker_async(
                install_signal_handlers=False,
                update_heartbeat_interval=_HEARTBEAT,
                fetch_job_polling_interval=1,
                delete_jobs="always",
            )
            rescue.cancel()

    def work(self) -> None:
        while True:
            try:
                asyncio.run(self._work())
            except Exception as error:  # the database went away; it is tried until it is back
                print(f"The job queue stopped: {error!r}", file=sys.stderr)
            time.sleep(_HEARTBEAT)
