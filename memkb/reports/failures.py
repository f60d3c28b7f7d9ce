"""The failure report: what keeps going wrong, and what would end it."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from memkb import clients
from memkb.env import journal
from memkb.errors import FormatError
from memkb.lesson import marker, trigger
from memkb.lesson.action import Action
from memkb.lesson.model import Lesson
from memkb.review import cost, counts, lookup
from memkb.review.counts import Figures
from memkb.review.replay import Past
from memkb.store.base import Base
from memkb.store.catalog import Catalog, Entry
from memkb.store.workspace import Workspace
from memkb.util import markdown
from memkb.util.text import count, decode, one_line
from memkb.util.types import Json

_FOR_EVERYONE = ("agents.md", "readme.md", "contributing.md")


@dataclass(frozen=True)
class Row:
    lesson: Lesson
    status: str
    figures: Figures
    cost: Json | None = None  # from the user's private history, so a published report has none

    @property
    def seen(self) -> int:
        return self.figures.seen

    @property
    def since(self) -> Json | None:
        """What has happened since its approval."""
        names = ("stopped", "repaired", "recurred")
        counted = {name: getattr(self.figures, name) for name in names}
        return counted if self.status == "approved" else None


def _instructions(root: str) -> Iterator[tuple[str, int, str]]:
    """The lines of a project's own instructions that could hold a command."""
    folders = ["", *(client.project_folder for client in clients.everyone())]
    own = (each for client in clients.everyone() for each in client.instructions)
    names = {*_FOR_EVERYONE, *(os.path.basename(each).lower() for each in own)}
    for folder in folders:
        if not (root and os.path.isdir(os.path.join(root, folder))):
            continue
        for name in sorted(os.listdir(os.path.join(root, folder))):
            path = os.path.join(root, folder, name)
            if name.lower() in names and os.path.isfile(path) and not os.path.islink(path):
                try:
                    with open(path, "rb") as file:
                        lines = marker.strip(decode(file.read(), is_foreign=True)).split("\n")
                except (OSError, FormatError):
                    continue
                yield from (
                    (f"{folder}/{name}".lstrip("/"), n, line)
                    for n, line in enumerate(lines, 1)
                    if line.strip()
                )


def _teaches(lesson: Lesson, line: str) -> bool:
    pieces = [
        piece.strip().removeprefix("$ ")
        for piece in (line.split("`")[1::2] if "`" in line else [line])
    ]
    if lesson.trigger and "cwd" not in lesson.trigger:
        form = lesson.trigger
        return all(text in line for text in trigger.needs(form)) and any(
            " " in p and trigger.fits(form, Action(p)) for p in pieces
        )
    return bool(lesson.failed) and lesson.failed in pieces and lesson.failed not in lesson.worked


def _pattern(row: Row, lines: list[tuple[str, int, str]]) -> Json:
    lesson = row.lesson
    taught = [
        {"path": path, "line": n, "text": one_line(line, 200)}
        for path, n, line in lines
        if _teaches(lesson, line)
    ]
    advice = one_line(lesson.prevention, 300) or lesson.tip
    if taught:
        where = ", ".join("{path}:{line}".format(**each) for each in taught[:3])
        fix = f"Correct {where}, which teaches the failing command. {advice}"
    elif lesson.trigger and {"missing", "program"} <= lesson.trigger.keys():
        fix = f"Install {lesson.trigger['program']} in the development environment, or say in AGENTS.md: {advice}"
    elif (lesson.change or {}).get("kind") == "first":
        fix = f"Make this part of the project's set-up script: {lesson.tip}"
    else:
        fix = advice if lesson.prevention else f"Say in AGENTS.md: {advice}"
    return {
        "id": lesson.id,
        "title": lesson.title,
        "status": row.status,
        "seen": row.seen,
        "category": lesson.category or None,
        "cause": one_line(lesson.cause or lesson.error, 300),
        "has_root_cause": bool(lesson.cause),
        "systemic_fix": fix.strip(),
        "taught_by": taught,
        "cost": row.cost,
        "since": row.since,
    }


