"""Find the entries in text that has no headings: bullets, paragraphs or the rows of a table."""

import itertools
import re

from memkb.importers.page import Line, Note, NotesPage
from memkb.importers.wording import BULLET, ID, is_placeholder, part_labelled, without_bullet
from memkb.lesson.parts import part_of
from memkb.util.dates import find_date

# A line that opens in bold, perhaps after an emoji.
BOLD_LEAD = re.compile(r"(?:[^\w\s*`>#|-]+ ?)?(?:\*\*|__)[^*]")
_ALL_BOLD = re.compile(r"\*\*[^*]+[^:]\*\*")
# A line of an index: a link or a path to another note, and perhaps what it is about.
_POINTER = re.compile(
    r"\**(?:\[[^\]]*\]\([^)]*\.mdc?(?:#[^)]*)?\)|`?[\w./-]+\.md`?)\**(?:\s*$|:| [-–—(])"
)
# An entry may show the wrong way first, and then the right way, which is no entry of its own.
_WRONG_WAY = ("❌", "✗", "🚫")
_RIGHT_WAY = re.compile(r"(?i)\W*(?:✅|✓|(?:do|good|correct|right|instead|example|note)\W*:)")
_RULE = re.compile(r"(?:---+|\*\*\*+|___+)\s*")
_OPENS_WITH_DIGIT = re.compile(r"\W?\d")
_LOG_DATE_WITHIN = 12  # characters of a line that opens with its date
_DATE_WITHIN = 24


def split_at(starts: list[int], end: int, group: str = "") -> list[Note]:
    """An entry from each of some lines to the next."""
    return [Note(start, stop, group=group) for start, stop in itertools.pairwise([*starts, end])]


def bullets(page: NotesPage, start: int, end: int, group: str = "") -> list[Note]:
    """The outer items of lists, but for those of a template or an index."""
    starts = [line.number for line in page.prose(start, end) if BULLET.match(line.text)]
    found = []
    for note in split_at(starts, end, group):
        text = without_bullet(page.lines[note.start])
        if not (is_placeholder(text) or _POINTER.match(text)):
            found.append(note)
    return found


def rows(page: NotesPage, start: int, end: int) -> list[Note]:
    """The rows of each table, but for those that are empty."""
    found = []
    header = ""
    for line in page.visible(start, end):
        if not line.text.startswith("|"):
            header = ""
        elif not header:
            header = line.text
        elif re.search(r"\w", line.text) and not is_placeholder(line.text):
            found.append(Note(line.number, line.number + 1, columns=header))
    return found


def between_rules(page: NotesPage, start: int, end: int) -> list[Note]:
    """The texts that follow horizontal rules, if there are several."""
    rules = [line.number for line in page.visible(start, end) if _RULE.fullmatch(line.text)]
    found = []
    for part in split_at(rules, end):
        if prose := page.prose(part.start, part.end):
            found.append(Note(prose[0].number, part.end))
    if len(found) < 2:
        return []
    return found


def _starts_a_paragraph(page: NotesPage, line: Line, start: int) -> bool:
    before = line.number - 1
    return line.number == start or not page.lines[before].strip() or before in page.code


def _is_log_line(text: str) -> bool:
    return bool(_OPENS_WITH_DIGIT.match(text) and find_date(text[:_LOG_DATE_WITHIN]))


def _opens_an_entry(text: str) -> bool:
    if find_date(text[:_DATE_WITHIN]) or ID.match(text) or _ALL_BOLD.fullmatch(text.strip()):
        return True
    return part_of(text.partition(":")[0]) == "Context"


def paragraphs(page: NotesPage, start: int, end: int) -> list[Note]:
    """Entries that open with a date, an id, a bold title, or a label such as `Problem:`."""
    starts = []
    for line in page.prose(start, end):
        if BULLET.match(line.text):
            continue
        # The lines of a log need no blank line between them.
        if _is_log_line(line.text) or (
            _opens_an_entry(line.text) and _starts_a_paragraph(page, line, start)
        ):
            starts.append(line.number)
    return split_at(starts, end)


def _labelled_like_the_first(lines: list[Line]) -> list[int]:
    """If the first line has a label such as `Problem:`, each entry opens with the same one."""
    part = part_labelled(lines[0].text) if lines else ""
    if not part:
        return []
    return [line.number for line in lines if part_labelled(line.text) == part]


def _led_paragraphs(page: NotesPage, start: int, end: int) -> list[int]:
    """Where paragraphs start that open in bold or with a cross, and are no later part of an entry."""
    leads = []
    for line in page.prose(start, end):
        is_bold = BOLD_LEAD.match(line.text) and _starts_a_paragraph(page, line, start)
        if is_bold or line.text.startswith(_WRONG_WAY):
            leads.append(line)
    if starts := _labelled_like_the_first(leads):
        return starts
    return [number for number, text in leads if not (part_labelled(text) or _RIGHT_WAY.match(text))]


def _joined_bullets(page: NotesPage, start: int, end: int, group: str) -> list[Note]:
    """The bullets, where those that only continue an entry are joined to it."""
    found = bullets(page, start, end, group)
    lines = [Line(note.start, page.lines[note.start]) for note in found]
    if starts := _labelled_like_the_first(lines):
        return split_at(starts, end, group)
    if any(without_bullet(line.text).startswith(_WRONG_WAY) for line in lines):
        starts = [line.number for line in lines if not _RIGHT_WAY.match(line.text)]
        return split_at(starts, end, group)
    return found


def items(page: NotesPage, start: int, end: int, group: str = "") -> list[Note]:
    """The entries in some text, in whichever form comes first."""
    listed = _joined_bullets(page, start, end, group)
    led = split_at(_led_paragraphs(page, start, end), end, group)
    # A single bold line that ends with a colon only announces the list.
    if len(led) == 1 and len(listed) > 1 and page.lines[led[0].start].rstrip("* ").endswith(":"):
        led = []
    forms = [form for form in (led, listed, rows(page, start, end)) if form]
    return min(forms, key=lambda form: form[0].start, default=[])
