"""Lessons as JSON: an orchestrator's artifacts, or a clio-coder memory store."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memkb.env.project import normalise_remote
from memkb.errors import FormatError
from memkb.importers import Imported, NotesFile
from memkb.lesson import marker
from memkb.lesson.model import SCOPES
from memkb.util import jsonio, markdown
from memkb.util.text import MAX_NOTE_BYTES, decode, find_date, one_line, timestamp
from memkb.util.types import Json

_FIELDS = {
    "task": ("task", "taskdescription", "taskid", "goal"),
    "failed": ("failedapproach", "failed", "approach"),
    "critique": ("critique", "judgecritique", "judgescritique"),
    "worked": ("whatworked", "worked", "workingapproach", "successfulapproach"),
    "attempt": ("attempt", "attemptnumber"),
    "at": ("at", "createdat", "timestamp", "date"),
}


def _text(value: Any) -> str:
    return (
        ""
        if value is None
        else value.strip()
        if isinstance(value, str)
        else json.dumps(value, ensure_ascii=False)
    )


def _day(value: Any) -> str:
    return timestamp(value)[:10] or find_date(_text(value))


def _sections(parts: dict[str, str], rest: Json) -> str:
    parts |= {
        "Other fields": markdown.fenced(json.dumps(rest, indent=2, ensure_ascii=False), "json")
        if rest
        else ""
    }
    return "\n\n".join(f"## {name}\n\n{text}" for name, text in parts.items() if text)


def _artifact(row: Json) -> tuple[Json, str]:
    rest = dict(row)
    names = {re.sub(r"[\W_]", "", key.lower()): key for key in row}
    fields = {
        field: next((rest.pop(names[n]) for n in options if n in names), None)
        for field, options in _FIELDS.items()
    }
    task, failed, critique, worked, attempt = (_text(fields[name]) for name in list(_FIELDS)[:5])
    if not (task and failed and critique):
        raise FormatError("the row needs `task`, `failed_approach` and `critique`")
    parts = {
        "Context": task + (f"\n\nAttempt {attempt}." if attempt else ""),
        "Failed approach": failed,
        "Root cause": critique,
        "What worked": worked,
    }
    meta = {
        "title": f"{one_line(task, 60)}: {one_line(critique, 80)}",
        "tip": one_line(worked or f"Avoid: {failed}", 200),
        "created": _day(fields["at"]),
    }
    return meta, _sections(parts, rest)


def _memory(record: Json) -> tuple[Json, str]:
    rest = dict(record)
    lesson, scope, key = (_text(rest.pop(name, None)) for name in ("lesson", "scope", "key"))
    if record.get("rejectedAt"):
        raise FormatError(f"record {record.get('id')} was rejected in its own store")
    if not lesson or scope.lower() not in SCOPES:
        raise FormatError(
            f"record {record.get('id')} needs a `lesson`, and a `scope` of {', '.join(SCOPES)}"
        )
    home = record.get("repository")
    home = _text(
        next((home[n] for n in ("remote", "url", "key", "path") if home.get(n)), "")
        if isinstance(home, dict)
        else home
    )
    scope = scope.lower()
    home = home or (key if "/" in key else "")  # without a repository, the key may name it
    if scope in ("repo", "global"):
        rest["key"], key = key, normalise_remote(home) if home and scope == "repo" else ""
    lists = {
        new: rest.pop(old, None) or []
        for new, old in (
            ("applies_when", "appliesWhen"),
            ("avoid_when", "avoidWhen"),
            ("links", "evidenceRefs"),
        )
    }
    meta = {
        "title": one_line(re.split(r"(?<=[.!?])\s", lesson)[0], 120),
        "tip": one_line(lesson, 200),
        "scope": scope,
        "key": key,
        **{
            name: [_text(each) for each in (value if isinstance(value, list) else [value])]
            for name, value in lists.items()
        },
        "confidence": rest.pop("confidence", None),
        "created": _day(rest.pop("createdAt", None)),
        "verified": _day(rest.pop("lastVerifiedAt", None)),
    }
    return meta, _sections(
        {"Resolution": lesson},
        {name: value for name, value in rest.items() if value not in (None, [], "")},
    )


def _spans(text: str, rows: list[Any], after: str) -> Iterator[tuple[int, int]]:
    """The lines of each row of the array that follows a key."""
    decoder, at = (
        json.JSONDecoder(strict=False),
        text.index("[", text.find(after) if after else 0) + 1,
    )
    line, counted = 1, 0
    for _ in rows:
        start = at + len(re.compile(r"[\s,]*").match(text, at)[0])  # type: ignore[index]
        at = decoder.raw_decode(text, start)[1]
        line, counted = line + text.count("\n", counted, start), start
        yield line, line + text.count("\n", start, at)


def _rows(text: str, found: Imported) -> list[tuple[Any, tuple[int, int]]]:
    try:
        document = jsonio.loads_shallow(text.encode())
    except FormatError as whole:
        if not re.match(r"\s*\{.*\}[ \t]*\n", text):
            raise FormatError(f"{whole}, line {whole.line}") from None
        rows = []
        for number, line in enumerate(text.split("\n"), 1):
            try:
                rows += (
                    [(jsonio.loads_shallow(line.encode()), (number, number))]
                    if line.strip()
                    else []
                )
            except FormatError as error:
                found.warnings.append((number, str(error)))
        return rows
    if isinstance(document, dict) and "records" in document and document.get("version", 1) != 1:
        raise FormatError(
            f"it is a memory store of version {document['version']}, and memkb reads version 1"
        )
    key = next(
        (
            k
            for k in ("records", "lessons", "artifacts")
            if isinstance(document, dict) and isinstance(document.get(k), list)
        ),
        "",
    )
    listed = document[key] if key else document
    if isinstance(listed, list):
        return list(zip(listed, _spans(text, listed, key and f'"{key}"'), strict=True))
    return [(document, (1, text.rstrip().count("\n") + 1))]


def parse(text: str, origin: str, project: str) -> Imported | None:
    """None if the text holds neither artifacts nor a memory store."""
    if marker.is_export(text) or (
        marker.BLOCK_START in text and not text.lstrip().startswith(("{", "["))
    ):
        return Imported(derived=1)
    store = '"records"' in text and (
        '"lesson"' in text or bool(re.search(r'"records":\s*\[\s*\]', text))
    )
    if not text.lstrip().startswith(("{", "[")) or not (
        store or re.search(r'(?i)critique"\s*:', text)
    ):
        return None
    if not store and not project:
        raise FormatError(
            "lesson artifacts do not say which project they belong to; pass --project"
        )
    found, source = (
        Imported(),
        NotesFile(origin, text.split("\n"), "clio-coder" if store else "artifacts"),
    )
    for row, span in _rows(text, found):
        try:
            if not isinstance(row, dict):
                raise FormatError("the row is no JSON object")
            meta, body = _memory(row) if store else _artifact(row)
            meta = meta if store else meta | {"scope": "repo", "key": project}
            found.candidates.append(
                source.candidate(meta, body, span, json.dumps(row, indent=2, ensure_ascii=False))
            )
        except FormatError as error:
            found.warnings.append((span[0], str(error)))
    return found


def read(path: Path, project: str) -> Imported | None:
    return (
        parse(decode(path.read_bytes()), path.name, project)
        if path.stat().st_size <= MAX_NOTE_BYTES
        else None
    )
