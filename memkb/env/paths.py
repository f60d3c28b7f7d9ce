"""Where things lie: the user's folders, the repository, the bases and their caches.

Hooks import this before every command, so it uses `os` alone.
"""

import os
import sys

from memkb.env import variables

SETTINGS = "memkb.toml"
TABLE = "table.sqlite"  # in a base's cache
PRIVATE_FILE = 0o600
PRIVATE_FOLDER = 0o700
PLATFORM_NAMES = {"mac": "macos", "darwin": "macos", "osx": "macos", "win32": "windows"}

# For each kind of folder: the variable that names it, and its usual place in the home folder.
_XDG = {
    "data": ("XDG_DATA_HOME", ".local/share"),
    "state": ("XDG_STATE_HOME", ".local/state"),
    "config": ("XDG_CONFIG_HOME", ".config"),
    "cache": ("XDG_CACHE_HOME", ".cache"),
}
_GIT_LINK = "gitdir:"  # starts the `.git` file of a linked worktree or a submodule
_READABLE_CHARS = 40  # of a text, that its file name keeps
_SCRATCH_BYTES = 4  # of randomness, in the name of a file that is being written


def home() -> str:
    """The real path of the user's home folder."""
    return os.path.realpath(os.path.expanduser("~"))


def user_dir(kind: str, *parts: str) -> str:
    """A path in the user's `data`, `state`, `config` or `cache` folder."""
    variable, usual = _XDG[kind]
    chosen = os.environ.get(variable, "")
    if os.path.isabs(chosen):
        return os.path.join(chosen, "memkb", *parts)
    top = os.path.expanduser("~")
    if sys.platform == "win32":
        local = os.environ.get("LOCALAPPDATA") or os.path.join(top, "AppData", "Local")
        return os.path.join(local, "memkb", kind, *parts)
    if sys.platform == "darwin":
        return os.path.join(top, "Library", "Application Support", "memkb", kind, *parts)
    return os.path.join(top, usual, "memkb", *parts)


def is_in_user_cache(real_path: str) -> bool:
    return real_path.startswith(os.path.join(os.path.realpath(user_dir("cache")), ""))


def user_config() -> str:
    return user_dir("config", "config.toml")


def history_dir(project: str) -> str:
    return user_dir("state", "history", file_name(project.lower()))


def platform() -> str:
    """This machine's platform as lessons name it: `linux`, `macos` or `windows`."""
    name = variables.get("platform").lower() or sys.platform
    name = PLATFORM_NAMES.get(name, name)
    if name in ("macos", "windows"):
        return name
    return "linux"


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
    scratch = os.path.join(folder, f".{name}.{os.urandom(_SCRATCH_BYTES).hex()}.tmp")
    try:
        with open(scratch, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
        if modified_at:
            os.utime(scratch, ns=(modified_at, modified_at))
        os.replace(scratch, path)
    finally:
        if os.path.exists(scratch):
            os.unlink(scratch)


def remember(path: str, text: str) -> bool:
    """Keep an answer that can be worked out again. Returns whether the disk allowed it."""
    try:
        write_atomic(path, text.encode("utf-8", "replace"), PRIVATE_FILE)
    except OSError:
        return False
    return True


def sweep(paths: list[str]) -> None:
    """Delete what a killed `write_atomic` of these files left beside them."""
    import glob

    for path in paths:
        folder, name = os.path.split(path)
        start = glob.escape(os.path.join(folder, f".{name}."))
        for scratch in glob.glob(start + "??" * _SCRATCH_BYTES + ".tmp"):
            os.unlink(scratch)


def file_name(key: str) -> str:
    """A safe file name for any text, the same on every run."""
    import zlib

    readable = ""
    for character in key[-_READABLE_CHARS:]:
        if character.isascii() and character.isalnum():
            readable += character
        else:
            readable += "-"
    checksum = zlib.crc32(key.encode("utf-8", "replace"))
    return f"{readable.strip('-')}-{checksum:08x}".lstrip("-")


def short_hash(text: str) -> str:
    """Eight hex digits for a text that should not show in a file's name."""
    return file_name(text)[-8:]


class Repo:
    """The folders of one git work tree, found without running git."""

    def __init__(self, root: str, git_dir: str) -> None:
        self.root = root
        self.git_dir = git_dir  # this work tree's own: HEAD and the index
        shared = read_text(os.path.join(git_dir, "commondir"))
        self.common_dir = os.path.normpath(os.path.join(git_dir, shared))  # refs and config


def find_repo(start: str) -> Repo | None:
    """The work tree that a folder lies in."""
    folder = os.path.realpath(start)
    while True:
        dot_git = os.path.join(folder, ".git")
        if os.path.isfile(os.path.join(dot_git, "HEAD")):
            return Repo(folder, dot_git)
        link = read_text(dot_git)
        if link.startswith(_GIT_LINK):
            target = link.removeprefix(_GIT_LINK).strip()
            return Repo(folder, os.path.normpath(os.path.join(folder, target)))
        parent = os.path.dirname(folder)
        if parent == folder:
            return None
        folder = parent


def personal_base() -> str:
    return os.path.realpath(user_dir("data", "base"))


def mirror_base() -> str:
    """The copy of a server's triggers. It is only ever read as a base."""
    return os.path.realpath(user_dir("cache", "mirrors", short_hash(variables.server_url())))


def cache_dir(root: str) -> str:
    """A base's cache: under the git directory, where no clone can put a file."""
    repo = find_repo(root)
    if repo:
        folder = os.path.join(repo.git_dir, "memkb", "cache", file_name(root[len(repo.root) :]))
        if os.access(repo.git_dir, os.W_OK) or os.path.isdir(folder):
            return folder
    return user_dir("cache", "bases", file_name(root))


def modified(path: str) -> int:
    """When a file last changed, in nanoseconds, or 0 if it is not there."""
    if not os.path.exists(path):
        return 0
    return os.stat(path).st_mtime_ns


def fingerprint(paths: list[str]) -> str:
    """A text that changes when one of a few files or folders does."""
    marks = []
    for path in paths:
        try:
            status = os.stat(path)
            marks.append(f"{status.st_mtime_ns}.{status.st_size}.{status.st_ino}")
        except OSError:
            marks.append("-")
    return " ".join(marks)
