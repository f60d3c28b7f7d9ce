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
    r"|things that (?:\w+ ){0,2}(?:bites?|breaks?|go wrong|trips?)"
    r"|errores|lecciones|trampas|pièges|leçons|erreurs|fallstricke|stolper\w+|armadilhas|ошибки|грабли)\b"
    r"|^\W*(?:do not|don['’]t|never|avoid|warnings)\W*$"
    r"|踩坑|避坑|陷阱|教训|教訓|常见(?:问题|错误)|已知问题|落とし穴|ハマり|既知の問題|함정|실수|트러블슈팅"
)
# A heading that tells an agent to keep notes, and holds none.
_ABOUT_KEEPING = re.compile(
    r"(?i)\W*(?:record|captur|updat|writ|add|logg|document|maintain|sav)(?:e|ing)?\b"
)


def names_pitfalls(text: str) -> bool:
    return bool(_PITFALLS.search(text)) and not _ABOUT_KEEPING.match(text)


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


def _is_wanted(heading: Block, sections: Sequence[str]) -> bool:
    if sections:
        return any(name.lower() in heading.text.lower() for name in sections)
    return names_pitfalls(heading.text)


def _search(page: NotesPage, headings: list[Block], sections: Sequence[str]) -> Iterator[Note]:
    for heading in headings:
        if _is_wanted(heading, sections):
            yield from _within(page, heading)
        elif not sections and "Resolution" in page.parts(heading) and page.has_fields(heading):
            yield from page.entries_of(heading)  # a problem and its fix, whatever the heading
        else:
            yield from _search(page, page.children(heading), sections)


def _tells_of_another_file(page: NotesPage) -> bool:
    """A rule that has agents read or keep a log of lessons is named like one, and holds none."""
    paths = re.findall(r"[\w./-]+\.md\b", "\n".join(page.lines))
    return sum(names_pitfalls(re.sub("[-_]", " ", path)) for path in paths) >= 2


def entries(
    page: NotesPage, name: str, description: str, sections: Sequence[str] = ()
) -> list[Note]:
    """Those under headings that name pitfalls, or else under the `sections` that the user named.

    The file's name stands for a heading over all of it, and so does its description if it has no title.
    """
    tops = [heading for heading in page.headings if heading.level == 1]
    title = tops[0] if len(tops) == 1 else None
    if sections:
        return list(_search(page, page.outermost, sections))
    if title and _tells_of_another_file(page):
        return list(_search(page, page.children(title), ()))
    if not names_pitfalls(re.sub("[-_]", " ", name if title else f"{name} {description}")):
        return list(_search(page, page.outermost, ()))
    if title:
        return _within(page, title)
    lead = page.items(0, page.headings[0].line if page.headings else len(page.lines))
    topics = (heading for heading in page.outermost if not is_furniture(heading))
    return lead + [entry for heading in topics for entry in page.entries_of(heading)]


def left(page: NotesPage, taken: list[Note]) -> list[tuple[int, str]]:
    """The line and the heading of each section that gave no entry. The heading of all the page is empty."""

    def untouched(headings: list[Block]) -> Iterator[Block]:
        for heading in headings:
            is_touched = any(heading.line <= entry.start < page.end(heading) for entry in taken)
            is_title = heading.level == 1 and page.children(heading)
            if not (is_touched or is_title):
                yield heading
            elif not any(entry.heading is heading for entry in taken):
                yield from untouched(page.children(heading))

    found = [(heading.line, heading.text) for heading in untouched(page.outermost)]
    return found or ([] if taken or not "".join(page.lines).strip() else [(0, "")])
