"""Lessons as JSON: an orchestrator's artifacts, or a clio-coder memory store."""

import json
import re
from pathlib import Path
from typing import Any

from memkb.env.project import normalise_remote
from memkb.errors import FormatError
from memkb.importers import Imported, NoteDraft, NotesFile
from memkb.importers.json_rows import rows_in
from memkb.lesson import marker
from memkb.lesson.scope import SCOPES
from memkb.util import markdown
from memkb.util.dates import find_date, timestamp
from memkb.util.encoding import MAX_NOTE_BYTES, decode
from memkb.util.text import one_line
from memkb.util.types import Json

# The kind of a file is told from its text, so that a broken one is still reported as what it is.
_CRITIQUE_KEY = re.compile(r'(?i)critique"\s*:')
_NO_RECORDS = re.compile(r'"records":\s*\[\s*\]')
_SENTENCE_END = re.compile(r"(?<=[.!?])\s")
_TASK_CHARS = 60  # in an artifact's title
_CRITIQUE_CHARS = 80
_TITLE_CHARS = 120
_TIP_CHARS = 200


def _pretty(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def _text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return value.strip()
    return json.dumps(value, ensure_ascii=False)


def _texts(value: Any) -> list[str]:
    """A list of texts, from a list or from a single value."""
    if not value:
        return []
    if not isinstance(value, list):
        return [_text(value)]
    return [_text(each) for each in value]


def _day(value: Any) -> str:
    return timestamp(value).partition("T")[0] or find_date(_text(value))


def _body(sections: dict[str, str], other_fields: Json) -> str:
    """The sections that have text. Fields that memkb has no place for are kept in a last one."""
    if other_fields:
        sections = sections | {"Other fields": markdown.fenced(_pretty(other_fields), "json")}
    return "\n\n".join(f"## {name}\n\n{text}" for name, text in sections.items() if text)


def _take(row: Json, *names: str) -> Any:
    """Remove and return the field with the first of some names, in any case and punctuation."""
    keys = {re.sub(r"[\W_]", "", key.lower()): key for key in row}
    for name in names:
        if name in keys:
            return row.pop(keys[name])
    return None


def _artifact(row: Json, project: str) -> NoteDraft:
    rest = dict(row)
    task = _text(_take(rest, "task", "taskdescription", "taskid", "goal"))
    failed = _text(_take(rest, "failedapproach", "failed", "approach"))
    critique = _text(_take(rest, "critique", "judgecritique", "judgescritique"))
    worked = _text(_take(rest, "whatworked", "worked", "workingapproach", "successfulapproach"))
    attempt = _text(_take(rest, "attempt", "attemptnumber"))
    at = _take(rest, "at", "createdat", "timestamp", "date")
    if not (task and failed and critique):
        raise FormatError("the row needs `task`, `failed_approach` and `critique`")
    meta = {
        "title": f"{one_line(task, _TASK_CHARS)}: {one_line(critique, _CRITIQUE_CHARS)}",
        "tip": one_line(worked or f"Avoid: {failed}", _TIP_CHARS),
        "created": _day(at),
        "scope": "repo",
        "key": project,
    }
    sections = {
        "Context": task,
        "Failed approach": failed,
        "Root cause": critique,
        "What worked": worked,
    }
    if attempt:
        sections["Context"] += f"\n\nAttempt {attempt}."
    return NoteDraft(meta, _body(sections, rest))


def _project_of(repository: Any, key: str) -> str:
    """The project of a record whose scope is a repository, or nothing if it names none."""
    if isinstance(repository, dict):
        names = [repository.get(name) for name in ("remote", "url", "key", "path")]
        repository = next((name for name in names if name), "")
    if address := _text(repository):
        return normalise_remote(address)
    # Without a repository, the key may name it.
    if "/" in key:
        return normalise_remote(key)
    return ""


def _memory(record: Json) -> NoteDraft:
    rest = dict(record)
    lesson = _text(rest.pop("lesson", None))
    scope = _text(rest.pop("scope", None)).lower()
    key = _text(rest.pop("key", None))
    if record.get("rejectedAt"):
        raise FormatError(f"record {record.get('id')} was rejected in its own store")
    if not lesson or scope not in SCOPES:
        raise FormatError(
            f"record {record.get('id')} needs a `lesson`, and a `scope` of {', '.join(SCOPES)}"
        )
    # In these two scopes the store's key is not memkb's, so it stays among the other fields.
    if scope == "repo":
        rest["key"] = key
        key = _project_of(record.get("repository"), key)
    elif scope == "global":
        rest["key"] = key
        key = ""
    meta = {
        "title": one_line(_SENTENCE_END.split(lesson)[0], _TITLE_CHARS),
        "tip": one_line(lesson, _TIP_CHARS),
        "scope": scope,
        "key": key,
        "applies_when": _texts(rest.pop("appliesWhen", None)),
        "avoid_when": _texts(rest.pop("avoidWhen", None)),
        "links": _texts(rest.pop("evidenceRefs", None)),
        "confidence": rest.pop("confidence", None),
        "created": _day(rest.pop("createdAt", None)),
        "verified": _day(rest.pop("lastVerifiedAt", None)),
    }
    filled = {name: value for name, value in rest.items() if value not in (None, [], "")}
    return NoteDraft(meta, _body({"Resolution": lesson}, filled))


def _is_memory_store(text: str) -> bool:
    return '"records"' in text and ('"lesson"' in text or bool(_NO_RECORDS.search(text)))


def _import_rows(text: str, origin: str, project: str, is_store: bool) -> Imported:
    found = Imported()
    source = NotesFile(origin, text.split("\n"), "clio-coder" if is_store else "artifacts")
    for row in rows_in(text, found.warnings):
        try:
            if not isinstance(row.value, dict):
                raise FormatError("the row is no JSON object")
            draft = _memory(row.value) if is_store else _artifact(row.value, project)
            found.candidates.append(source.candidate(draft, row.span, _pretty(row.value)))
        except FormatError as error:
            found.warnings.append((row.span[0], str(error)))
    return found


def parse(text: str, origin: str, project: str) -> Imported | None:
    """The lessons in a text, or None if it holds neither artifacts nor a memory store."""
    is_json = text.lstrip().startswith(("{", "["))
    if marker.is_export(text) or (marker.BLOCK_START in text and not is_json):
        return Imported(derived=1)
    if not is_json:
        return None
    if _is_memory_store(text):
        return _import_rows(text, origin, project, is_store=True)
    if not _CRITIQUE_KEY.search(text):
        return None
    if not project:
        raise FormatError(
            "lesson artifacts do not say which project they belong to; pass --project"
        )
    return _import_rows(text, origin, project, is_store=False)


def read(path: Path, project: str) -> Imported | None:
    """Like `parse`. A file that is too large for notes holds neither."""
    if path.stat().st_size > MAX_NOTE_BYTES:
        return None
    return parse(decode(path.read_bytes()), path.name, project)
