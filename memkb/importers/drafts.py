"""Make the front matter and the body of a lesson from one entry, or from a whole page."""

import itertools
import re
import textwrap

from memkb.importers import NoteDraft, front_matter
from memkb.importers.labelled import DATE_NAME, LabelledText
from memkb.importers.page import Note, NotesPage
from memkb.importers.tags import tags_in
from memkb.importers.wording import is_placeholder, names_pitfalls
from memkb.lesson.card import TIP_CHARS
from memkb.util import markdown
from memkb.util.dates import find_date
from memkb.util.markdown import Block
from memkb.util.text import one_line
from memkb.util.types import Json

# These keys mean something to memkb. In a note they mean something else, so they are set aside.
_RESERVED = (
    "id scope key trigger platform seen version risk status reason origin query tier supersedes "
    "created tip"
).split()
# The date or the id with which an entry of a log opens.
_STAMP = re.compile(
    r"^[^\w\[]*(?:\[[^\]]*\d{4}[^\]]*\]|(?!CVE)[A-Za-z]+-\d[\d-]*|\d\d? [A-Z][a-z]+ \d{4}"
    r"|\d\d?[./]\d\d?[./]\d{4}|\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?)[\s:—–-]*"
)
_SENTENCE_END = r"(?<=[.。!?])(?<![ei]\.[ge]\.)\s"  # not the one of "e.g." or "i.e."
_BULLET_AND_CHECKBOX = re.compile(r"^(?:[-*+]|\d+[.)]) +(?:\[[ xX]\] +)?")
_HEADINGS_AND_BOLD = re.compile(r"(?m)^#.*|\*\*")
_LETTER = re.compile(r"[^\W\d]")
_TITLE_CHARS = 100
_SUMMARY_CHARS = 120
_DESCRIPTION_CHARS = 200
# Further on, a date is one that the text speaks of, and not its own.
_ITEM_DATE_WITHIN = 40
_BODY_DATE_WITHIN = 60


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", row.strip().strip("|"))]


def _title_cell(cells: list[str]) -> str:
    """The first cell that is neither a number nor a date."""
    for cell in cells:
        if _LETTER.search(cell) and not find_date(cell):
            return cell
    return cells[0]


def _of_row(page: NotesPage, note: Note) -> NoteDraft:
    row = page.lines[note.start]
    cells = _cells(row)
    title = one_line(_title_cell(cells).replace("**", ""), _TITLE_CHARS)
    columns = itertools.zip_longest(_cells(note.columns), cells, fillvalue="More")
    body = "\n\n".join(f"## {name}\n\n{cell}" for name, cell in columns if cell)
    return NoteDraft({"title": title, "created": find_date(row)}, body)


def _of_item(page: NotesPage, note: Note) -> NoteDraft:
    """The draft of a bullet or a paragraph. Its first sentence is the title, and the rest the tip."""
    first = _BULLET_AND_CHECKBOX.sub("", page.lines[note.start])
    later = textwrap.dedent("\n".join(page.lines[note.start + 1 : page.last_line(note) + 1]))
    body = f"{first}\n{later}".strip()
    title_end = _SENTENCE_END
    # A title in bold needs no full stop.
    if first.endswith("**"):
        title_end += "|\n"
    text = _STAMP.sub("", body.replace("**", "")).lstrip(" |")
    title, *rest = re.split(title_end, text, maxsplit=1)
    # After a title that had to be cut, the rest would not make sense alone.
    tip = ""
    if len(title) <= _TITLE_CHARS:
        tip = one_line(re.sub(r"```\w*", "", "".join(rest)), TIP_CHARS)
    tags = []
    if not (find_date(note.group) or names_pitfalls(note.group)):
        tags = tags_in(note.group)
    meta = {
        "title": one_line(title, _TITLE_CHARS),
        "tip": tip,
        "tags": tags,
        "created": find_date(note.group) or find_date(first[:_ITEM_DATE_WITHIN]),
    }
    return NoteDraft(meta, body)


def _of_section(page: NotesPage, note: Note, heading: Block) -> NoteDraft:
    text = LabelledText(page, heading.end, note.end, shift=heading.level - 1)
    body = text.body
    title = _STAMP.sub("", heading.text).strip()
    # A heading of one word is only a type, such as `best_practice`.
    if text.summary and " " not in title:
        title = one_line(text.summary, _SUMMARY_CHARS)
    if not title:
        title = one_line(_HEADINGS_AND_BOLD.sub("", body), _TITLE_CHARS)
    group_date = find_date(note.group)
    tags = tags_in(text.facts.get("tags"))
    if not (tags or group_date):
        tags = tags_in(note.group)
    created = find_date(heading.text) or text.created or group_date
    meta = {
        "title": title,
        "category": text.facts.get("category", "").strip("`*[] ").lower(),
        "tags": tags,
        "created": created or find_date(body[:_BODY_DATE_WITHIN]),
        "heading": heading.text if heading.text != title else "",
    }
    return NoteDraft(meta, body)


def of_entry(page: NotesPage, note: Note) -> NoteDraft:
    if note.columns:
        return _of_row(page, note)
    if note.heading:
        return _of_section(page, note, note.heading)
    return _of_item(page, note)


def _page_title(meta: Json, top: Block | None, file_name: str) -> str:
    title = meta.get("title")
    if title and isinstance(title, str):
        return title
    if front_matter.is_memory_topic(meta) and meta["description"].strip():
        return one_line(meta["description"], _DESCRIPTION_CHARS)
    if top:
        return top.text
    return re.sub(r"[-_]+", " ", file_name.rpartition(".")[0])


def _page_body(page: NotesPage, top: Block | None, title: str, labelled: LabelledText) -> str:
    """A page's text without its title. Only where it has no sections do its labels become some."""
    if not page.headings:
        return labelled.body
    if not top or top.text != title:
        return "\n".join(page.lines)
    if page.headings == [top] and not page.prose(0, top.line):
        return labelled.body
    return "\n".join(page.lines[: top.line] + page.lines[top.line + 1 :])


def _first_date(texts: list[str]) -> str:
    for text in texts:
        if found := find_date(text):
            return found
    return ""


def _with_other_keys(meta: Json, given: Json) -> Json:
    """A lesson's front matter, followed by the rest of its note's."""
    others = {key: value for key, value in given.items() if key not in (*_RESERVED, *meta)}
    set_aside = {key: given[key] for key in _RESERVED if key in given}
    return meta | others | {"imported": set_aside}


def of_page(page: NotesPage, front: front_matter.Split, file_name: str) -> NoteDraft | None:
    """The draft of a page that is one entry, or None if it is empty or a template."""
    given = front.meta
    top = next(iter(page.top_headings), None)
    title = _page_title(given, top, file_name)
    dates = [str(value) for key, value in given.items() if DATE_NAME.fullmatch(key)]
    is_template = any(is_placeholder(text) for text in (title, *dates))
    if is_template or not (page.prose(0, len(page.lines)) or page.code):
        return None
    labelled = LabelledText(page, top.end if top else 0, len(page.lines), shift=0)
    body = _page_body(page, top, title, labelled)
    if front.invalid:
        original = markdown.fenced(front.invalid.rstrip(), "yaml")
        body += f"\n\n## Original front matter\n\n{original}"
    meta = {
        "title": title,
        "category": given.get("category") or labelled.facts.get("category", ""),
        "tags": tags_in(given.get("tags") or labelled.facts.get("tags")),
        "created": _first_date(dates) or labelled.created or find_date(file_name),
    }
    return NoteDraft(_with_other_keys(meta, given), body)
