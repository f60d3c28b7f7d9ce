"""Read Markdown and front matter, and write the few pieces of them that memkb needs."""

import functools
import json
import re
from dataclasses import dataclass
from typing import Any

import frontmatter
import yaml
from frontmatter.default_handlers import YAMLHandler
from mistune import BlockParser, BlockState

from memkb.errors import FormatError, TooDeepError
from memkb.util.text import MAX_DEPTH
from memkb.util.types import Json

_TOO_DEEP = f"its YAML is nested more than {MAX_DEPTH} deep; flatten it"
_FRONT = re.compile(r"\A\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


@dataclass(frozen=True, slots=True)
class Block:
    """A top-level heading, code block or HTML block. Lines count from 0; `end` is exclusive."""

    kind: str
    line: int
    end: int
    text: str
    level: int = 0


class _Located(BlockParser):
    """mistune's block parser, noting where each top-level block starts and ends."""

    def parse_method(self, m: re.Match[str], state: BlockState) -> int | None:
        before = len(state.tokens)
        end = super().parse_method(m, state)
        if state.parent is None and end and len(state.tokens) > before:
            state.tokens[-1].setdefault("span", (m.start(), end))
        return end


_BLOCKS = _Located()
_BLOCKS.rules = [rule for rule in _BLOCKS.rules if rule not in ("setex_heading", "ref_link")]


def blocks(text: str) -> list[Block]:
    state = BlockState()
    state.process(text + "\n")
    try:
        _BLOCKS.parse(state)
    except RecursionError:
        raise TooDeepError(f"it is nested more than {MAX_DEPTH} deep; flatten it") from None
    kinds = {"heading": "heading", "block_code": "code", "block_html": "html"}
    found, line, at = [], 0, 0
    for token in state.tokens:
        if token["type"] in kinds and "span" in token:
            start, end = token["span"]
            line, at = line + state.src.count("\n", at, start), start
            last = line + state.src.count("\n", start, end - 1) + 1
            content = token.get("text", token.get("raw", "")).removesuffix("\n")
            level = token.get("attrs", {}).get("level", 0)
            found.append(Block(kinds[token["type"]], line, last, content, level))
    return found


def load_yaml(text: str, first_line: int = 1) -> Any:
    """YAML with every scalar as text, so that `no`, `1.10` and `0123` stay as typed."""
    try:
        if len(text) > MAX_DEPTH:
            depth = 0
            for event in yaml.parse(text, _LOADER):
                depth += isinstance(event, yaml.CollectionStartEvent)
                depth -= isinstance(event, yaml.CollectionEndEvent)
                if depth > MAX_DEPTH:
                    raise TooDeepError(_TOO_DEEP)
        return yaml.load(text, _LOADER)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(error, "reason", "unreadable")
        if "nesting depth" in str(problem):  # the scanner reads ahead, and has a limit of its own
            raise TooDeepError(_TOO_DEEP) from None
        raise FormatError(
            f"its YAML is invalid ({problem}); quote values that hold a colon or start with a symbol",
            first_line + (mark.line if mark else 0),
        ) from None


class _TextHandler(YAMLHandler):
    def split(self, text: str) -> tuple[str, str]:
        return split_front(text)

    def load(self, fm: str, **kwargs: object) -> Any:
        meta = load_yaml(fm, first_line=2)
        if meta and not isinstance(meta, dict):
            raise FormatError("its front matter is no list of `key: value` lines; correct it", 2)
        return meta


def split_front(text: str) -> tuple[str, str]:
    """The raw front matter, which may be empty, and the body."""
    found = _FRONT.match(text)
    return (found[1], text[found.end() :]) if found else ("", text)


def parse(text: str) -> tuple[Json, str]:
    """Front matter, with keys in lower case and `_` for `-`, and the body."""
    raw, body = split_front(text)
    if not raw and re.match(r"\s*---[ \t]*\n[\w-]+:", text):
        raise FormatError("its front matter never ends; add a closing `---` line")
    meta = frontmatter.parse(text, handler=_TextHandler())[0] if raw else {}
    return {re.sub(r"[ -]", "_", str(key).lower()): value for key, value in meta.items()}, body


class _Dumper(yaml.SafeDumper):
    """Writes dates as people do, and never an alias."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        tag: str = super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]
        dated = tag.endswith("timestamp") and re.fullmatch(
            r"\d{4}-[01]\d-[0-3]\d(T[\d:]+Z)?", value
        )
        return "tag:yaml.org,2002:str" if dated else tag


@functools.lru_cache(4096)
def _json_entry(key: str, as_json: str) -> str:
    """Writing YAML is slow, and lessons share most of their entries."""
    value = json.loads(as_json)
    is_nested = isinstance(value, list | dict)
    return f"{key}: {_dump(value, True)}" if is_nested else _dump({key: value}, False)


def _entry(key: str, value: object) -> str:
    return _json_entry(key, json.dumps(value))


def _dump(data: object, flow: bool) -> str:
    return yaml.dump(
        data,
        Dumper=_Dumper,
        default_flow_style=flow,
        allow_unicode=True,
        sort_keys=False,
        width=10**6,
    )


def compose(meta: Json, body: str) -> str:
    """A file with front matter. Empty values are left out."""
    front = "".join(_entry(key, value) for key, value in meta.items() if value)
    return f"---\n{front}---\n\n{body.strip()}\n"


def with_keys(text: str, **changes: object) -> str:
    """Set keys of the front matter, or drop them with an empty value. All else stays as typed."""
    front, body = split_front(text)
    for key, value in changes.items():
        entry = _entry(key, value) if value else ""
        old = re.search(rf"(?im)^{key.replace('_', '[_ -]')}[ \t]*:.*\n(?:\n*[ \t-].*\n)*", front)
        front = front[: old.start()] + entry + front[old.end() :] if old else front + entry
    return f"---\n{front}---\n{body}"


def fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def code_and_text(line: str) -> list[tuple[str, bool]]:
    """The pieces of a line, and whether each is `code`."""
    parts = re.split(r"(`+) ?(.+?) ?\1", line)
    return [(part, n % 3 == 2) for n, part in enumerate(parts) if n % 3 != 1]


def code(text: str) -> str:
    ticks = "`" * max([1, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def escape(text: str) -> str:
    """Text for one line or table cell of Markdown, in which nothing is markup."""
    return re.sub(r"([\\`*_\[\]<>|#&~!@])", r"\\\1", " ".join(text.split()))
