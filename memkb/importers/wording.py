"""What the words of one line or heading say of its role in someone's notes."""

import re
from typing import NamedTuple

from memkb.lesson.parts import part_of
from memkb.util.dates import find_date
from memkb.util.markdown import Block

BULLET = re.compile(r"(?:[-*+]|\d+[.)]) +(?=\S)")
# `**Fix:**`, `**Fix**:` or `Fix:`, perhaps after a bullet.
_LABEL = re.compile(
    r"(?:[-*+] +)?(?:\*\*|__)(?P<bold>[^*_\n:：]{1,40})(?:[:：](?:\*\*|__)|(?:\*\*|__) ?[:：])"
    r"|(?:[-*+] +)?(?P<plain>[A-Za-z][A-Za-z ]{1,24}):(?= |$)"
)
# The id of an entry, such as `LRN-001`, `F3:` or `Lesson #2`.
ID = re.compile(
    r"\b[A-Za-z]{1,8}-\d{3,}|^\W*(?:[A-Z]{1,3}\d+(?=[:.)]| [-–—])"
    r"|(?i:lesson|entry|failure|mistake|error|learning) ?#?\d+\b)"
)
# What a template has where an entry would have its date or its title.
_PLACEHOLDER = re.compile(
    r"YYYY|^\W*(?:TITLE|<[^<>]*>|\[(?i:[\w ]*(?:title|summary|description))\]|\{\{.*\}\})\W*$"
)
# Headings that belong to one entry, or to the file, and are never an entry themselves.
_FURNITURE = re.compile(
    r"(?i)(?:(?:table of )?contents|index|summary|overview|purpose|about(?: this.*)?|how to use.*|usage|legend|status"
    r"|(?:(?:entry|failure|lesson|learning|log|file|usage|new) )*(?:format|template|instructions.*"
    r"|metrics|statistics)|timeline|action items|metadata|references?|related.*|see also"
    r"|key (?:files|learnings|takeaways)|takeaways?|what i learned|impact|verification|examples?|notes|tl ?dr"
    r"|(?:when|how) to (?:add|update|write|record|log)\b.*|relationship to.*|where .* lives?"
    r"|quick reference|(?:[\w-]+ ){0,3}checklist"
    r"|\w{0,4}(?:格式|模板|说明|說明|索引|目录)\w{0,4}|テンプレート|フォーマット|formato|plantilla|шаблон|формат)"
)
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
_TOPIC_WORDS = 3  # a heading of at most so many words names a topic, and states no lesson


class Label(NamedTuple):
    """The label that opens a line, and the text after it."""

    name: str
    value: str
    is_bold: bool


def label_of(line: str) -> Label | None:
    found = _LABEL.match(line)
    if not found:
        return None
    name = found["bold"] or found["plain"]
    return Label(name.strip(), line[found.end() :].strip(), is_bold=bool(found["bold"]))


def part_labelled(line: str) -> str:
    """The part of a lesson that a line's label names, as `**Fix:**` does, or nothing."""
    label = label_of(line)
    if not label:
        return ""
    return part_of(label.name)


def without_bullet(line: str) -> str:
    bullet = BULLET.match(line)
    if not bullet:
        return line
    return line[bullet.end() :]


def is_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.search(text)) and not find_date(text)


def is_furniture(heading: Block) -> bool:
    """Does it head a part of an entry or of the file, such as "Root cause" or "Contents"?"""
    bare = re.sub(r"\(.*\)|[^\w ]", "", heading.text).strip()
    return bool(part_of(heading.text) or _FURNITURE.fullmatch(bare))


def is_stamped(heading: Block) -> bool:
    """Does it have a date or an id, as the entries of a log do?"""
    return bool(find_date(heading.text) or ID.search(heading.text)) and not is_furniture(heading)


def is_topic(heading: Block) -> bool:
    """Does it only name a subject, such as "Docker"? Numbers and asides in brackets do not count."""
    if ID.search(heading.text):
        return False
    words = re.sub(r"\(.*\)|[^\w(]+|\d+|\(", " ", heading.text).split()
    # In a script without spaces, even two words may make a whole sentence.
    if not heading.text.isascii():
        return len(words) <= 1
    return len(words) <= _TOPIC_WORDS


def names_pitfalls(text: str) -> bool:
    """Does a heading, or a file's name, say that pitfalls follow?"""
    if _ABOUT_KEEPING.match(text) or _PART_OF_A_PRODUCT.search(text):
        return False
    return bool(_PITFALLS.search(text))
