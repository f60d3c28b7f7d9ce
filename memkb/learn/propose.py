"""The one write path: redact each Candidate, work out its risk, match it to known lessons, and commit."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from memkb.env import forgotten, journal
from memkb.learn import edited
from memkb.learn.edited import RestOfFile
from memkb.learn.identity import Identities
from memkb.lesson import risk
from memkb.lesson.candidate import Candidate, Evidence
from memkb.lesson.evidence import (
    MAX_EVIDENCE,
    evidence_name,
    evidence_path,
    source_link,
    write_evidence,
)
from memkb.lesson.model import Lesson
from memkb.shell.risk import risk as risk_added
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.store.git import Commit
from memkb.store.table import refresh
from memkb.util import markdown
from memkb.util.homes import SETTLED
from memkb.util.redact import Redactor
from memkb.util.text import count, one_line, visible

_MAX_COMMITS = 50  # more lessons than this share one commit: each commit rewrites a whole folder
_SUBJECT_CHARS = 100  # of a title in a commit's subject
_HARMLESS_CHARS = 5  # a value of the front matter that is no longer is not searched for secrets
_WAY_ROUND = re.compile(
    r"(?i)bypass|circumvent|evade|dodge|sidestep|work-? ?around|(?:get|way|slip) (?:a?round|past)|disable"
)


@dataclass(frozen=True)
class Filed:
    """What became of a Candidate.

    It is a `new` lesson, further `evidence` of one, `known` already, or one that was `refused`.
    """

    result: Literal["new", "evidence", "known", "refused"]
    id: str
    title: str
    risk: str = ""  # of a new one


def _clean_value(value: Any, redactor: Redactor) -> Any:
    if isinstance(value, dict):
        return {key: _clean_value(each, redactor) for key, each in value.items()}
    if isinstance(value, list):
        return [_clean_value(each, redactor) for each in value]
    if isinstance(value, str) and len(value) > _HARMLESS_CHARS:
        [redacted] = redactor.redact(value)
        return visible(redacted)
    return value


def clean(candidate: Candidate) -> Candidate:
    """A candidate as it may be stored: redacted, and with its risk."""
    # The history knew whose home folder was whose, and has dealt with them already.
    is_from_history = "rule" in candidate.meta or "families" in candidate.meta
    redactor = forgotten.redactor(SETTLED if is_from_history else None)
    evidence = candidate.evidence
    # They are redacted together, so that a secret that one gives away is hidden in the others.
    texts = redactor.redact(candidate.meta["title"], candidate.body, evidence.body, evidence.source)
    title, body, excerpt, source = map(visible, texts)
    meta = _clean_value(candidate.meta, redactor)
    meta["title"] = " ".join(title.split())
    meta["risk"] = risk.of(meta, body)
    evidence = replace(evidence, body=excerpt.strip(), source=source)
    return replace(candidate, meta=meta, body=body, evidence=evidence)


def join_risks(*risks: str) -> str:
    """Several lists of risks as one, in which each is named once."""
    names = dict.fromkeys(", ".join(risks).split(", "))
    return ", ".join(name for name in names if name)


def risk_of_taught(words: str, was_refused: bool = False) -> str:
    """The risks in a model's advice. Unlike `clean`, this counts a plain word of prose too.

    `was_refused` says that a hook or a policy stopped the call that the advice is about.
    """
    found = risk_added("", words)
    if was_refused and _WAY_ROUND.search(words):
        return join_risks(found, "gets round a refusal")
    return found


def sealed(candidate: Candidate) -> Evidence:
    """A candidate's evidence, with the hash of its lines."""
    if candidate.seal is None:
        return candidate.evidence
    return replace(candidate.evidence, sha256=candidate.seal())


