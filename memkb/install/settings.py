"""Edit a client's settings file so that all but memkb's entries stays as it was."""

import json
import re
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

from memkb.clients import CLIENTS
from memkb.errors import MemkbError
from memkb.util.text import as_saved
from memkb.util.types import Json

Keys = tuple[str, ...]
_OURS = re.compile(rf"memkb-hook(?:\.exe)?['\"]* +(?:{'|'.join(CLIENTS)})\b", re.IGNORECASE)


class SettingsFile:
    """JSON or TOML. It is written back in its own encoding, line ending and indentation."""

    def __init__(self, path: Path, data: bytes) -> None:
        self._is_toml = path.suffix == ".toml"
        self._text, self._encoding = as_saved(data)
        try:
            if self._is_toml:
                import tomlkit

                self.content: Any = tomlkit.parse(self._text)
            else:
                self.content = json.loads(self._text if self._text.strip() else "{}")
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", None) or getattr(error, "line", 1)
            raise self._refusal(
                f"{path}:{line}", f"cannot be parsed ({getattr(error, 'msg', error)})"
            ) from None
        self._path = path

    @staticmethod
    def _refusal(where: str, why: str) -> MemkbError:
        return MemkbError(
            f"{where} {why}, so it is left as it is. Correct it, then "
            "run the command again; or name only your other clients."
        )

    def _container(self, keys: Keys, kind: type, made: list[Keys]) -> Any:
        node = self.content
        for depth, key in enumerate(keys, 1):
            if not isinstance(node, MutableMapping):
                break
            if node.get(key) is None:
                node[key] = kind() if depth == len(keys) else {}
                made.append(keys[:depth])
            node = node[key]
        else:
            if isinstance(node, list if kind is list else MutableMapping):
                return node
        raise self._refusal(str(self._path), f"has something unexpected at {'.'.join(keys)}")

    def add(self, wanted: dict[Keys, Any]) -> list[Keys]:
        """Set each value, or for a list put its entries in place of memkb's. Returns what was made."""
        made: list[Keys] = []
        for keys, value in wanted.items():
            if isinstance(value, list):
                entries = self._container(keys, list, made)
                if [
                    entry
                    for entry in entries
                    if _OURS.search(json.dumps(entry).replace('\\"', '"'))
                ] != value:
                    entries[:] = [*_without_ours(entries), *value]
                continue
            parent = self._container(keys[:-1], dict, made)
            if keys[-1] not in parent:
                made.append(keys)
                parent[keys[-1]] = value
            elif isinstance(value, dict) and _is_our_server(own := parent[keys[-1]], value):
                own.update({key: each for key, each in value.items() if own.get(key) != each})
        return made

    def remove(self, wanted: dict[Keys, Any], made: list[Keys] | None) -> None:
        """Take memkb's entries out, and the containers that `add` made, or without its record emptied."""
        for keys, value in wanted.items():
            chain = [self.content]
            for key in keys:
                chain.append(chain[-1].get(key) if isinstance(chain[-1], MutableMapping) else None)
            if isinstance(value, list) and isinstance(chain[-1], list):
                chain[-1][:] = _without_ours(chain[-1])
            elif chain[-1] is not None and (
                keys in made if made is not None else _is_our_server(chain[-1], value)
            ):
                del chain[-2][keys[-1]]
                chain[-1] = None
            for depth in range(len(keys), 0, -1):
                if chain[depth] in ([], {}) and (made is None or keys[:depth] in made):
                    del chain[depth - 1][keys[depth - 1]]

    def snapshot(self) -> Json:
        return dict(
            json.loads(
                json.dumps(self.content.unwrap() if self._is_toml else self.content, default=str)
            )
        )

    def dump(self) -> bytes:
        if self._is_toml:
            text = str(self.content.as_string()).replace("\r\n", "\n").rstrip("\n") + "\n"
        else:
            indent = re.search(r"\n([ \t]+)\S", self._text)
            compact = (
                not indent
                and len(self._text.strip()) > 2
                and "memkb" not in json.dumps(self.content)
            )
            text = json.dumps(
                self.content,
                indent=None if compact else indent[1] if indent else 2,
                ensure_ascii=False,
            )
            text += "\n" * (self._text.endswith("\n") or not self._text)
        return (text.replace("\n", "\r\n") if "\r\n" in self._text else text).encode(
            self._encoding, "backslashreplace"
        )


def _words(server: Mapping[str, Any]) -> list[Any]:
    command = server.get("command")
    return [*(command if isinstance(command, list) else [command]), *server.get("args", [])]


def _is_our_server(entry: Any, wanted: Any) -> bool:
    """As against an entry of the same name that the user wrote. Earlier releases gave only `mcp`."""
    if not (isinstance(entry, Mapping) and isinstance(wanted, Mapping)):
        return False
    program, *arguments = _words(entry)
    is_memkb = re.search(r"(?i)memkb(?:\.exe)?$", str(program)) is not None
    return is_memkb and arguments in (["mcp"], _words(wanted)[1:])


def _without_ours(entries: list[Any]) -> list[Any]:
    """A user may have put a hook of their own into memkb's group."""
    kept = []
    for entry in entries:
        if not _OURS.search(json.dumps(entry).replace('\\"', '"')):
            kept.append(entry)
        elif (
            isinstance(entry, dict)
            and isinstance(entry.get("hooks"), list)
            and (others := _without_ours(entry["hooks"]))
        ):
            kept.append(entry | {"hooks": others})
    return kept
