"""Lesson and evidence files: reading them forgivingly, and writing them the same way every time."""

import hashlib
import posixpath
import re
from typing import Any, cast

from memkb.env.paths import PLATFORM_NAMES
from memkb.errors import FormatError, MemkbError
from memkb.lesson import change, pattern
from memkb.lesson.action import KINDS, REPO, SHELL, shell_name
from memkb.lesson.candidate import Evidence
from memkb.lesson.model import PLATFORMS, SCOPES, Change, Lesson, Trigger
from memkb.shell import marks
from memkb.shell.words import program_name
from memkb.util import markdown
from memkb.util.text import decode, find_date, one_line
from memkb.util.types import Json

MAX_EVIDENCE = 5  # files for one lesson
# The keys that change what a lesson does, and so must not be misspelt.
KEYS = (
    *("title", "tip", "trigger", "change", "error_pattern", "risk", "supersedes", "tags"),
    *("category", "scope", "platform", "shell", "applies_when", "avoid_when"),
)
_TRIGGER_LISTS = ("args", "has", "lacks", "unquoted", "marks", "paths")
_ID = re.compile(r"\w[\w .+@-]{0,150}")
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


def part_of(label: str) -> str:
    """The part of a lesson that a heading or label names, or nothing."""
    label = re.sub(r"\(.*\)|[^\w' ]", "", label[:80]).strip().lower()
    return next((part for part, names in PARTS.items() if re.fullmatch(names, label)), "")


def sections(body: str) -> dict[str, tuple[str, list[str]]]:
    """The text and the code blocks of each known part. The key `""` has what precedes them."""
    lines, blocks = body.split("\n"), markdown.blocks(body)
    heads = [(block, part_of(block.text)) for block in blocks if block.kind == "heading"]
    found = {}
    for number, (head, part) in enumerate(heads):
        later = (
            other
            for other, its_part in heads[number + 1 :]
            if other.level <= head.level or its_part
        )
        if part and part not in found:
            end = next((other.line for other in later), len(lines))
            codes = [b.text for b in blocks if b.kind == "code" and head.line < b.line < end]
            found[part] = "\n".join(lines[head.end : end]).strip(), codes
    titles = [head.text for head, part in heads if head.level == 1 or not part]
    found[""] = titles[0] if titles else "", []
    return found


def with_section(text: str, name: str, content: str) -> str:
    """Set one part of a lesson, or drop it with no content. A new one goes before the source."""
    front, body = markdown.split_front(text)
    old = sections(body).get(name, ("", []))[0]
    heading = re.search(rf"(?m)^#+ [^\n]*\n\s*(?={re.escape(old)})", body) if old else None
    if heading:
        start, end = heading.end() if content else heading.start(), heading.end() + len(old)
        body = body[:start] + content + (body[end:] if content else body[end:].lstrip("\n"))
    elif content:
        later = "(?:Root cause|Source)" if name != "Root cause" else "Source"
        found = re.search(rf"\n## {later}\n", body)
        before, after = (body[: found.start()], body[found.start() :]) if found else (body, "")
        body = f"{before.rstrip()}\n\n## {name}\n\n{content}\n{after}"
    return f"---\n{front}---\n{body}"


def _text(value: Any) -> str:
    return (
        ", ".join(_list(value))
        if isinstance(value, list)
        else value.strip()
        if isinstance(value, str)
        else ""
    )


def _list(value: Any) -> list[str]:
    values = (
        value if isinstance(value, list) else value.split(",") if isinstance(value, str) else []
    )
    return [each.strip() for each in values if isinstance(each, str) and each.strip()]


def _is_yes(value: Any) -> bool:
    return str(value).strip().lower() in ("true", "yes")


def _number(meta: Json, key: str) -> int:
    value = _text(meta.get(key)) or "1"
    if not (value.isdecimal() and len(value) < 10):
        raise FormatError(f"`{key}` must be a whole number, not {value!r}; correct it")
    return int(value)


