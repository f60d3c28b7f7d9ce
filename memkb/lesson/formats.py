"""A lesson's file, read into a `Lesson`. Other packages also find its pieces' readers here."""

import posixpath
import re
from typing import Any

from memkb.errors import FormatError
from memkb.lesson.action import shell_name
from memkb.lesson.evidence import (
    file_text,
    without_source,
)
from memkb.lesson.front_matter import (
    as_list,
    as_text,
    read_change,
    read_like,
    read_pattern,
    read_platforms,
    read_scope,
    read_trigger,
    stated_risk,
)
from memkb.lesson.model import Lesson
from memkb.lesson.parts import HEADING, Part, gist, part, sections
from memkb.util import markdown
from memkb.util.dates import find_date
from memkb.util.types import Json

# The keys that change what a lesson does, and so must not be misspelt.
KEYS = (
    *("title", "tip", "trigger", "change", "error_pattern", "risk", "supersedes", "tags"),
    *("category", "scope", "platform", "shell", "applies_when", "avoid_when"),
)
_ID = re.compile(r"\w[\w .+@-]{0,150}")
# YAML would take the end of `title: Fix bug #12` for a comment.
_TITLE_WITH_A_HASH = r"(?im)^title: *(?P<title>[^'\"\n]* #.*)"


def is_page(path: str) -> bool:
    """Is it a Markdown file with content of its own? A README only explains its folder."""
    name = posixpath.basename(path).lower()
    return name.endswith((".md", ".markdown")) and name != "readme.md"


def bare_body(text: str) -> str:
    """What a lesson says, without its front matter and its links to evidence."""
    _, body = markdown.split_front(without_source(text))
    return body


def read_lesson(data: bytes | OSError, path: str) -> Lesson:
    """The lesson in a file's bytes. Raises FormatError if it cannot be read or makes no sense."""
    return parse_lesson(file_text(data), path)


def parse_lesson(text: str, path: str) -> Lesson:
    """The lesson in a file's text. `path` is the file's, within its base."""
    meta, body = markdown.parse(text)
    parts = sections(body)
    fields: dict[str, Any] = {
        "title": _title(text, meta, parts),
        "id": _id(meta, path),
        "text": text,
        "path": path,
        "tool": "",  # not for a file to say
        "tip": " ".join(as_text(meta.get("tip")).split()) or gist(_advice(parts, body)),
        "failed": _code(parts, "Failed"),
        "error": _code(parts, "Error") or part(parts, "Error").text,
        "worked": _code(parts, "Worked"),
        "cause": part(parts, "Root cause").text,
        "prevention": part(parts, "Prevention").text,
        "category": as_text(meta.get("category")).lower(),
        "tags": [tag.lstrip("#").lower() for tag in as_list(meta.get("tags"))],
        "scope": read_scope(meta),
        "platform": read_platforms(meta.get("platform")),
        "trigger": read_trigger(meta.get("trigger")),
        "change": read_change(meta.get("change")),
        "shell": shell_name(as_text(meta.get("shell"))),
        "error_pattern": read_pattern(meta.get("error_pattern"), "`error_pattern`"),
        "risk": stated_risk(meta),
        "created": find_date(as_text(meta.get("created") or meta.get("date"))),
        "verified": find_date(as_text(meta.get("verified"))),
        "by_model": as_text(meta.get("tier")).lower() == "llm",
        "retired": _status(meta) == "retired",
    }
    # Every other field is just the key of its name, so a new one needs no code here.
    for name, default in Lesson._field_defaults.items():
        if name not in fields:
            fields[name] = read_like(default, meta, name)
    return Lesson(**fields)


def _status(meta: Json) -> str:
    return as_text(meta.get("status")).lower()


def _code(parts: dict[str, Part], name: str) -> str:
    return "\n".join(part(parts, name).code)


def _title(text: str, meta: Json, parts: dict[str, Part]) -> str:
    front, _ = markdown.split_front(text)
    if typed := re.search(_TITLE_WITH_A_HASH, front):
        title = typed["title"]
    else:
        title = as_text(meta.get("title")) or parts[HEADING].text
    title = " ".join(title.split())
    # The record of a rejection keeps none of the lesson's words.
    if not title and _status(meta) == "rejected":
        title = as_text(meta.get("id"))
    if not title:
        raise FormatError("it has no title; add `title:` to its front matter, or a `# heading`")
    return title


def _id(meta: Json, path: str) -> str:
    """The id that a lesson states, or else the name of its file."""
    lesson_id = as_text(meta.get("id")) or posixpath.basename(path).rpartition(".")[0]
    # An id also names files and folders, so it must be safe as one on every platform.
    if not _ID.fullmatch(lesson_id) or ".." in lesson_id or lesson_id.endswith((".", " ")):
        raise FormatError(f"{lesson_id!r} cannot be an id; use letters, digits and dashes")
    return lesson_id


def _advice(parts: dict[str, Part], body: str) -> str:
    """The prose from which a lesson that states no tip gets one."""
    if stated := part(parts, "Resolution").text or part(parts, "Prevention").text:
        return stated
    # A working command speaks for itself.
    if _code(parts, "Worked"):
        return ""
    return part(parts, "Worked").text or body
