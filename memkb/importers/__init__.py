"""Turn notes that people and other tools already have into Candidates."""

import hashlib
from dataclasses import dataclass, field

from memkb.lesson import formats
from memkb.lesson.candidate import Candidate, Evidence
from memkb.transcripts.reader import span_hash
from memkb.util import markdown
from memkb.util.redact import redact
from memkb.util.types import Json


@dataclass
class Imported:
    """What one file gave."""

    candidates: list[Candidate] = field(default_factory=list)
    derived: int = 0  # exports and recalled text, which are never learned again
    warnings: list[tuple[int, str]] = field(default_factory=list)
    left: list[tuple[int, str]] = field(default_factory=list)  # sections that hold no pitfalls


@dataclass(frozen=True)
class NotesFile:
    """A file being imported. `origin` is its path from the folder that the user named."""

    origin: str
    lines: list[str]
    kind: str

    def candidate(
        self, meta: Json, body: str, span: tuple[int, int], excerpt: str = ""
    ) -> Candidate:
        """An entry is known again by its title, date and opening, so a later addition makes no twin."""
        lines = self.lines[span[0] - 1 : span[1]]
        quoted = markdown.fenced(excerpt or "\n".join(lines), "json" if excerpt else "markdown")
        name, created = self.origin.rpartition("/")[2], str(meta.get("created", ""))
        evidence = Evidence(quoted, name, span, span_hash(map(redact, lines)), self.kind, created)
        parts = formats.sections(body)
        opening = "\n".join(text for part, (text, _) in parts.items() if part) or body
        identity = redact(f"{meta['title']}\n{created}\n{' '.join(opening.split())}")[
            : len(meta["title"]) + 400
        ]
        session = hashlib.sha256(name.encode()).hexdigest()[:12]
        meta = meta | {"origin": self.origin}
        return Candidate(meta, body, evidence, session, identity)
