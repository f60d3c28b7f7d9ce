"""The one write path: redact each Candidate, match it against known lessons, and commit."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from memkb.env import forgotten, journal
from memkb.learn.identity import DRAFT_PATH, Identities
from memkb.lesson import formats, risk
from memkb.lesson.candidate import Candidate, Evidence
from memkb.lesson.model import Lesson
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.store.git import Commit
from memkb.store.table import refresh
from memkb.util import markdown
from memkb.util.homes import SETTLED
from memkb.util.redact import Redactor
from memkb.util.text import count, one_line, visible
from memkb.util.types import Json

_MAX_COMMITS = 50  # more lessons than this share one commit: each commit rewrites a whole folder


@dataclass(frozen=True)
class Filed:
    """What became of a Candidate: `new`, `evidence`, `known` or `refused`."""

    result: str
    id: str
    title: str
    risk: str = ""  # of a new one


@dataclass
class _Case:
    """One lesson during one run."""

    lesson: Lesson
    state: str  # new, proposed, approved, refused or personal
    evidence: list[str] = field(default_factory=list)
    added: dict[str, Evidence] = field(default_factory=dict)
    sessions: set[str] = field(default_factory=set)
    incidents: set[str] = field(default_factory=set)
    moments: set[tuple[str, str]] = field(default_factory=set)  # the session and time of each
    sessions_before: int = 0
    counted_until: str = ""  # the journal has only a count of the incidents up to this time


def _clean_value(value: Any, redactor: Redactor) -> Any:
    if isinstance(value, dict):
        return {key: _clean_value(each, redactor) for key, each in value.items()}
    if isinstance(value, list):
        return [_clean_value(each, redactor) for each in value]
    return (
        visible(redactor.redact(value)[0]) if isinstance(value, str) and len(value) > 5 else value
    )


def clean(candidate: Candidate) -> Candidate:
    """Redacted, and with its risk. The history knew whose home was whose, and has dealt with that."""
    redactor = forgotten.redactor(SETTLED if candidate.meta.keys() & {"rule", "families"} else None)
    texts = (
        candidate.meta["title"],
        candidate.body,
        candidate.evidence.body,
        candidate.evidence.source,
    )
    title, body, excerpt, source = map(visible, redactor.redact(*texts))
    meta = _clean_value(candidate.meta, redactor) | {"title": " ".join(title.split())}
    return replace(
        candidate,
        meta=meta | {"risk": risk.of(meta, body)},
        body=body,
        evidence=replace(candidate.evidence, body=excerpt.strip(), source=source),
    )


def sealed(candidate: Candidate) -> Evidence:
    evidence = candidate.evidence
    return replace(evidence, sha256=candidate.seal()) if candidate.seal else evidence


class _Intake:
    def __init__(self, catalog: Catalog | None) -> None:
        self.catalog = catalog
        self.identities = Identities(catalog)
        self.cases: dict[str, _Case] = {}
        self._imported: dict[tuple[str, ...], set[str]] | None = None
        self.sightings: list[Json] = []

    def _case(self, draft: Lesson) -> _Case:
        if draft.id not in self.cases:
            case = self.cases[draft.id] = _Case(draft, "new")
            if catalog := self.catalog:
                for table, state in zip(catalog.tables, ("approved", "proposed"), strict=False):
                    if case.state == "new" and (stored := table.find(draft.id)):
                        case.lesson, case.state = stored, state
                if draft.id in catalog.refused_ids:
                    case.state = "refused"
                elif case.state == "new" and draft.id in self.identities.personal:
                    case.state = "personal"
                case.evidence = catalog.evidence_paths(draft.id)
                case.incidents = {path.rpartition("/")[2][:-3] for path in case.evidence}
                seen = catalog.sightings.of(draft.id)
                case.counted_until = seen.until if case.state != "new" else ""
                for row in seen.rows:
                    case.sessions.add(row["session"])
                    if case.state != "new":
                        case.incidents.add(row["evidence"])
                        case.moments.add((row["session"], str(row.get("happened"))))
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
        draft = self.identities.identify(candidate)
        case, name = self._case(draft), formats.evidence_name(candidate.evidence)
        # The evidence of one failure differs once its fix has been seen, and between releases.
        moment = (candidate.session, candidate.evidence.at)
        is_counted = name in case.incidents or (candidate.failure and moment in case.moments)
        is_counted = is_counted or "" < candidate.evidence.at <= case.counted_until
        if case.state == "refused":
            return Filed("refused", draft.id, case.lesson.title)
        if case.state == "personal" or is_counted:
            return Filed("known", draft.id, case.lesson.title)
        another_session = candidate.session not in case.sessions
        case.incidents.add(name)
        case.sessions.add(candidate.session)
        row = {
            "lesson": draft.id,
            "evidence": name,
            "session": candidate.session,
            "project": candidate.failure.project if candidate.failure else draft.key,
        }
        late = {"after_approval": True} if case.state == "approved" and another_session else {}
        self.sightings.append(row | late | {"happened": candidate.evidence.at})
        if len(case.evidence) + len(case.added) < formats.MAX_EVIDENCE:
            case.added[formats.evidence_path(draft.id, candidate.evidence)] = sealed(candidate)
        if case.state != "new" or case.lesson.path != DRAFT_PATH:
            return Filed("evidence", draft.id, case.lesson.title)
        link = formats.source_link(draft.id, next(iter(case.added.values()), candidate.evidence))
        meta = {"id": draft.id, **candidate.meta, "seen": 1}
        meta["supersedes"] = meta.get("supersedes") or self._earlier_text(draft)
        meta["created"] = meta.pop("created", candidate.evidence.at[:10])
        text = markdown.compose(meta, f"{candidate.body.strip()}\n\n## Source\n\n{link}")
        case.lesson = draft._replace(text=text, path=f"lessons/{draft.id}.md")
        return Filed("new", draft.id, draft.title, draft.risk)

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
            if changes and lesson.path != DRAFT_PATH:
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
    """Say what became of each, in the order given. They are filed earliest first, examples aside."""
    cleaned = [clean(candidate) for candidate in candidates]
    order = sorted(
        range(len(cleaned)),
        key=lambda n: (
            (failure := cleaned[n].failure) is not None and not failure.is_example,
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
            refresh(base, proposed=True)
    return [filed[n] for n in range(len(candidates))]
