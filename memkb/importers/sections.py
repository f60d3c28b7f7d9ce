"""Tell whether a section is one entry, or only groups several."""

import re

from memkb.importers import lists
from memkb.importers.page import Note, NotesPage
from memkb.importers.wording import (
    BULLET,
    is_furniture,
    is_placeholder,
    is_stamped,
    is_topic,
    label_of,
    part_labelled,
    without_bullet,
)
from memkb.util.markdown import Block

_NONE_YET = re.compile(
    r"(?i)\W*(?:no (?:\w+ )?(?:failures|errors|lessons|entries|issues|mistakes)(?: \w+)? (?:yet|so far|during|recorded)"
    r"|(?:none|nothing)(?: \w+)?(?: yet| so far)?\W*$|暂无)"
)
_TITLED_LESSON = re.compile(r"(?i)\*\*(?:lesson|mistake|gotcha|pitfall)[ #\d]*: [^*]+\*\*\s*$")
# A subheading over one side of an entry, such as "Wrong" or "Do this:".
_SIDE = re.compile(
    r"(?i)\W*(?:bad|good|wrong|right|(?:in)?correct|avoid|do|don['’]t|before|after)\W*|.{1,20}:"
)
_TO_DO = re.compile(r"\s*[-*+] \[ \]")


def is_empty(page: NotesPage, heading: Block) -> bool:
    """Does it say that there is nothing to tell yet, or hold only things to tick off?"""
    lines = page.prose_under(heading)
    if not lines or page.children(heading):
        return False
    return bool(_NONE_YET.match(lines[0].text)) or all(_TO_DO.match(line.text) for line in lines)


def is_topic_with_items(page: NotesPage, heading: Block) -> bool:
    """Is it a short heading right over a list, a table, or paragraphs that each have a title?"""
    items = lists.items(page, heading.end, page.own_end(heading))
    if not is_topic(heading) or len(items) < 2:
        return False
    has_a_lead = any(line.number < items[0].start for line in page.own_prose(heading))
    return not has_a_lead


def _is_bold_statement(line: str) -> bool:
    """Is it a bullet that opens with a sentence in bold, and not with a label?"""
    text = without_bullet(line)
    return bool(BULLET.match(line) and lists.BOLD_LEAD.match(text)) and not label_of(text)


def _is_a_list(page: NotesPage, heading: Block) -> bool:
    """Is the text under it a list of entries, as against one entry that is written as a list?"""
    lines = [line.text for line in page.own_prose(heading)]
    if not lines or any(part_labelled(line) for line in lines):
        return False
    outer = [line for line in lines if not line[0].isspace()]
    if len(outer) > 1 and all(map(_is_bold_statement, outer)) and not is_stamped(heading):
        return True
    # Numbers are left out, as they are the steps of one fix.
    return is_topic(heading) and all(line.startswith(("- ", "* ", "+ ")) for line in outer)


def _has_content(page: NotesPage, heading: Block) -> bool:
    if is_placeholder(heading.text) or is_empty(page, heading):
        return False
    # In a log, a heading may be all of its entry.
    return bool(page.prose_under(heading)) or (is_stamped(heading) and not page.children(heading))


def _titled_lessons(page: NotesPage, heading: Block) -> list[Note]:
    """The entries of a section that is made of lines such as `**Lesson: ...**` and their texts."""
    lines = page.prose_under(heading)
    titles = [line.number for line in lines if _TITLED_LESSON.match(line.text)]
    if not titles or page.children(heading):
        return []
    # A single title after other text is the moral of that text.
    if len(titles) == 1 and titles[0] != lines[0].number:
        return []
    return lists.split_at(titles, page.end(heading), heading.text)


def _is_laid_out_as_one(page: NotesPage, heading: Block) -> bool:
    if page.has_parts(heading):
        return True
    children = page.children(heading)
    if not children:
        return False
    return is_furniture(children[0]) or all(_SIDE.fullmatch(child.text) for child in children)


def _as_one_entry(page: NotesPage, heading: Block) -> Note:
    parent = page.parent(heading)
    # The page's title is no topic.
    group = parent.text if parent and parent.level > 1 else ""
    return Note(heading.line, page.end(heading), heading, group)


def entries_of(page: NotesPage, heading: Block) -> list[Note]:
    """The entries that a heading stands for: itself, or what it merely groups."""
    if not _has_content(page, heading):
        return []
    if titled := _titled_lessons(page, heading):
        return titled
    if _is_laid_out_as_one(page, heading):
        return [_as_one_entry(page, heading)]
    children = page.children(heading)
    if children and (is_topic(heading) or len(page.own_prose(heading)) < 2):
        found = []
        for child in children:
            found += entries_of(page, child)
        return found
    if _is_a_list(page, heading):
        return lists.bullets(page, heading.end, page.end(heading), heading.text)
    return [_as_one_entry(page, heading)]
