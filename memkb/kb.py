"""The public API. Each method does what the command of its name does, and returns its `--json`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from memkb import clients
from memkb.env import variables
from memkb.env.paths import find_repo
from memkb.errors import MemkbError
from memkb.lesson import scope
from memkb.store.workspace import Workspace

if TYPE_CHECKING:
    from memkb.results.history import HistoryResult
    from memkb.results.learning import (
        AddReferenceResult,
        AddResult,
        BacklogResult,
        CaptureResult,
        DismissResult,
        ImportResult,
        IngestResult,
        TeachResult,
    )
    from memkb.results.models import SynthesizeResult, TeachingEstimate, TeachWithResult
    from memkb.results.recall import ContextResult, ExportResult, RebuildResult, SearchResult
    from memkb.results.reports import ReportResult, StatsResult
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
        UnreadFile,
    )
    from memkb.results.setup import InitResult
    from memkb.results.site import BuiltSite
    from memkb.store.table import Table

StrPath = str | os.PathLike[str]
Progress = Callable[[int, int], None]


def _paths(paths: Iterable[StrPath] | StrPath) -> list[Path]:
    if isinstance(paths, str | os.PathLike):
        return [Path(paths)]
    return [Path(path) for path in paths]


def _path_if_given(path: StrPath | None) -> Path | None:
    if not path:
        return None
    return Path(path)


def _texts(given: Iterable[str]) -> list[str]:
    """A caller may give one text in place of a list, and would not mean its letters."""
    if isinstance(given, str):
        return [given]
    return list(given)


def _program(name: str, model: str) -> tuple[str, str] | None:
    if not name:
        return None
    return name, model


def _warnings(tables: Iterable[Table]) -> list[UnreadFile]:
    found = []
    for table in tables:
        found += table.warnings()
    return found


class KnowledgeBase:
    """The bases in reach of `cwd`, or the one at `path`. `project` overrides the project's key."""

    # Each method imports what it calls, so that a lookup does not pay for loading the writers.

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
    def _uses_server(self) -> bool:
        """Is memkb the client of a server here?"""
        return variables.uses_server(self._space.named)

    def _tables(self) -> list[Table]:
        from memkb.store.table import Table

        return [Table(base) for base in self._space.bases]

    def _situation(
        self, scopes: Mapping[str, Sequence[str]] | None, platform: str
    ) -> scope.Situation:
        given = {name: _texts(keys) for name, keys in (scopes or {}).items() if keys}
        detected = scope.detect(self._space.cwd) | {"agent": clients.running()}
        return scope.Situation(self.project, {**detected, **given}, platform)

    def init(
        self,
        folder: StrPath | None = None,
        *,
        review: str = "",
        workflows: Sequence[str] = (),
        source: str = "",
    ) -> InitResult:
        """Make a base, or change its `review`. `workflows` may name GitHub's `check` and `pages`.

        `source` is where they install memkb from; by default, where this one came from.
        """
        from memkb.store.init import init

        return init(self._space, os.fspath(folder or ""), review, workflows, source)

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
    ) -> IngestResult:
        """Learn from transcripts. With no path, from this project's in each client's usual place.

        `approve` commits the lessons that have no risk, and with `risky` all. `explain` adds each
        decision, and `fresh` reads files again. `tier="llm"` also puts the standing `queries` to a
        model, or to the `program` that `--with` names; `estimate` then gives only the cost.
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
            program=_program(program, model),
            queries=tuple(queries),
            estimate=estimate,
        )
        if self._uses_server and not options.dry_run:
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
    ) -> SynthesizeResult:
        """Have a model propose broader lessons and a digest from the approved ones."""
        from memkb.learn.runs import Options
        from memkb.llm import questions

        options = Options(
            dry_run or estimate,
            queries=tuple(queries),
            estimate=estimate,
            program=_program(program, model),
        )
        return questions.synthesize(self._space, options)

    def backlog(self, *, budget: int = 10_000, page: int = 1) -> BacklogResult:
        """The families of failures that have no good lesson. A page holds `budget` tokens."""
        from memkb.learn import backlog

        return backlog.backlog(self._space, budget, page)

    def dismiss(self, family_ids: Sequence[str]) -> DismissResult:
        """Keep families out of the backlog until they grow."""
        from memkb.learn import backlog

        return backlog.dismiss(self._space, _texts(family_ids))

    def teach(self, lessons: object, *, dry_run: bool = False) -> TeachResult:
        """Backtest a list of lessons for the backlog's families, and propose them."""
        from memkb.learn import teach

        return teach.teach(self._space, lessons, dry_run)

    def teach_with(
        self,
        program: str,
        confirm: Callable[[TeachingEstimate], bool],
        *,
        model: str = "",
        budget: int = 10_000,
        page: int = 1,
        dry_run: bool = False,
    ) -> TeachWithResult:
        """Have a program teach from the backlog, if `confirm` agrees to the cost that it is shown."""
        from memkb.llm import teacher
        from memkb.llm.client import Endpoint

        endpoint = Endpoint.of_program(program, model)
        families = self.backlog(budget=budget, page=page)
        return teacher.teach_with(self._space, endpoint, families, confirm, dry_run)

    def history(self, *, all_projects: bool = False, erase: bool = False) -> HistoryResult:
        """What the private history of calls holds; with `erase`, what it held."""
        from memkb.history import archive
        from memkb.learn import backfill

        backfill.catch_up(self._space)
        return archive.survey("" if all_projects else self.project, erase)

    def capture(self, command: str, status: int, output: str = "") -> CaptureResult:
        """Record a command that ran, with its exit status, for `resolve`."""
        from memkb.learn import capture

        return capture.record(self.project, self._space.cwd, command, status, output)

    def resolve(
        self,
        *,
        dry_run: bool = False,
        approve: bool = False,
        risky: bool = False,
        explain: bool = False,
    ) -> IngestResult:
        """Learn from captured commands, as `ingest` does from transcripts."""
        from memkb.learn import capture, resolve
        from memkb.learn.runs import Options

        if self._uses_server and (path := capture.path(self.project)).exists():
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
    ) -> ImportResult:
        """Turn notes into proposals: those at some paths, or with None those that the project has."""
        from memkb.learn import notes
        from memkb.learn.runs import Options

        options = Options(dry_run, approve, risky, progress=progress)
        named = None if paths is None else _paths(paths)
        return notes.import_notes(self._space, named, scope, options, _texts(sections))

    def add(self, fields: Mapping[str, object], *, by: str = "person") -> AddResult:
        """Record a failure. `fields` are those of `memkb add`. Only a real failure becomes a proposal."""
        from memkb.learn import record

        return record.add(self._space, fields, by)

    def add_reference(self, folder: StrPath, *, name: str = "") -> AddReferenceResult:
        """Copy cheat sheets or a manual into the base."""
        from memkb.learn import notes

        return notes.add_reference(self._space, Path(folder), name)

    def lessons(self, status: str = "", *, all_projects: bool = False) -> LessonsResult:
        """What `list` shows: by default, approved and proposed lessons."""
        from memkb.review import views

        return views.listing(self._space, status, all_projects)

    def show(self, lesson_id: str, *, source: Iterable[StrPath] | None = None) -> ShowResult:
        """One lesson with its evidence. `source` names more places to look for the originals in."""
        from memkb.review import views

        if self._uses_server:
            from memkb.remote import client

            # If the server is down, the copy that is at hand must do.
            with suppress(MemkbError):
                client.mirror(self._situation(None, ""))
        return views.show(self._space, lesson_id, None if source is None else _paths(source))

    def approve(
        self, lesson_ids: Iterable[str] | None = None, *, risky: bool = False
    ) -> ApproveResult:
        """Approve some proposals, or with None all of this project's that carry no risk."""
        from memkb.review import verdicts

        if lesson_ids is None:
            return verdicts.approve_all(self._space, risky)
        return verdicts.approve(self._space, _texts(lesson_ids))

    def edit(self, lesson_id: str, text: str) -> EditResult:
        """Give a proposal or an approved lesson a new text, if that passes the check."""
        from memkb.review import edit

        return edit.edit(self._space, lesson_id, text)

    def reject(self, lesson_id: str | Iterable[str], reason: str) -> RejectResult:
        """Turn one proposal or several down for good. The result's own keys are the first one's."""
        from memkb.review import verdicts

        return verdicts.reject(self._space, _texts(lesson_id), reason)

    def retire(self, lesson_id: str, reason: str) -> Decision:
        """Withdraw an approved lesson."""
        from memkb.review import verdicts

        return verdicts.retire(self._space, lesson_id, reason)

    def forget(self, lesson_id: str = "", *, secret: str = "") -> ForgetResult:
        """Take a lesson or a secret out of all that memkb alone controls, and say what remains."""
        from memkb.review import forget

        return forget.forget(self._space, lesson_id, secret)

    def replay(
        self,
        paths: Iterable[StrPath] | StrPath = (),
        *,
        proposed: bool = False,
        all_projects: bool = False,
    ) -> ReplayResult:
        """Count the failures that each trigger would have stopped, and the good commands blocked."""
        from memkb.learn import backfill
        from memkb.review import replay

        backfill.catch_up(self._space)
        return replay.replay(self._space, _paths(paths), proposed, all_projects)

    def pr(
        self,
        confirm: Callable[[PrResult], bool | list[str]],
        lesson_ids: Iterable[str] = (),
        *,
        counts: bool = False,
        to: str = "",
    ) -> PrResult:
        """Push proposals for review. `confirm` is shown them, and says yes, no, or which ids."""
        from memkb.review import pullrequest

        return pullrequest.publish(
            self._space.first_base(), confirm, _texts(lesson_ids), counts, to
        )

    def sync(self) -> SyncResult:
        """Fetch and reconcile each base, and push one that is a repository of its own."""
        from memkb.review import sync

        return sync.sync(self._space.bases)

    def check(self, *, fix: bool = False, summary: bool = False) -> CheckResult:
        """Check the base's files. `fix` first redacts secrets that were missed.

        `summary` adds, as Markdown, what this checkout does to the default branch's lessons.
        """
        from memkb.review import check

        return check.report(self._space.first_base(), fix, summary)

    def feedback(self, verdict: str, lesson_id: str = "", *, note: str = "") -> FeedbackResult:
        """Record that a lesson was `useful`, a `false-positive`, or `missed`."""
        from memkb.review import upkeep

        if self._uses_server:
            from memkb.remote import client

            return client.feedback(self.project, verdict, lesson_id, note)
        return upkeep.feedback_in(self._space, verdict, lesson_id, note)

    def prune(self, *, dry_run: bool = False) -> PruneResult:
        """Propose to retire what is contradicted, list what is unverified, drop stale proposals."""
        from memkb.review import upkeep

        return upkeep.prune(self._space.bases, dry_run)

    def report(self) -> ReportResult:
        """What keeps going wrong in this project, and what would end it."""
        from memkb.reports import failures

        repo = find_repo(self._space.cwd)
        return failures.of_project(self._space, repo.root if repo else self._space.cwd)

    def stats(self, *, all_projects: bool = False) -> StatsResult:
        """Whether this project's lessons help: by the team's counts, and this user's journal."""
        from memkb.reports import stats

        return stats.stats(self._space, all_projects)

    def log(self, lesson_id: str = "", *, all_projects: bool = False) -> LogResult:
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
    ) -> ContextResult:
        """What an agent should know about a task or an error. `scopes` is as `{"language": ["go"]}`."""
        situation = self._situation(scopes, platform)
        warnings: list[UnreadFile] = []
        if self._uses_server:
            from memkb.remote import client

            try:
                return client.context(text, situation, budget, limit, explain)
            except MemkbError as error:
                # The server is down, so the copy that is at hand must do.
                warnings.append(
                    {"source": "MEMKB_URL", "line": 0, "reason": str(error).rstrip(".")}
                )
        from memkb.recall.answer import Recall

        with closing(Recall(self._tables())) as recall:
            answer = recall.context(text, situation, budget, limit, explain)
        return {**answer, "warnings": warnings + _warnings(recall.tables)}

    def search(
        self,
        text: str = "",
        *,
        tags: Sequence[str] = (),
        category: str = "",
        tool: str = "",
        all_projects: bool = False,
        limit: int = 10,
    ) -> SearchResult:
        """The approved lessons that best match a text, or with none the most repeated."""
        from memkb.recall.answer import Recall
        from memkb.recall.search import Filters, search

        project = None
        if self._space.focus and not all_projects:
            project = self._space.focus
        filters = Filters(tuple(tags), category, tool, project)
        with closing(Recall(self._tables())) as recall:
            hits = search(recall, text, filters, limit)
        return {"hits": hits, "warnings": _warnings(recall.tables)}

    def export(
        self, format: str, *, out: StrPath | None = None, budget: int = 1000
    ) -> ExportResult:
        """This project's approved lessons as failures-md, agents-md, skills or json."""
        from memkb.recall import export
        from memkb.review import selection

        lessons = selection.to_export(self._space, self._situation(None, ""), format)
        return export.export(lessons, format, _path_if_given(out), budget)

    def rebuild(self, *, progress: Progress | None = None) -> RebuildResult:
        """Make every index again from the files."""
        from memkb import index

        return {"bases": [index.rebuild(base, progress) for base in self._space.bases]}

    def build_site(
        self, out: StrPath | None = None, *, proposed: bool = False, sources: bool = False
    ) -> BuiltSite:
        """Build the lesson site, or with `sources` write the files that it is built from."""
        from memkb.publish import build

        return build.build(self._space.first_base(), _path_if_given(out), proposed, sources)
