"""The parts of a lesson's body, such as Failed and Root cause: finding them, and setting one."""

import re
from typing import NamedTuple

from memkb.util import markdown
from memkb.util.text import one_line

# The headings and labels under which people write each part of a lesson.
PARTS = {
    "Failed": "failed|failed command|failing command|failed approach|what didn'?t work",
    "Error": "errors?|error (?:message|output)s?|symptoms?|observed (?:symptoms?|behaviou?r)|错误|錯誤",
    "Worked": "worked|working command|what worked",
    "Context": (
        "context|what(?: happened)?|problem(?: statement| description)?|mistake|issue|background|details"
        "|situation|情况|情況"
    ),
    "Root cause": "(?:root )?causes?(?: analysis)?|why(?: it happened)?|trigger|根因|原因",
    "Resolution": (
        "resolution|(?:the |working )?(?:fix|solution)|correct approach|suggested (?:fix|action)"
        "|workaround|guidance|解法|解决(?:方案)?"
    ),
    "Prevention": (
        "prevention(?: strateg(?:y|ies))?|rule(?: going forward)?|lessons?(?: learned)?|how to avoid|教训|教訓"
    ),
}
HEADING = ""  # the key under which `sections` gives the body's own title
_LABEL_CHARS = 80
_LABEL_NOISE = r"\(.*\)|[^\w' ]"  # all but the words of `**Fix (verified):**`

# What `gist` reads of a text, and keeps of its first paragraph and of what that leads up to.
_SEARCHED_CHARS = 5000
_GIST_CHARS = 200
_SEQUEL_CHARS = 100
_HEADING_OR_COMMENT = r"(?ms)^#+ [^\n]*$|<!--.*?-->"
_FENCE = r"^ *(?:`{3,}|~{3,})"
_CODE_OR_PARAGRAPH = (
    rf"(?ms){_FENCE}[^\n]*\n(?P<code>.*?){_FENCE}"
    r"|^(?P<prose>[^\n]*\w.*?)(?=\n\s*\n|\n *```|\Z)"  # up to an empty line or a fence
)


class Part(NamedTuple):
    """What stands under one heading."""

    text: str
    code: list[str]  # the code blocks in that text, without their fences


def part_of(label: str) -> str:
    """The part of a lesson that a heading or label names, or nothing."""
    words = re.sub(_LABEL_NOISE, "", label[:_LABEL_CHARS]).strip().lower()
    for name, labels in PARTS.items():
        if re.fullmatch(labels, words):
            return name
    return ""


def sections(body: str) -> dict[str, Part]:
    """The known parts of a body, by their names. Of two with one name, the first counts."""
    lines = body.split("\n")
    blocks = markdown.blocks(body)
    code = [block for block in blocks if block.kind == "code"]
    headings = [(block, part_of(block.text)) for block in blocks if block.kind == "heading"]
    found = {}
    for at, (heading, name) in enumerate(headings):
        if name and name not in found:
            end = _end_of(heading, headings[at + 1 :]) or len(lines)
            own_code = [block.text for block in code if heading.line < block.line < end]
            found[name] = Part("\n".join(lines[heading.end : end]).strip(), own_code)
    titles = (heading.text for heading, name in headings if heading.level == 1 or not name)
    found[HEADING] = Part(next(titles, ""), [])
    return found


def _end_of(heading: markdown.Block, later: list[tuple[markdown.Block, str]]) -> int | None:
    """The line of the heading that ends a part. A subheading does so only if it names another."""
    for other, name in later:
        if name or other.level <= heading.level:
            return other.line
    return None


def part(parts: dict[str, Part], name: str) -> Part:
    """One of some `sections`, which is empty if the lesson lacks it."""
    return parts.get(name) or Part("", [])


def with_section(text: str, name: str, content: str) -> str:
    """A lesson with one part set or, with no content, dropped."""
    front, body = markdown.split_front(text)
    old = part(sections(body), name).text
    heading = old and re.search(rf"(?m)^#+ [^\n]*\n\s*(?={re.escape(old)})", body)
    if heading and content:
        body = body[: heading.end()] + content + body[heading.end() + len(old) :]
    elif heading:
        body = body[: heading.start()] + body[heading.end() + len(old) :].lstrip("\n")
    elif content:
        body = _with_new_section(body, name, content)
    return f"---\n{front}---\n{body}"


def _with_new_section(body: str, name: str, content: str) -> str:
    """The root cause and the source stay last, in that order."""
    later = "Source" if name == "Root cause" else "Root cause|Source"
    following = re.search(rf"\n## (?:{later})\n", body)
    at = following.start() if following else len(body)
    return f"{body[:at].rstrip()}\n\n## {name}\n\n{content}\n{body[at:]}"


def gist(text: str) -> str:
    """The first paragraph as one line, with the short command or list that it leads up to."""
    text = re.sub(_HEADING_OR_COMMENT, "", text[:_SEARCHED_CHARS])
    pieces = re.finditer(_CODE_OR_PARAGRAPH, text)
    for piece in pieces:
        if piece["prose"]:
            first = one_line(piece["prose"].strip().removeprefix("- "), _GIST_CHARS)
            if first.rstrip("*").endswith(":"):
                return f"{first} {_sequel(next(pieces, None)) or 'see the lesson.'}"
            return first
    return ""


def _sequel(piece: re.Match[str] | None) -> str:
    """What follows a paragraph that ends in a colon, if it can be given on one line."""
    if piece is None:
        return ""
    if piece["prose"]:
        return one_line(piece["prose"], _SEQUEL_CHARS)
    command = piece["code"].strip()
    if command and "\n" not in command and len(piece["code"]) < _SEQUEL_CHARS:
        return markdown.code(command)
    return ""