@dataclass
class _Case:
    """One lesson during one run."""

    lesson: Lesson
    state: Literal["new", "proposed", "approved", "refused", "personal"] = "new"
    first: Candidate | None = None  # the one whose text a new lesson gets
    supersedes: list[str] = field(default_factory=list)  # of a new lesson
    stored_evidence: int = 0  # files
    added: dict[str, Evidence] = field(default_factory=dict)  # by path
    sessions: set[str] = field(default_factory=set)
    sessions_before: int = 0
    incidents: set[str] = field(default_factory=set)  # the name of each one's evidence
    moments: set[tuple[str, str]] = field(default_factory=set)  # the session and time of each
    counted_until: str = ""  # the journal has only a count of the incidents up to this time

    def has_counted(self, candidate: Candidate, evidence_name: str) -> bool:
        at = candidate.evidence.at
        if evidence_name in self.incidents or (at and at <= self.counted_until):
            return True
        # The evidence of one failure differs once its fix has been seen, and between releases.
        return candidate.failure is not None and (candidate.session, at) in self.moments

    def _new_text(self, first: Candidate) -> str:
        lesson_id = self.lesson.id
        meta = {"id": lesson_id, **first.meta, "seen": len(self.sessions)}
        meta["supersedes"] = meta.get("supersedes") or self.supersedes
        # The date goes last, wherever the source put it.
        meta["created"] = meta.pop("created", first.evidence.at[:10])
        link = source_link(lesson_id, first.evidence)
        return markdown.compose(meta, f"{first.body.strip()}\n\n## Source\n\n{link}")

    def _changes(self) -> dict[str, bytes | None]:
        lesson = self.lesson
        changes: dict[str, bytes | None] = {}
        for path, evidence in self.added.items():
            changes[path] = write_evidence(evidence)
        if self.first:
            changes[f"lessons/{lesson.id}.md"] = self._new_text(self.first).encode()
        elif self.state == "proposed":
            # An approved lesson's file is never edited here: the journal has its later sessions.
            new_sessions = len(self.sessions) - self.sessions_before
            seen = max(len(self.sessions), lesson.seen + new_sessions)
            if seen != lesson.seen:
                changes[lesson.path] = markdown.with_keys(lesson.text, seen=seen).encode()
        return changes

    def commit(self) -> Commit | None:
        changes = self._changes()
        if not changes:
            return None
        verb = "Propose" if self.first else "Seen again"
        subject = f"{verb}: {one_line(self.lesson.title, _SUBJECT_CHARS)}"
        lines = [subject, "", f"Lesson: {self.lesson.id}"]
        for each in self.added.values():
            first_line, last_line = each.lines
            lines.append(f"Source: {each.client} {each.source}:{first_line}-{last_line}")
        return Commit("\n".join(lines), changes)


def _stored_case(draft: Lesson, catalog: Catalog, personal: set[str]) -> _Case:
    """What a base and the journal already know of a lesson."""
    case = _Case(draft)
    if approved := catalog.approved.find(draft.id):
        case = _Case(approved, "approved")
    elif catalog.pending and (proposed := catalog.pending.find(draft.id)):
        case = _Case(proposed, "proposed")
    elif draft.id in personal:
        case.state = "personal"
    if draft.id in catalog.refused_ids:
        case.state = "refused"

    for path in catalog.evidence_paths(draft.id):
        case.stored_evidence += 1
        case.incidents.add(path.rpartition("/")[2].removesuffix(".md"))
    seen = catalog.sightings.of(draft.id)
    case.sessions = {row["session"] for row in seen.rows}
    case.sessions_before = len(case.sessions)
    # A lesson whose proposal is gone must be proposed again, whatever the journal has counted.
    if case.state != "new":
        case.counted_until = seen.until
        for row in seen.rows:
            case.incidents.add(row["evidence"])
            case.moments.add((row["session"], str(row.get("happened"))))
    return case


def _as_one(commits: list[Commit]) -> Commit:
    subjects = []
    trailers = []
    changes: dict[str, bytes | str | None] = {}
    for commit in commits:
        subject, _, trailer = commit.message.partition("\n\n")
        subjects.append(subject)
        trailers.append(trailer)
        changes.update(commit.changes)
    lines = [f"Propose or add to {count(len(commits), 'lesson')}", "", *subjects, "", *trailers]
    return Commit("\n".join(lines), changes)


def _filing_order(candidate: Candidate) -> tuple[bool, str, str, tuple[int, int]]:
    """Examples first, as the first candidate gives a lesson its link; and then the earliest."""
    is_further_sighting = candidate.failure is not None and not candidate.failure.is_example
    evidence = candidate.evidence
    return is_further_sighting, evidence.at, evidence.source, evidence.lines


