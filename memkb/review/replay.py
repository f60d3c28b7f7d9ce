"""Run past commands against triggers: which failures would they stop, and which good calls block?"""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from memkb.env import journal
from memkb.env.paths import find_repo
from memkb.errors import FormatError
from memkb.gate.draft import platform_of
from memkb.lesson import trigger
from memkb.lesson.model import Lesson, Trigger
from memkb.shell import parse, signature
from memkb.shell.output import complaints, is_clean
from memkb.shell.words import holds, rough_words
from memkb.store.workspace import Workspace
from memkb.transcripts import discover
from memkb.transcripts.events import Event
from memkb.transcripts.reader import Transcript
from memkb.util.redact import redact
from memkb.util.text import ends, one_line
from memkb.util.types import Json


class Run(NamedTuple):
    """A past shell call, cut down to what a trigger needs."""

    project: str
    session: str
    root: str
    cwd: str
    command: str
    output: str
    failed: bool
    at: str


def run_of(event: Event, project: str, session: str, root: str) -> Run | None:
    if event.kind != "shell" or event.status in ("refused", "timeout"):
        return None
    return Run(
        project,
        session,
        root,
        event.cwd,
        event.text[:4000],
        ends(event.output, 1200),
        event.status == "failed",
        event.at,
    )


@dataclass
class Tally:
    stopped: int = 0
    blocked: list[Run] = field(default_factory=list)
    sessions: set[str] = field(default_factory=set)

    @property
    def is_harmful(self) -> bool:
        """One good run among many failures is more often a hidden error than a wrong trigger."""
        return 5 * len(self.blocked) > self.stopped


def applies(lesson: Lesson, run: Run) -> bool:
    ours = lesson.scope != "repo" or lesson.key.lower() == run.project.lower()
    return ours and (not lesson.platform or platform_of(run.cwd, "") in ("", *lesson.platform))


def _fits(form: Trigger, run: Run) -> bool:
    root, cwd = (path.replace("\\", "/").rpartition(":")[2] for path in (run.root, run.cwd))
    return bool(trigger.fits(form, parse.split(run.command), cwd or None, root or "/"))


def tally(lessons: Sequence[Lesson], runs: Iterable[Run]) -> dict[str, Tally]:
    found = {lesson.id: Tally() for lesson in lessons if lesson.trigger}
    by_word = defaultdict(list)
    for lesson in lessons:
        if lesson.trigger:
            by_word[trigger.key_word(lesson.trigger)].append(
                (lesson, lesson.trigger, signature.normalise(signature.error_line(lesson.error)))
            )
    for run in runs if by_word else ():
        for lesson, form, error in (
            each for word in by_word.keys() & rough_words(run.command) for each in by_word[word]
        ):
            if not (
                applies(lesson, run) and all(text in run.command for text in trigger.needs(form))
            ):
                continue
            lines = complaints(run.output)
            again = trigger.blames(form, lines) or error in map(signature.normalise, lines)
            # A missing program's trigger fires only while it is missing, so it blocks nothing good.
            good = (
                not again and not form.get("missing") and is_clean(run.command, run.failed, lines)
            )
            if (again or good) and _fits(form, run):
                found[lesson.id].stopped += again
                found[lesson.id].sessions |= {run.session} if again else set()
                found[lesson.id].blocked += [run] * good
    return found


def narrowed(lesson: Lesson, blocked: list[Run]) -> Trigger | None:
    """The trigger with one more of the failed command's words, if that spares every good call."""
    form = lesson.trigger
    assert form
    step = trigger.fits(
        Trigger(program=form["program"], args=form.get("args", [])), parse.split(lesson.failed)
    )
    if step is None:
        return None
    args, has = form.get("args", []), form.get("has", [])
    flags = [word.partition("=")[0] for word in step.words[1:] if word.startswith("-")]
    theirs = [
        {
            w.partition("=")[0]
            for s in parse.split(run.command)
            for w in s.words
            if w.startswith("-")
        }
        for run in blocked
    ]
    options = [
        form | Trigger(args=signature.subcommand(step)[:n])
        for n in range(len(args) + 1, len(signature.subcommand(step)) + 1)
    ]
    options += [form | Trigger(has=[*has, flag]) for flag in flags if flag not in has]
    options += [
        form | Trigger(lacks=[*form.get("lacks", []), flag])
        for flag in sorted(set.intersection(*theirs))
        if not holds(step.words, flag)
    ]
    return next(
        (option for option in options if not any(_fits(option, run) for run in blocked)), None
    )


def root_of(cwd: str) -> str:
    """The repository's folder as a transcript knows it; its starting folder on another machine."""
    repo = find_repo(cwd) if parse.is_absolute(cwd) else None
    return repo.root if repo and cwd.startswith(repo.root) else cwd


def runs_in(space: Workspace, paths: Iterable[Path], skipped: list[Json]) -> Iterator[Run]:
    """The calls of some transcripts, the oldest file first."""
    for path in sorted(paths, key=lambda each: each.stat().st_mtime if each.exists() else 0):
        try:
            transcript, project, root = Transcript(path), "", ""
            for event in (event for event in transcript.events() if event.kind == "shell"):
                project, root = (
                    project or space.project_of(transcript.session),
                    root or root_of(transcript.session.cwd),
                )
                if run := run_of(event, project, transcript.session.id or path.name, root):
                    yield run
        except (FormatError, OSError) as error:
            skipped.append(
                {"source": str(path), "reason": getattr(error, "strerror", None) or str(error)}
            )


def remember(found: dict[str, Tally]) -> None:
    with contextlib.suppress(OSError):
        journal.append(
            "replays",
            (
                {"lesson": name, "stopped": t.stopped, "blocked": len(t.blocked)}
                for name, t in found.items()
            ),
        )


def last_counts(*lesson_ids: str) -> dict[str, Json]:
    """What the latest replay said of each lesson, unless its trigger has been edited since."""
    latest = {
        str(row.get("lesson")): row
        for row in (journal.read("replays", *lesson_ids) if lesson_ids else ())
    }
    return {
        name: {key: row[key] for key in ("stopped", "blocked")}
        for name, row in latest.items()
        if {"stopped", "blocked"} <= row.keys()
    }


def replay(space: Workspace, lessons: Sequence[Lesson], paths: Sequence[Path]) -> Json:
    skipped: list[Json] = []
    calls: Counter[str] = Counter()

    def counted(runs: Iterable[Run]) -> Iterator[Run]:
        for run in runs:
            calls[run.session] += 1
            yield run

    files = list(dict.fromkeys(discover.walk(paths))) if paths else discover.usual_files()
    reader = space if paths else Workspace(space.cwd)  # found files keep their own projects
    runs = counted(runs_in(reader, files, skipped))
    found = tally(lessons, runs)
    sum(1 for _ in runs)  # with no trigger at all, nothing has read them yet
    if calls:
        remember(found)
    rows = [
        {
            "id": each.id,
            "title": each.title,
            "stopped": t.stopped,
            "blocked": len(t.blocked),
            "sessions": len(t.sessions),
        }
        | {
            "blocked_commands": [
                one_line(redact(run.command), 200)
                for run in sorted(t.blocked, key=lambda run: run.at)[:3]
            ]
        }
        for each in lessons
        if (t := found.get(each.id))
    ]
    return {
        "lessons": sorted(rows, key=lambda row: -row["stopped"]),
        "calls": calls.total(),
        "sessions": len(calls),
        "skipped": skipped if paths else [],
    }
