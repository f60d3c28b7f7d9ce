"""A Markdown notes file as an outline: its headings, and the items in the text under each."""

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
BULLET = re.compile(r"(?:[-*+]|\d+[.)]) +(?=\S)")
_ID = re.compile(
    r"\b[A-Za-z]{1,8}-\d{3,}|^\W*(?:[A-Z]{1,3}\d+(?=[:.)]| [-–—])"
    r"|(?i:lesson|entry|failure|mistake|error|learning) ?#?\d+\b)"
)
_PLACEHOLDER = re.compile(
    r"YYYY|^\W*(?:TITLE|<[^<>]*>|\[(?i:[\w ]*(?:title|summary|description))\]|\{\{.*\}\})\W*$"
)
# A last aside under a rule, in any language.
_FOOTER = re.compile(r"\n\n---+\s+([*_])[^*_\n]+\1\s*$")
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
_SAYS_NOTHING = re.compile(
    r"#+ |\||[_*(]+(?i:No|None|Empty|Add|To be)\b[^*]*\**\W*$|\[[^\]\d]{8,}\]\s*$|(?:TBD|TODO)\W*$"
)
# A line of an index: a link or a path to another note, and perhaps what it is about.
_POINTER = re.compile(
    r"\**(?:\[[^\]]*\]\([^)]*\.mdc?(?:#[^)]*)?\)|`?[\w./-]+\.md`?)\**(?:\s*$|:| [-–—(])"
)
_BOLD_LEAD = re.compile(r"(?:[^\w\s*`>#|-]+ ?)?(?:\*\*|__)[^*]")
_WRONG_WAY = ("❌", "✗", "🚫")
_RIGHT_WAY = re.compile(r"(?i)\W*(?:✅|✓|(?:do|good|correct|right|instead|example|note)\W*:)")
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
_RULE = re.compile(r"(?:---+|\*\*\*+|___+)\s*")
_TOPIC_WORDS = 3  # a heading of at most so many words names a topic, and states no lesson


@dataclass(frozen=True)
class Note:
    """Lines count from 0; `end` is exclusive. An entry without a heading is a bullet or a page."""

    start: int
    end: int
    heading: Block | None = None
    group: str = ""  # the heading that it is filed under
    columns: str = ""  # the header, if it is a row of a table


def is_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.search(text)) and not find_date(text)


def is_furniture(heading: Block) -> bool:
    bare = re.sub(r"\(.*\)|[^\w ]", "", heading.text).strip()
    return bool(part_of(heading.text) or _FURNITURE.fullmatch(bare))


def is_stamped(heading: Block) -> bool:
    """Does it have a date or an id, as the entries of a log do?"""
    return bool(find_date(heading.text) or _ID.search(heading.text)) and not is_furniture(heading)


def _is_topic(heading: Block) -> bool:
    words = re.sub(r"\(.*\)|[^\w(]+|\d+|\(", " ", heading.text).split()
    most = _TOPIC_WORDS if heading.text.isascii() else 1
    return len(words) <= most and not _ID.search(heading.text)


def _part_labelled(line: str) -> str:
    """The part of a lesson that a line's label names, as `**Fix:**` does."""
    found = LABEL.match(line)
    return part_of(found["a"] or found["b"]) if found else ""


def _without_bullet(line: str) -> str:
    return BULLET.sub("", line, count=1) if BULLET.match(line) else line


