"""A secret that no pattern knows, and a search for it in all that memkb can have written."""

import gzip
import subprocess
from pathlib import Path

SECRET = "Zq8" + "x7Kp2" * 3
UNKNOWN = (
    (f"deployer up --as {SECRET} --fast", "error: unknown flag: --fast", 1),
    (f"deployer up --as {SECRET}", "done", 0),
)


def _git_objects(folder):
    """Every object, whether or not anything reaches it."""
    ask = ["git", "cat-file", "--batch", "--batch-all-objects"]
    return subprocess.run(ask, cwd=folder.path, capture_output=True, check=True).stdout


def _content(path):
    if path.suffix == ".gz":
        return gzip.decompress(path.read_bytes())
    return path.read_bytes()


def holders(folder, text=SECRET):
    """The files of a repository and of the home folder that hold a text, and `git` if that does."""
    found = []
    for path in (*Path.home().rglob("*"), *folder.path.rglob("*")):
        if path.is_file() and text.encode() in _content(path):
            found.append(str(path))
    if text.encode() in _git_objects(folder):
        found.append("git")
    return found