def read_pattern(value: Any, name: str) -> str:
    """`$REPO` may be written as it is shown, though `$` has a meaning of its own."""
    if value and not isinstance(value, str):
        raise FormatError(f"{name} must be one regular expression, in quotes")
    value = re.sub(r"(?<!\\)\$REPO", r"\\$REPO", value or "")
    if value and (problem := pattern.problem(value)):
        raise FormatError(f"{name} cannot be used, as {problem}; correct it")
    return str(value)


def _glob(text: str) -> str:
    return posixpath.normpath(text.replace("\\", "/")).removeprefix(f"{REPO}/")


def _tool(name: str) -> str:
    if name.lower() in (SHELL, "bash", "powershell"):
        return SHELL
    return name.lower() if name.lower() in KINDS else name


def read_trigger(value: Any) -> Trigger | None:
    """A trigger as a person or a model wrote it, checked and in its usual form."""
    if not value or value in ("null", "~", "none"):
        return None
    keys = Trigger.__annotations__.keys()
    if not isinstance(value, dict):
        raise FormatError(f"`trigger` must be a mapping, with some of the keys {', '.join(keys)}")
    given = {str(key).lower(): each for key, each in value.items()}
    if unknown := given.keys() - keys:
        raise FormatError(f"`trigger` has no key `{min(unknown)}`; use {', '.join(keys)}")
    for key, each in given.items():
        is_list = isinstance(each, list) and key in _TRIGGER_LISTS
        if each and not all(isinstance(w, str | bool) for w in (each if is_list else [each])):
            shape = "a list of texts" if key in _TRIGGER_LISTS else "one text"
            raise FormatError(f"the trigger's `{key}` must be {shape}; correct it")
    cwd = _text(given.get("cwd"))
    program, *verbs = _text(given.get("program")).split() or [""]  # as in `./gradlew clean`
    parts = {
        "tool": _tool(_text(given.get("tool"))),
        "program": program_name(program),
        **{key: _list(given.get(key)) for key in _TRIGGER_LISTS},
        "args": verbs + _list(given.get("args")),
        "marks": [mark.lower() for mark in _list(given.get("marks"))],
        "shell": shell_name(_text(given.get("shell"))),
        "paths": [_glob(glob) for glob in _list(given.get("paths"))],
        "matches": read_pattern(given.get("matches"), "the trigger's `matches`"),
        "outside_quotes": _is_yes(given.get("outside_quotes")),
        "cwd": cwd and _glob(cwd),
        "inside": _text(given.get("inside")),
        "missing": _is_yes(given.get("missing")),
        "sandboxed": _is_yes(given.get("sandboxed")),
    }
    trigger = cast(Trigger, {key: each for key, each in parts.items() if each})
    _require_sense(trigger)
    return trigger


def _require_sense(trigger: Trigger) -> None:
    is_shell = trigger.get("tool", SHELL) == SHELL
    of_program = trigger.keys() & {"args", "has", "lacks", "unquoted", "inside"}
    if "missing" in trigger and not trigger.keys() & {"program", "paths"}:
        raise FormatError("`trigger` needs a `program` or `paths` to go with `missing`; add one")
    if "program" in trigger and not is_shell:
        raise FormatError("a trigger's `program` is for shell commands; leave out `tool`")
    if of_program and "program" not in trigger:
        raise FormatError(f"`trigger` needs a `program` to go with `{min(of_program)}`; add one")
    if unknown := set(trigger.get("marks", ())) - marks.NEEDLES.keys():
        raise FormatError(f"there is no mark {min(unknown)!r}; use {', '.join(marks.NEEDLES)}")
    is_everything = is_shell or not trigger["tool"].strip("*")
    if is_everything and not trigger.keys() & {"program", "paths", "matches", "marks"}:
        raise FormatError(
            "`trigger` needs a `program`, `paths`, `matches`, `marks` or a tool's name"
        )


