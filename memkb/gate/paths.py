"""A path that agents keep guessing, and the one that they mean."""

import functools
import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from memkb.gate import particulars
from memkb.gate.faults import Fault
from memkb.gate.fix import Fix, Proof
from memkb.history.calls import Call
from memkb.lesson.action import SHELL, locate
from memkb.lesson.model import Change
from memkb.shell.words import is_absolute

_WINDOW = 15  # calls after a failure in which the right path is looked for
# Not within quotes, where it may be a pattern or prose.
_PATH = re.compile(
    r"(?:(?<![^\s=])[\w.@~-]+|\$REPO)(?:[/\\][\w.@*\[\]-]+)+|(?<!\S)[\w.-]*\.[a-z]{2,5}\b"
)
_PROVES_NO_PATH = re.compile(r"\b(?:echo|printf|test|cd(?! \$REPO &&)) |\[ -| -[gm] ")
_OFFERED = re.compile(r"Did you mean (\S+?)\?")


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


def wrong_path(fault: Fault) -> str:
    """The path of the call that its error is about, from the root."""
    call, step = fault.call, fault.step
    if step is None:
        found = call.paths[0].removeprefix("**/") if call.paths else ""
    else:
        said = {word.removeprefix("./") for word in re.split(r"""[\s'"`‘’:]+""", fault.line)}
        words = (
            w for each in call.action.steps for w in each.words if w.removeprefix("./") in said
        )
        named = [word for word in words if word != step.program and len(word) > 2]
        found = locate(max(named, key=len), locate(step.cd, call.cwd)) if named else ""
    found = "" if found.startswith(".git/") else found  # git's own files come and go
    return found if found and _is_ours(found) and not particulars.is_particular(found) else ""


class Places:
    """The files and folders that a project's good calls have named."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self._calls = calls

    @functools.cached_property
    def _last_seen(self) -> dict[str, str]:
        # Glob finds something even if a folder of its pattern is gone, so only real paths count.
        good = {(c.tool, c.cwd, c.text): c for c in self._calls if c.outcome == "good"}.values()
        paths = {
            path: call.at for call in sorted(good, key=lambda c: c.at) for path in _named(call)
        }
        seen: dict[str, str] = {}
        for path, at in paths.items():
            for place in _lineage(path):
                seen[place] = max(at, seen.get(place, ""))
        return seen

    def missing_part(self, path: str, at: str) -> str:
        """The path as far as its first name that has never been there. Nothing if it is there now."""
        places = list(_lineage(path))
        if not places or self._last_seen.get(places[-1], "") > at:
            return ""
        never = next((place for place in places if place not in self._last_seen), "")
        return never or (path if path == places[-1] else "")


def _is_like(one: str, other: str) -> bool:
    """One name holds the other, or they differ only in how they end."""
    first, second = sorted((re.sub(r"(?<=\w)\.\w+$", "", name) for name in (one, other)), key=len)
    start = len(posixpath.commonprefix([first, second]))
    if first == second:
        return True
    return len(first) > 2 and (second.endswith(first) or 3 * start >= len(second) + len(first) - 2)


def _closeness(wrong: str, other: str) -> int:
    """How many names two paths share, if the second can be what the first meant."""
    folder, name = posixpath.split(wrong)
    other_folder, other_name = posixpath.split(other)
    if other == wrong or (f"{other}/".startswith(f"{folder}/") and folder and "*" in name):
        return 0
    shared = len(set(wrong.split("/")) & set(other.split("/")))
    if other_name == name and "*" not in name:
        return shared + 1
    if "*" in name:
        is_above = f"{folder}/".startswith(f"{other_folder}/") and other_folder
        return shared if is_above and fnmatchcase(other_name, name) else 0
    return shared + 1 if folder == other_folder and _is_like(name, other_name) else 0


def fix_of(fault: Fault, wrong: str, later: list[Call]) -> Fix | None:
    """A good call soon after names the same file elsewhere, or a like one beside it."""
    offered = _OFFERED.search(fault.line)
    choices = [
        (_closeness(wrong, path) + 5 * bool(offered and path.endswith(offered[1])), -number, path)
        for number, call in enumerate(later[:_WINDOW])
        if call.outcome in ("good", "unsure")
        for path in _named(call)
        if _is_ours(path) and _closeness(wrong, path)
    ]
    if not choices:
        return None
    _, number, right = max(choices)
    if "*" in wrong:
        right = posixpath.join(posixpath.dirname(right), posixpath.basename(wrong))
    return Fix(
        "other-path", Change(kind="path", old=wrong, new=right), Proof.IF_RECURRING, later[-number]
    )


def _for_folder(change: Change, folder: str) -> Change | None:
    rest = change["old"].removeprefix(folder)
    if not change["old"].startswith(folder) or not f"/{change['new']}".endswith(rest):
        return None
    right = f"/{change['new']}".removesuffix(rest)[1:] or "."
    return Change(kind="path", old=folder, new=right)


def widened(change: Change, missing: str, common: str) -> Change | None:
    """The change for a whole folder, if that is misnamed; else for what all wrong paths have in `common`."""
    whole = _for_folder(change, missing)
    if whole and _is_like(*map(posixpath.basename, (whole["old"], whole["new"]))):
        is_beside = posixpath.dirname(whole["old"]) == posixpath.dirname(whole["new"])
        return whole if is_beside else _for_folder(change, common)
    return _for_folder(change, common)


def common_part(paths: list[str]) -> str:
    return list(_lineage(posixpath.commonpath(paths)))[-1]
