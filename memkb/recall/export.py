"""Approved lessons in the forms that other tools read. Each carries a mark, so none comes back."""

import json
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import TypedDict

from memkb.errors import MemkbError
from memkb.lesson import marker
from memkb.lesson import parts as lesson_parts
from memkb.lesson.card import problem
from memkb.lesson.model import Lesson
from memkb.recall import export_files
from memkb.results.recall import ExportResult
from memkb.util import markdown
from memkb.util.text import one_line, slug, tokens
from memkb.util.types import Json

FORMATS = ("failures-md", "agents-md", "skills", "json")
_NOT_IN_A_CARD = ("text", "retired", "by_model", "merged_into")
_SHORT_COMMAND = 120  # characters

_SKILL_MARK = f"<!-- {marker.EXPORTED}: edit the lessons, not this file -->"
_SKILL_SUFFIX = "-pitfalls"
_GENERAL = "general"  # the subject of the skill for lessons on no one tool
_SHARED_TAG = 3  # so many lessons must have a tag for it to be a skill's subject
_DESCRIPTION_CHARS = 600
_ERROR_CHARS = 600


class Skill(TypedDict):
    """An Agent Skill, made of the lessons on one tool."""

    name: str
    description: str
    lessons: list[str]  # their ids
    text: str  # its SKILL.md


def as_json(lesson: Lesson) -> Json:
    """A lesson's fields, as JSON output gives them."""
    fields = {}
    for name, value in lesson._asdict().items():
        if name not in _NOT_IN_A_CARD:
            fields[name] = list(value) if isinstance(value, tuple) else value
    return fields


def _json(lessons: list[Lesson]) -> str:
    rows = [as_json(lesson) | {"text": lesson.text} for lesson in lessons]
    whole = {"generator": marker.EXPORTED, "lessons": rows}
    return json.dumps(whole, indent=2, ensure_ascii=False) + "\n"


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text)


def _log_field(name: str, text: str) -> str:
    # A fence must start its own line, and every further line is indented to stay in the bullet.
    separator = "\n" if text.startswith("```") else " "
    return f"- **{name}:**" + re.sub(r"\n(?=.)", "\n  ", separator + text)


def _log_entry(lesson: Lesson) -> str:
    _, body = markdown.split_front(lesson.text)
    sections: dict[str, str] = defaultdict(str)
    for name, (text, _codes) in lesson_parts.sections(body).items():
        sections[name] = text
    fields = {
        "Category": lesson.category,
        "Context": _paragraphs(sections["Context"], sections["Failed"]),
        "Error": sections["Error"],
        "Root Cause": lesson.cause,
        "Resolution": _paragraphs(sections["Resolution"] or lesson.tip, sections["Worked"]),
        "Prevention": lesson.prevention,
        "Tags": ", ".join(lesson.tags),
    }
    heading = lesson.title
    if lesson.created:
        heading = f"[{lesson.created} 00:00] {heading}"
    bullets = [_log_field(name, text) for name, text in fields.items() if text]
    entry = "\n".join([f"## {heading}", "", *bullets])
    # A lesson that quotes memkb's own marks must not end the block.
    return entry.replace("<!-- memkb:", "<!-- ")


def _failures_md(lessons: list[Lesson]) -> str:
    oldest_first = sorted(lessons, key=lambda each: (each.created, each.id))
    entries = map(_log_entry, oldest_first)
    return _paragraphs(marker.BLOCK_START, "# Failure log", *entries, marker.BLOCK_END) + "\n"


def _fix(lesson: Lesson) -> str:
    # With a rule or a change the tip holds for any call, where the command holds for one.
    if lesson.rule or lesson.change:
        return lesson.tip
    if 0 < len(lesson.worked) <= _SHORT_COMMAND and "\n" not in lesson.worked:
        return f"Use {markdown.code(lesson.worked)}."
    return lesson.tip


def _pitfall(lesson: Lesson) -> str:
    """A lesson as one bullet."""
    title = lesson.title
    # The tip says what to change, so the title need not.
    if lesson.tip:
        title = problem(title, lesson.change)
    title = title.rstrip(".")
    fix = _fix(lesson)
    # A rule of one sentence is its own tip.
    if fix.rstrip(".") == title:
        fix = ""
    if lesson.platform:
        title += f" ({', '.join(lesson.platform)})"
    return f"- {title}. {fix}".strip().replace("<!--", "&lt;!--")