def read_change(value: Any) -> Change | None:
    if not value:
        return None
    given = {str(k).lower(): _text(v) for k, v in value.items()} if isinstance(value, dict) else {}
    kind = given.get("kind", "").lower()
    if kind not in change.KINDS or given.keys() - Change.__annotations__.keys():
        raise FormatError(
            f"`change` must be a mapping of `old`, `new` and a `kind`: {', '.join(change.KINDS)}"
        )
    return cast(Change, {key: text for key, text in given.items() if text} | {"kind": kind})


def _gist(text: str) -> str:
    """The first paragraph as one line, with the short command or list that it leads up to."""
    text = re.sub(r"(?ms)^#+ [^\n]*$|<!--.*?-->", "", text[:5000])
    pieces = re.findall(
        r"(?ms)^ *(?:`{3,}|~{3,})[^\n]*\n(.*?)^ *(?:`{3,}|~{3,})|^([^\n]*\w.*?)(?=\n\s*\n|\n *```|\Z)",
        text,
    )
    at = next((n for n, (_, prose) in enumerate(pieces) if prose), None)
    if at is None:
        return ""
    gist = one_line(pieces[at][1].strip().removeprefix("- "), 200)
    if gist.rstrip("*").endswith(":"):
        code, prose = (pieces[at + 1 :] or [("", "")])[0]
        short = code.strip() and "\n" not in code.strip() and len(code) < 100
        return f"{gist} {markdown.code(code.strip()) if short else one_line(prose, 100) or 'see the lesson.'}"
    return gist


def stated_risk(meta: Json) -> str:
    text = _text(meta.get("risk"))
    return "" if text.lower() in ("false", "no", "none") else text


def parse_lesson(text: str, path: str) -> Lesson:
    meta, body = markdown.parse(text)
    parts = sections(body)

    def prose(part: str) -> str:
        return parts.get(part, ("", []))[0]

    def verbatim(part: str) -> str:
        return "\n".join(parts.get(part, ("", []))[1])

    typed = re.search(r"(?im)^title: *([^'\"\n]* #.*)", markdown.split_front(text)[0])  # no comment
    title = " ".join((typed[1] if typed else _text(meta.get("title")) or prose("")).split())
    if not title and _text(meta.get("status")).lower() == "rejected":
        title = _text(meta.get("id"))
    if not title:
        raise FormatError("it has no title; add `title:` to its front matter, or a `# heading`")
    lesson_id = _text(meta.get("id")) or posixpath.basename(path).rpartition(".")[0]
    if not _ID.fullmatch(lesson_id) or ".." in lesson_id or lesson_id[-1] in ". ":
        raise FormatError(f"{lesson_id!r} cannot be an id; use letters, digits and dashes")
    scope = _text(meta.get("scope")).lower().replace("_", "-") or (
        "repo" if meta.get("key") else "global"
    )
    if scope not in SCOPES:
        raise FormatError(f"`scope` cannot be {scope!r}; use one of {', '.join(SCOPES)}")
    platform = [
        PLATFORM_NAMES.get(name.lower(), name.lower()) for name in _list(meta.get("platform"))
    ]
    if not set(platform) <= set(PLATFORMS):
        raise FormatError(f"`platform` cannot be {_text(platform)!r}; use {', '.join(PLATFORMS)}")
    advice = (
        prose("Resolution")
        or prose("Prevention")
        or ("" if verbatim("Worked") else prose("Worked") or body)
    )
    return Lesson(
        id=lesson_id,
        title=title,
        text=text,
        path=path,
        tip=" ".join(_text(meta.get("tip")).split()) or _gist(advice),
        failed=verbatim("Failed"),
        error=verbatim("Error") or prose("Error"),
        worked=verbatim("Worked"),
        cause=prose("Root cause"),
        prevention=prose("Prevention"),
        query=_text(meta.get("query")),
        category=_text(meta.get("category")).lower(),
        tags=[tag.lstrip("#").lower() for tag in _list(meta.get("tags"))],
        scope=scope,
        key=_text(meta.get("key")),
        platform=platform,
        applies_when=_list(meta.get("applies_when")),
        avoid_when=_list(meta.get("avoid_when")),
        trigger=read_trigger(meta.get("trigger")),
        change=read_change(meta.get("change")),
        rule=_text(meta.get("rule")),
        shell=shell_name(_text(meta.get("shell"))),
        error_pattern=read_pattern(meta.get("error_pattern"), "`error_pattern`"),
        families=_list(meta.get("families")),
        taught=_text(meta.get("taught")),
        risk=stated_risk(meta),
        origin=_text(meta.get("origin")),
        supersedes=_list(meta.get("supersedes")),
        seen=_number(meta, "seen"),
        version=_number(meta, "version"),
        created=find_date(_text(meta.get("created") or meta.get("date"))),
        verified=find_date(_text(meta.get("verified"))),
        by_model=_text(meta.get("tier")).lower() == "llm",
        correction=_is_yes(meta.get("correction")),
        retired=_text(meta.get("status")).lower() == "retired",
        merged_into=_text(meta.get("merged_into")),
        failure=_list(meta.get("failure")),
        reason=_text(meta.get("reason")),
    )


