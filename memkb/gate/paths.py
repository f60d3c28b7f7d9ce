"""A path that agents keep guessing, and the one that they mean."""

import functools
import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from operator import attrgetter
from typing import NamedTuple

from memkb.gate import particulars
from memkb.gate.faults import Fault
from memkb.gate.fix import Fix, Proof
from memkb.history.calls import Call
from memkb.history.families import words_in
from memkb.lesson.action import SHELL, locate
from memkb.lesson.model import Change
from memkb.shell.words import is_absolute

_WINDOW = 15  # calls after a failure in which the right path is looked for
# A path within quotes is left out, as it may be a pattern or prose.
_PATH = re.compile(
    r"(?:(?<![^\s=])[\w.@~-]+|\$REPO)(?:[/\\][\w.@*\[\]-]+)+|(?<!\S)[\w.-]*\.[a-z]{2,5}\b"
)
# A line with one of these succeeds whether or not its paths are there, or moves away from its folder.
_PROVES_NO_PATH = re.compile(r"\b(?:echo|printf|test|cd(?! \$REPO &&)) |\[ -| -[gm] ")
_OFFERED = re.compile(r"Did you mean (\S+?)\?")
_OFFER_BONUS = 5  # shared names that an offer in the error is worth
_EXTENSION = re.compile(r"(?<=\w)\.\w+$")
_SHORTEST_NAME = 3


class _Choice(NamedTuple):
    """A path of a later call, which the wrong one may have meant. The greatest is the best."""

    closeness: int
    earliness: int
    path: str


def _is_ours(path: str) -> bool:
    return path != "." and not is_absolute(path) and not path.startswith("..")


def _named(call: Call) -> list[str]:
    """The paths in a call, from the root. A command is not parsed, as all of a history is asked."""
    if call.tool != SHELL:
        return list(call.paths)
    if _PROVES_NO_PATH.search(call.text):
        return []
    return [locate(word, call.cwd) for word in _PATH.findall(call.text)]


def _lineage(path: str) -> Iterator[str]:
    """`a`, `a/b`, `a/b/c`, as far as the first wildcard."""
    names = path.split("/")
    for depth, name in enumerate(names, 1):
        if "*" in name or "{" in name:
            return
        yield "/".join(names[:depth])


def _blamed_path(fault: Fault) -> str:
    call = fault.call
    if fault.step is None:
        return call.paths[0].removeprefix("**/") if call.paths else ""
    said = {word.removeprefix("./") for word in words_in(fault.line)}
    longest = ""
    for step in call.action.steps:
        for word in step.words:
            is_named = word.removeprefix("./") in said and word != fault.step.program
            if is_named and len(word) > len(longest):
                longest = word
    if len(longest) < _SHORTEST_NAME:
        return ""
    return locate(longest, locate(fault.step.cd, call.cwd))


def wrong_path(fault: Fault) -> str:
    """The path of the call that its error is about, from the root, if it is worth a lesson."""
    path = _blamed_path(fault)
    # Git's own files come and go.
    if not _is_ours(path) or path.startswith(".git/") or particulars.is_particular(path):
        return ""
    return path


class Places:
    """The files and folders that a project's good calls have named."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self._calls = calls

    @functools.cached_property
    def _last_seen(self) -> dict[str, str]:
        """When each file and folder was last named."""
        # Many calls are the same, and only the last of each need be searched.
        latest = {}
        for call in self._calls:
            if call.outcome == "good":
                latest[call.tool, call.cwd, call.text] = call
        named_at = {}
        for call in sorted(latest.values(), key=attrgetter("at")):
            for path in _named(call):
                named_at[path] = call.at
        seen: dict[str, str] = {}
        for path, at in named_at.items():
            for place in _lineage(path):
                seen[place] = max(at, seen.get(place, ""))
        return seen

    def missing_part(self, path: str, at: str) -> str:
        """The path as far as its first name that has never been there. Nothing if it is there now."""
        places = list(_lineage(path))
        if not places or self._last_seen.get(places[-1], "") > at:
            return ""
        for place in places:
            if place not in self._last_seen:
                return place
        # It was there once. A pattern that finds nothing does not show that its folder has gone.
        has_wildcard = path != places[-1]
        return "" if has_wildcard else path


def _is_like(one: str, other: str) -> bool:
    """Does one name end in the other, or do they differ only in how they end?"""
    shorter, longer = sorted([_EXTENSION.sub("", one), _EXTENSION.sub("", other)], key=len)
    if shorter == longer:
        return True
    if len(shorter) < _SHORTEST_NAME:
        return False
    # The common start must be about two thirds of their mean length.
    common_start = len(posixpath.commonprefix([shorter, longer]))
    return longer.endswith(shorter) or 3 * common_start >= len(longer) + len(shorter) - 2


def _is_within(path: str, folder: str) -> bool:
    return bool(folder) and f"{path}/".startswith(f"{folder}/")


def _closeness(wrong: str, other: str) -> int:
    """How many names two paths share, if the second can be what the first meant; else 0."""
    if other == wrong:
        return 0
    folder, name = posixpath.split(wrong)
    other_folder, other_name = posixpath.split(other)
    shared = len(set(wrong.split("/")) & set(other.split("/")))
    if "*" in name:
        # A pattern can only have been meant for a folder above its own.
        is_above = _is_within(folder, other_folder) and not _is_within(other, folder)
        return shared if is_above and fnmatchcase(other_name, name) else 0
    if other_name == name or (folder == other_folder and _is_like(name, other_name)):
        return shared + 1
    return 0


def _choices(fault: Fault, wrong: str, later: list[Call]) -> Iterator[_Choice]:
    offered = _OFFERED.search(fault.line)
    for number, call in enumerate(later[:_WINDOW]):
        if not call.has_succeeded:
            continue
        for path in filter(_is_ours, _named(call)):
            closeness = _closeness(wrong, path)
            if not closeness:
                continue
            if offered and path.endswith(offered[1]):
                closeness += _OFFER_BONUS
            yield _Choice(closeness, -number, path)


def fix_of(fault: Fault, wrong: str, later: list[Call]) -> Fix | None:
    """A good call soon after names the same file elsewhere, or a like one beside it."""
    best = max(_choices(fault, wrong, later), default=None)
    if best is None:
        return None
    right = best.path
    if "*" in wrong:
        right = posixpath.join(posixpath.dirname(right), posixpath.basename(wrong))
    change = Change(kind="path", old=wrong, new=right)
    return Fix("other-path", change, Proof.IF_RECURRING, later[-best.earliness])


def _for_folder(change: Change, folder: str) -> Change | None:
    """The same change for a folder of the wrong path, if both paths end alike below that."""
    if not change["old"].startswith(folder):
        return None
    rest = change["old"].removeprefix(folder)
    right = f"/{change['new']}"
    if not right.endswith(rest):
        return None
    return Change(kind="path", old=folder, new=right.removesuffix(rest)[1:] or ".")


def widened(change: Change, missing: str, common: str) -> Change | None:
    """The change for a whole folder, if that is misnamed; else for what all wrong paths have in `common`."""
    if whole := _for_folder(change, missing):
        old_folder, old_name = posixpath.split(whole["old"])
        new_folder, new_name = posixpath.split(whole["new"])
        if old_folder == new_folder and _is_like(old_name, new_name):
            return whole
    return _for_folder(change, common)


def common_part(paths: list[str]) -> str:
    return list(_lineage(posixpath.commonpath(paths)))[-1]
