"""Read Markdown and its front matter, and write the few pieces of them that memkb needs."""

import functools
import json
import re
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import frontmatter
import yaml
from frontmatter.default_handlers import YAMLHandler
from mistune import BlockParser, BlockState

from memkb.errors import FormatError, TooDeepError
from memkb.util.text import MAX_DEPTH
from memkb.util.types import Json

BlockKind = Literal["heading", "code", "html"]

_BLOCK_KINDS: dict[str, BlockKind] = {
    "heading": "heading",
    "block_code": "code",
    "block_html": "html",
}
_YAML_TOO_DEEP = f"its YAML is nested more than {MAX_DEPTH} deep; flatten it"
# The loader in C is many times quicker, but not every build of PyYAML has it.
_TEXT_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_FRONT_MATTER_LINE = 2  # the one after the opening `---`
_STARTS_LIKE_FRONT_MATTER = r"\s*---[ \t]*\n[\w-]+:"
_DATE_OR_TIME = r"\d{4}-[01]\d-[0-3]\d(T[\d:]+Z)?"
_NEVER_WRAP = 10**6  # as the width of a line
_CODE_SPAN = r"(?P<ticks>`+) ?(?P<code>.+?) ?(?P=ticks)"
_MARKUP = r"([\\`*_\[\]<>|#&~!@])"


@dataclass(frozen=True, slots=True)
class Block:
    """A top-level heading, code block or HTML block. Lines count from 0; `end` is exclusive."""

    kind: BlockKind
    line: int
    end: int
    text: str
    level: int = 0  # of a heading


class Piece(NamedTuple):
    """A stretch of a line."""

    text: str
    is_code: bool


class _LocatingParser(BlockParser):
    """mistune's block parser, noting where each top-level block starts and ends."""

    def parse_method(self, m: re.Match[str], state: BlockState) -> int | None:
        tokens_before = len(state.tokens)
        end = super().parse_method(m, state)
        if state.parent is None and end and len(state.tokens) > tokens_before:
            state.tokens[-1].setdefault("span", (m.start(), end))
        return end


_PARSER = _LocatingParser()
_PARSER.rules = [rule for rule in _PARSER.rules if rule not in ("setex_heading", "ref_link")]


def blocks(text: str) -> list[Block]:
    """The headings, code blocks and HTML blocks of a text, in order."""
    state = BlockState()
    state.process(text + "\n")
    try:
        _PARSER.parse(state)
    except RecursionError:
        raise TooDeepError(f"it is nested more than {MAX_DEPTH} deep; flatten it") from None
    found = []
    line = 0
    counted_to = 0
    for token in state.tokens:
        if token["type"] not in _BLOCK_KINDS or "span" not in token:
            continue
        start, end = token["span"]
        # Counting from the top each time would be quadratic in a long text.
        line += state.src.count("\n", counted_to, start)
        counted_to = start
        end_line = line + state.src.count("\n", start, end - 1) + 1
        content = token.get("text", token.get("raw", "")).removesuffix("\n")
        level = token.get("attrs", {}).get("level", 0)
        found.append(Block(_BLOCK_KINDS[token["type"]], line, end_line, content, level))
    return found


def _require_shallow(text: str) -> None:
    """Loading recurses, so the depth is first measured on the parser's flat stream of events."""
    if len(text) <= MAX_DEPTH:
        return
    depth = 0
    for event in yaml.parse(text, _TEXT_LOADER):
        if isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.CollectionStartEvent):
            depth += 1
            if depth > MAX_DEPTH:
                raise TooDeepError(_YAML_TOO_DEEP)


def _format_error(error: yaml.YAMLError, first_line: int) -> FormatError:
    problem = getattr(error, "problem", None) or getattr(error, "reason", "unreadable")
    # The scanner reads ahead of the events, and has a limit of its own.
    if "nesting depth" in str(problem):
        return TooDeepError(_YAML_TOO_DEEP)
    line = first_line
    if mark := getattr(error, "problem_mark", None):
        line += mark.line
    advice = "quote values that hold a colon or start with a symbol"
    return FormatError(f"its YAML is invalid ({problem}); {advice}", line)


def load_yaml(text: str, first_line: int = 1) -> Any:
    """YAML with every scalar as text, so that `no`, `1.10` and `0123` stay as typed."""
    try:
        _require_shallow(text)
        return yaml.load(text, _TEXT_LOADER)
    except yaml.YAMLError as error:
        raise _format_error(error, first_line) from None


