"""The public API. Each method does what the command of its name does, and returns its `--json`."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from memkb import clients
from memkb.env import variables
from memkb.env.bases import base_roots
from memkb.env.paths import find_repo
from memkb.env.project import clean_key
from memkb.errors import MemkbError
from memkb.lesson import scope
from memkb.store.workspace import Workspace
from memkb.util.types import Json

if TYPE_CHECKING:
    from memkb.results.history import HistoryResult
    from memkb.results.review import (
        ApproveResult,
        CheckResult,
        Decision,
        EditResult,
        FeedbackResult,
        ForgetResult,
        LessonsResult,
        LogResult,
        PrResult,
        PruneResult,
        RejectResult,
        ReplayResult,
        ShowResult,
        SyncResult,
    )
    from memkb.store.table import Table

StrPath = str | os.PathLike[str]
Progress = Callable[[int, int], None]


def _paths(paths: Iterable[StrPath] | StrPath) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def _ids(given: Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


class KnowledgeBase:
    """The bases in reach of `cwd`, or the one at `path`. Bad input raises `MemkbError`.

    Use cases are imported where they are called, so that a lookup pays for no writer.
    """

    def __init__(
        self, path: StrPath | None = None, *, project: str | None = None, cwd: StrPath | None = None
    ) -> None:
        named = os.fspath(path) if path else variables.base()
        self._space = Workspace(os.path.abspath(cwd or "."), named, project or variables.project())

    @property
    def project(self) -> str:
        """The key of the current project."""
        return self._space.project

    @property
    def _server(self) -> bool:
        """Is memkb the client of a server here?"""
        return variables.uses_server(self._space.named)

    def _tables(self) -> list["Table"]:
        from memkb.store.table import Table

        return [Table(base) for base in self._space.bases]

    def _situation(
        self, scopes: Mapping[str, Sequence[str]] | None, platform: str
    ) -> scope.Situation:
        given = {
            name: [keys] if isinstance(keys, str) else keys
            for name, keys in (scopes or {}).items()
            if keys
        }
        detected = scope.detect(self._space.cwd) | {"agent": clients.running()}
        return scope.Situation(self.project, {**detected, **given}, platform)

    def init(
        self,
        folder: StrPath | None = None,
        *,
        review: str = "",
        workflows: Sequence[str] = (),
        source: str = "",
    ) -> Json:
        """Make a base, or change its `review`. `workflows` may name GitHub's `check` and `pages`.

        `source` is where they install memkb from; by default, where this one came from.
        """
        from memkb.store import setup
        from memkb.store.workflows import public_source

        space = self._space
        named = os.fspath(folder) if folder else space.named
        root = base_roots(space.cwd, named)[0] if named else setup.usual_root(space.cwd)
        source = public_source(source) if workflows else ""
        base, created = setup.create(root, clean_key(space.chosen), review, workflows, source)
        self._tables()
        facts = {"project": base.settings.project, "review": base.settings.review}
        return {"path": base.root, **facts, "created": created, "source": source}

    def ingest(
        self,
        paths: Iterable[StrPath] | StrPath = (),
        *,
        dry_run: bool = False,
        approve: bool = False,
        risky: bool = False,
        explain: bool = False,
        fresh: bool = False,
        all_projects: bool = False,
        since: datetime | None = None,
        tier: str = "rules",
        queries: Sequence[str] = (),
        estimate: bool = False,
        progress: Progress | None = None,
        program: str = "",
        model: str = "",
    ) -> Json:
        """Learn from transcripts. With no path, from this project's in each client's usual place.

        `program` is what `--with` names.
        """
        from memkb.learn import ingest
        from memkb.learn.runs import Options

        options = Options(
            dry_run=dry_run or estimate,
            approve=approve,
            risky=risky,
            explain=explain,
            fresh=fresh,
            all_projects=all_projects,
            since=since.timestamp() if since else 0,
            progress=progress,
            tier="llm" if estimate or program else tier,
            program=(program, model) if program else None,
            queries=tuple(queries),
            estimate=estimate,
        )
        if self._server and not options.dry_run:
            from memkb.remote import upload

            return upload.ingest(self._space, _paths(paths), options)
        if options.tier == "rules":
            return ingest.ingest(self._space, _paths(paths), options)
        from memkb.llm import questions

        return questions.ingest(self._space, _paths(paths), options)

    def synthesize(
        self,
        *,
        queries: Sequence[str] = (),
        dry_run: bool = False,
        estimate: bool = False,
        program: str = "",
        model: str = "",
    ) -> Json:
        """Have a model propose broader lessons and a digest from the approved ones."""
        from memkb.learn.runs import Options
        from memkb.llm import questions

        options = Options(
            dry_run or estimate,
            queries=tuple(queries),
            estimate=estimate,
            program=(program, model) if program else None,
        )
        return questions.synthesize(self._space, options)

    def backlog(self, *, budget: int = 10_000, page: int = 1) -> Json:
        """The families of failures that have no good lesson, the costliest first."""
        from memkb.learn import backlog

        return backlog.backlog(self._space, budget, page)

    def dismiss(self, family_ids: Sequence[str]) -> Json:
        """Keep families out of the backlog until they grow."""
        from memkb.learn import backlog

        return backlog.dismiss(self._space, _ids(family_ids))

    def teach(self, lessons: object, *, dry_run: bool = False) -> Json:
        """Backtest a list of lessons for the backlog's families, and propose them."""
        from memkb.learn import teach

        return teach.teach(self._space, lessons, dry_run)

    def teach_with(
        self,
        program: str,
        confirm: Callable[[Json], bool],
        *,
        model: str = "",
        budget: int = 10_000,
        page: int = 1,
        dry_run: bool = False,
    ) -> Json:
        """Have a program teach from the backlog, if `confirm` agrees to the cost that it is shown."""
        from memkb.llm import teacher
        from memkb.llm.client import Endpoint

        endpoint = Endpoint.of_program(program, model)
        families = self.backlog(budget=budget, page=page)
        return teacher.teach_with(self._space, endpoint, families, confirm, dry_run)

    def history(self, *, all_projects: bool = False, erase: bool = False) -> "HistoryResult":
        """What the private history of calls holds; with `erase`, what it held."""
        from memkb.history import archive
        from memkb.learn import backfill

        backfill.catch_up(self._space)
        return archive.survey("" if all_projects else self.project, erase)

    def capture(self, command: str, status: int, output: str = "") -> Json:
        """Record a command that ran, for `resolve`."""
        from memkb.learn import capture

        capture.record(self.project, self._space.cwd, command, status, output)
        return {"project": self.project, "path": str(capture.path(self.project))}

    def resolve(
        self,
        *,
        dry_run: bool = False,
        approve: bool = False,
        risky: bool = False,
        explain: bool = False,
    ) -> Json:
        """Put captured commands through the gate."""
        from memkb.learn import capture, resolve
        from memkb.learn.runs import Options

        if self._server and (path := capture.path(self.project)).exists():
            kb = KnowledgeBase(project=self.project, cwd=self._space.cwd)
            return kb.ingest(path, dry_run=dry_run, approve=approve, explain=explain)
        return resolve.resolve(self._space, Options(dry_run, approve, risky, explain))

    def import_notes(
        self,
        paths: Iterable[StrPath] | StrPath | None = None,
        *,
        scope: str = "",
        sections: Sequence[str] = (),
        dry_run: bool = False,
        approve: bool = False,
        risky: bool = False,
        progress: Progress | None = None,
    ) -> Json:
        """Turn notes into proposals: those at some paths, or with None those that the project has."""
        from memkb.learn import notes
        from memkb.learn.runs import Options

        options = Options(dry_run, approve, risky, progress=progress)
        named = None if paths is None else _paths(paths)
        return notes.import_notes(self._space, named, scope, options, _ids(sections))

    def add(self, fields: Mapping[str, object], *, by: str = "person") -> Json:
        """Record a failure. It becomes a proposal only if it qualifies as a real one."""
        from memkb.learn import record

        return record.add(self._space, fields, by)

    def add_reference(self, folder: StrPath, *, name: str = "") -> Json:
        """Copy cheat sheets or a manual into the base."""
        from memkb.learn import notes

        return notes.add_reference(self._space, Path(folder), name)

    def lessons(self, status: str = "", *, all_projects: bool = False) -> "LessonsResult":
        """What `list` shows: by default, approved and proposed lessons."""
        from memkb.review import views

        return views.listing(self._space, status, all_projects)

    def show(self, lesson_id: str, *, source: Iterable[StrPath] | None = None) -> "ShowResult":
        """One lesson with its evidence. `source` names more places to look for the originals in."""
        from memkb.review import views

        if self._server:
            from memkb.remote import client

            # If the server is down, the copy that is at hand must do.
            with suppress(MemkbError):
                client.mirror(self._situation(None, ""))
        return views.show(self._space, lesson_id, None if source is None else _paths(source))

    def approve(
        self, lesson_ids: Iterable[str] | None = None, *, risky: bool = False
    ) -> "ApproveResult":
        """Approve some proposals, or with None all of this project's that carry no risk."""
        from memkb.review import verdicts

        if lesson_ids is None:
            return verdicts.approve_all(self._space, risky)
        return verdicts.approve(self._space, _ids(lesson_ids))

    def edit(self, lesson_id: str, text: str) -> "EditResult":
        """Give a proposal or an approved lesson a new text, if that passes the check."""
        from memkb.review import edit

        return edit.edit(self._space, lesson_id, text)

    def reject(self, lesson_id: str | Iterable[str], reason: str) -> "RejectResult":
        """Turn one proposal or several down for good. The result's own keys are the first one's."""
        from memkb.review import verdicts

        return verdicts.reject(self._space, _ids(lesson_id), reason)

    def retire(self, lesson_id: str, reason: str) -> "Decision":
        """Withdraw an approved lesson."""
        from memkb.review import verdicts

        return verdicts.retire(self._space, lesson_id, reason)

    def forget(self, lesson_id: str = "", *, secret: str = "") -> "ForgetResult":
        """Take a lesson or a secret out of all that memkb alone controls, and say what remains."""
        from memkb.review import forget

        return forget.forget(self._space, lesson_id, secret)

    def replay(
        self,
        paths: Iterable[StrPath] | StrPath = (),
        *,
        proposed: bool = False,
        all_projects: bool = False,
    ) -> "ReplayResult":
        """Count the failures that each trigger would have stopped, and the good commands blocked."""
        from memkb.learn import backfill
        from memkb.review import replay

        backfill.catch_up(self._space)
        return replay.replay(self._space, _paths(paths), proposed, all_projects)

    def pr(
        self,
        confirm: Callable[["PrResult"], bool | list[str]],
        lesson_ids: Iterable[str] = (),
        *,
        counts: bool = False,
        to: str = "",
    ) -> "PrResult":
        """Push proposals for review. `confirm` is shown them, and says yes, no, or which ids."""
        from memkb.review import pullrequest

        return pullrequest.publish(self._space.first_base(), confirm, _ids(lesson_ids), counts, to)

    def sync(self) -> "SyncResult":
        """Fetch and reconcile each base, and push one that is a repository of its own."""
        from memkb.review import sync

        return sync.sync(self._space.bases)

    def check(self, *, fix: bool = False, summary: bool = False) -> "CheckResult":
        """Check the base's files. `fix` first redacts secrets that were missed.

        `summary` adds, as Markdown, what this checkout does to the default branch's lessons.
        """
        from memkb.review import check

        return check.report(self._space.first_base(), fix, summary)

    def feedback(self, verdict: str, lesson_id: str = "", *, note: str = "") -> "FeedbackResult":
        """Record that a lesson was `useful`, a `false-positive`, or `missed`."""
        from memkb.review import upkeep

        if self._server:
            from memkb.remote import client

            return client.feedback(self.project, verdict, lesson_id, note)
        return upkeep.feedback_in(self._space, verdict, lesson_id, note)

    def prune(self, *, dry_run: bool = False) -> "PruneResult":
        """Propose to retire what is contradicted, list what is unverified, drop stale proposals."""
        from memkb.review import upkeep

        return upkeep.prune(self._space.bases, dry_run)

    def report(self) -> Json:
        """What keeps going wrong in this project, and what would end it."""
        from memkb.reports import failures

        repo = find_repo(self._space.cwd)
        return failures.of_project(self._space, repo.root if repo else self._space.cwd)

    def stats(self, *, all_projects: bool = False) -> Json:
        """Whether this project's lessons help: by the team's counts, and this user's journal."""
        from memkb.reports import stats

        return stats.stats(self._space, all_projects)

    def log(self, lesson_id: str = "", *, all_projects: bool = False) -> "LogResult":
        """The audit trail of one lesson or of all this project's, oldest first."""
        from memkb.review import views

        return views.log(self._space, lesson_id, all_projects)

    def context(
        self,
        text: str,
        *,
        budget: int = 400,
        limit: int = 5,
        scopes: Mapping[str, Sequence[str]] | None = None,
        platform: str = "",
        explain: bool = False,
    ) -> Json:
        """What an agent should know about a task or an error. `scopes` is as `{"language": ["go"]}`."""
        situation, down = self._situation(scopes, platform), []
        if self._server:
            from memkb.remote import client

            try:
                return client.context(text, situation, budget, limit, explain)
            except MemkbError as error:  # what is at hand must do
                down = [{"source": "MEMKB_URL", "line": 0, "reason": str(error).rstrip(".")}]
        from memkb.recall.answer import Recall

        with closing(Recall(self._tables())) as recall:
            answer = recall.context(text, situation, budget, limit, explain)
        return answer | {
            "warnings": down + [warning for table in recall.tables for warning in table.warnings()]
        }

    def search(
        self,
        text: str = "",
        *,
        tags: Sequence[str] = (),
        category: str = "",
        tool: str = "",
        all_projects: bool = False,
        limit: int = 10,
    ) -> Json:
        """A ranked list of approved lessons."""
        from memkb.recall.answer import Recall
        from memkb.recall.search import Filters, search

        filters = Filters(
            tuple(tags), category, tool, None if all_projects else self._space.focus or None
        )
        with closing(Recall(self._tables())) as recall:
            hits = search(recall, text, filters, limit)
        return {
            "hits": hits,
            "warnings": [warning for table in recall.tables for warning in table.warnings()],
        }

    def export(self, format: str, *, out: StrPath | None = None, budget: int = 1000) -> Json:
        """This project's approved lessons as failures-md, agents-md, skills or json."""
        from memkb.recall import export
        from memkb.review import selection

        lessons = selection.to_export(self._space, self._situation(None, ""), format)
        return export.export(lessons, format, Path(out) if out else None, budget)

    def rebuild(self, *, progress: Progress | None = None) -> Json:
        """Make every index again from the files."""
        from memkb import index

        return {"bases": [index.rebuild(base, progress) for base in self._space.bases]}

    def build_site(
        self, out: StrPath | None = None, *, proposed: bool = False, sources: bool = False
    ) -> Json:
        """Build the lesson site, or with `sources` write the files that it is built from."""
        from memkb.publish import build

        return build.build(self._space.first_base(), Path(out) if out else None, proposed, sources)
