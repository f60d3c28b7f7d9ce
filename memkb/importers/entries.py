"""Find the entries in a Markdown notes file: one page, or a log of headings or of bullets."""

import re
from dataclasses import dataclass

from memkb.lesson.formats import part_of
from memkb.util import markdown
from memkb.util.markdown import Block
from memkb.util.text import find_date

LABEL = re.compile(
    r"(?:[-*+] +)?(?:\*\*|__)(?P<a>[^*_\n:：]{1,40})(?:[:：](?:\*\*|__)|(?:\*\*|__) ?[:：])"
    r"|(?:[-*+] +)?(?P<b>[A-Za-z][A-Za-z ]{1,24}):(?= |$)"
)
_BULLET = re.compile(r"(?:[-*+]|\d+[.)]) +\S")
_ID = re.compile(
    r"\b[A-Za-z]{1,8}-\d{3,}|^\W*(?:[A-Z]{1,3}\d+(?=[:.)]| [-–—])"
    r"|(?i:lesson|entry|failure|mistake|error|learning) ?#?\d+\b)"
)
_PLACEHOLDER = re.compile(
    r"YYYY|^\W*(?:TITLE|<[^<>]*>|\[(?i:[\w ]*(?:title|summary|description))\]|\{\{.*\}\})\W*$"
)
_FOOTER = re.compile(
    r"\n\n---+\s+([*_])[^*_\n]+\1\s*$"
)  # a last aside under a rule, in any language
_LOG_NAME = re.compile(
    r"(?i)\b(?:lessons|learnings|mistakes|failures|errors|gotchas|pitfalls|patterns|notes|known issues"
    r"|troubleshooting|til|faq|tips|claude|agents|memory|log|journal|lecciones|errores|erreurs|fehler)\b|教训|教訓|经验|經驗|日志|记录|失敗"
)
# Headings that belong to one entry, or to the file, and are never an entry themselves.
_FURNITURE = re.compile(
    r"(?i)(?:(?:table of )?contents|index|summary|overview|purpose|about(?: this.*)?|how to use.*|usage|legend|status"
    r"|(?:(?:entry|failure|lesson|learning|log|file|usage|new) )*(?:format|template|instructions.*"
    r"|metrics|statistics)|timeline|action items|metadata|references?|related.*|see also"
    r"|key (?:files|learnings|takeaways)|takeaways?|what i learned|impact|verification|examples?|notes|tl ?dr)"
)


@dataclass(frozen=True)
class Entry:
    """Lines count from 0; `end` is exclusive. An entry without a heading is a bullet or a page."""

    start: int
    end: int
    heading: Block | None = None
    group: str = ""  # the heading that it is filed under
    columns: str = ""  # the header, if it is a row of a table


def is_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.search(text)) and not find_date(text)


def _bare(heading: Block) -> str:
    return re.sub(r"\(.*\)|[^\w ]", "", heading.text).strip()


def _is_furniture(heading: Block) -> bool:
    return bool(part_of(heading.text) or _FURNITURE.fullmatch(_bare(heading)))


