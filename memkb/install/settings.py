"""Edit a client's settings file so that all but memkb's entries stays as it was."""

import json
import re
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

from memkb.clients import CLIENTS
from memkb.errors import MemkbError
from memkb.util.encoding import as_saved
from memkb.util.types import Json

Keys = tuple[str, ...]  # the way to a value, such as ("hooks", "Stop")
Entries = dict[Keys, Any]  # a list holds hooks, and any other value is a server or a setting

_OUR_HOOK = re.compile(rf"memkb-hook(?:\.exe)?['\"]* +(?:{'|'.join(CLIENTS)})\b", re.IGNORECASE)
_OUR_SERVER = re.compile(r"memkb(?:\.exe)?$", re.IGNORECASE)
_FIRST_INDENT = re.compile(r"\n([ \t]+)\S")
_USUAL_INDENT = 2


class SettingsFile:
    """JSON or TOML. It is written back in its own encoding, line ending and indentation."""

    def __init__(self, path: Path, data: bytes) -> None:
        self._path = path
        self._is_toml = path.suffix == ".toml"
        self._text, self._encoding = as_saved(data)
        try:
            self._content = self._parse()
        except (ValueError, RecursionError) as error:
            # The two parsers name these facts differently.
            line = getattr(error, "lineno", None) or getattr(error, "line", 1)
            reason = getattr(error, "msg", error)
            raise _refusal(f"{path}:{line}", f"cannot be parsed ({reason})") from None

    def _parse(self) -> Any:
        if self._is_toml:
            import tomlkit

            return tomlkit.parse(self._text)
        if not self._text.strip():
            return {}
        return json.loads(self._text)

    def add(self, entries: Entries) -> list[Keys]:
        """Put memkb's entries in, or bring them up to date. Returns the keys that it had to make."""
        made: list[Keys] = []
        for keys, wanted in entries.items():
            if isinstance(wanted, list):
                _replace_our_hooks(self._container(keys, [], made), wanted)
                continue
            parent = self._container(keys[:-1], {}, made)
            name = keys[-1]
            if name not in parent:
                parent[name] = wanted
                made.append(keys)
            elif _is_our_server(parent[name], wanted):
                _update_server(parent[name], wanted)
        return made

    def _container(self, keys: Keys, empty: list[Any] | Json, made: list[Keys]) -> Any:
        """The list or the table at some keys. One that is missing starts as `empty`."""
        node = self._content
        for depth, key in enumerate(keys, 1):
            if not isinstance(node, MutableMapping):
                raise self._unexpected(keys)
            if node.get(key) is None:
                node[key] = empty if depth == len(keys) else {}
                made.append(keys[:depth])
            node = node[key]
        expected = list if isinstance(empty, list) else MutableMapping
        if not isinstance(node, expected):
            raise self._unexpected(keys)
        return node

    def _unexpected(self, keys: Keys) -> MemkbError:
        return _refusal(str(self._path), f"has something unexpected at {'.'.join(keys)}")

    def remove(self, entries: Entries, made: list[Keys] | None) -> None:
        """Take memkb's entries out. `made` is what `add` returned, or None if that is not known."""
        for keys, wanted in entries.items():
            present = self._value_at(keys)
            if isinstance(wanted, list) and isinstance(present, list):
                present[:] = _without_our_hooks(present)
            elif present is not None:
                is_ours = _is_our_server(present, wanted) if made is None else keys in made
                if is_ours:
                    self._delete(keys)
            self._delete_empty_containers(keys, made)

    def _delete_empty_containers(self, keys: Keys, made: list[Keys] | None) -> None:
        """Innermost first. One that the user is known to have written stays, even if it is empty."""
        while keys:
            if self._value_at(keys) in ([], {}) and (made is None or keys in made):
                self._delete(keys)
            keys = keys[:-1]

    def _value_at(self, keys: Keys) -> Any:
        node = self._content
        for key in keys:
            if not isinstance(node, MutableMapping):
                return None
            node = node.get(key)
        return node

    def _delete(self, keys: Keys) -> None:
        del self._value_at(keys[:-1])[keys[-1]]

    def fingerprint(self) -> str:
        """A text that changes whenever the content does."""
        content = self._content.unwrap() if self._is_toml else self._content
        return json.dumps(content, default=str)

    def snapshot(self) -> Json:
        """A copy of the content in plain values."""
        return dict(json.loads(self.fingerprint()))

    def dump(self) -> bytes:
        if self._is_toml:
            text = str(self._content.as_string()).replace("\r\n", "\n").rstrip("\n") + "\n"
        else:
            text = json.dumps(self._content, indent=self._indent(), ensure_ascii=False)
            if self._text.endswith("\n") or not self._text:
                text += "\n"
        if "\r\n" in self._text:
            text = text.replace("\n", "\r\n")
        return text.encode(self._encoding, "backslashreplace")

    def _indent(self) -> str | int | None:
        """The file's own indentation. One that had none gets some, unless memkb is leaving it."""
        if indent := _FIRST_INDENT.search(self._text):
            return indent[1]
        had_content = len(self._text.strip()) > len("{}")
        if had_content and "memkb" not in self.fingerprint():
            return None
        return _USUAL_INDENT


def _refusal(where: str, why: str) -> MemkbError:
    return MemkbError(
        f"{where} {why}, so it is left as it is. Correct it, then "
        "run the command again; or name only your other clients."
    )


def _command_words(server: Mapping[str, Any]) -> list[Any]:
    """A server's program and arguments, which some clients keep in one list."""
    command = server.get("command")
    if not isinstance(command, list):
        command = [command]
    return [*command, *server.get("args", [])]


def _is_our_server(entry: Any, wanted: Any) -> bool:
    """Did memkb write this entry? The user may have written one of the same name."""
    if not (isinstance(entry, Mapping) and isinstance(wanted, Mapping)):
        return False
    program, *arguments = _command_words(entry)
    if not _OUR_SERVER.search(str(program)):
        return False
    # Earlier releases gave every client only `mcp`.
    return arguments in (["mcp"], _command_words(wanted)[1:])


def _update_server(server: MutableMapping[str, Any], wanted: Json) -> None:
    """Set only what differs, so that the rest keeps its layout in a TOML file."""
    for key, value in wanted.items():
        if server.get(key) != value:
            server[key] = value


def _holds_our_hook(entry: Any) -> bool:
    return bool(_OUR_HOOK.search(json.dumps(entry).replace('\\"', '"')))


def _replace_our_hooks(entries: list[Any], wanted: list[Any]) -> None:
    """Hooks that are up to date keep their place among the user's."""
    ours = [entry for entry in entries if _holds_our_hook(entry)]
    if ours != wanted:
        entries[:] = [*_without_our_hooks(entries), *wanted]


def _without_our_hooks(entries: list[Any]) -> list[Any]:
    kept = []
    for entry in entries:
        if not _holds_our_hook(entry):
            kept.append(entry)
        elif isinstance(entry, dict) and isinstance(entry.get("hooks"), list):
            # The user may have put a hook of their own into memkb's group.
            others = _without_our_hooks(entry["hooks"])
            if others:
                kept.append(entry | {"hooks": others})
    return kept