class NotesPage:
    """A notes file after its front matter."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        blocks = markdown.blocks(text)
        self.headings = [block for block in blocks if block.kind == "heading"]
        self.code = {n for b in blocks if b.kind == "code" for n in range(b.line, b.end)}
        comments = [block for block in blocks if block.text.lstrip().startswith("<!--")]
        self.asides = {n for block in comments for n in range(block.line, block.end)}
        if _FOOTER.search(text[-500:]):
            self.asides.add(text.rstrip().count("\n"))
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

    def children(self, heading: Block) -> list[Block]:
        return self._children[heading.line]

    @property
    def outermost(self) -> list[Block]:
        return [heading for heading in self.headings if heading.line not in self._parent]

    @property
    def end_of_lead(self) -> int:
        """Where the text ends that stands before the first heading."""
        if not self.headings:
            return len(self.lines)
        return self.headings[0].line

    def own_end(self, heading: Block) -> int:
        """Where the text ends that stands before its first subheading."""
        children = self.children(heading)
        return children[0].line if children else self.end(heading)

    def _visible(self, start: int, end: int) -> list[tuple[int, str]]:
        numbers = (n for n in range(start, end) if n not in self.code and n not in self.asides)
        return [(n, self.lines[n]) for n in numbers]

    def prose(self, start: int, end: int) -> list[tuple[int, str]]:
        """The lines that say something: no code, comments, rules, headings, tables or "none yet"."""
        return [
            (n, line)
            for n, line in self._visible(start, end)
            if re.search(r"\w", line) and not _SAYS_NOTHING.match(line)
        ]

    def parts(self, heading: Block) -> set[str]:
        """The parts of a lesson that it has, as labels or as subheadings."""
        parts = {_part_labelled(line) for _, line in self.prose(heading.end, self.own_end(heading))}
        return (parts | {part_of(child.text) for child in self.children(heading)}) - {""}

    def has_fields(self, heading: Block) -> bool:
        return len(self.parts(heading)) >= 2

    def _split_at(self, starts: list[int], end: int, group: str = "") -> list[Note]:
        return [Note(a, b, group=group) for a, b in zip(starts, [*starts[1:], end], strict=False)]

    def bullets(self, start: int, end: int, group: str = "") -> list[Note]:
        starts = [n for n, line in self.prose(start, end) if BULLET.match(line)]
        found = []
        for entry in self._split_at(starts, end, group):
            text = _without_bullet(self.lines[entry.start])
            if not (is_placeholder(text) or _POINTER.match(text)):
                found.append(entry)
        return found

    def _starts_a_paragraph(self, number: int, start: int) -> bool:
        return number == start or not self.lines[number - 1].strip() or number - 1 in self.code

    def paragraphs(self, start: int, end: int) -> list[Note]:
        """Entries that open with a date, an id, a bold title, or a label such as `Problem:`."""
        openers = []
        for n, line in self.prose(start, end):
            if BULLET.match(line):
                continue
            is_titled = re.fullmatch(r"\*\*[^*]+[^:]\*\*", line.strip())
            is_labelled = part_of(line.partition(":")[0]) == "Context"
            opens = find_date(line[:24]) or _ID.match(line) or is_titled or is_labelled
            is_log_line = re.match(r"\W?\d", line) and find_date(line[:12])
            if is_log_line or (opens and self._starts_a_paragraph(n, start)):
                openers.append(n)
        return self._split_at(openers, end)

    def between_rules(self, start: int, end: int) -> list[Note]:
        rules = [n for n, line in self._visible(start, end) if _RULE.fullmatch(line)]
        found = []
        for part in self._split_at(rules, end):
            if text := self.prose(part.start, part.end):
                found.append(Note(text[0][0], part.end))
        return found if len(found) > 1 else []

    def rows(self, start: int, end: int) -> list[Note]:
        """The rows of each table, but for those that are empty."""
        found, header = [], -1
        for n, line in self._visible(start, end):
            if not line.startswith("|"):
                header = -1
            elif header < 0:
                header = n
            elif re.search(r"\w", line) and not is_placeholder(line):
                found.append(Note(n, n + 1, columns=self.lines[header]))
        return found

    def _led_paragraphs(self, start: int, end: int) -> list[int]:
        """Where paragraphs start that open in bold or with a cross, and are no later part of an entry."""
        leads = [
            (n, line)
            for n, line in self.prose(start, end)
            if line.startswith(_WRONG_WAY)
            or (_BOLD_LEAD.match(line) and self._starts_a_paragraph(n, start))
        ]
        titles = [n for n, line in leads if not (_part_labelled(line) or _RIGHT_WAY.match(line))]
        first_part = _part_labelled(leads[0][1]) if leads else ""
        if first_part:  # each entry opens with the same label, such as `Problem:`
            return [n for n, line in leads if _part_labelled(line) == first_part]
        return titles

    def items(self, start: int, end: int, group: str = "") -> list[Note]:
        """The entries in text that has no headings, in whichever form comes first."""
        bullets = self.bullets(start, end, group)
        if bullets and (first_part := _part_labelled(self.lines[bullets[0].start])):
            starts = [e.start for e in bullets if _part_labelled(self.lines[e.start]) == first_part]
            bullets = self._split_at(starts, end, group)
        elif any(_without_bullet(self.lines[e.start]).startswith(_WRONG_WAY) for e in bullets):
            starts = [e.start for e in bullets if not _RIGHT_WAY.match(self.lines[e.start])]
            bullets = self._split_at(starts, end, group)
        led = self._split_at(self._led_paragraphs(start, end), end, group)
        if (
            len(led) == 1
            and len(bullets) > 1
            and self.lines[led[0].start].rstrip("* ").endswith(":")
        ):
            led = []  # it only announces the list
        forms = [form for form in (led, bullets, self.rows(start, end)) if form]
        return min(forms, key=lambda form: form[0].start, default=[])

    def _is_a_list(self, heading: Block) -> bool:
        """Is the text under it a list of entries, as against one entry that is written as a list?"""
        own = [line for _, line in self.prose(heading.end, self.own_end(heading))]
        outer = [line for line in own if not line[0].isspace()]
        if not own or any(map(_part_labelled, own)):
            return False
        is_bold = [
            bool(BULLET.match(line) and _BOLD_LEAD.match(_without_bullet(line))) for line in outer
        ]
        are_sentences = not any(LABEL.match(_without_bullet(line)) for line in outer)
        if len(outer) > 1 and all(is_bold) and are_sentences and not is_stamped(heading):
            return True
        return _is_topic(heading) and all(line[:2] in ("- ", "* ", "+ ") for line in outer)

    def is_empty(self, heading: Block) -> bool:
        """Does it say that there is nothing to tell yet, or hold only things to tick off?"""
        lines = [line for _, line in self.prose(heading.end, self.end(heading))]
        if not lines or self.children(heading):
            return False
        return bool(_NONE_YET.match(lines[0])) or all(map(_TO_DO.match, lines))

    def entries_of(self, heading: Block) -> list[Note]:
        """The entries that a heading stands for: itself, or what it merely groups."""
        children, end = self.children(heading), self.end(heading)
        text = self.prose(heading.end, end)
        has_text = text or (is_stamped(heading) and not children)
        if is_placeholder(heading.text) or not has_text or self.is_empty(heading):
            return []
        titles = [n for n, line in text if _TITLED_LESSON.match(line)]
        if titles and not children and (len(titles) > 1 or titles[0] == text[0][0]):
            return self._split_at(titles, end, heading.text)
        parent = self._parent.get(heading.line)
        group = parent.text if parent and parent.level > 1 else ""
        whole = [Note(heading.line, end, heading, group)]
        has_sides = bool(children) and all(_SIDE.fullmatch(child.text) for child in children)
        if self.has_fields(heading) or has_sides or (children and is_furniture(children[0])):
            return whole
        if children and (_is_topic(heading) or len(self.prose(heading.end, children[0].line)) < 2):
            return [entry for child in children for entry in self.entries_of(child)]
        if self._is_a_list(heading):
            return self.bullets(heading.end, end, heading.text)
        return whole

    def is_topic_with_items(self, heading: Block) -> bool:
        """A short heading over a numbered list, a table or paragraphs that each have a title."""
        found = self.items(heading.end, self.own_end(heading))
        first = self.prose(heading.end, self.own_end(heading))[:1]
        has_a_lead = bool(found and first) and first[0][0] < found[0].start
        return _is_topic(heading) and len(found) > 1 and not has_a_lead
