"""The one write path: redact each Candidate, match it against known lessons, and commit."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from memkb.env import journal, paths
from memkb.lesson import formats, pattern
from memkb.lesson.model import Candidate, Evidence, Lesson
from memkb.shell import signature
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.store.git import Commit
from memkb.store.table import Table
from memkb.util import markdown
from memkb.util.redact import redact, redact_together
from memkb.util.text import count, one_line, slug, visible
from memkb.util.types import Json

_MAX_COMMITS = 50  # more lessons than this share one commit: each commit rewrites a whole folder


@dataclass(frozen=True)
class Filed:
    """What became of a Candidate: `new`, `evidence`, `known`, `refused` or `tentative`."""

    result: str
    id: str
    title: str


@dataclass
class _Case:
    """One lesson during one run."""

    lesson: Lesson
    state: str  # new, proposed, approved, refused or personal
    evidence: list[str] = field(default_factory=list)
    added: dict[str, Evidence] = field(default_factory=dict)
    sessions: set[str] = field(default_factory=set)
    incidents: set[str] = field(default_factory=set)
    sessions_before: int = 0


def _clean_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _clean_value(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_clean_value(each) for each in value]
    return visible(redact(value)) if isinstance(value, str) and len(value) > 5 else value


def clean(candidate: Candidate) -> Candidate:
    texts = (
        candidate.meta["title"],
        candidate.body,
        candidate.evidence.body,
        candidate.evidence.source,
    )
    title, body, excerpt, source = map(visible, redact_together(*texts))
    return replace(
        candidate,
        meta=_clean_value(candidate.meta) | {"title": " ".join(title.split())},
        body=body,
        evidence=replace(candidate.evidence, body=excerpt.strip(), source=source),
    )


def _marks(lesson: Lesson, mark: tuple[str, str, str]) -> Iterator[tuple[str, ...]]:
    """Each of these makes two failures one: the signature, the trigger, or the error and its fix."""
    yield "signature", *mark
    if lesson.trigger:
        yield "trigger", json.dumps(lesson.trigger, sort_keys=True), *lesson.platform
    elif lesson.tip:
        yield "fix", mark[2], lesson.tip
        yield "commands", lesson.failed, lesson.worked
    if "'" in mark[2] and mark[0] and "." in mark[0] and mark[0] not in mark[2]:
        yield "script", mark[2]  # one error that names its own cause, from several scripts


class _Intake:
    def __init__(self, catalog: Catalog | None) -> None:
        self.catalog = catalog
        self.personal: set[str] = set()  # lessons about this machine, which no project needs again
        self.cases: dict[str, _Case] = {}
        self._imported: dict[tuple[str, ...], set[str]] | None = None
        self.sightings: list[Json] = []
        self.known: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)  # mark, project, id
        self._patterned: list[Lesson] = []
        for table in catalog.tables if catalog else ():
            self._patterned += table.patterned()
            for lesson, mark in table.signed():
                if lesson.failed:
                    self._remember(lesson, mark)
        home = Base(paths.personal_base())
        if catalog and catalog.base.settings.project and home.exists and not catalog.base.alone:
            for lesson, mark in Table(home).signed():
                if (
                    lesson.failed
                    and lesson.place == "global:"
                    and lesson.path.startswith("lessons/")
                ):
                    self._remember(lesson, mark)
                    self.personal.add(lesson.id)

    def _by_pattern(self, draft: Lesson) -> str:
        """The lesson whose error pattern knows this failure, if one does."""
        for lesson in self._patterned:
            applies = lesson.scope != "repo" or lesson.key.lower() == draft.key.lower()
            if applies and pattern.matches(lesson.error_pattern, draft.error):
                return lesson.merged_into or lesson.id
        return ""

    def _remember(self, lesson: Lesson, mark: tuple[str, str, str]) -> None:
        for each in _marks(lesson, mark):
            self.known[each].setdefault(
                lesson.key.lower() if lesson.scope == "repo" else "",
                lesson.merged_into or lesson.id,
            )

    def _identify(self, candidate: Candidate) -> tuple[Lesson, tuple[str, str, str] | None]:
        draft = formats.parse_lesson(
            markdown.compose(candidate.meta, candidate.body), "lessons/draft.md"
        )
        if candidate.identity:
            mark, content = None, [candidate.identity]
        else:
            mark = signature.signature(draft.failed, draft.error)
            culprit = (draft.trigger or {}).get("has", [])
            content = [*mark, *culprit]
            if patterned := self._by_pattern(draft):
                return replace(draft, id=patterned), None
            for each in _marks(draft, mark):
                if known := self.known[each].get(draft.key.lower()) or self.known[each].get(""):
                    return replace(draft, id=known), None
        digest = hashlib.sha256("\0".join([draft.key.lower(), *content]).encode()).hexdigest()[:8]
        stem = slug(draft.title.partition(";")[0].replace(" has no ", " ")) or "lesson"
        return replace(draft, id=f"{stem}-{digest}"), mark

    def _case(self, draft: Lesson) -> _Case:
        if draft.id not in self.cases:
            case = self.cases[draft.id] = _Case(draft, "new")
            if catalog := self.catalog:
                for table, state in zip(catalog.tables, ("approved", "proposed"), strict=False):
                    if case.state == "new" and (stored := table.find(draft.id)):
                        case.lesson, case.state = stored, state
                if draft.id in catalog.refused_ids:
                    case.state = "refused"
                elif case.state == "new" and draft.id in self.personal:
                    case.state = "personal"
                case.evidence = catalog.evidence_paths(draft.id)
                case.incidents = {path.rpartition("/")[2][:-3] for path in case.evidence}
                for row in catalog.sightings.get(draft.id, ()):
                    case.sessions.add(row["session"])
                    if case.state != "new":
                        case.incidents.add(row["evidence"])
                case.sessions_before = len(case.sessions)
        return self.cases[draft.id]

    def _earlier_text(self, draft: Lesson) -> list[str]:
        """The lesson that the same entry of a notes file gave before it was edited."""
        if draft.origin and self._imported is None:
            self._imported = defaultdict(set)
            for each in (
                each
                for table in (self.catalog.tables if self.catalog else ())
                for each in table.lessons()
            ):
                self._imported[each.origin, each.title, each.created, each.key].add(each.id)
        twins = (self._imported or {}).get(
            (draft.origin, draft.title, draft.created, draft.key), ()
        )
        return sorted(set(twins) - self.cases.keys()) if draft.origin else []

    def file(self, candidate: Candidate) -> Filed:
        draft, mark = self._identify(candidate)
        case, name = self._case(draft), formats.evidence_name(candidate.evidence)
        if mark:
            self._remember(draft, mark)
        if case.state in ("refused", "personal") or name in case.incidents:
            return Filed(
                "refused" if case.state == "refused" else "known", draft.id, case.lesson.title
            )
        another_session = candidate.session not in case.sessions
        case.incidents.add(name)
        case.sessions.add(candidate.session)
        row = {
            "lesson": draft.id,
            "evidence": name,
            "session": candidate.session,
            "project": draft.key,
        }
        late = {"after_approval": True} if case.state == "approved" and another_session else {}
        self.sightings.append(row | late | {"happened": candidate.evidence.at})
        if len(case.evidence) + len(case.added) < formats.MAX_EVIDENCE:
            case.added[formats.evidence_path(draft.id, candidate.evidence)] = candidate.evidence
        if case.state != "new" or case.lesson.path != "lessons/draft.md":
            return Filed("evidence", draft.id, case.lesson.title)
        if candidate.tentative and len(case.sessions) < 2:
            return Filed("tentative", draft.id, draft.title)
        link = formats.source_link(draft.id, next(iter(case.added.values()), candidate.evidence))
        meta = {"id": draft.id, **candidate.meta, "seen": 1}
        meta["supersedes"] = meta.get("supersedes") or self._earlier_text(draft)
        meta["created"] = meta.pop("created", candidate.evidence.at[:10])
        text = markdown.compose(meta, f"{candidate.body.strip()}\n\n## Source\n\n{link}")
        case.lesson = replace(draft, text=text, path=f"lessons/{draft.id}.md")
        return Filed("new", draft.id, draft.title)

    def commits(self) -> list[Commit]:
        commits = []
        for lesson_id, case in self.cases.items():
            lesson = case.lesson
            changes = {path: formats.write_evidence(each) for path, each in case.added.items()}
            seen = (
                len(case.sessions)
                if case.state == "new"
                else max(
                    len(case.sessions), lesson.seen + len(case.sessions) - case.sessions_before
                )
            )
            if case.state == "new" or (case.state == "proposed" and seen != lesson.seen):
                changes[lesson.path] = markdown.with_keys(lesson.text, seen=seen).encode()
            if changes and lesson.path != "lessons/draft.md":
                sources = [
                    f"Source: {e.client} {e.source}:{e.lines[0]}-{e.lines[1]}"
                    for e in case.added.values()
                ]
                subject = f"{'Propose' if case.state == 'new' else 'Seen again'}: {one_line(lesson.title, 100)}"
                commits.append(
                    Commit("\n".join([subject, "", f"Lesson: {lesson_id}", *sources]), changes)
                )
        if len(commits) <= _MAX_COMMITS:
            return commits
        subjects, _, trailers = zip(
            *(commit.message.partition("\n\n") for commit in commits), strict=True
        )
        message = "\n".join(
            [f"Propose or add to {count(len(commits), 'lesson')}", "", *subjects, "", *trailers]
        )
        return [
            Commit(
                message, {path: data for commit in commits for path, data in commit.changes.items()}
            )
        ]


def submit(base: Base, candidates: list[Candidate], dry_run: bool = False) -> list[Filed]:
    """File candidates, earliest first, and say what became of each, in the order given."""
    cleaned = [clean(candidate) for candidate in candidates]
    order = sorted(
        range(len(cleaned)),
        key=lambda n: (
            cleaned[n].evidence.at,
            cleaned[n].evidence.source,
            cleaned[n].evidence.lines,
        ),
    )
    if not candidates or dry_run:
        intake = _Intake(Catalog(base) if candidates and base.exists else None)
        filed = {n: intake.file(cleaned[n]) for n in order}
    else:
        with base.writing():
            intake = _Intake(Catalog(base))
            filed = {n: intake.file(cleaned[n]) for n in order}
            base.proposals.add(intake.commits())
            journal.append(
                "sightings", ({"base": base.identity, **row} for row in intake.sightings)
            )
            Table(base, proposed=True)
    return [filed[n] for n in range(len(candidates))]
