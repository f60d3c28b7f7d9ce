"""Add memkb's hooks, MCP server and skills to coding agents, and take exactly those out again."""

import contextlib
import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from memkb.clients import CLIENTS, everyone
from memkb.env import paths
from memkb.errors import MemkbError
from memkb.install import targets
from memkb.install.settings import SettingsFile
from memkb.util.types import Json


def detect() -> list[str]:
    return [
        each.name for each in everyone() if Path(each.home()).is_dir() or shutil.which(each.program)
    ]


def _bytes(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def _is_ours(path: Path) -> bool:
    return b"Written by `memkb install`" in _bytes(path)


def is_installed(client: str, root: Path | None) -> bool:
    target = targets.target(client, root)
    return any(
        b"memkb-hook" in _bytes(path)
        for path in (*target.settings, *target.files)
        if path.suffix != ".md"
    )


class _Plan:
    """Every file is read and checked before any is written."""

    def __init__(self) -> None:
        self._path = paths.user_dir("state", "installed.json")
        self.made: Json = {}  # by file: the keys that memkb made in it; `[]` stands for the file
        with contextlib.suppress(ValueError):
            self.made = dict(json.loads(paths.read_text(self._path)))
        self.writes: dict[Path, tuple[str, bytes | None]] = {}

    def current(self, path: Path) -> bytes:
        return self.writes[path][1] or b"" if path in self.writes else _bytes(path)

    def add(self, client: str, target: targets.Target) -> None:
        for path, wanted in target.settings.items():
            file = SettingsFile(path, self.current(path))
            before = json.dumps(file.content, default=str)
            made = file.add(wanted)
            if json.dumps(file.content, default=str) != before:
                self.made.setdefault(str(path), []).extend(
                    [*map(list, made), *([[]] * (not path.exists()))]
                )
                self.writes[path] = client, file.dump()
        for path, text in target.files.items():
            if _bytes(path) != text.encode() and (not path.exists() or _is_ours(path)):
                self.writes[path] = client, text.encode()

    def remove(self, client: str, target: targets.Target, shared: set[Path]) -> None:
        for path, wanted in target.settings.items():
            if b"memkb" in self.current(path).replace(b"\0", b"") and path not in shared:
                file, record = (
                    SettingsFile(path, self.current(path)),
                    self.made.pop(str(path), None),
                )
                before = file.snapshot()
                file.remove(wanted, None if record is None else [tuple(keys) for keys in record])
                unused = not file.snapshot().keys() - {"version"} and (
                    record is None or [] in record
                )
                if file.snapshot() != before:
                    self.writes[path] = client, None if unused else file.dump()
        self.writes |= {path: (client, None) for path in target.files if _is_ours(path)}

    def carry_out(self, dry_run: bool) -> list[Json]:
        changes = [
            {
                "client": client,
                "path": str(path),
                "action": "remove" if data is None else "edit" if path.exists() else "create",
            }
            for path, (client, data) in self.writes.items()
        ]
        for path, (_, data) in self.writes.items() if not dry_run else ():
            if data is None:
                path.unlink()
                for folder in path.parents:
                    if self.made.get(str(folder)) is None or any(folder.iterdir()):
                        break
                    del self.made[str(folder)]
                    folder.rmdir()
            else:
                self.made |= {str(folder): [] for folder in path.parents if not folder.exists()}
                paths.write_atomic(
                    path.resolve(), data, path.stat().st_mode & 0o777 if path.exists() else 0o666
                )
        if self.writes and not dry_run:
            paths.write_atomic(self._path, json.dumps(self.made).encode())
        return changes


def _chosen(clients: Sequence[str]) -> list[str]:
    if unknown := set(clients) - set(CLIENTS):
        raise MemkbError(f"memkb knows no client {min(unknown)}. Use one of {', '.join(CLIENTS)}.")
    return list(dict.fromkeys(clients))


def install(clients: Sequence[str], root: Path | None, dry_run: bool) -> Json:
    plan, chosen = _Plan(), _chosen(clients) or detect()
    if not chosen:
        raise MemkbError(f"No coding agent was found. Name yours: {', '.join(CLIENTS)}.")
    for client in chosen:
        plan.add(client, targets.target(client, root))
    return {"clients": chosen, "changes": plan.carry_out(dry_run)}


def uninstall(clients: Sequence[str], root: Path | None, dry_run: bool) -> Json:
    plan, chosen = _Plan(), _chosen(clients) or list(CLIENTS)
    staying = (
        targets.target(name, root)
        for name in CLIENTS
        if name not in chosen and is_installed(name, root)
    )
    shared = {path for target in staying for path in target.settings}
    for client in chosen:
        plan.remove(client, targets.target(client, root), shared)
    return {"clients": chosen, "changes": plan.carry_out(dry_run)}
