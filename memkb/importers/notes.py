"""Markdown notes: failure logs, write-ups and the pitfalls among instructions. No text is dropped unsaid."""

import bisect
import itertools
import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from memkb.errors import FormatError
from memkb.importers import Imported, NotesFile, entries, pitfalls
from memkb.importers.page import LABEL, Note, NotesPage, is_placeholder
from memkb.lesson import marker
from memkb.lesson.card import TIP_CHARS
from memkb.lesson.formats import part_of
from memkb.util import markdown
from memkb.util.text import find_date, one_line, plain
from memkb.util.types import Json

# Keys that mean something to memkb. In a note they mean something else, so they are set aside.
_RESERVED = (
    *("id", "scope", "key", "trigger", "platform", "seen", "version", "risk", "status", "reason"),
    *("origin", "query", "tier", "supersedes", "created", "tip"),
)
_CATEGORY_CUES = {
    "build": r"build|compil|\bci\b",
    "deploy": "deploy|release|infra",
    "config": "config|environment|setup",
    "api": r"\bapi|integration",
    "permissions": "permission|auth|security",
    "data": "data|migration",
    "logic": "logic|runtime",
    "network": "network",
    "dependency": "dependenc",
}
_TITLE_CHARS = 100
_SENTENCE_END = r"(?<=[.。!?])(?<![ei]\.[ge]\.)\s"
_DATE_NAMES = r"(?i)date|created(?:_?(?:at|date|on))?|date_\w+|logged|when|fecha|datum|日期"
_STAMP = (
    r"^[^\w\[]*(?:\[[^\]]*\d{4}[^\]]*\]|(?!CVE)[A-Za-z]+-\d[\d-]*|\d\d? [A-Z][a-z]+ \d{4}"
    r"|\d\d?[./]\d\d?[./]\d{4}|\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?)[\s:—–-]*"
)


def _front_matter(text: str) -> tuple[Json, str, str]:
    """The keys, the body, and the raw front matter if it is not valid YAML."""
    raw, body = markdown.split_front(text)
    try:
        return markdown.parse(text)[0], body, ""
    except FormatError as error:
        if "nested" in str(error):
            raise
    meta: Json = {}
    for key, value in re.findall(r"(?m)^([\w-]+):(.*(?:\n[ \t-].*)*)", raw):
        items = [item.strip() for item in re.findall(r"(?m)^\s*- +(.*)", value)]
        plain = " ".join(value.split())
        listed = plain[1:-1].split(",") if re.fullmatch(r"\[.*\]", plain) else []
        meta[key.lower()] = (
            items
            or [item.strip(" '\"") for item in listed]
            or re.sub(r"""^(["'])([^"']*)\1$""", r"\2", plain)
        )
    return meta, body, raw


def _tags(value: object) -> list[str]:
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value or "")
    names = re.split(r"[,，、;]" if re.search("[,，、;]", text) else r"\s", text)
    return list(
        dict.fromkeys(
            tag
            for name in names
            if (
                tag := re.sub(
                    r"[^\w/-]+", "-", name.lower().replace("++", "pp").replace("c#", "csharp")
                ).strip("-")
            )
        )
    )


def _fields(page: NotesPage, start: int, end: int, shift: int) -> tuple[Json, str]:
    """An entry's labelled facts, and its text with each labelled part under a heading."""
    facts: Json = {}
    chunks: list[tuple[str, list[str]]] = [("", [])]
    headings = {heading.line: heading for heading in page.headings if start <= heading.line < end}
    nested = False
    for number in range(start, end):
        line = page.lines[number]
        if heading := headings.get(number):
            chunks.append((f"{'#' * max(2, heading.level - shift)} {heading.text}", []))
            nested = True
            continue
        found = None if number in page.code else LABEL.match(line)
        label, value = (
            ((found["a"] or found["b"]).strip(), line[found.end() :].strip()) if found else ("", "")
        )
        if re.fullmatch(_DATE_NAMES, label) and find_date(value):
            facts.setdefault("created", find_date(value))
        if label.lower() in ("tags", "category", "area"):
            facts.setdefault(label.lower(), value)
        if not nested and label.lower() in ("tags", "category") and value:
            continue
        if not nested and label and (part_of(label) or (found and found["a"] and chunks[-1][0])):
            chunks.append((f"## {label}", [value]))
        else:
            chunks[-1][1].append(line)
    parts = []
    for title, lines in chunks:
        text = "\n".join(
            [
                *lines[:1],
                textwrap.dedent("\n".join(lines[1:]))
                if not nested and title
                else "\n".join(lines[1:]),
            ]
        )
        parts += [title, re.sub(r"(?:\n+\s*(?:---+|\*\*\*+))?\s*$", "", "\n" + text).strip("\n")]
        if title.lower() == "## summary":
            facts["summary"] = next((line for line in lines if line.strip()), "")
    return facts, "\n\n".join(filter(None, parts))


