"""Check the files of a base as they lie in the work tree, trusting no cache."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from memkb.errors import FormatError
from memkb.known_errors import patterns
from memkb.lesson import evidence, formats, pattern, rejection, risk, trigger
from memkb.lesson.action import Action
from memkb.lesson.model import Lesson
from memkb.results.review import CheckProblem, CheckResult
from memkb.review import autofix, layout, problems, summary
from memkb.review.layout import BASE_FOLDERS
from memkb.review.problems import Problem, line_at
from memkb.store.base import Base
from memkb.store.rows import is_indexed
from memkb.util import markdown
from memkb.util.encoding import decode

_EVIDENCE_LINK = re.compile(r"\]\(((?:\.\./)+evidence/[^)#]+)")


def _at_key(lesson: Lesson, key: str, message: str) -> Problem:
    """A problem on the line of one key of the front matter, or on the first if it lacks that."""
    line_end = lesson.text.lower().find(f"\n{key}")
    return Problem(lesson.path, line_at(lesson.text, line_end + 1), message)


def _example_problems(lesson: Lesson) -> Iterator[Problem]:
    """Where a lesson's patterns are at odds with its own example."""
    if lesson.error_pattern:
        is_known = pattern.search(lesson.error_pattern, lesson.error)
        if lesson.error and not is_known:
            message = "its error_pattern does not match its own error; correct or remove it"
            yield _at_key(lesson, "error_pattern", message)
    if not lesson.trigger:
        return

    # The error of a well-known kind proves its trigger, also in a call that could not be foreseen.
    is_proved = lesson.error_pattern and patterns.is_well_known(lesson)
    must_fit = lesson.failed and not is_proved
    if must_fit and not trigger.fits_example(lesson.trigger, Action.quoted(lesson.failed)):
        message = "its trigger does not fit its own failed command; correct or remove the trigger"
        yield _at_key(lesson, "trigger", message)

    # A trigger that depends on the place rightly fits a command that worked somewhere else.
    must_pass = lesson.worked and not trigger.is_placed(lesson.trigger)
    if must_pass and trigger.fits_example(lesson.trigger, Action.quoted(lesson.worked)):
        message = "its trigger would block its own working command; narrow the trigger"
        yield _at_key(lesson, "trigger", message)


def trigger_problems(lesson: Lesson) -> Iterator[Problem]:
    try:
        found = list(_example_problems(lesson))
    except TimeoutError:
        message = "one of its patterns is too slow on its own example; simplify it"
        found = [_at_key(lesson, "trigger", message)]
    yield from found


def date_problems(lesson: Lesson) -> Iterator[Problem]:
    # The reader leaves a date empty that it cannot make out, so the file's own key is needed.
    meta, _ = markdown.parse(lesson.text)
    for key, date in (("created", lesson.created), ("verified", lesson.verified)):
        if meta.get(key) and not date:
            message = f"`{key}` is no date, or could be two; write it as YYYY-MM-DD"
            yield _at_key(lesson, key, message)


def scope_problems(lesson: Lesson, base: Base) -> Iterator[Problem]:
    if lesson.scope == "global" or lesson.key:
        return
    # A project's own base says which repository is meant.
    if lesson.scope == "repo" and base.settings.project:
        return
    message = f"its scope is {lesson.scope}, but no `key` says which; add one"
    yield _at_key(lesson, "scope:", message)


def failed_problems(lesson: Lesson, excerpts: list[str]) -> Iterator[Problem]:
    message = (
        "its Failed command is not in its evidence; "
        "quote it ran, and put other advice under Prevention"
    )
    for command in evidence.unproved(lesson, "Failed", excerpts):
        yield Problem(lesson.path, line_at(lesson.text, lesson.text.find(command)), message)


def _risk_problems(lesson: Lesson) -> Iterator[Problem]:
    if danger := risk.unstated(*markdown.parse(lesson.text)):
        advice = "state that with `memkb check --fix`, or write `risk: none` if it is harmless"
        message = f"its text has a risk that it does not state ({danger}); {advice}"
        yield Problem(lesson.path, 1, message)


def _link_problems(lesson: Lesson, present: Collection[str]) -> Iterator[Problem]:
    folder = posixpath.dirname(lesson.path)
    for link in _EVIDENCE_LINK.finditer(lesson.text):
        target = posixpath.normpath(posixpath.join(folder, link[1].replace("%20", " ")))
        if target not in present:
            message = f"its evidence {link[1]} is missing; restore it from git, or correct the link"
            yield Problem(lesson.path, line_at(lesson.text, link.start()), message)


