"""Keep the files from which `memkb-front` tells, with no Python, that a call is harmless.

- `rules-…`: a version, then the `sieve` of one project's lessons.
- `session-…`: the sieve of one session.
- One for each folder that calls come from, named after it. Its lines are the folder, its path from
  the repository's root, the rules' file and their version. Then come the variables that chose the
  bases, as `NAME=value`; `+path` for what must be older than this file; `-path` for what must not
  be there. Once any of that is untrue the front starts the hook, which writes the file again.
"""

from __future__ import annotations

import os

from memkb import __version__
from memkb.env import paths, published
from memkb.env.bases import base_roots, candidates, made_here
from memkb.hooks import sieve
from memkb.session.log import SessionLog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.clients.protocol import Moment
    from memkb.hooks.lessons import LessonTables

_SIEVE = 1  # raise it when the same lessons give other rules
_VARIABLES = "HOME XDG_DATA_HOME XDG_CACHE_HOME MEMKB_KB MEMKB_PROJECT MEMKB_URL MEMKB_PLATFORM"
_SECOND = 1_000_000_000
_CLOCK_LAG = _SECOND // 50  # of a file's time behind the clock, where it has fractions


def folder(*parts: str) -> str:
    return paths.user_dir("state", "front", *parts)


def _rules(tables: LessonTables) -> tuple[str, str]:
    """Their file, which is written if it is behind, and their version."""
    here = tables.situation
    path = folder("rules-" + paths.file_name(f"{tables.roots}{here.project}{here.platform}")[-8:])
    version = ascii([__version__, _SIEVE, here.project, here.platform, tables.versions])
    try:
        with open(path, "rb") as file:
            is_current = file.readline() == f"{version}\n".encode()
    except FileNotFoundError:
        is_current = False
    if not is_current:
        rules = sieve.of_lessons(*tables.everything())
        if tables.is_current:  # or else a table could not be read after all
            paths.write_atomic(path, f"{version}\n{rules}".encode(), 0o600)
    return path, version


def _dependencies(cwd: str, tables: LessonTables) -> list[str]:
    """All that decides which repository, bases and lessons a folder has."""
    repo, below = paths.find_repo(cwd), [os.path.realpath(cwd)]
    while below[-1] != (repo.root if repo else os.sep):
        below.append(os.path.dirname(below[-1]))
    found = [os.path.join(each, ".git") for each in below[: -1 if repo else None]]
    bases = base_roots(cwd)
    bases += [os.path.join(each, "kb") for each in bases[:1]]
    if repo:
        bases += candidates(repo, cwd)
        found += [made_here(repo), *published.ref_files(repo, published.default_refs(repo))]
        found += [os.path.join(repo.common_dir, "config"), os.path.join(repo.git_dir, "logs/HEAD")]
    found += [os.path.join(each, paths.SETTINGS) for each in bases]
    return list(dict.fromkeys([*found, *tables.watched]))


def _write_folder(cwd: str, tables: LessonTables) -> None:
    """The file gets the time at which the lessons were read, so that any later change is newer."""
    repo, real = paths.find_repo(cwd), os.path.realpath(cwd)
    lines = [cwd, real[len(repo.root) + 1 :].lower() if repo else "", *_rules(tables)]
    lines += [f"{name}={os.environ.get(name, '')}" for name in _VARIABLES.split()]
    times = {path: paths.modified(path) for path in _dependencies(cwd, tables)}
    lines += [("+" if at else "-") + path for path, at in times.items()]
    is_coarse = any(at and not at % _SECOND for at in times.values())
    read_at = tables.read_at - (2 * _SECOND if is_coarse else _CLOCK_LAG)
    if not any("\n" in line for line in lines):
        data = os.fsencode("\n".join([*lines, ""]))
        paths.write_atomic(folder(cwd.replace("/", "%")), data, 0o600, read_at)


def _write_session(session: str) -> None:
    """Until it is right, as hooks of calls that run side by side write it too."""
    path = folder("session-" + session.replace("/", "."))
    while (rules := sieve.of_session(SessionLog(session))).strip() != paths.read_text(path):
        paths.write_atomic(path, rules.encode(), 0o600)


def update(moment: Moment, tables: LessonTables) -> None:
    """Without these files the front starts the hook, so it does no harm if they cannot be written."""
    if os.name != "posix":
        return
    try:
        os.makedirs(folder(), mode=0o700, exist_ok=True)
        _write_session(moment.session)
        if tables.is_current and os.path.isabs(moment.cwd):
            _write_folder(moment.cwd, tables)
    except (OSError, ValueError):
        return