class Page:
    """A notes file after its front matter."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        blocks = markdown.blocks(text)
        self.headings = [block for block in blocks if block.kind == "heading"]
        self.code = {n for b in blocks if b.kind == "code" for n in range(b.line, b.end)}
        self._comments = {
            n for b in blocks if b.text.lstrip().startswith("<!--") for n in range(b.line, b.end)
        }
        if _FOOTER.search(text[-500:]):
            self._comments.add(text.rstrip().count("\n"))
        self._end: dict[int, int] = {}
        self._children: dict[int, list[Block]] = {heading.line: [] for heading in self.headings}
        self._parent: dict[int, Block] = {}
        above: list[Block] = []
        for heading in self.headings:
            while above and above[-1].level >= heading.level:
                self._end[above.pop().line] = heading.line
            if above:
                self._children[above[-1].line].append(heading)
                self._parent[heading.line] = above[-1]
            above.append(heading)

    def end(self, heading: Block) -> int:
        return self._end.get(heading.line, len(self.lines))

    def prose(self, start: int, end: int) -> list[tuple[int, str]]:
        """The lines that say something: no code, comments, rules, headings, tables or "none yet"."""
        lines = (
            (n, self.lines[n])
            for n in range(start, end)
            if n not in self.code and n not in self._comments
        )
        return [
            (n, line)
            for n, line in lines
            if re.search(r"\w", line)
            and not re.match(r"#+ |\||[_*(]+(?:No|None|Empty|Add)\b", line)
        ]

    def _own(self, heading: Block) -> list[tuple[int, str]]:
        children = self._children[heading.line]
        return self.prose(heading.end, children[0].line if children else self.end(heading))

    def _has_fields(self, heading: Block) -> bool:
        labels = (
            found["a"] or found["b"]
            for _, line in self._own(heading)
            if (found := LABEL.match(line))
        )
        names = [*labels, *(child.text for child in self._children[heading.line])]
        return len({part for name in names if (part := part_of(name))}) >= 2

    def _is_stamped(self, heading: Block) -> bool:
        return bool(find_date(heading.text) or _ID.search(heading.text)) and not _is_furniture(
            heading
        )

    def _bullets(self, start: int, end: int, group: str = "") -> list[Entry]:
        starts = [n for n, line in self.prose(start, end) if _BULLET.match(line)]
        return [
            Entry(a, b, group=group)
            for a, b in zip(starts, [*starts[1:], end], strict=False)
            if not is_placeholder(self.lines[a][2:])
        ]

    def _paragraphs(self, start: int) -> list[Entry]:
        """Entries that open with a date, a bold title, or a label such as `Problem:`."""
        openers = [
            n
            for n, line in self.prose(start, len(self.lines))
            if (n == start or not self.lines[n - 1].strip())
            and not _BULLET.match(line)
            and (
                find_date(line[:24])
                or re.fullmatch(r"\*\*[^*]+[^:]\*\*", line.strip())
                or part_of(line.partition(":")[0]) == "Context"
            )
        ]
        return [Entry(a, b) for a, b in zip(openers, [*openers[1:], len(self.lines)], strict=False)]

    def _rows(self) -> list[Entry]:
        """The rows of a table whose columns are parts of a lesson."""
        rows = [
            n for n, line in enumerate(self.lines) if line.startswith("|") and n not in self.code
        ]
        header = self.lines[rows[0]] if rows else ""
        is_log = sum(bool(part_of(cell)) for cell in header.split("|")) > 1
        return [Entry(n, n + 1, columns=header) for n in rows[2:] if is_log]

    def _under(self, heading: Block) -> list[Entry]:
        """The entries that a heading stands for: itself, or what it merely groups."""
        own, children = self._own(heading), self._children[heading.line]
        filled = self.prose(heading.end, self.end(heading))
        if is_placeholder(heading.text) or not (
            filled or (self._is_stamped(heading) and not children)
        ):
            return []
        parent = self._parent.get(heading.line)
        whole = [
            Entry(
                heading.line,
                self.end(heading),
                heading,
                parent.text if parent and parent.level > 1 else "",
            )
        ]
        if self._has_fields(heading) or (children and all(map(_is_furniture, children[:1]))):
            return whole
        topic = re.sub(r"[\d\W]+", " ", heading.text).split()
        brief = len(topic) <= (3 if heading.text.isascii() else 1) and not _ID.search(heading.text)
        if children and (brief or len(own) < 2):
            return [entry for child in children for entry in self._under(child)]
        listed = bool(own) and all(
            line[0] in " \t" or line[:2] in ("- ", "* ", "+ ") for _, line in own
        )
        if (
            brief
            and listed
            and not any(LABEL.match(line) and part_of(line.partition(":")[0]) for _, line in own)
        ):
            return self._bullets(heading.end, self.end(heading), heading.text)
        return whole

    def entries(self, file_name: str, has_front_matter: bool) -> list[Entry] | None:
        """The entries of a log, or None if the page is one entry."""
        tops = [heading for heading in self.headings if heading.level == 1]
        title = (
            tops[0]
            if len(tops) == 1
            or (tops and not self._is_stamped(tops[0]) and not self._has_fields(tops[0]))
            else None
        )
        rest = [heading for heading in self.headings if heading is not title]
        level = min((heading.level for heading in rest), default=0)
        outer = [heading for heading in rest if heading.level == level]
        name = title.text if title else file_name.rpartition(".")[0].replace("_", " ")
        named_log = bool(_LOG_NAME.search(name)) and (
            len(name.split()) <= 5
            or "learned" in name.lower()
            or bool(_LOG_NAME.fullmatch(file_name.rpartition(".")[0]))
        )
        stamped = [heading for heading in rest if self._is_stamped(heading)]
        fielded = [
            heading for heading in rest if self._has_fields(heading) and not _is_furniture(heading)
        ]
        parts = {part_of(heading.text) for heading in outer} - {""}
        if len(parts) >= 2 or (parts and not named_log and not set(stamped) & set(outer)):
            return None
        several = len(stamped) > 1 and (named_log or stamped[0] in outer)
        if has_front_matter and not (several or (_LOG_NAME.fullmatch(name) and len(outer) > 1)):
            return None
        if not (
            named_log or len(fielded) > 1 or (stamped and (len(stamped) > 1 or stamped[0] in outer))
        ):
            return None if title or not fielded else self._under(fielded[0])
        marked = stamped + [
            h for h in rest if stamped and h.level == stamped[0].level and not _is_furniture(h)
        ]
        chosen = (
            sorted(set(marked), key=lambda h: h.line)
            if stamped
            else [
                h
                for h in outer
                if not _is_furniture(h) or any(map(self._has_fields, self._children[h.line]))
            ]
        )
        found: list[Entry] = []
        for heading in chosen:
            if not found or heading.line >= found[-1].end:
                found += self._under(heading)
        start = title.end if title else 0
        if rest and (found or not any(map(_is_furniture, outer))):
            all_bullets = any(entry.heading is None for entry in found)
            return self._bullets(start, rest[0].line) * all_bullets + found
        if title and self._has_fields(title):
            return None
        holder = next((h for h in outer if part_of(h.text) or _LOG_NAME.search(h.text)), None)
        if holder:
            return self._bullets(holder.end, self.end(holder))
        described = any(
            n in self.code or n in self._comments for n in range(start, len(self.lines))
        ) and "YYYY" in "\n".join(self.lines)
        if described or rest:
            return []
        return self._paragraphs(start) or self._bullets(start, len(self.lines)) or self._rows()
