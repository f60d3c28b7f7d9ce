"""Approved lessons in the forms that other tools read. Each carries a mark, so none comes back."""

import json
import re
from collections import Counter, defaultdict
from pathlib import Path

from memkb.env import paths
from memkb.errors import MemkbError
from memkb.lesson import formats, marker
from memkb.lesson.card import problem
from memkb.lesson.model import Lesson
from memkb.util import markdown
from memkb.util.text import as_saved, one_line, slug, tokens
from memkb.util.types import Json

FORMATS = ("failures-md", "agents-md", "skills", "json")
_MARK = f"<!-- {marker.EXPORTED}: edit the lessons, not this file -->"


def card(lesson: Lesson) -> Json:
    """A lesson in JSON output."""
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in lesson._asdict().items()
        if name not in ("text", "retired", "by_model", "merged_into")
    }


def as_json(lessons: list[Lesson]) -> str:
    rows = [card(lesson) | {"text": lesson.text} for lesson in lessons]
    return (
        json.dumps({"generator": marker.EXPORTED, "lessons": rows}, indent=2, ensure_ascii=False)
        + "\n"
    )


def failures_md(lessons: list[Lesson]) -> str:
    entries = []
    for lesson in sorted(lessons, key=lambda each: (each.created, each.id)):
        parts = {
            part: text
            for part, (text, _) in formats.sections(markdown.split_front(lesson.text)[1]).items()
        }
        fields = {
            "Category": lesson.category,
            "Context": "\n\n".join(filter(None, [parts.get("Context"), parts.get("Failed")])),
            "Error": parts.get("Error"),
            "Root Cause": lesson.cause,
            "Resolution": "\n\n".join(
                filter(None, [parts.get("Resolution") or lesson.tip, parts.get("Worked")])
            ),
            "Prevention": lesson.prevention,
            "Tags": ", ".join(lesson.tags),
        }
        bullets = (
            f"- **{name}:**"
            + re.sub(r"\n(?=.)", "\n  ", ("\n" if text.startswith("```") else " ") + text)
            for name, text in fields.items()
            if text
        )
        stamp = f"[{lesson.created} 00:00] " if lesson.created else ""
        entries.append("\n".join([f"## {stamp}{lesson.title}", "", *bullets]))
    return (
        "\n\n".join(
            [
                marker.BLOCK_START,
                "# Failure log",
                *(e.replace("<!-- memkb:", "<!-- ") for e in entries),
                marker.BLOCK_END,
            ]
        )
        + "\n"
    )


def _bullet(lesson: Lesson) -> str:
    is_stated = lesson.rule or lesson.change  # its tip holds for any call, and its command for one
    short = not is_stated and "\n" not in lesson.worked and 0 < len(lesson.worked) <= 120
    fix = f"Use {markdown.code(lesson.worked)}." if short else lesson.tip
    only = f" ({', '.join(lesson.platform)})" if lesson.platform else ""
    title = problem(lesson.title, lesson.change if lesson.tip else None)
    return f"- {title.rstrip('.')}{only}. {fix}".strip().replace("<!--", "&lt;!--")


def agents_md(lessons: list[Lesson], budget: int) -> str:
    """As many lessons as fit, in their order."""

    def block(lines: list[str]) -> str:
        return (
            "\n".join([marker.BLOCK_START, "## Known pitfalls", "", *lines, marker.BLOCK_END])
            + "\n"
        )

    if tokens(block([])) > budget:
        raise MemkbError(f"The block's own marks take {tokens(block([]))} tokens. Raise --budget.")
    lines: list[str] = []
    for lesson in lessons:
        if tokens(block([*lines, _bullet(lesson)])) <= budget:
            lines.append(_bullet(lesson))
    return block(lines)