class _Dumper(yaml.SafeDumper):
    """Writes dates without quotes, as people do, and never an alias."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        tag: str = super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]
        # PyYAML quotes a text unless it would be read back as text.
        if tag.endswith("timestamp") and re.fullmatch(_DATE_OR_TIME, value):
            return self.DEFAULT_SCALAR_TAG
        return tag


def _dump(data: object, on_one_line: bool) -> str:
    return yaml.dump(
        data,
        Dumper=_Dumper,
        default_flow_style=on_one_line,
        allow_unicode=True,
        sort_keys=False,
        width=_NEVER_WRAP,
    )


# Writing YAML is slow, and lessons share most of their entries.
@functools.lru_cache(4096)
def _entry(key: str, value_as_json: str) -> str:
    """One `key: value` of front matter. The value comes as JSON, which can be hashed."""
    value = json.loads(value_as_json)
    if isinstance(value, list | dict):
        return f"{key}: {_dump(value, on_one_line=True)}"
    return _dump({key: value}, on_one_line=False)


class _LessonHandler(YAMLHandler):
    """Tells python-frontmatter how the files of a base are split, read and written."""

    # Its usual boundary would swallow the blank lines after it, which an edit must keep.
    FM_BOUNDARY = re.compile(r"\A\s*---[ \t]*\n|(?<=\n)(?:---|\.\.\.)[ \t]*$\n?", re.MULTILINE)

    def load(self, fm: str, **kwargs: object) -> Json:
        meta = load_yaml(fm, _FRONT_MATTER_LINE) or {}
        if not isinstance(meta, dict):
            raise FormatError(
                "its front matter is no list of `key: value` lines; correct it", _FRONT_MATTER_LINE
            )
        return {re.sub(r"[ -]", "_", str(key).lower()): value for key, value in meta.items()}

    def export(self, metadata: dict[str, object], **kwargs: object) -> str:
        return "".join(_entry(key, json.dumps(value)) for key, value in metadata.items() if value)

    def format(self, post: frontmatter.Post, **kwargs: object) -> str:
        # The usual format strips the file's last newline.
        return self.join(self.export(post.metadata), f"\n{post.content.strip()}\n")

    def join(self, front: str, body: str) -> str:
        """The reverse of `split`."""
        return f"{self.START_DELIMITER}\n{front}{self.END_DELIMITER}\n{body}"


_HANDLER = _LessonHandler()


def split_front(text: str) -> tuple[str, str]:
    """The raw front matter, which may be empty, and the body."""
    if not _HANDLER.detect(text):
        return "", text
    try:
        return _HANDLER.split(text)
    except ValueError:
        # With no closing line, the opening one may be a mere rule.
        return "", text


def parse(text: str) -> tuple[Json, str]:
    """The front matter, with keys in lower case and `_` for `-`, and the body."""
    # `frontmatter.parse` would strip the body, whose first line may be indented code.
    front, body = split_front(text)
    if front:
        return _HANDLER.load(front), body
    if re.match(_STARTS_LIKE_FRONT_MATTER, text):
        raise FormatError("its front matter never ends; add a closing `---` line")
    return {}, body


def compose(meta: Json, body: str) -> str:
    """A file with front matter. Empty values are left out."""
    post = frontmatter.Post(body, _HANDLER)
    # As arguments of `Post`, keys named `content` or `handler` would clash with its own.
    post.metadata.update(meta)
    return frontmatter.dumps(post)


def _find_entry(front: str, key: str) -> re.Match[str] | None:
    """A key's line in any spelling that `parse` accepts, with the lines that continue it."""
    spellings = key.replace("_", "[_ -]")
    return re.search(rf"(?im)^{spellings}[ \t]*:.*\n(?:\n*[ \t-].*\n)*", front)


def with_keys(text: str, **changes: object) -> str:
    """Set keys of the front matter, or drop them with an empty value. All else stays as typed."""
    front, body = split_front(text)
    for key, value in changes.items():
        entry = _HANDLER.export({key: value})
        if old := _find_entry(front, key):
            front = front[: old.start()] + entry + front[old.end() :]
        else:
            front += entry
    return _HANDLER.join(front, body)


def _ticks_around(text: str, at_least: int) -> str:
    """More backticks than the text has in a row, so that it cannot end its own quoting."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(at_least, longest + 1)


def fenced(text: str, language: str = "text") -> str:
    """Any text as a code block."""
    fence = _ticks_around(text, at_least=3)
    return f"{fence}{language}\n{text}\n{fence}"


def code(text: str) -> str:
    """Any line as inline code."""
    if "`" not in text:
        return f"`{text}`"
    ticks = _ticks_around(text, at_least=1)
    return f"{ticks} {text} {ticks}"


def code_and_text(line: str) -> list[Piece]:
    """The pieces of a line. Text and code take turns, and text comes first and last."""
    pieces = []
    done = 0
    for span in re.finditer(_CODE_SPAN, line):
        pieces.append(Piece(line[done : span.start()], is_code=False))
        pieces.append(Piece(span["code"], is_code=True))
        done = span.end()
    return [*pieces, Piece(line[done:], is_code=False)]


def escape(text: str) -> str:
    """Text for one line or table cell of Markdown, in which nothing is markup."""
    return re.sub(_MARKUP, r"\\\1", " ".join(text.split()))
