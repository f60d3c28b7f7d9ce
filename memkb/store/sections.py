"""Cut a reference file into the sections that are searched and recalled one by one."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from memkb.errors import FormatError
from memkb.util import markdown
from memkb.util.encoding import decode
from memkb.util.markdown import Block

_FULL_CHARS = 1200  # past this, a section ends at the next paragraph
_EXAMPLE_STARTS = ("`", " ", "\t")


class Section(NamedTuple):
    title: str
    text: str


def _title(path: str, blocks: list[Block]) -> str:
    """The file's first top heading, or else its name."""
    for block in blocks:
        if block.kind == "heading" and block.level == 1:
            return block.text
    return posixpath.basename(path).rpartition(".")[0]


def _paragraph_starts(lines: list[str], blocks: list[Block]) -> set[int]:
    """The numbers of the lines before which a long section may be cut."""
    starts = set()
    for number in range(1, len(lines)):
        # An example stays with its caption.
        if not lines[number - 1].strip() and not lines[number].startswith(_EXAMPLE_STARTS):
            starts.add(number)
    for block in blocks:
        if block.kind == "code":
            starts.difference_update(range(block.line, block.end))
    return starts


def _at_headings(path: str, lines: list[str], blocks: list[Block]) -> Iterator[tuple[str, range]]:
    """The title and the numbers of the lines before the first heading, and under each one."""
    file_title = _title(path, blocks)
    title = file_title
    start = 0
    for block in blocks:
        if block.kind != "heading":
            continue
        yield title, range(start, block.line)
        start = block.line + 1
        title = file_title if block.text == file_title else f"{file_title}: {block.text}"
    yield title, range(start, len(lines))


def _in_parts(lines: list[str], numbers: range, paragraph_starts: set[int]) -> Iterator[str]:
    """The text of some lines, cut at the next paragraph whenever a part is full."""
    part: list[str] = []
    size = 0
    for number in numbers:
        if size > _FULL_CHARS and number in paragraph_starts:
            yield "\n".join(part).strip()
            part = []
            size = 0
        part.append(lines[number])
        size += len(lines[number])
    yield "\n".join(part).strip()


def cut(path: str, data: bytes | OSError) -> list[Section]:
    """A file cut at its headings, and long sections again between paragraphs."""
    if isinstance(data, OSError):
        raise FormatError(f"it cannot be read: {data.strerror}")
    _, body = markdown.split_front(decode(data))
    lines = body.split("\n")
    blocks = markdown.blocks(body)
    paragraph_starts = _paragraph_starts(lines, blocks)
    sections = []
    for title, numbers in _at_headings(path, lines, blocks):
        for text in _in_parts(lines, numbers, paragraph_starts):
            if text:
                sections.append(Section(title, text))
    return sections
