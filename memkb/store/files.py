"""One way to read a base's files, whether they lie in a work tree or in a git tree."""

import marshal
import os
import zlib
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Protocol

from memkb.env.paths import fingerprint
from memkb.store.git import Git
from memkb.util.text import MAX_NOTE_BYTES

Read = dict[str, bytes | OSError]


class Files(Protocol):
    """Paths are relative to the base, with forward slashes."""

    def token(self, *folders: str) -> str:
        """Cheap to get, and changes whenever a file under the folders may have."""

    def stamps(self, *folders: str) -> dict[str, str]:
        """Each file under the folders, with a value that changes when the file does."""

    def read(self, paths: Iterable[str]) -> Read:
        """Each file's content, or why it cannot be read."""


class WorkTree:
    def __init__(self, root: str) -> None:
        self.root = root

    def _scan(self, folders: Iterable[str]) -> list[tuple[str, list[tuple[str, int, int]]]]:
        found, todo = [], [f for f in folders if not os.path.islink(os.path.join(self.root, f))]
        while todo:
            folder, files = todo.pop(), []
            try:
                for entry in os.scandir(os.path.join(self.root, folder)):
                    if (name := entry.name)[0] == ".":
                        continue
                    if entry.is_dir(follow_symlinks=False):
                        todo.append(f"{folder}/{name}")
                    else:
                        status = entry.stat(follow_symlinks=False)
                        files.append(
                            (name, status.st_mtime_ns + status.st_ctime_ns, status.st_size)
                        )
            except (FileNotFoundError, NotADirectoryError):
                pass  # it went while being listed: the next scan differs, and catches up
            found.append((folder, files))
        return found

    def token(self, *folders: str) -> str:
        return str(zlib.crc32(marshal.dumps(self._scan(folders), 2)))

    def stamps(self, *folders: str) -> dict[str, str]:
        return {
            f"{folder}/{name}": f"{changed}-{size}"
            for folder, files in self._scan(folders)
            for name, changed, size in files
        }

    def read(self, paths: Iterable[str]) -> Read:
        found: Read = {}
        for path in paths:
            full = os.path.join(self.root, path)
            try:
                if os.path.islink(full) and not self.holds(full):
                    raise OSError(0, "it is a link that leads out of the base; copy the file in")
                if os.path.exists(full) and not os.path.isfile(full):
                    raise OSError(0, "it is no regular file")
                with open(full, "rb") as file:
                    found[path] = file.read(
                        min(os.fstat(file.fileno()).st_size, MAX_NOTE_BYTES) + 1
                    )
            except OSError as error:
                found[path] = error
        return found

    def holds(self, path: str) -> bool:
        return os.path.realpath(path).startswith(os.path.join(self.root, ""))


class GitTree:
    """Blobs by path. `listing` is asked at most once; `refs` are the files that it depends on."""

    def __init__(self, git: Git, listing: Callable[[], dict[str, str]], refs: list[str]) -> None:
        self._git, self._listing, self._refs = git, listing, refs

    @cached_property
    def blobs(self) -> dict[str, str]:
        return self._listing()

    def token(self, *folders: str) -> str:
        return fingerprint(self._refs)

    def stamps(self, *folders: str) -> dict[str, str]:
        starts = tuple(f"{folder}/" for folder in folders)
        return {path: blob for path, blob in self.blobs.items() if path.startswith(starts)}

    def read(self, paths: Iterable[str]) -> Read:
        wanted = {path: self.blobs.get(path) for path in paths}
        contents = self._git.read(filter(None, wanted.values()))
        return {
            path: contents[blob] if blob else FileNotFoundError(2, "no such file")
            for path, blob in wanted.items()
        }
