"""A lesson's evidence: its files, the links to them, and whether it bears the lesson out."""

import hashlib
import re
from collections.abc import Iterable

from memkb.errors import FormatError
from memkb.lesson import parts
from memkb.lesson.candidate import Evidence
from memkb.lesson.front_matter import as_list, as_text
from memkb.lesson.model import Lesson
from memkb.util import markdown
from memkb.util.encoding import decode

MAX_EVIDENCE = 5  # files for one lesson
EDITED = "edited by hand, and not seen to work"
_NAME_CHARS = 8
# A source with a longer name is shown by its two ends.
_SOURCE_CHARS = 32
SOURCE_END_CHARS = 12
_MARKUP = r"[\[\]<>`*\\]"
# The heading Source, and the links below it: `- [CLIENT a.jsonl, line 3](../evidence/ID/NAME.md)`.
_SOURCE_SECTION = r"\n+## Source\n+(?:(?:- )?\[.*\]\(\.\./evidence/.*\)\n*)+"


def evidence_name(evidence: Evidence) -> str:
    digest = hashlib.sha256(f"{evidence.at}\n{evidence.body.strip()}".encode()).hexdigest()
    return digest[:_NAME_CHARS]


def evidence_path(lesson_id: str, evidence: Evidence) -> str:
    return f"evidence/{lesson_id}/{evidence_name(evidence)}.md"


def write_evidence(evidence: Evidence) -> bytes:
    meta = {
        "source": evidence.source,
        "lines": list(evidence.lines),
        "sha256": evidence.sha256,
        "client": evidence.client,
        "at": evidence.at,
    }
    return markdown.compose(meta, evidence.body).encode()


def file_text(data: bytes | OSError) -> str:
    """The text of a base's file, from its bytes or from the error of reading them."""
    if isinstance(data, OSError):
        raise FormatError(f"it cannot be read: {data.strerror}")
    return decode(data)


def read_evidence(data: bytes | OSError) -> Evidence:
    meta, body = markdown.parse(file_text(data))
    lines = as_list(meta.get("lines"))
    has_lines = len(lines) == 2 and all(line.isdecimal() for line in lines)
    if not (has_lines and meta.get("source")):
        raise FormatError("its front matter lacks `source` or `lines`; restore it from git")
    first, last = lines
    return Evidence(
        body=body.strip(),
        source=as_text(meta["source"]),
        lines=(int(first), int(last)),
        sha256=as_text(meta.get("sha256")),
        client=as_text(meta.get("client")),
        at=as_text(meta.get("at")),
    )


def source_link(lesson_id: str, evidence: Evidence) -> str:
    """A Markdown link from a lesson's file to one file of its evidence."""
    name = evidence.source
    if len(name) > _SOURCE_CHARS:
        name = f"{name[:SOURCE_END_CHARS]}…{name[-SOURCE_END_CHARS:]}"
    first, last = evidence.lines
    span = f"line {first}" if first == last else f"lines {first}–{last}"
    label = re.sub(_MARKUP, "", f"{evidence.client} {name}, {span}")
    target = evidence_path(lesson_id, evidence).replace(" ", "%20")
    return f"[{label}](../{target})"


def without_source(text: str) -> str:
    """A lesson without its links to evidence, for a place where they would lead nowhere."""
    return re.sub(_SOURCE_SECTION, "\n\n", text).rstrip() + "\n"


def unproved(lesson: Lesson, part: str, excerpts: Iterable[str]) -> list[str]:
    """The commands under Failed or Worked that no excerpt has.

    A lesson that has no evidence, or that was imported, has none.
    """
    proof = _evenly_spaced(" ".join(excerpts))
    if not proof or lesson.origin or not (lesson.failed or lesson.worked):
        return []
    _, body = markdown.split_front(lesson.text)
    found = []
    for command in parts.part(parts.sections(body), part).code:
        if not all(_evenly_spaced(line) in proof for line in command.split("\n")):
            found.append(command)
    return found


def _evenly_spaced(text: str) -> str:
    return " ".join(text.split())


def is_edited(lesson: Lesson, excerpts: Iterable[str]) -> bool:
    """Has a reviewer changed the working command? Readers must know that nobody saw it run."""
    return bool(unproved(lesson, "Worked", excerpts))
