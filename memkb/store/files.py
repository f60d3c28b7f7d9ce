"""One way to read a base's files, whether they lie in a work tree or in a git tree."""

import errno
import marshal
import os
import zlib
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Protocol

from memkb.env.paths import fingerprint
from memkb.store.git import Git
from memkb.util.encoding import MAX_NOTE_BYTES

Read = dict[str, bytes | OSError]

# A file's name, time of change and size. It is a plain tuple, as `marshal` takes no other.
_FileStatus = tuple[str, int, int]
# Later versions write the same value in different ways, depending on which objects are shared.
_MARSHAL_VERSION = 2


class Files(Protocol):
    """A base's files. Paths are relative to the base, with forward slashes."""

    def token(self, *folders: str) -> str:
        """A text that is cheap to get, and changes whenever a file under the folders may have."""

    def stamps(self, *folders: str) -> dict[str, str]:
        """Each file under the folders, with a value that changes when the file does."""

    def read(self, paths: Iterable[str]) -> Read:
        """Each file's content, or why it cannot be read."""


class WorkTree:
    """The files on disk. Hidden ones are not listed, and no link leads out of the base."""

    def __init__(self, root: str) -> None:
        self.root = root

    def _scan(self, folders: Iterable[str]) -> list[tuple[str, list[_FileStatus]]]:
        """Each folder under some folders, with its files."""
        found = []
        unseen = [each for each in folders if not os.path.islink(os.path.join(self.root, each))]
        while unseen:
            folder = unseen.pop()
            files = []
            try:
                for entry in os.scandir(os.path.join(self.root, folder)):
                    name = entry.name
                    if name[0] == ".":
                        continue
                    if entry.is_dir(follow_symlinks=False):
                        unseen.append(f"{folder}/{name}")
                        continue
                    status = entry.stat(follow_symlinks=False)
                    # A tool may restore the modification time, but cannot restore the other.
                    changed = status.st_mtime_ns + status.st_ctime_ns
                    files.append((name, changed, status.st_size))
            except (FileNotFoundError, NotADirectoryError):
                # If it went while being listed, the next scan differs and catches up.
                pass
            found.append((folder, files))
        return found

    def token(self, *folders: str) -> str:
        return str(zlib.crc32(marshal.dumps(self._scan(folders), _MARSHAL_VERSION)))

    def stamps(self, *folders: str) -> dict[str, str]:
        stamps = {}
        for folder, files in self._scan(folders):
            for name, changed, size in files:
                stamps[f"{folder}/{name}"] = f"{changed}-{size}"
        return stamps

    def _read_one(self, path: str) -> bytes:
        full = os.path.join(self.root, path)
        if os.path.islink(full) and not self.holds(full):
            raise OSError(0, "it is a link that leads out of the base; copy the file in")
        # Opening a pipe would wait for ever.
        if os.path.exists(full) and not os.path.isfile(full):
            raise OSError(0, "it is no regular file")
        with open(full, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            # One byte past the limit is enough for `decode` to refuse the file.
            return file.read(min(size, MAX_NOTE_BYTES) + 1)

    def read(self, paths: Iterable[str]) -> Read:
        found: Read = {}
        for path in paths:
            try:
                found[path] = self._read_one(path)
            except OSError as error:
                found[path] = error
        return found

    def holds(self, path: str) -> bool:
        """Whether a path, with its links followed, lies within the base."""
        return os.path.realpath(path).startswith(os.path.join(self.root, ""))


class GitTree:
    """Files in git. `listing` gives each path's blob, and depends only on the files `refs`."""

    def __init__(self, git: Git, listing: Callable[[], dict[str, str]], refs: list[str]) -> None:
        self._git = git
        self._listing = listing
        self._refs = refs

    # Git is not run until this is needed, and mostly the token shows that it is not.
    @cached_property
    def blobs(self) -> dict[str, str]:
        return self._listing()

    def token(self, *folders: str) -> str:
        return fingerprint(self._refs)

    def stamps(self, *folders: str) -> dict[str, str]:
        starts = tuple(f"{folder}/" for folder in folders)
        return {path: blob for path, blob in self.blobs.items() if path.startswith(starts)}

    def read(self, paths: Iterable[str]) -> Read:
        wanted = list(paths)
        contents = self._git.read(self.blobs[path] for path in wanted if path in self.blobs)
        found: Read = {}
        for path in wanted:
            if path in self.blobs:
                found[path] = contents[self.blobs[path]]
            else:
                found[path] = FileNotFoundError(errno.ENOENT, "no such file")
        return found
