"""Check the files of a base as they lie in the work tree, trusting no cache."""

import os
import re
from collections.abc import Iterator

from memkb.env import config
from memkb.env.paths import SETTINGS, write_atomic
from memkb.errors import FormatError, MemkbError
from memkb.known import patterns
from memkb.lesson import formats, pattern, trigger
from memkb.lesson.action import Action
from memkb.lesson.model import Lesson
from memkb.store import queries
from memkb.store.base import Base
from memkb.store.rows import is_indexed
from memkb.util import markdown, redact
from memkb.util.text import HIDDEN, decode
from memkb.util.types import Json

Problem = tuple[str, int, str]  # path, line, message
_FOLDERS = ("lessons", "evidence", "rejected", "reference")
_LINK = re.compile(r"\]\(((?:\.\./)+evidence/[^)#]+)")


def _line(text: str, at: int) -> int:
    return text.count("\n", 0, max(0, at)) + 1


def _text_problems(path: str, text: str) -> Iterator[Problem]:
    for start, _, kind in redact.secrets(text):
        yield (
            path,
            _line(text, start),
            f"it holds what looks like a secret ({kind}); run `memkb check --fix`, and revoke it",
        )
    for found in list(HIDDEN.finditer(text))[:3]:
        yield (
            path,
            _line(text, found.start()),
            f"it holds the hidden character U+{ord(found[0]):04X}; remove it",
        )


def _pattern_faults(lesson: Lesson) -> Iterator[tuple[str, str]]:
    """Each key that is at odds with the lesson's own example, and how."""
    pattern_misses = lesson.error_pattern and not pattern.search(lesson.error_pattern, lesson.error)
    if lesson.error and pattern_misses:
        yield (
            "error_pattern",
            "its error_pattern does not match its own error; correct or remove it",
        )
    if not lesson.trigger:
        return
    # The error of a well-known kind proves its trigger, also in a call that could not be foreseen.
    is_proved = lesson.error_pattern and patterns.is_well_known(lesson)
    if (
        lesson.failed
        and not is_proved
        and not trigger.fits_example(lesson.trigger, Action.quoted(lesson.failed))
    ):
        yield (
            "trigger",
            "its trigger does not fit its own failed command; correct or remove the trigger",
        )
    is_judged = lesson.worked and not trigger.is_placed(lesson.trigger)
    if is_judged and trigger.fits_example(lesson.trigger, Action.quoted(lesson.worked)):
        yield "trigger", "its trigger would block its own working command; narrow the trigger"


def trigger_problems(lesson: Lesson) -> Iterator[Problem]:
    try:
        faults = list(_pattern_faults(lesson))
    except TimeoutError:
        faults = [("trigger", "one of its patterns is too slow on its own example; simplify it")]
    for key, message in faults:
        yield lesson.path, _line(lesson.text, lesson.text.lower().find(f"\n{key}") + 1), message


def _evidence_problems(lesson: Lesson, texts: dict[str, str], own: list[str]) -> Iterator[Problem]:
    for link in _LINK.finditer(lesson.text):
        target = os.path.normpath(
            os.path.join(os.path.dirname(lesson.path), link[1].replace("%20", " "))
        ).replace(os.sep, "/")
        if target not in texts:
            yield (
                lesson.path,
                _line(lesson.text, link.start()),
                f"its evidence {link[1]} is missing; restore it from git, or correct the link",
            )
    proof = " ".join(" ".join(own).split())
    parts = formats.sections(markdown.split_front(lesson.text)[1])
    for part in ("Failed", "Worked") if own and not lesson.origin else ():
        for command in parts.get(part, ("", []))[1]:
            if not all(" ".join(line.split()) in proof for line in command.split("\n")):
                yield (
                    lesson.path,
                    _line(lesson.text, lesson.text.find(command)),
                    f"its {part} command is not in its evidence; "
                    "quote it as it ran, and put other advice under Prevention",
                )


def _read(base: Base) -> tuple[dict[str, str], list[Problem]]:
    texts, problems = {}, []
    for folder in _FOLDERS:
        full = os.path.join(base.root, folder)
        if os.path.islink(full) or os.path.isfile(full):
            problems.append((folder, 1, "it must be a real folder; replace it with one"))
    for path, data in sorted(
        base.work_tree.read(filter(is_indexed, base.work_tree.stamps(*_FOLDERS))).items()
    ):
        try:
            if isinstance(data, OSError):
                raise FormatError(f"it cannot be read: {data.strerror}")
            texts[path] = decode(data)
        except FormatError as error:
            problems.append((path, 1, str(error)))
    return texts, problems


def _unknown_settings(base: Base) -> Iterator[Problem]:
    data, known = base.read_own(SETTINGS), ["format", *config.Settings.__annotations__]
    for key in config.parse_toml(data, SETTINGS).keys() - set(known):
        text = decode(data).lower()
        found = re.search(rf"(?m)^\W*?{re.escape(key)}", text)
        line = _line(text, found.end() if found else 0)
        yield SETTINGS, line, f"`{key}` is no setting; use {', '.join(known)}"