class _Submission:
    """Decides what becomes of some candidates, and writes nothing."""

    def __init__(self, catalog: Catalog | None) -> None:
        self.sightings: list[dict[str, object]] = []  # rows for the journal
        self._catalog = catalog
        self._identities = Identities(catalog)
        self._cases: dict[str, _Case] = {}

    def file_all(self, candidates: list[Candidate]) -> list[Filed]:
        # A fixed order gives the same files, in whatever order the sources were read.
        numbers = range(len(candidates))
        order = sorted(numbers, key=lambda number: _filing_order(candidates[number]))
        filed = {number: self._file(candidates[number]) for number in order}
        return [filed[number] for number in numbers]

    def commits(self) -> list[Commit]:
        commits = []
        for case in self._cases.values():
            if commit := case.commit():
                commits.append(commit)
        if len(commits) > _MAX_COMMITS:
            return [_as_one(commits)]
        return commits

    def _case(self, draft: Lesson) -> _Case:
        if draft.id not in self._cases:
            case = _Case(draft)
            if self._catalog:
                case = _stored_case(draft, self._catalog, self._identities.personal)
            self._cases[draft.id] = case
        return self._cases[draft.id]

    def _file(self, candidate: Candidate) -> Filed:
        draft = self._identities.identify(candidate)
        case = self._case(draft)
        name = evidence_name(candidate.evidence)
        if case.state == "refused":
            return Filed("refused", draft.id, case.lesson.title)
        if case.state == "personal" or case.has_counted(candidate, name):
            return Filed("known", draft.id, case.lesson.title)

        self._count(case, candidate, name, draft.key)
        if case.stored_evidence + len(case.added) < MAX_EVIDENCE:
            case.added[evidence_path(draft.id, candidate.evidence)] = sealed(candidate)
        if case.state != "new" or case.first:
            return Filed("evidence", draft.id, case.lesson.title)
        case.first = candidate
        case.lesson = draft
        return Filed("new", draft.id, draft.title, draft.risk)

    def _count(self, case: _Case, candidate: Candidate, evidence_name: str, key: str) -> None:
        row: dict[str, object] = {
            "lesson": case.lesson.id,
            "evidence": evidence_name,
            "session": candidate.session,
            # A global lesson has no key, but its sighting was in some project.
            "project": candidate.failure.project if candidate.failure else key,
        }
        if case.state == "approved" and candidate.session not in case.sessions:
            row["after_approval"] = True
        row["happened"] = candidate.evidence.at
        self.sightings.append(row)
        case.incidents.add(evidence_name)
        case.sessions.add(candidate.session)

    def link_edited_entries(self, rest_of_file: RestOfFile | None) -> None:
        """Have each new lesson that is an edited entry of some notes supersede its earlier text."""
        new = []
        for case in self._cases.values():
            if case.first and case.lesson.origin:
                new.append(case.lesson)
        if not (new and self._catalog):
            return
        unmet = []
        for table in self._catalog.tables:
            for lesson in table.lessons():
                if lesson.origin and lesson.id not in self._cases:
                    unmet.append(lesson)
        for lesson_id, earlier in edited.earlier_texts(new, unmet, rest_of_file).items():
            self._cases[lesson_id].supersedes = earlier


def submit(
    base: Base,
    candidates: list[Candidate],
    dry_run: bool = False,
    rest_of_file: RestOfFile | None = None,
) -> list[Filed]:
    """Propose some candidates, and say what became of each, in the order given.

    `rest_of_file` lets an entry of some notes be known again though its title has changed.
    """
    if not candidates:
        return []
    cleaned = [clean(candidate) for candidate in candidates]
    if dry_run:
        catalog = Catalog(base) if base.exists else None
        return _Submission(catalog).file_all(cleaned)
    with base.writing():
        # The catalog is read under the lock, so that two runs cannot both take a lesson for new.
        submission = _Submission(Catalog(base))
        filed = submission.file_all(cleaned)
        submission.link_edited_entries(rest_of_file)
        base.proposals.add(submission.commits())
        rows = [{"base": base.identity, **row} for row in submission.sightings]
        journal.append("sightings", rows)
        refresh(base, proposed=True)
    return filed
