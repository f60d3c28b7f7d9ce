"""What a request would hold: the lessons on offer, and the files and text for those chosen."""

import difflib
from collections.abc import Collection, Iterator
from urllib.parse import quote

from memkb.lesson import evidence
from memkb.results.review import OfferedLesson, RequestFile, RequestPlan, UnreadFile
from memkb.review import forge, hand_edits, layout, messages, replay, summary, sync
from memkb.review.counts import Counts
from memkb.review.summary import Case
from memkb.store import team
from memkb.store.base import Base, written
from memkb.store.catalog import Catalog, Entry, owners
from memkb.store.files import GitTree
from memkb.store.proposals import Files
from memkb.util.text import count, one_line

_HOW = (
    "Merging approves these lessons. Edit a file to correct one, or delete it to reject it. "
    "If another request lands one of them first, `memkb pr` brings this one up to date."
)


def _title(cases: list[Case]) -> str:
    if not cases:
        return "memkb: counts, evidence and reference docs"
    if len(cases) == 1:
        return f"memkb: {one_line(cases[0].title, messages.TITLE_CHARS)}"
    return f"memkb: {count(len(cases), 'lesson')}"


class Offer:
    """Everything that waits, at one moment, so that what is pushed is what was shown."""

    def __init__(self, base: Base) -> None:
        self._base = base
        self._catalog = Catalog(base, landed=True)
        self._on_default = base.on_default_branch()
        self._pending = base.proposals.pending()
        self._notes = base.proposals.notes()
        self._repository = forge.repository(base, base.remote)
        self._branch = sync.branch_of(base)
        self._past = replay.Past(base.settings.project)
        self._counts = Counts(GitTree(base.git, lambda: self._on_default, []))
        self._edits, self._left_out = hand_edits.edits(self._catalog)

        entries = {entry.lesson.id: entry for entry in self._waiting()}
        for edit in self._edits:
            entries[edit.entry.lesson.id] = edit.entry
            self._add_pending(edit)
        self._owners = owners(base, self._on_default | written(self._pending))
        self._excerpts = self._catalog.evidence(*entries)
        self.entries = sorted(entries.values(), key=lambda e: (-e.lesson.seen, e.lesson.id))
        self._cases = {entry.lesson.id: self._case(entry) for entry in self.entries}

    def _waiting(self) -> Iterator[Entry]:
        # `Catalog.waiting` will not do: with local review, a lesson waits here too while only
        # another branch has approved it.
        pending = self._catalog.pending
        assert pending
        landed = layout.lesson_ids(self._base, layout.lessons_among(self._on_default))
        for lesson in pending.lessons():
            yield Entry(self._base, lesson, "proposed", "revise" if lesson.id in landed else "new")
        for lesson in pending.lessons("rejected"):
            if lesson.retired:
                yield Entry(self._base, lesson, "proposed", "retire")

    def _add_pending(self, edit: hand_edits.Edit) -> None:
        # The proposals branch gets an edit by hand only once it has been chosen.
        for path, content in edit.commit.changes.items():
            if isinstance(content, bytes):
                content = self._base.git.store(content)
            self._pending[path] = content

    def _link(self, path: str) -> str:
        in_repository = self._base.prefix + path
        return self._repository.link("blob", self._branch, in_repository) or quote(in_repository)

    def _case(self, entry: Entry) -> Case:
        lesson = entry.lesson
        links = [self._link(lesson.path)]
        bodies = []
        for path in self._catalog.evidence_paths(lesson.id):
            if path in self._excerpts:
                links.append(self._link(path))
                bodies.append(self._excerpts[path].body)
        return Case(
            lesson,
            entry.change,
            seen=self._counts.seen(self._catalog, lesson),
            tried=self._past.counts(lesson),
            is_edited=evidence.is_edited(lesson, bodies),
            was=self._catalog.approved.find(lesson.id) if entry.change == "revise" else None,
            reason=lesson.reason,
            links=links,
        )

    @property
    def ids(self) -> set[str]:
        return set(self._cases)

    @property
    def in_request(self) -> set[str]:
        """The lessons that this clone's open request holds already."""
        sent = sync.sent_files(self._base)
        return {entry.lesson.id for entry in self.entries if entry.lesson.path in sent}

    def cases(self, ids: Collection[str]) -> list[Case]:
        """Some of the lessons, most repeated first."""
        return [case for lesson_id, case in self._cases.items() if lesson_id in ids]

    def carry(self, ids: Collection[str]) -> None:
        """Make proposals of the edits by hand among some lessons."""
        hand_edits.carry(self._base, [edit for edit in self._edits if edit.entry.lesson.id in ids])
        self._notes = self._base.proposals.notes()

    def _request_file(self, cases: list[Case], files: Files) -> dict[str, bytes]:
        """The file with what a squash would lose, and what a reviewer's checkout cannot work out."""
        rows = {}
        for case in cases:
            lesson = case.lesson
            rows[lesson.id] = {
                "by": self._base.git.user,
                "text": files.get(lesson.path),
                "notes": [str(note) for note in self._notes if note.id == lesson.id],
                "guard": summary.guard_digest(lesson),
                **(case.tried or {}),
            }
        return team.file(team.REQUEST, rows)

    def files(self, ids: Collection[str]) -> Files:
        """The files of some lessons, with the evidence, rejections and counts that need no review."""
        held_back = self.ids.difference(ids)
        landed = set(layout.lesson_paths(self._on_default, self._owners))
        files: Files = {}
        for path, blob in self._pending.items():
            lesson_id = self._owners.get(path, "")
            # More evidence for an approved lesson travels even while its revision is held back.
            is_more_evidence = layout.is_evidence(path) and lesson_id in landed
            if lesson_id not in held_back or is_more_evidence or layout.is_reference(path):
                files[path] = blob

        generated = self._counts.news(self._catalog, landed.union(ids))
        generated |= self._request_file(self.cases(ids), files)
        for path, content in generated.items():
            files[path] = self._base.git.store(content)
        return files

    def _body(self, cases: list[Case], files: Files) -> str:
        parts = []
        if cases:
            parts += [_HOW, summary.as_markdown(cases)]
        ids = {case.lesson.id for case in cases}
        others = 0
        # The files in team/ are made for the request, and are not among those that waited.
        for path in files.keys() & self._pending.keys():
            if self._owners.get(path) not in ids:
                others += 1
        if others:
            parts.append(
                f"It has {count(others, 'file')} of evidence, rejections or reference docs."
            )
        if any(team.is_of(team.COUNTS, path) for path in files):
            parts.append("`team/` has counts of sightings, stops and repairs. They need no review.")
        return "\n\n".join(parts)

    def _table(self, cases: list[Case]) -> list[OfferedLesson]:
        by_hand = {edit.entry.lesson.id for edit in self._edits}
        in_request = self.in_request
        return [
            {
                "id": case.lesson.id,
                "title": case.title,
                "seen": case.seen,
                "replay": case.replayed,
                "risk": case.lesson.risk,
                "by_hand": case.lesson.id in by_hand,
                "in_request": case.lesson.id in in_request,
            }
            for case in cases
        ]

    def _texts(self, files: Files) -> dict[str, str]:
        """The text of each of some files that has one, by path."""
        blobs = written(files)
        contents = self._base.git.read(blobs.values())
        return {path: contents[blob].decode("utf-8", "replace") for path, blob in blobs.items()}

    def _diff(self, files: Files, texts: dict[str, str]) -> str:
        old_texts = self._texts({path: self._on_default.get(path) for path in files})
        lines: list[str] = []
        # Lessons come first, as they are what is to be read.
        for path in sorted(files, key=lambda path: (not layout.is_lesson(path), path)):
            old = old_texts.get(path, "").splitlines()
            new = texts.get(path, "").splitlines()
            name = self._base.prefix + path
            lines += difflib.unified_diff(old, new, name, name, lineterm="")
        return "\n".join(lines)

    def _listed(self, files: Files, texts: dict[str, str]) -> list[RequestFile]:
        prefix = self._base.prefix
        return [{"path": prefix + path, "text": texts.get(path)} for path in sorted(files)]

    def _warnings(self) -> list[UnreadFile]:
        return [
            {"source": layout.full_path(self._base, each.path), "line": 0, "reason": each.reason}
            for each in self._left_out
        ]

    def plan(self, ids: Collection[str], files: Files) -> RequestPlan:
        """The request for some lessons and their `files`."""
        cases = self.cases(ids)
        texts = self._texts(files)
        return {
            "branch": self._branch,
            "remote": self._base.remote,
            "title": _title(cases),
            "body": self._body(cases, files),
            "lessons": [case.lesson.id for case in cases],
            "table": self._table(cases),
            "files": self._listed(files, texts),
            "diff": self._diff(files, texts),
            "warnings": self._warnings(),
        }