def _date_problems(lesson: Lesson) -> Iterator[Problem]:
    meta = markdown.parse(lesson.text)[0]
    for key, date in (("created", lesson.created), ("verified", lesson.verified)):
        if meta.get(key) and not date:
            line = _line(lesson.text, lesson.text.lower().find(f"\n{key}") + 1)
            yield lesson.path, line, f"`{key}` is no date, or could be two; write it as YYYY-MM-DD"


def _problems(base: Base) -> Iterator[Problem]:
    texts, unreadable = _read(base)
    yield from unreadable
    yield from _unknown_settings(base)
    evidence: dict[str, list[str]] = {}
    lessons: dict[str, Lesson] = {}
    for path, text in texts.items():
        yield from _text_problems(path, text)
        try:
            if path.startswith("evidence/"):
                found = formats.read_evidence(text.encode())
                evidence.setdefault(path.split("/")[1], []).append(found.body)
                if not path.endswith(f"/{formats.evidence_name(found)}.md"):
                    yield (
                        path,
                        1,
                        "it has been altered, as its content no longer gives its name; restore it from git",
                    )
            elif not path.startswith("reference/"):
                lesson = formats.parse_lesson(text, path)
                if (
                    path.startswith("lessons/")
                    and (first := lessons.setdefault(lesson.id.lower(), lesson)) is not lesson
                ):
                    yield (
                        path,
                        _line(text, text.find("\nid:") + 1),
                        f"{first.path} has the id {lesson.id} too; give one of them another",
                    )
                if (lesson.scope not in ("global", "repo") and not lesson.key) or (
                    lesson.scope == "repo" and not (lesson.key or base.settings.project)
                ):
                    yield (
                        path,
                        _line(text, text.find("\nscope:") + 1),
                        f"its scope is {lesson.scope}, but no `key` says which; add one",
                    )
        except FormatError as error:
            yield path, error.line, str(error)
    for lesson in lessons.values():
        if f"rejected/{lesson.id}.md" in texts:
            yield (
                f"rejected/{lesson.id}.md",
                1,
                f"{lesson.path} approves the same lesson; delete one of the two",
            )
        yield from trigger_problems(lesson)
        yield from _date_problems(lesson)
        yield from _evidence_problems(lesson, texts, evidence.get(lesson.id, []))
    for name, load in (
        ("queries", lambda: queries.load(base, base.settings.project)),
        ("patterns.toml", lambda: patterns.load(base.read_own("patterns.toml"))),
    ):
        try:
            load()
        except MemkbError as error:
            said = str(error).replace(base.root + os.sep, "").rstrip(".")
            file = re.match(r"queries.[^:,]+\.\w+", said)
            yield file[0] if file else name, 1, said


def check(base: Base) -> list[Json]:
    found = sorted(set(_problems(base)))
    return [
        {"path": os.path.join(base.root, *path.split("/")), "line": line, "message": message}
        for path, line, message in found
    ]


def fix(base: Base) -> list[Json]:
    """Redact secrets in the work tree. Says for each file which commits still hold them."""
    texts, fixed = _read(base)[0], []
    groups: dict[str, list[str]] = {}  # a lesson and its evidence, which must stay alike
    for path in texts:
        groups.setdefault(
            path.split("/")[1].removesuffix(".md") if not path.startswith("reference/") else path,
            [],
        ).append(path)
    for paths in (
        paths for paths in groups.values() if any(redact.secrets(texts[path]) for path in paths)
    ):
        new = dict(
            zip(paths, redact.redact_together(*(texts[path] for path in paths)), strict=True)
        )
        names = {path: path for path in paths}
        for path in (
            path for path in paths if path.startswith("evidence/") and new[path] != texts[path]
        ):
            try:
                was, now = (
                    formats.evidence_path(
                        path.split("/")[1], formats.read_evidence(each[path].encode())
                    )
                    for each in (texts, new)
                )
                names[path] = now if was == path else path  # what was altered before stays so
            except FormatError:
                continue
            new = {each: text.replace(path, names[path]) for each, text in new.items()}
        for path in (path for path in paths if new[path] != texts[path]):
            write_atomic(os.path.join(base.root, names[path]), new[path].encode())
            if names[path] != path:
                os.unlink(os.path.join(base.root, path))
            values = {
                texts[each][start:end]
                for each in paths
                for start, end, _ in redact.secrets(texts[each])
            }
            log = base.git.log("--all", "--", base.prefix + path) if base.repo else []
            blobs = {
                commit.sha[:10]: blob
                for commit in log
                if (blob := commit.changes.get(base.prefix + path, (None, None))[1])
            }
            contents = base.git.read(blobs.values()) if blobs else {}
            holding = [
                sha
                for sha, blob in blobs.items()
                if any(value.encode() in contents[blob] for value in values)
            ]
            fixed.append(
                {
                    "path": os.path.join(base.root, *names[path].split("/")),
                    "still_in_commits": holding,
                }
            )
    return fixed
