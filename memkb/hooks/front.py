"""Keep the files from which `memkb-front` tells, with no Python, that a call is harmless.

- `client-…`: the reply that means no opinion to that client, and a line of `clients.MARKS_TO_KEEP`.
- `rules-…`: a version, then the `sieve` of one project's lessons.
- `session-…`: the sieve of one session.
- One for each folder that calls come from, named after it. Its lines are the folder, its path from
  the repository's root, the rules' file and their version. Then come the variables that chose the
  bases, as `NAME=value`; `+path` for what must be older than this file; `-path` for what must not
  be there. Once any of that is untrue the front starts the hook, which writes the file again.
"""

from __future__ import annotations

import os

from memkb import __version__, clients
from memkb.env import gitconfig, paths, published
from memkb.env.bases import base_roots, candidates, made_here
from memkb.hooks import sieve
from memkb.session.log import SessionLog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.clients.moment import Moment
    from memkb.hooks.lessons import LessonTables

_SIEVE = 1  # raise it when the same lessons give other rules
_VARIABLES = "HOME XDG_DATA_HOME XDG_CACHE_HOME MEMKB_KB MEMKB_PROJECT MEMKB_URL MEMKB_PLATFORM"

# These are in nanoseconds. A file's time may be so far behind the clock.
_SECOND = 1_000_000_000
_LAG_OF_FINE_TIMES = _SECOND // 50
_LAG_OF_WHOLE_SECONDS = 2 * _SECOND


def folder(*parts: str) -> str:
    return paths.user_dir("state", "front", *parts)


def _first_line(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.readline()
    except FileNotFoundError:
        return b""


def _write_client(name: str) -> None:
    path = folder(f"client-{name}")
    marks = "\x1f".join(clients.MARKS_TO_KEEP)
    text = f"{clients.get(name).silence}\n{marks}\n"
    if paths.read_text(path) != text.strip():
        paths.write_atomic(path, text.encode(), paths.PRIVATE_FILE)


def _write_session(session: str) -> None:
    path = folder("session-" + session.replace("/", "."))
    # The hooks of calls that run side by side write it too, so this goes on until it is right.
    while True:
        rules = sieve.of_session(SessionLog(session))
        if rules.strip() == paths.read_text(path):
            return
        paths.write_atomic(path, rules.encode(), paths.PRIVATE_FILE)


def _write_rules(path: str, version: str, tables: LessonTables) -> None:
    heading = f"{version}\n".encode()
    if _first_line(path) == heading:
        return
    rules = sieve.of_lessons(tables.all_with_errors(), tables.all_working_forms())
    # A table may have failed just now, and then the rules lack its lessons.
    if tables.is_current:
        paths.write_atomic(path, heading + rules.encode(), paths.PRIVATE_FILE)


def _places_for_a_repository(cwd: str, repo: paths.Repo | None) -> list[str]:
    """Each `.git` that would put a folder into another repository, if it appeared."""
    current = os.path.realpath(cwd)
    top = repo.root if repo else os.sep
    found = []
    while current != top:
        found.append(os.path.join(current, ".git"))
        current = os.path.dirname(current)
    if not repo:
        found.append(os.path.join(top, ".git"))
    return found


def _dependencies(cwd: str, tables: LessonTables) -> list[str]:
    """Every path that decides which repository, bases and lessons a folder has."""
    repo = paths.find_repo(cwd)
    found = _places_for_a_repository(cwd, repo)
    bases = base_roots(cwd)
    # A folder that is named as a base stands for its `kb`, once there is one.
    if bases:
        bases.append(os.path.join(bases[0], "kb"))
    if repo:
        bases += candidates(repo, cwd)
        found.append(made_here(repo))
        found += published.ref_files(repo, published.default_refs(repo))
        found.append(os.path.join(repo.common_dir, "config"))
        found += gitconfig.read(repo)["included"]
        found.append(os.path.join(repo.git_dir, "logs/HEAD"))
    found += [os.path.join(base, paths.SETTINGS) for base in bases]
    return list(dict.fromkeys(found + tables.watched))


def _from_root(cwd: str) -> str:
    if repo := paths.find_repo(cwd):
        return os.path.realpath(cwd)[len(repo.root) + 1 :].lower()
    return ""


def _write_folder(cwd: str, tables: LessonTables) -> None:
    here = tables.situation
    name = paths.short_hash(f"{tables.roots}{here.project}{here.platform}")
    rules = folder(f"rules-{name}")
    version = ascii([__version__, _SIEVE, here.project, here.platform, tables.versions])
    _write_rules(rules, version, tables)

    lines = [cwd, _from_root(cwd), rules, version]
    for variable in _VARIABLES.split():
        lines.append(f"{variable}={os.environ.get(variable, '')}")
    lag = _LAG_OF_FINE_TIMES
    for path in _dependencies(cwd, tables):
        modified = paths.modified(path)
        if not modified:
            lines.append(f"-{path}")
            continue
        lines.append(f"+{path}")
        if modified % _SECOND == 0:
            lag = _LAG_OF_WHOLE_SECONDS
    # The format cannot hold such a name, so calls from there always start the hook.
    if any("\n" in line for line in lines):
        return
    data = os.fsencode("\n".join(lines) + "\n")
    # The file gets the time at which the lessons were read, so that any later change is newer.
    paths.write_atomic(
        folder(cwd.replace("/", "%")), data, paths.PRIVATE_FILE, tables.read_at - lag
    )


def update(moment: Moment, tables: LessonTables) -> None:
    """Bring the files for a moment's client, session and folder up to date."""
    if os.name != "posix":
        return
    try:
        os.makedirs(folder(), mode=0o700, exist_ok=True)
        _write_client(moment.via)
        _write_session(moment.session)
        if tables.is_current and os.path.isabs(moment.cwd):
            _write_folder(moment.cwd, tables)
    except (OSError, ValueError):
        # Without these files the front starts the hook, which is only slower.
        return
