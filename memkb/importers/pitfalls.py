"""Find the pitfalls in a file that is mostly about other things, such as AGENTS.md."""

import re
from collections.abc import Iterator, Sequence

from memkb.importers.page import BULLET, Note, NotesPage, is_furniture
from memkb.lesson.formats import part_of
from memkb.util.markdown import Block

_PITFALLS = re.compile(
    r"(?i)\b(?:pitfalls?|gotch[ay]a?s?|caveats?|quirks|foot-? ?guns?|traps|landmines|mistakes|lessons"
    r"|learnings|learned|learnt|surprises|workarounds|troubleshooting|anti-? ?patterns|don['’]?ts|non-obvious"
    r"|(?:sharp|rough) edges|failure (?:modes|log|patterns)|watch[ -]?outs?|not to do|to avoid|never do"
    r"|(?:known|common|notable|frequent|recurring|past)\b[\w ]{0,20} (?:issues?|problems|bugs|errors|failures)"
    r"|known\b[\w ]{0,20} limitations"
    r"|things that (?:\w+ ){0,2}(?:bites?|breaks?|go wrong|trips?)"
    r"|errores|lecciones|trampas|pièges|leçons|erreurs|fallstricke|stolper\w+|armadilhas|ошибки|грабли)\b"
    r"|^\W*(?:do not|don['’]t|never|avoid|warnings)\W*$"
    r"|坑|陷阱|教训|教訓|常见(?:问题|错误)|已知问题|落とし穴|ハマり|既知の問題|함정|실수|트러블슈팅"
)
# A heading that tells an agent to keep notes, and holds none.
_ABOUT_KEEPING = re.compile(
    r"(?i)\W*(?:record|captur|document)(?:e|ing)?\b"
    r"|\W*(?:updat|writ|add|logg?|maintain|sav)(?:e|ing)? (?:\w+ ){0,2}(?:lessons|learnings)\b"
)
# In a project that teaches, lessons are a part of the product.
_PART_OF_A_PRODUCT = re.compile(
    r"(?i)\blessons (?:api|endpoints?|table|schema|models?|module|pages?|screen|routes?|service)\b"
)
# A short line that stands over a list as a heading would, such as `**Common pitfalls:**`.
_LIST_LABEL = re.compile(r"\*\*[^*]{1,40}\*\*:?|\w[^.:]{1,40}:")
# Labels such as "Avoid" or "Don't" are mostly about style, so a label needs a plainer word than a heading.
_PLAINLY_PITFALLS = re.compile(
    r"(?i)\b(?:pitfalls|gotchas|footguns|mistakes|lessons learn(?:ed|t)|known issues)\b"
)
_OPENING_WORDS = 3  # of a description, within which it names its main subject


def names_pitfalls(text: str) -> bool:
    if _ABOUT_KEEPING.match(text) or _PART_OF_A_PRODUCT.search(text):
        return False
    return bool(_PITFALLS.search(text))


def _within(page: NotesPage, heading: Block) -> list[Note]:
    """The entries of a section, all of which is pitfalls."""
    found = page.items(heading.end, page.own_end(heading))
    children, has_own_items = page.children(heading), bool(found)
    if page.is_empty(heading):
        return []
    if children and part_of(children[0].text) and page.has_fields(heading):
        return [Note(heading.line, page.end(heading), heading)]
    for child in children:
        if names_pitfalls(child.text) or page.is_topic_with_items(child):
            found += _within(page, child)
        elif not is_furniture(child):
            found += page.entries_of(child) or ([] if has_own_items else _only_code(page, child))
    text = page.prose(heading.end, page.end(heading))
    if found or children or any(BULLET.match(line) for _, line in text):
        return found
    if not text or (len(text) == 1 and re.search(r"\.mdc?\b", text[0][1])):
        return []  # it only points to another file
    return [Note(heading.line, page.end(heading), heading)]


def _only_code(page: NotesPage, heading: Block) -> list[Note]:
    """A problem as the heading, and a command as all of its fix."""
    end = page.end(heading)
    has_code = any(n in page.code for n in range(heading.end, end))
    return (
        [Note(heading.line, end, heading)] if has_code and not page.prose(heading.end, end) else []
    )


