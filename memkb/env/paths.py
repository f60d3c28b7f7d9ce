"""Where things lie: the user's folders, the repository, the bases and their caches.

Hooks import this before every command, so it uses `os` alone.
"""

import os
import sys

from memkb.env import variables

SETTINGS = "memkb.toml"
TABLE = "table.sqlite"  # in a base's cache
_XDG = {
    "data": ("XDG_DATA_HOME", ".local/share"),
    "state": ("XDG_STATE_HOME", ".local/state"),
    "config": ("XDG_CONFIG_HOME", ".config"),
    "cache": ("XDG_CACHE_HOME", ".cache"),
}


def user_dir(kind: str, *parts: str) -> str:
    """A path in the user's `data`, `state`, `config` or `cache` folder."""
    variable, usual = _XDG[kind]
    home, chosen = os.path.expanduser("~"), os.environ.get(variable, "")
    if os.path.isabs(chosen):
        return os.path.join(chosen, "memkb", *parts)
    if sys.platform == "win32":
        local = os.environ.get("LOCALAPPDATA") or os.path.join(home, "AppData", "Local")
        return os.path.join(local, "memkb", kind, *parts)
    if sys.platform == "darwin":
        return os.path.join(home, "Library", "Application Support", "memkb", kind, *parts)
    return os.path.join(home, usual, "memkb", *parts)


def user_config() -> str:
    return user_dir("config", "config.toml")


def history_dir(project: str) -> str:
    return user_dir("state", "history", file_name(project.lower()))


PLATFORM_NAMES = {"mac": "macos", "darwin": "macos", "osx": "macos", "win32": "windows"}


def platform() -> str:
    name = variables.get("platform").lower() or sys.platform
    return PLATFORM_NAMES.get(name, name if name in ("macos", "windows") else "linux")


def read_text(path: str) -> str:
    """A small file's text, or nothing if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return file.read().decode("utf-8", "replace").strip()
    except OSError:
        return ""


def write_atomic(
    path: "str | os.PathLike[str]", data: bytes, mode: int = 0o666, modified_at: int = 0
) -> None:
    """Replace a file in one step, so that a reader or a crash sees all of it or none."""
    folder, name = os.path.split(os.path.abspath(path))
    os.makedirs(folder, exist_ok=True)
    scratch = os.path.join(folder, f".{name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(scratch, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
        if modified_at:
            os.utime(scratch, ns=(modified_at, modified_at))
        os.replace(scratch, path)
    finally:
        if os.path.exists(scratch):
            os.unlink(scratch)


def remember(path: str, text: str) -> None:
    """Keep an answer that can be worked out again, if the disk allows."""
    try:
        write_atomic(path, text.encode("utf-8", "replace"), 0o600)
    except OSError:
        return


def sweep(paths: list[str]) -> None:
    """Delete what a killed `write_atomic` of these files left beside them."""
    import glob

    for folder, name in map(os.path.split, paths):
        for scratch in glob.glob(glob.escape(os.path.join(folder, f".{name}.")) + "????????.tmp"):
            os.unlink(scratch)


def file_name(key: str) -> str:
    """A safe file name for any text, the same on every run."""
    import zlib

    tail = "".join(c if c.isascii() and c.isalnum() else "-" for c in key[-40:]).strip("-")
    return f"{tail}-{zlib.crc32(key.encode('utf-8', 'replace')):08x}".lstrip("-")


class Repo:
    """The folders of one git work tree, found without running git."""

    def __init__(self, root: str, git_dir: str) -> None:
        self.root = root
        self.git_dir = git_dir
        shared = read_text(os.path.join(git_dir, "commondir"))
        self.common_dir = os.path.normpath(os.path.join(git_dir, shared))


def find_repo(start: str) -> Repo | None:
    folder = os.path.realpath(start)
    while True:
        dot_git = os.path.join(folder, ".git")
        if os.path.isfile(os.path.join(dot_git, "HEAD")):
            return Repo(folder, dot_git)
        if (link := read_text(dot_git)).startswith("gitdir:"):
            return Repo(folder, os.path.normpath(os.path.join(folder, link[7:].strip())))
        if (parent := os.path.dirname(folder)) == folder:
            return None
        folder = parent


def personal_base() -> str:
    return os.path.realpath(user_dir("data", "base"))


def mirror_base() -> str:
    """The copy of a server's triggers. It is only ever read as a base."""
    return os.path.realpath(user_dir("cache", "mirrors", file_name(variables.server_url())[-8:]))


def cache_dir(root: str) -> str:
    """A base's cache: under the git directory, where no clone can put a file."""
    repo = find_repo(root)
    if repo:
        folder = os.path.join(repo.git_dir, "memkb", "cache", file_name(root[len(repo.root) :]))
        if os.access(repo.git_dir, os.W_OK) or os.path.isdir(folder):
            return folder
    return user_dir("cache", "bases", file_name(root))


def modified(path: str) -> int:
    """In nanoseconds, or 0 if it is not there."""
    return os.stat(path).st_mtime_ns if os.path.exists(path) else 0


def fingerprint(paths: list[str]) -> str:
    """Changes when one of a few files or folders does."""
    marks = []
    for path in paths:
        try:
            status = os.stat(path)
            marks.append(f"{status.st_mtime_ns}.{status.st_size}.{status.st_ino}")
        except OSError:
            marks.append("-")
    return " ".join(marks)
