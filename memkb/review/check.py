"""Check the files of a base as they lie in the work tree, trusting no cache."""

import contextlib
import os
import re
from collections.abc import Iterator

from memkb.env import config
from memkb.env.paths import SETTINGS, write_atomic
from memkb.errors import FormatError, MemkbError
from memkb.known_errors import patterns
from memkb.lesson import evidence, formats, pattern, rejection, risk, trigger
from memkb.lesson.action import Action
from memkb.lesson.model import Lesson
from memkb.review import scrub
from memkb.store import queries, team
from memkb.store.base import Base
from memkb.store.rows import is_indexed
from memkb.util import markdown
from memkb.util.secrets import secrets
from memkb.util.text import HIDDEN, decode
from memkb.util.types import Json

Problem = tuple[str, int, str]  # path, line, message
_FOLDERS = ("lessons", "evidence", "rejected", "reference")
_LINK = re.compile(r"\]\(((?:\.\./)+evidence/[^)#]+)")


def _line(text: str, at: int) -> int:
    return text.count("\n", 0, max(0, at)) + 1


def _text_problems(path: str, text: str) -> Iterator[Problem]:
    kinds = {_line(text, start): kind for start, _, kind in secrets(text)}
    if not kinds:
        pairs = enumerate(zip(text.split("\n"), scrub.clean(text).split("\n"), strict=False), 1)
        kinds = {line: "one that was to be forgotten" for line, (was, now) in pairs if was != now}
    for line, kind in kinds.items():
        yield (
            path,
            line,
            f"it holds what looks like a secret ({kind}); run `memkb check --fix`, and revoke it",
        )
    for found in list(re.finditer(HIDDEN, text))[:3]:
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
    yield from failed_problems(lesson, own)


def failed_problems(lesson: Lesson, excerpts: list[str]) -> Iterator[Problem]:
    for command in evidence.unproved(lesson, "Failed", excerpts):
        yield (
            lesson.path,
            _line(lesson.text, lesson.text.find(command)),
            "its Failed command is not in its evidence; "
            "quote it as it ran, and put other advice under Prevention",
        )


def _team_problems(base: Base) -> Iterator[Problem]:
    files = base.work_tree
    paths = [path for path in files.stamps("team") if path.endswith(".json")]
    for path, data in files.read(paths).items():
        try:
            rows = team.parse(data)["lessons"].values()
            numbers = (n for row in rows if team.is_of(team.COUNTS, path) for n in row.values())
            if any(type(number) is not int for number in numbers):
                raise FormatError("a count is no whole number")
        except FormatError as error:
            yield path, 1, f"it is damaged ({error}); restore it from git, or delete it"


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
    config.read_settings(base.root)  # the default branch's may be the ones in use
    data, known = base.read_own(SETTINGS), ["format", *config.Settings.__annotations__]
    for key in config.parse_toml(data, SETTINGS).keys() - set(known):
        text = decode(data).lower()
        found = re.search(rf"(?m)^\W*?{re.escape(key)}", text)
        line = _line(text, found.end() if found else 0)
        yield SETTINGS, line, f"`{key}` is no setting; use {', '.join(known)}"


def date_problems(lesson: Lesson) -> Iterator[Problem]:
    meta = markdown.parse(lesson.text)[0]
    for key, date in (("created", lesson.created), ("verified", lesson.verified)):
        if meta.get(key) and not date:
            line = _line(lesson.text, lesson.text.lower().find(f"\n{key}") + 1)
            yield lesson.path, line, f"`{key}` is no date, or could be two; write it as YYYY-MM-DD"


def scope_problems(lesson: Lesson, base: Base) -> Iterator[Problem]:
    implied = base.settings.project if lesson.scope == "repo" else ""
    if lesson.scope != "global" and not (lesson.key or implied):
        line = _line(lesson.text, lesson.text.find("\nscope:") + 1)
        yield lesson.path, line, f"its scope is {lesson.scope}, but no `key` says which; add one"


def _problems(base: Base) -> Iterator[Problem]:
    texts, unreadable = _read(base)
    yield from unreadable
    yield from _unknown_settings(base)
    yield from _team_problems(base)
    excerpts: dict[str, list[str]] = {}
    lessons: dict[str, Lesson] = {}
    records = set()
    for path, text in texts.items():
        yield from _text_problems(path, text)
        try:
            if path.startswith("evidence/"):
                found = formats.read_evidence(text.encode())
                excerpts.setdefault(path.split("/")[1], []).append(found.body)
                if not path.endswith(f"/{formats.evidence_name(found)}.md"):
                    yield (
                        path,
                        1,
                        "it has been altered, as its content no longer gives its name; restore it from git",
                    )
            elif not path.startswith("reference/"):
                lesson = formats.parse_lesson(text, path)
                records |= {path} if rejection.is_record(lesson) else set()
                if (
                    path.startswith("lessons/")
                    and (first := lessons.setdefault(lesson.id.lower(), lesson)) is not lesson
                ):
                    yield (
                        path,
                        _line(text, text.find("\nid:") + 1),
                        f"{first.path} has the id {lesson.id} too; give one of them another",
                    )
                yield from scope_problems(lesson, base)
        except FormatError as error:
            yield path, error.line, str(error)
    for lesson in lessons.values():
        if f"rejected/{lesson.id}.md" in texts.keys() - records:  # an approval outweighs a record
            yield (
                f"rejected/{lesson.id}.md",
                1,
                f"{lesson.path} approves the same lesson; delete one of the two",
            )
        yield from trigger_problems(lesson)
        yield from date_problems(lesson)
        if danger := risk.unstated(*markdown.parse(lesson.text)):
            advice = "state that with `memkb check --fix`, or write `risk: none` if it is harmless"
            yield lesson.path, 1, f"its text has a risk that it does not state ({danger}); {advice}"
        yield from _evidence_problems(lesson, texts, excerpts.get(lesson.id, []))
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


def _still_holding(base: Base, path: str) -> list[str]:
    """The commits in which a file has a secret."""
    if base.repo is None:
        return []
    log = base.git.log("--all", "--", path := base.prefix + path)
    blobs = {c.sha[:10]: blob for c in log if (blob := c.changes.get(path, (None, None))[1])}
    contents = base.git.read(blobs.values())
    texts = {sha: contents[blob].decode("utf-8", "replace") for sha, blob in blobs.items()}
    return [sha for sha, text in texts.items() if scrub.clean(text) != text]


def _with_risk(path: str, text: str) -> str:
    with contextlib.suppress(FormatError):
        if path.startswith("lessons/") and (danger := risk.unstated(*markdown.parse(text))):
            return markdown.with_keys(text, risk=danger)
    return text


def fix(base: Base) -> list[Json]:
    """Redact secrets and state risks in the work tree. Says which commits still hold a file's secret."""
    texts, fixed = _read(base)[0], []
    redacted = scrub.scrubbed(texts)
    for path, old in texts.items():
        name, text = redacted.get(path, (path, old))
        if (text := _with_risk(path, text)) == old:
            continue
        write_atomic(os.path.join(base.root, name), text.encode())
        if name != path:
            os.unlink(os.path.join(base.root, path))
        holding = _still_holding(base, path) if path in redacted else []
        full = os.path.join(base.root, *name.split("/"))
        fixed.append({"path": full, "redacted": path in redacted, "still_in_commits": holding})
    return fixed
