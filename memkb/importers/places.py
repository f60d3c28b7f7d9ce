"""Where a project keeps its notes, and what kind of file each is."""

import fnmatch
import os
import re
import subprocess
from pathlib import Path

from memkb import clients
from memkb.env.paths import find_repo
from memkb.transcripts.discover import walk

_COLLECTIONS = (".learnings/*.md", "docs/solutions/*.md")
_WISH_LIST = "feature_requests.md"  # it lies among the learnings, and holds none
_LOG_FOLDERS = ("", "docs", "tasks", ".github", ".agents")
_LOG_NAME = re.compile(
    r"(?i)(?:failures|failure[-_]log|mistakes|lessons(?:[-_]learn(?:ed|t))?|learnings|gotchas|pitfalls"
    r"|known[-_]issues)\.md"
)
_MIXED_NAMES = ("readme.md", "index.md", "contributing.md", "memory.md", "*.mdc", "*.local.md")
_OTHER_PEOPLES = {"node_modules", "vendor", "third_party", "third-party", "testdata", "fixtures"}


def _instructions() -> list[str]:
    return ["AGENTS.md", *(each for client in clients.everyone() for each in client.instructions)]


def _fits(path: str, patterns: tuple[str, ...] | list[str]) -> bool:
    """In any folder and any letter case."""
    return any(fnmatch.fnmatchcase(f"/{path.lower()}", f"*/{each.lower()}") for each in patterns)


def is_mixed(path: str) -> bool:
    """Is it a file of instructions or an overview, in which pitfalls are one topic among others?"""
    names = [each.rpartition("/")[2] for each in _instructions()]
    own_names = [name for name in names if "*" not in name]
    return _fits(path, [*_instructions(), *own_names, *_MIXED_NAMES, "*.instructions.md"])


def _listed_by_git(root: Path) -> list[Path]:
    ask = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.run(ask, cwd=root, capture_output=True).stdout.split(b"\0")
    return [root / os.fsdecode(name) for name in names if name.lower().endswith((b".md", b".mdc"))]


def _in_usual_folders(root: Path, log_folders: set[str]) -> list[Path]:
    """People often keep their notes out of git."""
    patterns = [*_instructions(), *_COLLECTIONS]
    deep = {root / each.partition("/*")[0] for each in patterns if "/*" in each}
    shallow = [path for folder in log_folders for path in (root / folder).glob("*")]
    return [*shallow, *walk(filter(Path.is_dir, deep), (".md", ".mdc"))]


def _in_project(root: Path, is_repository: bool) -> dict[Path, str]:
    log_folders = {*_LOG_FOLDERS, *(client.project_folder for client in clients.everyone())}
    paths = {
        *_in_usual_folders(root, log_folders),
        *(_listed_by_git(root) if is_repository else ()),
    }
    patterns, found = [*_instructions(), *_COLLECTIONS], dict[Path, str]()
    for path in sorted(paths, key=lambda path: (path.is_symlink(), path)):
        origin = path.relative_to(root).as_posix()
        folder, _, name = origin.rpartition("/")
        is_log = folder in log_folders and _LOG_NAME.fullmatch(name)
        if not (is_log or _fits(origin, patterns)) or _OTHER_PEOPLES & set(folder.split("/")):
            continue
        if name.lower() == _WISH_LIST:
            continue
        # A link may lead to a file that is listed already, or out of a cloned project.
        if path.is_file() and path.resolve().is_relative_to(root):
            found.setdefault(path.resolve(), origin)
    return found


def notes_of(cwd: str) -> dict[Path, str]:
    """The notes of the project at a folder, each with the path that its lessons name as their origin."""
    repo = find_repo(cwd)
    root = Path(repo.root if repo else cwd).resolve()
    found = _in_project(root, repo is not None)
    first_checkout = Path(repo.common_dir).parent if repo else root  # work trees share its memory
    for client in clients.everyone():
        for folder in filter(
            None, {client.memory_folder(str(each)) for each in (root, first_checkout)}
        ):
            found |= {path: f"memory/{path.name}" for path in sorted(Path(folder).glob("*.md"))}
    return found
