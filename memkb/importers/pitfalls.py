"""Find the pitfalls in a file that is mostly about other things, such as AGENTS.md."""

import re
from collections.abc import Iterator, Sequence

from memkb.importers import lists
from memkb.importers.page import Note, NotesPage
from memkb.importers.sections import entries_of, is_empty, is_topic_with_items
from memkb.importers.wording import BULLET, is_furniture, names_pitfalls
from memkb.lesson.parts import part_of
from memkb.util.markdown import Block

# A short line that stands over a list as a heading would, such as `**Common pitfalls:**`.
_LIST_LABEL = re.compile(r"\*\*[^*]{1,40}\*\*:?|\w[^.:]{1,40}:")
# Labels such as "Avoid" or "Don't" are mostly about style, so a label needs a plainer word than a heading.
_PLAINLY_PITFALLS = re.compile(
    r"(?i)\b(?:pitfalls|gotchas|footguns|mistakes|lessons learn(?:ed|t)|known issues)\b"
)
_OPENING_WORDS = 3  # of a description, within which it names its main subject


def _as_words(file_name: str) -> str:
    return re.sub("[-_]", " ", file_name)


def _whole_section(page: NotesPage, heading: Block) -> list[Note]:
    return [Note(heading.line, page.end(heading), heading)]


def _is_only_code(page: NotesPage, heading: Block) -> bool:
    has_code = not page.code.isdisjoint(range(heading.end, page.end(heading)))
    return has_code and not page.prose_under(heading)


def _is_one_text(page: NotesPage, heading: Block) -> bool:
    """Is a section plain text that tells of one pitfall, and more than a pointer to another file?"""
    lines = page.prose_under(heading)
    if not lines or page.children(heading) or any(BULLET.match(line.text) for line in lines):
        return False
    return len(lines) > 1 or not re.search(r"\.mdc?\b", lines[0].text)


def _under_child(page: NotesPage, child: Block, parent_has_items: bool) -> list[Note]:
    if names_pitfalls(child.text) or is_topic_with_items(page, child):
        return _within(page, child)
    if is_furniture(child):
        return []
    if found := entries_of(page, child):
        return found
    # A problem may be the heading, and a command all of its fix. After a list, it is an example.
    if _is_only_code(page, child) and not parent_has_items:
        return _whole_section(page, child)
    return []


def _within(page: NotesPage, heading: Block) -> list[Note]:
    """The entries of a section, all of which is pitfalls."""
    if is_empty(page, heading):
        return []
    children = page.children(heading)
    if children and part_of(children[0].text) and page.has_parts(heading):
        return _whole_section(page, heading)
    own_items = lists.items(page, heading.end, page.own_end(heading))
    found = list(own_items)
    for child in children:
        found += _under_child(page, child, bool(own_items))
    if not found and _is_one_text(page, heading):
        return _whole_section(page, heading)
    return found


def _is_wanted(heading: str, sections: Sequence[str]) -> bool:
    if sections:
        return any(name.lower() in heading.lower() for name in sections)
    return names_pitfalls(heading)


def _end_of_list(page: NotesPage, start: int, end: int) -> int:
    for line in page.prose(start, end):
        if not (BULLET.match(line.text) or line.text[0].isspace()):
            return line.number
    return end


def _under_labels(page: NotesPage, start: int, end: int, sections: Sequence[str]) -> list[Note]:
    """The items of each list whose label names pitfalls, or one of the `sections`."""
    found = []
    for number, text in page.prose(start, end):
        if not _LIST_LABEL.fullmatch(text.rstrip()):
            continue
        if _is_wanted(text, sections) and (sections or _PLAINLY_PITFALLS.search(text)):
            found += lists.items(page, number + 1, _end_of_list(page, number + 1, end))
    return found


def _search(page: NotesPage, headings: list[Block], sections: Sequence[str]) -> Iterator[Note]:
    for heading in headings:
        if _is_wanted(heading.text, sections):
            yield from _within(page, heading)
        elif not sections and "Resolution" in page.parts(heading) and page.has_parts(heading):
            # A problem with its fix is a pitfall, whatever its heading says.
            yield from entries_of(page, heading)
        else:
            yield from _under_labels(page, heading.end, page.own_end(heading), sections)
            yield from _search(page, page.children(heading), sections)


def _search_page(page: NotesPage, sections: Sequence[str]) -> list[Note]:
    lead = _under_labels(page, 0, page.end_of_lead, sections)
    return [*lead, *_search(page, page.outermost, sections)]


def _tells_of_another_file(page: NotesPage) -> bool:
    """Is it a rule that has agents read or keep a log of lessons, and so names one again and again?"""
    paths = re.findall(r"[\w./-]+\.md\b", "\n".join(page.lines))
    return sum(names_pitfalls(_as_words(path)) for path in paths) >= 2


def _of_titled_page(page: NotesPage, title: Block, name: str, description: str) -> list[Note]:
    # Such a rule is named like a log of lessons, and holds none.
    if _tells_of_another_file(page):
        return list(_search(page, page.children(title), ()))
    # Only the opening counts, as the rest of a description lists side topics.
    opening = " ".join(description.split()[:_OPENING_WORDS])
    if names_pitfalls(_as_words(f"{name} {opening}")):
        return _within(page, title)
    return _search_page(page, ())


def entries(
    page: NotesPage, name: str, description: str, sections: Sequence[str] = ()
) -> list[Note]:
    """The entries under headings that name pitfalls, or else under the `sections` that the user named.

    The file's name stands for a heading over all of it, and so does its description.
    """
    if sections:
        return _search_page(page, sections)
    if len(page.top_headings) == 1:
        return _of_titled_page(page, page.top_headings[0], name, description)
    if not names_pitfalls(_as_words(f"{name} {description}")):
        return _search_page(page, ())
    found = lists.items(page, 0, page.end_of_lead)
    for heading in page.outermost:
        if not is_furniture(heading):
            found += entries_of(page, heading)
    return found


def _has_untaken_list(page: NotesPage, title: Block, taken: list[Note]) -> bool:
    end = page.own_end(title)
    if any(note.start < end for note in taken):
        return False
    return bool(lists.bullets(page, title.end, end))


def _untouched(page: NotesPage, headings: list[Block], taken: list[Note]) -> Iterator[Block]:
    """The outermost of some sections that gave no entry."""
    for heading in headings:
        if any(note.heading is heading for note in taken):
            continue
        is_touched = any(heading.line <= note.start < page.end(heading) for note in taken)
        # The sections under a title say more than the title would.
        is_title = heading.level == 1 and page.children(heading)
        if not (is_touched or is_title):
            yield heading
            continue
        if is_title and _has_untaken_list(page, heading, taken):
            yield heading
        yield from _untouched(page, page.children(heading), taken)


def left(page: NotesPage, taken: list[Note]) -> list[tuple[int, str]]:
    """The line and the heading of each section that gave no entry. All of the page has an empty one."""
    found = [(heading.line, heading.text) for heading in _untouched(page, page.outermost, taken)]
    has_text = any(line.strip() for line in page.lines)
    if has_text and not (found or taken):
        return [(0, "")]
    return found
