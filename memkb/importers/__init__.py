"""Turn notes that people and other tools already have into Candidates."""

import hashlib
from dataclasses import dataclass, field
from typing import NamedTuple

from memkb.lesson import parts
from memkb.lesson.candidate import Candidate, Evidence
from memkb.transcripts.reader import span_hash
from memkb.util import markdown
from memkb.util.redact import redact
from memkb.util.types import Json

# Ids and sessions are made with these two, so a change would import every entry anew.
_IDENTITY_CHARS = 400  # after the title
_SESSION_DIGITS = 12


class NoteDraft(NamedTuple):
    """The front matter and the body of a lesson, as one entry gives them."""

    meta: Json
    body: str


@dataclass
class Imported:
    """What one file gave. Each warning, and each section that was left, comes with its line."""

    candidates: list[Candidate] = field(default_factory=list)
    derived: int = 0  # exports and recalled text, which are never learned again
    warnings: list[tuple[int, str]] = field(default_factory=list)
    left: list[tuple[int, str]] = field(default_factory=list)  # sections that hold no pitfalls
    guessed_encoding: str = ""  # of a file that is not in Unicode


def _identity(draft: NoteDraft, created: str) -> str:
    """What an entry is known again by. It is only its opening, so a later addition makes no twin."""
    sections = parts.sections(draft.body)
    text = "\n".join(text for part, (text, _) in sections.items() if part) or draft.body
    title = draft.meta["title"]
    return redact(f"{title}\n{created}\n{' '.join(text.split())}")[: len(title) + _IDENTITY_CHARS]


@dataclass(frozen=True)
class NotesFile:
    """A file that is being imported."""

    origin: str  # its path from the folder that the user named
    lines: list[str]
    kind: str  # stands in the evidence where a transcript's client would

    def candidate(self, draft: NoteDraft, span: tuple[int, int], json_text: str = "") -> Candidate:
        """The candidate of the entry on some lines. Its evidence quotes them, or else `json_text`."""
        first, last = span
        lines = self.lines[first - 1 : last]
        quote = markdown.fenced(json_text or "\n".join(lines), "json" if json_text else "markdown")
        name = self.origin.rpartition("/")[2]
        created = str(draft.meta.get("created", ""))
        evidence = Evidence(quote, name, span, span_hash(map(redact, lines)), self.kind, created)
        session = hashlib.sha256(name.encode()).hexdigest()[:_SESSION_DIGITS]
        meta = draft.meta | {"origin": self.origin}
        return Candidate(meta, draft.body, evidence, session, _identity(draft, created))