def skills(lessons: list[Lesson]) -> dict[str, Json]:
    """An Agent Skill for each tool, by name."""
    by_tool = defaultdict(list)
    uses = Counter(tag for lesson in lessons for tag in {lesson.tool, *lesson.tags})
    for (
        lesson
    ) in lessons:  # one that names no tool goes under its commonest tag, if others share it
        tag = max((tag for tag in lesson.tags if uses[tag] > 2), key=uses.__getitem__, default="")
        by_tool[slug(lesson.tool or tag) or "general"].append(lesson)
    found = {}
    for tool, group in sorted(by_tool.items()):
        name = f"{tool}-pitfalls"
        about = "in this project" if tool == "general" else f"with {tool}"
        description = one_line(
            f"Known failures {about} and what works instead. Use before such work, or after it fails: "
            + "; ".join(e.title for e in group),
            600,
        )
        parts = [_MARK, f"# Pitfalls {about}"]
        for lesson in group:
            parts += [
                f"## {lesson.title}",
                lesson.tip,
                f"Only on {', '.join(lesson.platform)}." if lesson.platform else "",
            ]
            for label, text in (
                ("Failed", lesson.failed),
                ("Error", lesson.error[:600]),
                ("Worked", lesson.worked),
            ):
                parts += [f"{label}:", markdown.fenced(text)] if text else []
        text = markdown.compose(
            {"name": name, "description": description}, "\n\n".join(filter(None, parts))
        )
        found[name] = {
            "name": name,
            "description": description,
            "lessons": [e.id for e in group],
            "text": text,
        }
    return found


def write_file(path: Path, text: str) -> None:
    """Replace an earlier export, but never a file that someone wrote."""
    if (
        path.is_file()
        and path.stat().st_size
        and not marker.is_export(as_saved(path.read_bytes()).text)
    ):
        raise MemkbError(
            f"{path} exists and is no export of memkb's, so it is left as it is. Name another file."
        )
    paths.write_atomic(path, text.encode())


def write_block(path: Path, block: str) -> None:
    """Put the block in place of the earlier one, or at the end. The rest keeps every byte."""
    data = path.read_bytes() if path.exists() else b""
    text, encoding = as_saved(data)
    newline = "\r\n" if "\r\n" in text else "\n"
    before, started, rest = text.partition(marker.BLOCK_START)
    _, ended, after = rest.partition(marker.BLOCK_END)
    if started and not ended:
        raise MemkbError(
            f"{path} has {marker.BLOCK_START} but no {marker.BLOCK_END}. Restore it, or remove both."
        )
    if not started:
        before, after = (text + newline * (2 - text.endswith("\n")) if text else ""), newline
    merged = before + block.rstrip("\n").replace("\n", newline) + after
    mode = path.stat().st_mode & 0o777 if path.exists() else 0o666
    paths.write_atomic(path.resolve(), merged.encode(encoding, "xmlcharrefreplace"), mode)


def export(lessons: list[Lesson], form: str, out: Path | None, budget: int) -> Json:
    if form not in FORMATS:
        raise MemkbError(f"{form} is no export format. Use one of {', '.join(FORMATS)}.")
    if form == "skills":
        if out is None:
            raise MemkbError(
                "Skills are folders. Say where with --out, for example .agents/skills."
            )
        files = {out / name / "SKILL.md": skill["text"] for name, skill in skills(lessons).items()}
        for path, text in files.items():
            write_file(path, text)
        for old in set(out.glob("*-pitfalls/SKILL.md")) - files.keys():  # its lessons are gone
            if marker.is_export(as_saved(old.read_bytes()).text):
                old.unlink()
        return {
            "format": form,
            "exported": len(lessons),
            "files": [str(path) for path in files],
            "text": "",
        }
    text = (
        agents_md(lessons, budget)
        if form == "agents-md"
        else as_json(lessons)
        if form == "json"
        else failures_md(lessons)
    )
    if out:
        (write_file if form == "json" else write_block)(out, text)
    included = text.count("\n- ") if form == "agents-md" else len(lessons)
    return {"format": form, "exported": included, "files": [str(out)] if out else [], "text": text}