class _Pages:
    """The texts of a base's lessons, evidence, rejections and reference docs."""

    def __init__(self, base: Base) -> None:
        self._base = base
        self.texts: dict[str, str] = {}
        self._unreadable: list[Problem] = []
        self._lessons: dict[str, Lesson] = {}  # by id, in lower case
        self._excerpts: dict[str, list[str]] = defaultdict(list)  # by their lesson's id
        self._records: set[str] = set()  # the paths of rejections, as against retirements

        paths = [path for path in base.work_tree.stamps(*BASE_FOLDERS) if is_indexed(path)]
        for path, data in sorted(base.work_tree.read(paths).items()):
            try:
                if isinstance(data, OSError):
                    raise FormatError(f"it cannot be read: {data.strerror}")
                self.texts[path] = decode(data)
            except FormatError as error:
                self._unreadable.append(Problem(path, 1, str(error)))

    def _take_evidence(self, path: str, text: str) -> Iterator[Problem]:
        excerpt = evidence.read_evidence(text.encode())
        lesson_id = path.split("/")[1]
        self._excerpts[lesson_id].append(excerpt.body)
        if not path.endswith(f"/{evidence.evidence_name(excerpt)}.md"):
            cause = "it has been altered, as its content no longer gives its name"
            yield Problem(path, 1, f"{cause}; restore it from git")

    def _take_lesson(self, path: str, text: str) -> Iterator[Problem]:
        lesson = formats.parse_lesson(text, path)
        if rejection.is_record(lesson):
            self._records.add(path)
        if layout.is_lesson(path):
            first = self._lessons.setdefault(lesson.id.lower(), lesson)
            if first is not lesson:
                message = f"{first.path} has the id {lesson.id} too; give one of them another"
                yield _at_key(lesson, "id:", message)
        yield from scope_problems(lesson, self._base)

    def _lesson_problems(self, lesson: Lesson) -> Iterator[Problem]:
        # An approval outweighs the record of a rejection, but contradicts a retirement.
        retired = layout.rejection_path(lesson.id)
        if retired in self.texts and retired not in self._records:
            message = f"{lesson.path} approves the same lesson; delete one of the two"
            yield Problem(retired, 1, message)
        yield from trigger_problems(lesson)
        yield from date_problems(lesson)
        yield from _risk_problems(lesson)
        yield from _link_problems(lesson, self.texts)
        yield from failed_problems(lesson, self._excerpts[lesson.id])

    def check(self) -> Iterator[Problem]:
        yield from self._unreadable
        for path, text in self.texts.items():
            yield from problems.in_text(path, text)
            try:
                if layout.is_evidence(path):
                    yield from self._take_evidence(path, text)
                elif not layout.is_reference(path):
                    yield from self._take_lesson(path, text)
            except FormatError as error:
                yield Problem(path, error.line, str(error))
        # A lesson is compared with its evidence and with rejections, so all must have been read.
        for lesson in self._lessons.values():
            yield from self._lesson_problems(lesson)


def _folder_problems(base: Base) -> Iterator[Problem]:
    for folder in BASE_FOLDERS:
        full = os.path.join(base.root, folder)
        if os.path.islink(full) or os.path.isfile(full):
            yield Problem(folder, 1, "it must be a real folder; replace it with one")


def check(base: Base) -> list[CheckProblem]:
    """Every problem of a base, by path and line."""
    found = {
        *_folder_problems(base),
        *problems.in_settings(base),
        *problems.in_team_files(base),
        *_Pages(base).check(),
        *problems.in_queries(base),
        *problems.in_patterns(base),
    }
    return [
        {"path": layout.full_path(base, each.path), "line": each.line, "message": each.message}
        for each in sorted(found)
    ]


def report(base: Base, fix: bool, with_summary: bool) -> CheckResult:
    """The problems of a base. With `fix`, those that are left after mending what can be."""
    fixed = []
    if fix:
        fixed = autofix.mend(base, _Pages(base).texts)
    result: CheckResult = {"problems": check(base), "fixed": fixed}
    if with_summary:
        result["summary"] = summary.of_checkout(base)
    return result