def read_lesson(data: bytes | OSError, path: str) -> Lesson:
    if isinstance(data, OSError):
        raise FormatError(f"it cannot be read: {data.strerror}")
    return parse_lesson(decode(data), path)


def is_page(path: str) -> bool:
    name = posixpath.basename(path).lower()
    return name.endswith((".md", ".markdown")) and name != "readme.md"


def evidence_name(evidence: Evidence) -> str:
    return hashlib.sha256(f"{evidence.at}\n{evidence.body.strip()}".encode()).hexdigest()[:8]


def evidence_path(lesson_id: str, evidence: Evidence) -> str:
    return f"evidence/{lesson_id}/{evidence_name(evidence)}.md"


def write_evidence(evidence: Evidence) -> bytes:
    meta = {"source": evidence.source, "lines": list(evidence.lines), "sha256": evidence.sha256}
    return markdown.compose(
        meta | {"client": evidence.client, "at": evidence.at}, evidence.body
    ).encode()


def read_evidence(data: bytes | OSError) -> Evidence:
    if isinstance(data, OSError):
        raise FormatError(f"it cannot be read: {data.strerror}")
    meta, body = markdown.parse(decode(data))
    lines = _list(meta.get("lines"))
    if len(lines) != 2 or not all(line.isdecimal() for line in lines) or not meta.get("source"):
        raise FormatError("its front matter lacks `source` or `lines`; restore it from git")
    source, sha256, client, at = (
        _text(meta.get(key)) for key in ("source", "sha256", "client", "at")
    )
    return Evidence(body.strip(), source, (int(lines[0]), int(lines[1])), sha256, client, at)


def source_link(lesson_id: str, evidence: Evidence) -> str:
    first, last = evidence.lines
    name = (
        evidence.source
        if len(evidence.source) <= 32
        else f"{evidence.source[:12]}…{evidence.source[-12:]}"
    )
    span = f"line {first}" if first == last else f"lines {first}–{last}"
    label = re.sub(r"[\[\]<>`*\\]", "", f"{evidence.client} {name}, {span}")
    return f"[{label}](../{evidence_path(lesson_id, evidence).replace(' ', '%20')})"


def without_source(text: str) -> str:
    """A lesson without its links to evidence, for a place where they would lead nowhere."""
    return (
        re.sub(r"\n+## Source\n+(?:(?:- )?\[.*\]\(\.\./evidence/.*\)\n*)+", "\n\n", text).rstrip()
        + "\n"
    )


def bare_body(text: str) -> str:
    """What a lesson says, without its front matter and its links to evidence."""
    return markdown.split_front(without_source(text))[1]


def parse_scope(scope: str, project: str) -> Json:
    """`language:go` as the keys of a lesson."""
    name, _, key = (part.strip() for part in scope.partition(":"))
    name = name.lower()
    if name not in SCOPES or (not key and name not in ("global", "repo")):
        raise MemkbError(
            f"{scope!r} is no scope. Use global, repo, or one of {', '.join(SCOPES[2:])} with a key, as in language:go."
        )
    return {"scope": name, "key": "" if name == "global" else key or project}