def _agents_md(bullets: list[str]) -> str:
    return "\n".join([marker.BLOCK_START, "## Known pitfalls", "", *bullets, marker.BLOCK_END, ""])


def _fitting_pitfalls(lessons: list[Lesson], budget: int) -> list[str]:
    """The bullets of as many lessons as fit, in their order."""
    least = tokens(_agents_md([]))
    if least > budget:
        raise MemkbError(f"The block's own marks take {least} tokens. Raise --budget.")
    bullets: list[str] = []
    for bullet in map(_pitfall, lessons):
        if tokens(_agents_md([*bullets, bullet])) <= budget:
            bullets.append(bullet)
    return bullets


def _by_subject(lessons: list[Lesson]) -> dict[str, list[Lesson]]:
    """Lessons by their tool. One that names none goes under its commonest tag, if others share it."""
    uses: Counter[str] = Counter()
    for lesson in lessons:
        uses.update({lesson.tool, *lesson.tags})
    by_subject = defaultdict(list)
    for lesson in lessons:
        shared = [tag for tag in lesson.tags if uses[tag] >= _SHARED_TAG]
        commonest = max(shared, key=lambda tag: uses[tag], default="")
        by_subject[slug(lesson.tool or commonest) or _GENERAL].append(lesson)
    return by_subject


def _skill_section(lesson: Lesson) -> str:
    parts = [f"## {lesson.title}", lesson.tip]
    if lesson.platform:
        parts.append(f"Only on {', '.join(lesson.platform)}.")
    quoted = {
        "Failed": lesson.failed,
        "Error": lesson.error[:_ERROR_CHARS],
        "Worked": lesson.worked,
    }
    for label, text in quoted.items():
        if text:
            parts += [f"{label}:", markdown.fenced(text)]
    return _paragraphs(*parts)


def _skill(subject: str, lessons: list[Lesson]) -> Skill:
    name = subject + _SKILL_SUFFIX
    about = "in this project" if subject == _GENERAL else f"with {subject}"
    titles = "; ".join(lesson.title for lesson in lessons)
    description = one_line(
        f"Known failures {about} and what works instead. "
        f"Use before such work, or after it fails: {titles}",
        _DESCRIPTION_CHARS,
    )
    body = _paragraphs(_SKILL_MARK, f"# Pitfalls {about}", *map(_skill_section, lessons))
    return {
        "name": name,
        "description": description,
        "lessons": [lesson.id for lesson in lessons],
        "text": markdown.compose({"name": name, "description": description}, body),
    }


def skills(lessons: list[Lesson]) -> dict[str, Skill]:
    """An Agent Skill for each tool, by name."""
    found = {}
    for subject, group in sorted(_by_subject(lessons).items()):
        skill = _skill(subject, group)
        found[skill["name"]] = skill
    return found


def _write_skills(lessons: list[Lesson], out: Path | None) -> list[str]:
    """Write a folder for each skill, remove those whose lessons are gone, and return the files."""
    if out is None:
        raise MemkbError("Skills are folders. Say where with --out, for example .agents/skills.")
    written = []
    for name, skill in skills(lessons).items():
        path = out / name / "SKILL.md"
        export_files.write_whole(path, skill["text"])
        written.append(path)
    for path in set(out.glob(f"*{_SKILL_SUFFIX}/SKILL.md")).difference(written):
        if export_files.is_export(path):
            path.unlink()
    return [str(path) for path in written]


def export(lessons: list[Lesson], form: str, out: Path | None, budget: int) -> ExportResult:
    """Some lessons in one of `FORMATS`, also written to `out` if that is given."""
    if form not in FORMATS:
        raise MemkbError(f"{form} is no export format. Use one of {', '.join(FORMATS)}.")
    result: ExportResult = {"format": form, "exported": len(lessons), "files": [], "text": ""}
    if form == "skills":
        result["files"] = _write_skills(lessons, out)
        return result
    write = export_files.write_block
    if form == "agents-md":
        bullets = _fitting_pitfalls(lessons, budget)
        result["exported"] = len(bullets)
        result["text"] = _agents_md(bullets)
    elif form == "failures-md":
        result["text"] = _failures_md(lessons)
    else:
        result["text"] = _json(lessons)
        write = export_files.write_whole
    if out:
        write(out, result["text"])
        result["files"] = [str(out)]
    return result