def _is_wanted(heading: str, sections: Sequence[str]) -> bool:
    if sections:
        return any(name.lower() in heading.lower() for name in sections)
    return names_pitfalls(heading)


def _end_of_list(page: NotesPage, start: int, end: int) -> int:
    for number, line in page.prose(start, end):
        if not (BULLET.match(line) or line[0].isspace()):
            return number
    return end


def _under_labels(page: NotesPage, start: int, end: int, sections: Sequence[str]) -> list[Note]:
    """The items of each list whose label names pitfalls, or one of the `sections`."""
    found = []
    for number, line in page.prose(start, end):
        if not _LIST_LABEL.fullmatch(line.rstrip()):
            continue
        if _is_wanted(line, sections) and (sections or _PLAINLY_PITFALLS.search(line)):
            found += page.items(number + 1, _end_of_list(page, number + 1, end))
    return found


def _search(page: NotesPage, headings: list[Block], sections: Sequence[str]) -> Iterator[Note]:
    for heading in headings:
        if _is_wanted(heading.text, sections):
            yield from _within(page, heading)
        elif not sections and "Resolution" in page.parts(heading) and page.has_fields(heading):
            yield from page.entries_of(heading)  # a problem and its fix, whatever the heading
        else:
            yield from _under_labels(page, heading.end, page.own_end(heading), sections)
            yield from _search(page, page.children(heading), sections)


def _search_page(page: NotesPage, sections: Sequence[str]) -> list[Note]:
    lead = _under_labels(page, 0, page.end_of_lead, sections)
    return [*lead, *_search(page, page.outermost, sections)]


def _tells_of_another_file(page: NotesPage) -> bool:
    """A rule that has agents read or keep a log of lessons is named like one, and holds none."""
    paths = re.findall(r"[\w./-]+\.md\b", "\n".join(page.lines))
    return sum(names_pitfalls(re.sub("[-_]", " ", path)) for path in paths) >= 2


def entries(
    page: NotesPage, name: str, description: str, sections: Sequence[str] = ()
) -> list[Note]:
    """Those under headings that name pitfalls, or else under the `sections` that the user named.

    The file's name stands for a heading over all of it, and so does its description. Where it
    has a title, only the description's opening counts, as the rest lists side topics.
    """
    tops = [heading for heading in page.headings if heading.level == 1]
    title = tops[0] if len(tops) == 1 else None
    if sections:
        return _search_page(page, sections)
    if title and _tells_of_another_file(page):
        return list(_search(page, page.children(title), ()))
    if title:
        description = " ".join(description.split()[:_OPENING_WORDS])
    if not names_pitfalls(re.sub("[-_]", " ", f"{name} {description}")):
        return _search_page(page, ())
    if title:
        return _within(page, title)
    lead = page.items(0, page.end_of_lead)
    topics = (heading for heading in page.outermost if not is_furniture(heading))
    return lead + [entry for heading in topics for entry in page.entries_of(heading)]


def left(page: NotesPage, taken: list[Note]) -> list[tuple[int, str]]:
    """The line and the heading of each section that gave no entry. The heading of all the page is empty."""

    def has_untaken_list(title: Block) -> bool:
        items = page.bullets(title.end, page.own_end(title))
        return bool(items) and not any(entry.start < page.own_end(title) for entry in taken)

    def untouched(headings: list[Block]) -> Iterator[Block]:
        for heading in headings:
            is_touched = any(heading.line <= entry.start < page.end(heading) for entry in taken)
            is_title = heading.level == 1 and page.children(heading)
            if not (is_touched or is_title):
                yield heading
            elif not any(entry.heading is heading for entry in taken):
                if is_title and has_untaken_list(heading):
                    yield heading
                yield from untouched(page.children(heading))

    found = [(heading.line, heading.text) for heading in untouched(page.outermost)]
    return found or ([] if taken or not "".join(page.lines).strip() else [(0, "")])
