"""Turn one file into its rows in the table."""

import json
import posixpath
import re
from collections.abc import Iterator

from memkb.errors import FormatError
from memkb.lesson import formats, pattern, risk, trigger
from memkb.lesson.model import Change, Lesson, Trigger
from memkb.shell import parse, signature
from memkb.util import markdown
from memkb.util.text import decode

REFERENCE_TYPES = (".md", ".markdown", ".txt", ".rst")
_SECTION_CHARS = 1200


def is_indexed(path: str) -> bool:
    return (
        path.lower().endswith(REFERENCE_TYPES)
        if path.startswith("reference/")
        else formats.is_page(path)
    )


def _working_form(lesson: Lesson) -> Trigger | None:
    """What a run of the working command has that the failing one lacks."""
    failed = {word for step in parse.split(lesson.failed) for word in step.prefix + step.words}
    steps = [step for step in parse.split(lesson.worked) if step.words[0] not in signature.SCENERY]
    # Where a step must come first, the fix is that step, and not the command that follows it.
    changed = [step for step in steps if not failed.issuperset(step.words)]
    for step in reversed(changed or steps):
        new = [word for word in step.words if word not in failed]
        if new or len(step.words) > 1:
            flags = [word.partition("=")[0] for word in new if re.match(r"--?\w", word)]
            form = Trigger(program=step.program, args=signature.subcommand(step), has=flags[:2])
            if not new and not lesson.trigger:
                return form | Trigger(args=step.operands[:2])
            if new or not lesson.trigger or lesson.trigger.get("program") != step.program:
                return form
            return form | Trigger(lacks=lesson.trigger.get("has", []))
    return None


def _implied_change(lesson: Lesson) -> Change | None:
    """That of a lesson which has none, as none of format 1 has, where its tip plainly states one."""
    form = lesson.trigger or {}
    program, flags = form.get("program", ""), form.get("has", [])
    found = re.fullmatch(
        r"(Use|Leave out|First run) `([^`]+)`(?: instead of `([^`]+)`)?\.", lesson.tip
    )
    if not found or lesson.rule:
        return None
    if found[1] == "First run":
        return Change(kind="first", new=found[2])
    if found[1] == "Leave out":
        return Change(kind="drop", old=found[2]) if [found[2]] == flags else None
    if [found[3]] == flags:
        return Change(kind="replace", old=found[3], new=found[2])
    twin = found[2].partition(" ")[0]
    is_twin = form.get("missing") and re.fullmatch(rf"(?:\S*/)?{re.escape(program)}[\d.]*", twin)
    return Change(kind="replace", old=program, new=twin) if is_twin else None


def _signed(found: Lesson, pinned: str) -> tuple[Lesson, str, str]:
    tool, verb, error = (
        signature.signature(found.failed, found.error) if found.error else ("", "", "")
    )
    if found.origin or not re.fullmatch(r"\w[\w.+-]*", tool):  # notes quote code, not commands
        tool = ""
    tool = tool or (found.trigger or {}).get("program", "")
    found = found._replace(tool=tool, key=found.key or (pinned if found.scope == "repo" else ""))
    danger = found.risk or risk.unstated(*markdown.parse(found.text))
    found = found._replace(change=found.change or _implied_change(found), risk=danger)
    return found, error, verb


def as_indexed(found: Lesson, pinned: str) -> Lesson:
    """With what its file leaves unsaid: its tool, its project, its change and its risk."""
    return _signed(found, pinned)[0]


def lesson(
    path: str, data: bytes | OSError, pinned: str
) -> tuple[Lesson, str, str, list[tuple[str, str, str]]]:
    """The lesson, its signature's error and subcommand, and what hooks watch for."""
    found, error, verb = _signed(formats.read_lesson(data, path), pinned)
    return found, error, verb, list(_watch(found))


def _watch(lesson: Lesson) -> Iterator[tuple[str, str, str]]:
    """Each word that should bring a lesson to a hook's mind, with its role and what to test."""
    if lesson.trigger and "program" in lesson.trigger:
        yield trigger.key_word(lesson.trigger), "guard", json.dumps(lesson.trigger)
    elif lesson.trigger:
        yield from ((needle, "call", "") for needle in trigger.needles(lesson.trigger))
    if lesson.error_pattern:
        yield from ((needle, "output", "") for needle in pattern.needles(lesson.error_pattern))
    is_stated = lesson.rule and lesson.error_pattern  # its working command is only an example
    if lesson.worked and not is_stated and (form := _working_form(lesson)):
        yield trigger.key_word(form), "works", json.dumps(form)
    yield from ((old, "supersedes", "") for old in lesson.supersedes)


def sections(path: str, data: bytes | OSError) -> list[tuple[str, int, str, str]]:
    """A reference file cut at its headings, and long sections again between paragraphs."""
    if isinstance(data, OSError):
        raise FormatError(f"it cannot be read: {data.strerror}")
    text = markdown.split_front(decode(data))[1]
    lines, blocks = text.split("\n"), markdown.blocks(text)
    heads = {block.line: block for block in blocks if block.kind == "heading"}
    in_code = {n for block in blocks if block.kind == "code" for n in range(block.line, block.end)}
    top = next(
        (b.text for b in heads.values() if b.level == 1),
        posixpath.basename(path).rpartition(".")[0],
    )
    found: list[tuple[str, list[str]]] = [(top, [])]
    size = 0
    for number, line in enumerate(lines):
        title = found[-1][0]
        full = size > _SECTION_CHARS and number not in in_code and not lines[number - 1].strip()
        if number in heads:
            found.append((top if heads[number].text == top else f"{top}: {heads[number].text}", []))
            size = 0
            continue
        if full and not line.startswith(("`", " ", "\t")):  # an example stays with its caption
            found.append((title, []))
            size = 0
        found[-1][1].append(line)
        size += len(line)
    texts = [(title, "\n".join(body).strip()) for title, body in found]
    return [(path, number, *each) for number, each in enumerate(t for t in texts if t[1])]