def _row(page: NotesPage, entry: Note) -> tuple[Json, str]:
    row = page.lines[entry.start]
    names, cells = (
        [cell.strip() for cell in re.split(r"(?<!\\)\|", line.strip().strip("|"))]
        for line in (entry.columns, row)
    )
    telling = (cell for cell in cells if re.search(r"[^\W\d]", cell) and not find_date(cell))
    title = next(telling, cells[0]).replace("**", "")
    columns = itertools.zip_longest(names, cells, fillvalue="More")
    body = "\n\n".join(f"## {name}\n\n{cell}" for name, cell in columns if cell)
    return {"title": one_line(title, _TITLE_CHARS), "created": find_date(row)}, body


def _item(page: NotesPage, entry: Note) -> tuple[Json, str]:
    """A bullet or a paragraph. Its first sentence is the title, and the rest is the tip."""
    first = re.sub(r"^(?:[-*+]|\d+[.)]) +(?:\[[ xX]\] +)?", "", page.lines[entry.start])
    later = textwrap.dedent("\n".join(page.lines[entry.start + 1 : _last_line(page, entry) + 1]))
    body = f"{first}\n{later}".strip()
    words = re.sub(_STAMP, "", body.replace("**", "")).lstrip(" |")
    title, *rest = re.split(
        _SENTENCE_END + ("|\n" if first.endswith("**") else ""), words, maxsplit=1
    )
    is_whole = len(title) <= _TITLE_CHARS
    is_topic = not (find_date(entry.group) or pitfalls.names_pitfalls(entry.group))
    meta = {
        "title": one_line(title, _TITLE_CHARS),
        "tip": one_line(re.sub(r"```\w*", "", "".join(rest)), TIP_CHARS) if is_whole else "",
        "tags": _tags([entry.group]) if is_topic else [],
        "created": find_date(entry.group) or find_date(first[:40]),
    }
    return meta, body


def _entry(page: NotesPage, entry: Note) -> tuple[Json, str]:
    if entry.columns:
        return _row(page, entry)
    if entry.heading is None:
        return _item(page, entry)
    heading = entry.heading
    facts, body = _fields(page, heading.end, entry.end, heading.level - 1)
    title = re.sub(_STAMP, "", heading.text).strip()
    if facts.get("summary") and " " not in title:  # the heading is only a type: `best_practice`
        title = one_line(facts["summary"], 120)
    meta = {
        "title": title or one_line(re.sub(r"(?m)^#.*|\*\*", "", body), 100),
        "category": str(facts.get("category", "")).strip("`*[] ").lower(),
        "tags": _tags(facts.get("tags"))
        or ([] if find_date(entry.group) else _tags([entry.group])),
        "created": find_date(heading.text)
        or facts.get("created")
        or find_date(entry.group)
        or find_date(body[:60]),
    }
    return meta | {"heading": heading.text if heading.text != meta["title"] else ""}, body


def is_memory_topic(meta: Json) -> bool:
    """One of the files in which an agent keeps a memory. Its `name` is a slug."""
    return bool(meta.get("name") and meta.get("description")) and isinstance(
        meta["description"], str
    )


def _whole_page(page: NotesPage, meta: Json, invalid: str, name: str) -> tuple[Json, str] | None:
    top = next((heading for heading in page.headings if heading.level == 1), None)
    given = meta.get("title") if isinstance(meta.get("title"), str) else ""
    if is_memory_topic(meta):
        given = given or one_line(meta["description"], 200)
    title = given or (top.text if top else re.sub(r"[-_]+", " ", name.rpartition(".")[0]))
    dates = [str(value) for key, value in meta.items() if re.fullmatch(_DATE_NAMES, key)]
    if any(map(is_placeholder, [title, *dates])) or not (
        page.prose(0, len(page.lines)) or page.code
    ):
        return None
    lines = [
        line
        for n, line in enumerate(page.lines)
        if not (top and n == top.line and top.text == title)
    ]
    facts, sectioned = _fields(page, top.end if top else 0, len(page.lines), 0)
    only_labels = page.headings == ([top] if top else []) and not page.prose(
        0, top.line if top else 0
    )
    body = sectioned if only_labels and (not top or top.text == title) else "\n".join(lines)
    if invalid:
        body += f"\n\n## Original front matter\n\n{markdown.fenced(invalid.rstrip(), 'yaml')}"
    own = {
        "title": title,
        "category": meta.get("category") or facts.get("category", ""),
        "tags": _tags(meta.get("tags") or facts.get("tags")),
        "created": next(filter(None, map(find_date, dates)), "")
        or facts.get("created")
        or find_date(name),
    }
    kept = {key: value for key, value in meta.items() if key not in (*_RESERVED, *own)}
    return own | kept | {"imported": {key: meta[key] for key in _RESERVED if key in meta}}, body