def report(rows: list[Row], root: str, today: str) -> Json:
    """`root` is the project's folder, whose instructions may be the cause."""
    live = sorted(
        (row for row in rows if row.status in ("approved", "proposed")),
        key=lambda row: (-row.seen, row.lesson.id),
    )
    categories: Counter[str] = Counter()
    for row in (row for row in live if row.lesson.category):
        categories[row.lesson.category] += row.seen
    since = (date.fromisoformat(today) - timedelta(days=6)).isoformat()
    recent = [
        (row, sum(n for day, n in row.figures.days.items() if since <= day <= today))
        for row in live
    ]
    repeated = [row for row in live if row.seen > 1]
    lines = list(_instructions(root)) if repeated else []
    return {
        "totals": {
            status: sum(row.status == status for row in rows)
            for status in ("approved", "proposed", "rejected", "retired")
        }
        | {"failures": sum(row.seen for row in live)},
        "top_category": categories.most_common(1)[0][0] if categories else None,
        "categories": dict(categories.most_common()),
        "patterns": [_pattern(row, lines) for row in repeated],
        "last_7_days": [
            {"id": row.lesson.id, "title": row.lesson.title, "times": times}
            for row, times in recent
            if times
        ],
        "until": today,
    }


def _pattern_text(pattern: Json) -> str:
    cause = f"Error: {markdown.code(pattern['cause'] or 'not recorded')}"
    if pattern["has_root_cause"]:
        cause = f"Cause: {pattern['cause']}"
    spent, since = pattern["cost"], pattern["since"]
    prevented = (
        "- Since its lesson: {stopped} stopped, {repaired} repaired, {recurred} failed again"
    )
    return "\n".join(
        [
            f"#### {markdown.escape(pattern['title'])}\n",
            f"- Seen in {pattern['seen']} sessions ({pattern['status']}, {markdown.code(pattern['id'])})",
            *([f"- Cost: {cost.in_words(spent)}"] if spent else []),
            *([prevented.format(**since)] if since else []),
            f"- {cause}",
            f"- Systemic fix: {pattern['systemic_fix']}",
        ]
    )


def _team_text(team: Json) -> list[str]:
    lines = [
        f"- {markdown.escape(each['title'])}: {count(each['recurred'], 'session')} since its "
        f"approval, and {each['stopped']} stopped ({markdown.code(each['id'])})"
        for each in team["recurring"]
    ]
    recurring = ["### Recurring in spite of a lesson", "\n".join(lines)] if lines else []
    return ["## The team, as on the site", counts.in_words(team), *recurring]


def as_markdown(found: Json) -> str:
    totals, escape = found["totals"], markdown.escape
    parts = [
        "# Failure report",
        *_team_text(found["team"]),
        "## With your own sessions",
        f"{count(totals['approved'], 'approved lesson')}, {totals['proposed']} "
        f"proposed, {totals['rejected']} rejected and {totals['retired']} retired. "
        f"Their failures were seen {count(totals['failures'], 'time')}. From here on, your "
        "proposals, your personal lessons and what you have not shared count too."
        + (f" Top category: {escape(found['top_category'])}." if found["top_category"] else ""),
        "## Seen twice or more",
    ]
    by_category: dict[str, list[Json]] = {name: [] for name in found["categories"]}
    for each in found["patterns"]:
        by_category.setdefault(each["category"] or "other", []).append(each)
    for category, patterns in by_category.items():
        parts += [f"### {escape(category.capitalize())}"] if patterns else []
        parts += map(_pattern_text, patterns)
    parts += ["None."] * (not found["patterns"]) + ["## The last seven days"]
    parts.append(
        "\n".join(
            f"- {escape(each['title'])} ({count(each['times'], 'time')})"
            for each in found["last_7_days"]
        )
        or "No failures."
    )
    return "\n\n".join(parts) + "\n"


def team_figures(space: Workspace, all_projects: bool = False) -> Json:
    """Those of the base whose site would be built here."""
    base = space.bases[0] if space.bases else Base(space.roots[0])

    def is_wanted(lesson: Lesson) -> bool:
        return all_projects or lookup.is_local(space, Entry(base, lesson, "approved"))

    return counts.of_team(Catalog(base, landed=True), is_wanted)


def _rows(space: Workspace) -> Iterator[Row]:
    everyone = [
        e for e in lookup.entries(space) if lookup.is_local(space, e) and e.change in ("", "new")
    ]
    costs = cost.Ledger(Past())
    for catalog in map(Catalog, space.bases):
        own = {e.lesson.id: e for e in everyone if e.base.root == catalog.base.root}
        known = counts.Counts(catalog.approved.files)
        known.include_own(catalog, own)
        lessons = [entry.lesson for entry in own.values()]
        figures = counts.of_lessons(known, lessons, catalog.evidence(*own))
        for name, entry in own.items():
            is_recurring = entry.status in ("approved", "proposed") and figures[name].seen > 1
            spent = costs.of(entry.lesson) if is_recurring else None
            yield Row(entry.lesson, entry.status, figures[name], spent)


def of_project(space: Workspace, root: str) -> Json:
    return report(list(_rows(space)), root, journal.now()[:10]) | {"team": team_figures(space)}
