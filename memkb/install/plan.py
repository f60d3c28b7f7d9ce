"""The writes of one install or uninstall. Every file is read and checked before any is written."""

import json
from pathlib import Path
from typing import Literal, NamedTuple, TypedDict

from memkb.env import paths
from memkb.install.settings import Entries, Keys, SettingsFile
from memkb.install.targets import Target

_SIGNATURE = b"Written by `memkb install`"
_ITSELF: Keys = ()  # among the keys that memkb made in a file, this stands for the file
_PERMISSIONS = 0o777
_NEW_FILE_MODE = 0o666

Action = Literal["create", "edit", "remove"]


class FileChange(TypedDict):
    """One file that an install or an uninstall changes."""

    client: str
    path: str
    action: Action


class _Write(NamedTuple):
    client: str
    data: bytes | None  # None removes the file


def content_of(path: Path) -> bytes:
    """A file's bytes, which are none if it does not exist."""
    if not path.exists():
        return b""
    return path.read_bytes()


def _is_ours(path: Path) -> bool:
    return _SIGNATURE in content_of(path)


def _record_file() -> str:
    return paths.user_dir("state", "installed.json")


def _read_record() -> dict[str, list[list[str]]]:
    try:
        return dict(json.loads(paths.read_text(_record_file())))
    except ValueError:
        return {}


def _action(path: Path, write: _Write) -> Action:
    if write.data is None:
        return "remove"
    if path.exists():
        return "edit"
    return "create"


class InstallPlan:
    """It also keeps a record of what memkb made, so that an uninstall leaves all else as it was."""

    def __init__(self) -> None:
        # This has the keys that memkb made in each file, and an empty list for each folder.
        self._made = _read_record()
        self._writes: dict[Path, _Write] = {}

    def _planned_content(self, path: Path) -> bytes:
        """A file as the plan leaves it so far, since two clients may share it."""
        if path in self._writes:
            return self._writes[path].data or b""
        return content_of(path)

    def add(self, client: str, target: Target) -> None:
        for path, entries in target.settings.items():
            self._add_entries(client, path, entries)
        for path, text in target.files.items():
            is_the_users = path.exists() and not _is_ours(path)
            if not is_the_users and content_of(path) != text.encode():
                self._writes[path] = _Write(client, text.encode())

    def _add_entries(self, client: str, path: Path, entries: Entries) -> None:
        file = SettingsFile(path, self._planned_content(path))
        before = file.fingerprint()
        made = file.add(entries)
        if file.fingerprint() == before:
            return
        if not path.exists():
            made.append(_ITSELF)
        self._made.setdefault(str(path), []).extend(list(keys) for keys in made)
        self._writes[path] = _Write(client, file.dump())

    def remove(self, client: str, target: Target, still_used: set[Path]) -> None:
        for path, entries in target.settings.items():
            # A file that does not name memkb is not even parsed. In UTF-16 the name holds nulls.
            names_memkb = b"memkb" in self._planned_content(path).replace(b"\0", b"")
            if names_memkb and path not in still_used:
                self._remove_entries(client, path, entries)
        for path in target.files:
            if _is_ours(path):
                self._writes[path] = _Write(client, None)

    def _remove_entries(self, client: str, path: Path, entries: Entries) -> None:
        file = SettingsFile(path, self._planned_content(path))
        # There is no record of a file that someone else installed and committed.
        made = None
        if (record := self._made.pop(str(path), None)) is not None:
            made = [tuple(keys) for keys in record]
        before = file.fingerprint()
        file.remove(entries, made)
        if file.fingerprint() == before:
            return
        is_empty = file.snapshot().keys() <= {"version"}
        if is_empty and (made is None or _ITSELF in made):
            self._writes[path] = _Write(client, None)
        else:
            self._writes[path] = _Write(client, file.dump())

    def changes(self) -> list[FileChange]:
        return [
            {"client": write.client, "path": str(path), "action": _action(path, write)}
            for path, write in self._writes.items()
        ]

    def carry_out(self) -> None:
        for path, write in self._writes.items():
            if write.data is None:
                self._delete(path)
            else:
                self._write(path, write.data)
        if self._writes:
            paths.write_atomic(_record_file(), json.dumps(self._made).encode())

    def _delete(self, path: Path) -> None:
        """Delete a file, and the folders above it that memkb made and that are empty."""
        path.unlink()
        for folder in path.parents:
            if str(folder) not in self._made or any(folder.iterdir()):
                return
            del self._made[str(folder)]
            folder.rmdir()

    def _write(self, path: Path, data: bytes) -> None:
        for folder in path.parents:
            if not folder.exists():
                self._made[str(folder)] = []
        mode = _NEW_FILE_MODE
        if path.exists():
            mode = path.stat().st_mode & _PERMISSIONS
        # The write replaces the file that it is given, and a link should stay a link.
        paths.write_atomic(path.resolve(), data, mode)