def _with_hash_headings(text: str) -> str:
    """Underlined headings, in a file that has no others: elsewhere, dashes part entries."""
    body = markdown.split_front(text)[1]
    if re.search(r"(?m)^#+ ", body):
        return text
    underlined = r"(?m)(?:(?<=\n\n)|\A)(\w.{0,100})\n(=|-)\2{2,}$"
    return text[: len(text) - len(body)] + re.sub(
        underlined, lambda m: f"{'#' if m[2] == '=' else '##'} {m[1]}\n", body
    )


def _categorised(meta: Json) -> Json:
    """`build-errors` is the category `build`. The note's own word stays, as a tag."""
    own = str(meta.get("category") or "").lower().rstrip("/").rpartition("/")[2]
    known = next((name for name, cue in _CATEGORY_CUES.items() if re.search(cue, own)), own)
    return meta | {
        "category": known,
        "tags": list(
            dict.fromkeys([*meta.get("tags", []), *(_tags([own]) if own != known else ())])
        ),
    }


def _with_fences_apart(text: str) -> tuple[str, list[int]]:
    """A heading that a closing fence has run into gets a line of its own. Returns those lines too."""
    lines: list[str] = []
    added = []
    for line in text.split("\n"):
        if joined := re.fullmatch(r"(```+|~~~+) *(#{1,6} .*)", line):
            lines.append(joined[1])
            added.append(len(lines))
        lines.append(joined[2] if joined else line)
    return "\n".join(lines), added


def _last_line(page: NotesPage, entry: Note) -> int:
    """Blank lines and rules after an entry are no part of it."""
    filled = (n for n in range(entry.end - 1, entry.start, -1) if page.lines[n].strip(" -"))
    return next(filled, entry.start)


def _strays(page: NotesPage, found: list[Note]) -> list[int]:
    """Where text starts that belongs to no entry of a log."""
    first = found[0].start if found else 0
    covered = {n for entry in found for n in range(entry.start, entry.end)}
    lines = [n for n, _ in page.prose(first, len(page.lines))]
    lines += [row.start for row in page.rows(first, len(page.lines))]
    left = sorted(set(lines) - covered)
    return [n for before, n in itertools.pairwise([-99, *left]) if n - before > 3][:10]


def _is_a_write_up(page: NotesPage) -> bool:
    parts = {part_of(heading.text) for heading in page.headings if heading.level <= 2}
    return "Root cause" in parts and len(parts - {""}) > 2


def read(text: str, origin: str, is_mixed: bool = False, sections: Sequence[str] = ()) -> Imported:
    """Of a mixed file only the pitfalls are taken. `sections` names the headings to take instead."""
    own, name = marker.strip(text), origin.rpartition("/")[2]
    result = Imported(derived=int(own != text))
    source = NotesFile(origin, text.removesuffix("\n").split("\n"), "notes")
    own = _with_hash_headings(plain(own).replace("\xa0", " "))
    meta, body, invalid = _front_matter(own)
    above = own.count("\n") - body.count("\n")
    body, added = _with_fences_apart(body)
    page = NotesPage(body)

    def line_in_file(number: int) -> int:
        return above + number + 1 - bisect.bisect(added, number)

    found: list[Note] | None
    if sections or (is_mixed and not _is_a_write_up(page)):
        found = pitfalls.entries(page, name, str(meta.get("description", "")), sections)
        result.left = [(line_in_file(n), heading) for n, heading in pitfalls.left(page, found)]
    elif (
        not is_memory_topic(meta) and (found := entries.entries(page, name, bool(meta))) is not None
    ):
        reason = "the text here belongs to no entry; give it a heading"
        result.warnings = [(line_in_file(n), reason) for n in _strays(page, found)]
    else:
        found = []
        if whole := _whole_page(page, meta, invalid, name):
            result.candidates.append(source.candidate(*whole, (1, len(source.lines))))
    for entry in found:
        span = line_in_file(entry.start), line_in_file(_last_line(page, entry))
        result.candidates.append(source.candidate(*_entry(page, entry), span))
    result.candidates = [replace(each, meta=_categorised(each.meta)) for each in result.candidates]
    return result
