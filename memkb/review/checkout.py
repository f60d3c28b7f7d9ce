"""What the checkout does to the lessons of the default branch: a request's branch, or edits by hand."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass

from memkb.env.bases import is_checked_out
from memkb.errors import FormatError
from memkb.lesson import formats
from memkb.lesson.candidate import Evidence
from memkb.lesson.model import Lesson
from memkb.store import merge
from memkb.store.base import Base
from memkb.store.catalog import Entry, read_evidence
from memkb.store.files import Files, GitTree
from memkb.store.proposals import BRANCH
from memkb.store.rows import as_indexed

CUT_OFF = (
    "This checkout has too little history to be compared with the default branch. "
    "Fetch all of it: `fetch-depth: 0` on GitHub, `GIT_DEPTH: 0` on GitLab."
)


@dataclass(frozen=True)
class Difference:
    """`change` is new, revise or retire. `was` is the lesson where the checkout left the branch."""

    change: str
    lesson: Lesson
    was: Lesson | None
    reason: str = ""  # of a retirement


def _names(base: Base, *arguments: str) -> set[str]:
    folders = (base.prefix + "lessons", base.prefix + "rejected")
    listing = base.git.run("--no-optional-locks", *arguments, "-z", "--", *folders)
    found = (path.strip("\n").removeprefix(base.prefix) for path in listing.split("\0"))
    return set(filter(formats.is_page, found))


def _untracked(base: Base) -> set[str]:
    return _names(base, "ls-files", "--others", "--exclude-standard")


def _differing(base: Base, commit: str) -> set[str]:
    return _names(base, "diff", "--name-only", "--no-renames", commit) | _untracked(base)


def _lessons(files: Files, paths: Collection[str], folder: str) -> dict[str, Lesson]:
    """`check` names those that cannot be read."""
    found: dict[str, Lesson] = {}
    for path, data in sorted(files.read(p for p in paths if p.startswith(folder)).items()):
        with contextlib.suppress(FormatError):
            lesson = formats.read_lesson(data, path)
            found.setdefault(lesson.id, lesson)
    return found


def lessons(base: Base) -> list[Lesson]:
    paths = list(filter(formats.is_page, base.work_tree.stamps("lessons")))
    return list(_lessons(base.work_tree, paths, "lessons/").values())


def _at(base: Base, commit: str) -> Files:
    return GitTree(base.git, lambda: base.files_in(commit), [])


def starting_point(base: Base) -> str:
    """Where HEAD left the default branch. Nothing if the clone is too shallow to say."""
    if base.repo is None or not is_checked_out(base.root):
        return ""
    default = base.default_or_merged_into()
    return default and base.git.ask("merge-base", "HEAD", default)


def is_cut_off(base: Base) -> bool:
    """Is it a clone with commits, but with none that it shares with the default branch?"""
    has_commits = base.repo and is_checked_out(base.root) and base.git.resolve("HEAD")
    return bool(has_commits and base.remote and not starting_point(base))


def _since(base: Base, start: str, paths: set[str]) -> list[Difference]:
    before = _lessons(_at(base, start), paths, "lessons/")
    now = _lessons(base.work_tree, paths, "lessons/")
    retired = _lessons(base.work_tree, paths, "rejected/")
    present = base.work_tree.stamps("lessons")
    found = [
        Difference("revise" if name in before else "new", lesson, before.get(name))
        for name, lesson in now.items()
        if name not in before or before[name].text != lesson.text
    ]
    for name, lesson in before.items():
        if name not in now and lesson.path not in present:  # or else its file is only broken
            reason = retired[name].reason if name in retired else ""
            found.append(Difference("retire", lesson, lesson, reason or "its file was deleted"))
    return found


def _unlanded(base: Base, differences: list[Difference]) -> list[Difference]:
    """After a squash, the default branch has what the checkout has, though by other commits."""
    paths = [each.lesson.path for each in differences]
    default = base.proposals.default_commit()
    there = _lessons(_at(base, default), paths, "lessons/") if default and paths else None

    def has_landed(each: Difference) -> bool:
        if there is None:
            return False
        theirs = there.get(each.lesson.id)
        if each.change == "retire":
            return theirs is None
        return theirs is not None and theirs.text == each.lesson.text

    return [each for each in differences if not has_landed(each)]


def differences(base: Base) -> list[Difference]:
    """All of them, committed or not. A file that has only moved is none."""
    if not (start := starting_point(base)):
        return []
    return _unlanded(base, _since(base, start, _differing(base, start)))


def unpushed(base: Base) -> list[Difference]:
    """Those that no remote has or had: they are in no request, and were not forced away."""
    if not (found := differences(base)):
        return []
    far = [ref for ref in base.default_refs if ref.startswith("refs/remotes/")]
    published = ["--remotes", *(tip for ref in far for tip in merge.lost_tips(base.git, ref))]
    committed = _names(base, "log", "--format=", "--name-only", "HEAD", "--not", *published)
    own = committed | _differing(base, "HEAD")
    return [each for each in found if each.lesson.path in own]


def unreadable(base: Base) -> dict[str, FormatError]:
    """The files among them that are passed over: one that is no lesson, or has another's id."""
    start, found, first = starting_point(base), {}, dict[str, str]()
    paths = _differing(base, start) & base.work_tree.stamps("lessons").keys() if start else ()
    for path, data in sorted(base.work_tree.read(paths).items()):
        try:
            lesson_id = formats.read_lesson(data, path).id
        except FormatError as error:
            found[path] = error
            continue
        if first.setdefault(lesson_id, path) != path:
            found[path] = FormatError(f"{first[lesson_id]} has the same id; give one an `id:`")
    return found


def evidence(base: Base, lesson_id: str) -> dict[str, Evidence]:
    paths = filter(formats.is_page, base.work_tree.stamps(f"evidence/{lesson_id}"))
    return read_evidence(base.work_tree, paths)


class InReview(Entry):
    """A lesson of the request whose branch is checked out."""


def _is_on_a_request(base: Base) -> bool:
    default = base.proposals.default_commit()
    branches = (f"refs/heads/{BRANCH}-*", f"refs/remotes/*/{BRANCH}-*")
    below = ("--merged=HEAD", f"--no-merged={default}")
    return bool(default and base.git.ask("for-each-ref", *below, *branches))


def in_review(base: Base) -> list[Entry]:
    if base.repo is None or base.settings.review != "pr" or not _is_on_a_request(base):
        return []
    return [
        InReview(base, as_indexed(each.lesson, base.settings.project), "proposed", each.change)
        for each in differences(base)
    ]
