"""What a request would hold: the lessons on offer, and the files and text for those chosen."""

import difflib
import os
from collections.abc import Collection
from urllib.parse import quote

from memkb.lesson import evidence
from memkb.review import forge, handwork, replay, summary, sync
from memkb.review.counts import Counts
from memkb.review.summary import Case
from memkb.store import team
from memkb.store.base import Base
from memkb.store.catalog import Catalog, Entry, owners
from memkb.store.files import GitTree
from memkb.store.proposals import Files
from memkb.util.text import count, one_line
from memkb.util.types import Json

_HOW = (
    "Merging approves these lessons. Edit a file to correct one, or delete it to reject it. "
    "If another request lands one of them first, `memkb pr` brings this one up to date."
)


class Offer:
    """Everything that waits, at one moment, so that what is pushed is what was shown."""

    def __init__(self, base: Base) -> None:
        self.base = base
        self._catalog = catalog = Catalog(base, landed=True)
        self._there, self._pending = base.on_default_branch(), base.proposals.pending()
        self._notes = base.proposals.notes()
        self._repository, self._branch = forge.repository(base, base.remote), sync.branch_of(base)
        self.edits, self.left_out = handwork.edits(catalog)
        entries = {entry.lesson.id: entry for entry in self._waiting()}
        for edit in self.edits:
            entries[edit.entry.lesson.id] = edit.entry
            for path, data in edit.commit.changes.items():
                self._pending[path] = base.git.store(data) if isinstance(data, bytes) else data
        self._owners = owners(base, self._there | {p: b for p, b in self._pending.items() if b})
        self._past = replay.Past(base.settings.project)
        self._counts = Counts(GitTree(base.git, lambda: self._there, []))
        self.entries = sorted(entries.values(), key=lambda e: (-e.lesson.seen, e.lesson.id))
        self._proofs = catalog.evidence(*entries)
        self.cases = {entry.lesson.id: self._case(entry) for entry in self.entries}

    def _waiting(self) -> list[Entry]:
        """With local review, a lesson waits here too while only another branch has approved it."""
        assert self._catalog.pending
        landed = set(owners(self.base, self._of_default("lessons/")).values())
        retired = [each for each in self._catalog.pending.lessons("rejected") if each.retired]
        return [
            *(
                Entry(self.base, each, "proposed", "revise" if each.id in landed else "new")
                for each in self._catalog.pending.lessons()
            ),
            *(Entry(self.base, each, "proposed", "retire") for each in retired),
        ]

    def _of_default(self, folder: str) -> dict[str, str]:
        return {path: blob for path, blob in self._there.items() if path.startswith(folder)}

    def _link(self, path: str) -> str:
        full = self.base.prefix + path
        return self._repository.link("blob", self._branch, full) or quote(full)

    def _case(self, entry: Entry) -> Case:
        lesson = entry.lesson
        paths = [path for path in self._catalog.evidence_paths(lesson.id) if path in self._proofs]
        return Case(
            lesson,
            entry.change,
            self._counts.seen(self._catalog, lesson),
            self._past.counts(lesson),
            evidence.is_edited(lesson, (self._proofs[path].body for path in paths)),
            self._catalog.approved.find(lesson.id) if entry.change == "revise" else None,
            lesson.reason,
            [self._link(path) for path in (lesson.path, *paths)],
        )

    @property
    def in_request(self) -> set[str]:
        """The lessons that this clone's open request holds already."""
        sent = sync.sent_files(self.base)
        return {entry.lesson.id for entry in self.entries if entry.lesson.path in sent}

    def _request_file(self, cases: list[Case], files: Files) -> dict[str, bytes]:
        """What a squash would lose, and what a reviewer's checkout cannot work out."""
        rows = {}
        for case in cases:
            lesson = case.lesson
            rows[lesson.id] = {
                "by": self.base.git.user,
                "text": files.get(lesson.path),
                "notes": [str(note) for note in self._notes if note.id == lesson.id],
                "guard": summary.guard_digest(lesson),
                **(case.tried or {}),
            }
        return team.file(team.REQUEST, rows)

    def carry(self, ids: Collection[str]) -> None:
        """Make proposals of the edits by hand among some lessons."""
        handwork.carry(self.base, [each for each in self.edits if each.entry.lesson.id in ids])
        self._notes = self.base.proposals.notes()

    def files(self, ids: Collection[str]) -> Files:
        """Those of some lessons, with the evidence, rejections and counts that need no review."""
        left = self.cases.keys() - ids
        landed = {self._owners[path] for path in self._of_default("lessons/")}

        def travels(path: str) -> bool:
            name = self._owners.get(path, "")
            is_more_proof = path.startswith("evidence/") and name in landed
            return name not in left or is_more_proof or path.startswith("reference/")

        files = {path: blob for path, blob in self._pending.items() if travels(path)}
        cases = [case for name, case in self.cases.items() if name in ids]
        generated = self._counts.news(self._catalog, landed | set(ids))
        generated |= self._request_file(cases, files)
        return files | {path: self.base.git.store(data) for path, data in generated.items()}

    def _diff(self, files: Files, texts: dict[str, str]) -> str:
        """Lessons first, as they are what is to be read."""
        lines: list[str] = []
        for path in sorted(files, key=lambda path: (not path.startswith("lessons/"), path)):
            old, new = (texts.get(blob or "", "") for blob in (self._there.get(path), files[path]))
            name = self.base.prefix + path
            lines += difflib.unified_diff(
                old.splitlines(), new.splitlines(), name, name, lineterm=""
            )
        return "\n".join(lines)

    def _body(self, cases: list[Case], files: Files) -> str:
        ids = {case.lesson.id for case in cases}
        extra = sum(self._owners.get(path) not in ids for path in files if path in self._pending)
        parts = [_HOW, summary.as_markdown(cases)] if cases else []
        if extra:
            parts.append(
                f"It has {count(extra, 'file')} of evidence, rejections or reference docs."
            )
        if any(team.is_of(team.COUNTS, path) for path in files):
            parts.append("`team/` has counts of sightings, stops and repairs. They need no review.")
        return "\n\n".join(parts)

    def plan(self, ids: Collection[str], files: Files) -> Json:
        """The request for some lessons, as `pr --json` gives it."""
        base = self.base
        cases = [case for name, case in self.cases.items() if name in ids]
        blobs = base.git.read(filter(None, [*files.values(), *map(self._there.get, files)]))
        texts = {blob: data.decode("utf-8", "replace") for blob, data in blobs.items()}
        subject = count(len(cases), "lesson") if cases else "counts, evidence and reference docs"
        by_hand, published = {each.entry.lesson.id for each in self.edits}, self.in_request
        return {
            "branch": self._branch,
            "remote": base.remote,
            "title": f"memkb: {one_line(cases[0].title, 100) if len(cases) == 1 else subject}",
            "body": self._body(cases, files),
            "lessons": [case.lesson.id for case in cases],
            "table": [
                {
                    "id": case.lesson.id,
                    "title": case.title,
                    "seen": case.seen,
                    "replay": case.replayed,
                    "risk": case.lesson.risk,
                    "by_hand": case.lesson.id in by_hand,
                    "in_request": case.lesson.id in published,
                }
                for case in cases
            ],
            "files": [
                {"path": base.prefix + path, "text": texts[blob] if blob else None}
                for path, blob in sorted(files.items())
            ],
            "diff": self._diff(files, texts),
            "warnings": [
                {"source": os.path.join(base.root, path), "line": 0, "reason": reason}
                for path, reason in self.left_out
            ],
        }
