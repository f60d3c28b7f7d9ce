"""Where a project keeps its notes, and what kind of file each is."""

import fnmatch
import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from memkb import clients
from memkb.env.paths import find_repo
from memkb.transcripts.discover import walk

_MARKDOWN = (".md", ".mdc")
_COLLECTIONS = (".learnings/*.md", "docs/solutions/*.md")
_WISH_LIST = "feature_requests.md"  # it lies among the learnings, and holds none
_LOG_FOLDERS = ("", "docs", "tasks", ".github", ".agents")
_LOG_NAME = re.compile(
    r"(?i)(?:failures|failure[-_]log|mistakes|lessons(?:[-_]learn(?:ed|t))?|learnings|gotchas|pitfalls"
    r"|known[-_]issues)\.md"
)
_MIXED_NAMES = (
    "readme.md",
    "index.md",
    "contributing.md",
    "memory.md",
    "*.mdc",
    "*.local.md",
    "*.instructions.md",
)
_OTHER_PEOPLES = {"node_modules", "vendor", "third_party", "third-party", "testdata", "fixtures"}


def _instructions() -> list[str]:
    """The patterns of the files in which agents find a project's instructions."""
    patterns = ["AGENTS.md"]
    for client in clients.everyone():
        patterns += client.instructions
    return patterns


def _fits(path: str, patterns: Iterable[str]) -> bool:
    """Does a path fit one of some patterns, in any folder and any letter case?"""
    return any(fnmatch.fnmatchcase(f"/{path.lower()}", f"*/{each.lower()}") for each in patterns)


def is_mixed(path: str) -> bool:
    """Is it a file of instructions or an overview, in which pitfalls are one topic among others?"""
    patterns = list(_MIXED_NAMES)
    for pattern in _instructions():
        # A file with a name of its own is the same kind outside its usual folder.
        name = pattern.rpartition("/")[2]
        patterns.append(pattern if "*" in name else name)
    return _fits(path, patterns)


class _Project:
    """The search for notes under one folder."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._patterns = [*_instructions(), *_COLLECTIONS]
        self._log_folders = set(_LOG_FOLDERS)
        self._log_folders.update(client.project_folder for client in clients.everyone())

    def _listed_by_git(self) -> list[Path]:
        command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        listing = subprocess.run(command, cwd=self._root, capture_output=True).stdout
        names = os.fsdecode(listing).split("\0")
        return [self._root / name for name in names if name.lower().endswith(_MARKDOWN)]

    def _in_usual_folders(self) -> list[Path]:
        found: list[Path] = []
        for folder in self._log_folders:
            found += (self._root / folder).glob("*")
        for pattern in self._patterns:
            folder, wildcard, _ = pattern.partition("/*")
            if wildcard and (self._root / folder).is_dir():
                found += walk([self._root / folder], _MARKDOWN)
        return found

    def _holds_notes(self, origin: str) -> bool:
        folder, _, name = origin.rpartition("/")
        if name.lower() == _WISH_LIST or _OTHER_PEOPLES.intersection(folder.split("/")):
            return False
        if folder in self._log_folders and _LOG_NAME.fullmatch(name):
            return True
        return _fits(origin, self._patterns)

    def notes(self, is_repository: bool) -> dict[Path, str]:
        # People often keep their notes out of git, so its list alone is not enough.
        paths = set(self._in_usual_folders())
        if is_repository:
            paths.update(self._listed_by_git())
        found: dict[Path, str] = {}
        # Links come last, so that a file which has both goes by its own name.
        for path in sorted(paths, key=lambda path: (path.is_symlink(), path)):
            origin = path.relative_to(self._root).as_posix()
            if not (self._holds_notes(origin) and path.is_file()):
                continue
            # A link in a cloned project could lead to any of the user's files.
            if path.resolve().is_relative_to(self._root):
                found.setdefault(path.resolve(), origin)
        return found


def _memories(checkouts: list[Path]) -> dict[Path, str]:
    """The notes that clients keep on a project, outside it."""
    found = {}
    for client in clients.everyone():
        for checkout in checkouts:
            if folder := client.memory_folder(str(checkout)):
                for path in sorted(Path(folder).glob("*.md")):
                    found[path] = f"memory/{path.name}"
    return found


def notes_of(cwd: str) -> dict[Path, str]:
    """The notes of the project at a folder, each with the path that its lessons name as their origin."""
    repo = find_repo(cwd)
    if not repo:
        root = Path(cwd).resolve()
        return _Project(root).notes(is_repository=False) | _memories([root])
    root = Path(repo.root).resolve()
    # Work trees share the memory of the first checkout.
    first_checkout = Path(repo.common_dir).parent
    return _Project(root).notes(is_repository=True) | _memories([root, first_checkout])
