"""What the checkout does to the lessons of the default branch: a request's branch, or edits by hand."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass

from memkb.env.bases import is_checked_out
from memkb.errors import FormatError
from memkb.lesson import formats
from memkb.lesson.candidate import Evidence
from memkb.lesson.model import Lesson
from memkb.review import layout
from memkb.store import merge
from memkb.store.base import Base
from memkb.store.catalog import Entry, ProposedChange, read_evidence
from memkb.store.files import Files, GitTree
from memkb.store.proposals import BRANCH
from memkb.store.rows import as_indexed

CUT_OFF = (
    "This checkout has too little history to be compared with the default branch. "
    "Fetch all of it: `fetch-depth: 0` on GitHub, `GIT_DEPTH: 0` on GitLab."
)


@dataclass(frozen=True)
class CheckoutChange:
    """One lesson that the checkout adds, changes or takes away."""

    change: ProposedChange
    lesson: Lesson
    was: Lesson | None  # the lesson as it was where the checkout left the default branch
    reason: str = ""  # of a retirement


class InReview(Entry):
    """A lesson of the request whose branch is checked out."""


def _listed(base: Base, *arguments: str) -> set[str]:
    """The lessons and rejections that a git command lists."""
    folders = (base.prefix + "lessons", base.prefix + "rejected")
    # The user may be running git too, so it is asked to take no lock that it can do without.
    listing = base.git.run("--no-optional-locks", *arguments, "-z", "--", *folders)
    paths = (path.strip("\n").removeprefix(base.prefix) for path in listing.split("\0"))
    return set(layout.pages(paths))


def _differing(base: Base, commit: str) -> set[str]:
    """The files in which the work tree differs from a commit, whether git tracks them or not."""
    tracked = _listed(base, "diff", "--name-only", "--no-renames", commit)
    return tracked | _listed(base, "ls-files", "--others", "--exclude-standard")


def _read(files: Files, paths: Collection[str], folder: str = "lessons/") -> dict[str, Lesson]:
    """The lessons among some paths that lie in a folder, by id."""
    found: dict[str, Lesson] = {}
    contents = files.read(path for path in paths if path.startswith(folder))
    for path, data in sorted(contents.items()):
        # `unreadable` names what is passed over here.
        with contextlib.suppress(FormatError):
            lesson = formats.read_lesson(data, path)
            found.setdefault(lesson.id, lesson)
    return found


def _files_at(base: Base, commit: str) -> Files:
    return GitTree(base.git, lambda: base.files_in(commit), [])


def lessons(base: Base) -> list[Lesson]:
    """All the lessons of the work tree."""
    return list(_read(base.work_tree, layout.pages(base.work_tree.stamps("lessons"))).values())


def evidence(base: Base, lesson_id: str) -> dict[str, Evidence]:
    """A lesson's evidence in the work tree, by path."""
    return read_evidence(
        base.work_tree, layout.pages(base.work_tree.stamps(f"evidence/{lesson_id}"))
    )


def _is_in_checkout(base: Base) -> bool:
    # A checkout that is older than the base has none of its files.
    return base.repo is not None and is_checked_out(base.root)


def _starting_point(base: Base) -> str:
    """Where HEAD left the default branch. Nothing if the clone is too shallow to say."""
    if not _is_in_checkout(base):
        return ""
    default = base.default_or_merged_into()
    if not default:
        return ""
    return base.git.ask("merge-base", "HEAD", default)


def is_cut_off(base: Base) -> bool:
    """Is it a clone with commits, but with none that it shares with the default branch?"""
    if not (_is_in_checkout(base) and base.git.resolve("HEAD") and base.remote):
        return False
    return not _starting_point(base)


def _since(base: Base, start: str) -> list[CheckoutChange]:
    paths = _differing(base, start)
    before = _read(_files_at(base, start), paths)
    now = _read(base.work_tree, paths)
    found = []
    for lesson_id, lesson in now.items():
        was = before.get(lesson_id)
        if was is None:
            found.append(CheckoutChange("new", lesson, None))
        elif was.text != lesson.text:
            found.append(CheckoutChange("revise", lesson, was))

    retired = _read(base.work_tree, paths, "rejected/")
    present = base.work_tree.stamps("lessons")
    for lesson_id, was in before.items():
        # A file that is still there but gives no lesson is broken, and not retired.
        if lesson_id in now or was.path in present:
            continue
        reason = retired[lesson_id].reason if lesson_id in retired else ""
        found.append(CheckoutChange("retire", was, was, reason or "its file was deleted"))
    return found


def _has_landed(difference: CheckoutChange, on_default: dict[str, Lesson]) -> bool:
    theirs = on_default.get(difference.lesson.id)
    if difference.change == "retire":
        return theirs is None
    return theirs is not None and theirs.text == difference.lesson.text


def differences(base: Base) -> list[CheckoutChange]:
    """All that the checkout changes, committed or not. To move a file changes nothing."""
    start = _starting_point(base)
    if not start:
        return []
    found = _since(base, start)
    default = base.proposals.default_commit()
    if not (found and default):
        return found
    # After a squash, the default branch has what the checkout has, though by other commits.
    on_default = _read(_files_at(base, default), [each.lesson.path for each in found])
    return [each for each in found if not _has_landed(each, on_default)]


def unpushed(base: Base) -> list[CheckoutChange]:
    """The differences that no remote has or had: they are in no request, and were not forced away."""
    found = differences(base)
    if not found:
        return []
    published = ["--remotes"]
    for ref in base.default_refs:
        if ref.startswith("refs/remotes/"):
            published += merge.lost_tips(base.git, ref)
    committed = _listed(base, "log", "--format=", "--name-only", "HEAD", "--not", *published)
    own = committed | _differing(base, "HEAD")
    return [each for each in found if each.lesson.path in own]


def unreadable(base: Base) -> dict[str, FormatError]:
    """The changed files that are passed over: one that is no lesson, or that has another's id."""
    start = _starting_point(base)
    if not start:
        return {}
    paths = _differing(base, start) & base.work_tree.stamps("lessons").keys()
    errors = {}
    first_paths: dict[str, str] = {}
    for path, data in sorted(base.work_tree.read(paths).items()):
        try:
            lesson = formats.read_lesson(data, path)
        except FormatError as error:
            errors[path] = error
            continue
        first = first_paths.setdefault(lesson.id, path)
        if first != path:
            errors[path] = FormatError(f"{first} has the same id; give one an `id:`")
    return errors


def _is_on_a_request(base: Base) -> bool:
    """Does HEAD hold a request's branch that the default branch does not?"""
    default = base.proposals.default_commit()
    if not default:
        return False
    # The name of what is checked out says nothing: a reviewer may use any, or none.
    branches = (f"refs/heads/{BRANCH}-*", f"refs/remotes/*/{BRANCH}-*")
    return bool(base.git.ask("for-each-ref", "--merged=HEAD", f"--no-merged={default}", *branches))


def in_review(base: Base) -> list[Entry]:
    """The lessons of the request whose branch is checked out, as proposals."""
    if base.repo is None or base.settings.review != "pr" or not _is_on_a_request(base):
        return []
    return [
        InReview(base, as_indexed(each.lesson, base.settings.project), "proposed", each.change)
        for each in differences(base)
    ]
