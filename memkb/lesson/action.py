"""What an agent does with any tool, in one form for every client and machine. Hooks import this."""

from __future__ import annotations

import json
import os
import posixpath
import re

from memkb.shell.words import is_absolute, program_name, without_heredocs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from memkb.shell.step import Step
    from memkb.util.types import Json

SHELL = "shell"
REPO = "$REPO"  # stands for the repository's folder, which differs from clone to clone
KINDS = {
    SHELL: SHELL,
    "edit": "edit write multiedit notebookedit create replace write_file apply_patch patch delete "
    "str_replace strreplace str_replace_editor str_replace_based_edit_tool",
    "read": "read view read_file read_many_files view_image notebookread",
    "search": "grep rg grep_search search_file_content glob find ls list list_directory",
}
_KIND_OF = {tool: kind for kind, tools in KINDS.items() for tool in tools.split()}
PATH_KEYS = (
    *("file_path", "filePath", "path", "paths", "notebook_path", "absolute_path"),
    *("dir_path", "target_file", "target_directory"),
)
_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$"
_as_json = json.JSONEncoder(ensure_ascii=False, sort_keys=True, default=str).encode


def kind_of(tool: str) -> str:
    """`shell`, `edit`, `read` or `search`, whatever a client calls such a tool; else nothing."""
    return _KIND_OF.get(tool.lower(), "")


def shell_name(program: str) -> str:
    name = program_name(program).lower()
    return "powershell" if name == "pwsh" else name


def locate(path: str, folder: str) -> str:
    """A path as seen from a folder: from the repository's root if it lies within."""
    path = path.replace("\\", "/")
    if path == REPO or path.startswith(REPO + "/"):
        return posixpath.normpath("." + path.removeprefix(REPO))
    return posixpath.normpath(path if is_absolute(path) else f"{folder}/{path}")


def named_paths(tool: str, arguments: Json) -> list[str]:
    """The files and folders that a tool other than the shell is pointed at."""
    found: list[str] = []
    for key, value in arguments.items():
        if value and key in PATH_KEYS:
            values = value if isinstance(value, list) else [value]
            found += [each for each in values if isinstance(each, str)]
    glob = arguments.get("pattern" if tool.lower() in ("glob", "find") else "glob")
    if isinstance(glob, str) and kind_of(tool) == "search":
        return [posixpath.join(*found[:1], glob)]
    if not found and kind_of(tool) == "edit":
        patches = (value for value in arguments.values() if isinstance(value, str))
        return [path for patch in patches for path in re.findall(_PATCHED, patch)]
    return found


def haystack(tool: str, cwd: str, text: str, paths: Sequence[str]) -> str:
    """All that a trigger can ask about, to be searched for its needles."""
    return f"{tool} {cwd} {text} {' '.join(paths)}".lower()


class Action:
    """`text` is the command line less its heredoc bodies, or another tool's arguments as JSON.

    `cwd` and `paths` are as `locate` gives them.
    """

    __slots__ = ("_steps", "cwd", "is_elevated", "paths", "shell", "text", "tool")

    def __init__(
        self, text: str, tool: str = SHELL, cwd: str = ".", paths: Sequence[str] = ()
    ) -> None:
        self.text, self.tool, self.cwd, self.paths = text, tool, cwd, paths
        self.shell = ""  # the one that would run it, if that is known
        self.is_elevated = False  # it runs outside the client's sandbox
        self._steps: list[Step] | None = None

    @staticmethod
    def quoted(text: str) -> Action:
        """The action that a lesson quotes: a command line, or a tool's name and then its JSON."""
        tool, _, rest = text.strip().partition(" ")
        try:
            arguments = json.loads(rest) if rest.startswith("{") else None
        except (ValueError, RecursionError):
            arguments = None
        return Root("").command(text) if arguments is None else Root("").call(tool, arguments)

    def __str__(self) -> str:
        return self.text if self.tool == SHELL else f"{self.tool} {self.text}"

    @property
    def steps(self) -> list[Step]:
        if self._steps is None:
            from memkb.shell import parse  # only now, as the grammar is slow to load

            self._steps = parse.split(self.text, self.shell) if self.tool == SHELL else []
        return self._steps

    @property
    def steps_elsewhere(self) -> list[Step]:
        from memkb.shell import parse

        return parse.elsewhere(self.steps)

    @property
    def haystack(self) -> str:
        return haystack(self.tool, self.cwd, self.text, self.paths)


def _spellings(folder: str) -> set[str]:
    """Windows has three: `D:\\x`, `D:/x` and Git Bash's `/d/x`."""
    forward = folder.replace("\\", "/").rstrip("/")
    if forward[1:2] == ":":
        drives = (forward[0].lower(), forward[0].upper())
        paths = [drive + forward[1:] for drive in drives] if forward[2:] else []
        backward = [path.replace("/", "\\") for path in paths]
        return {*paths, *backward, *(f"/{drives[0]}{path[2:]}" for path in paths)}
    if at_home := re.match(r"/(?:(?:Users|home)/[^/]+|root)(/.+)", forward):
        return {forward, "~" + at_home[1]}
    return {forward} if len(forward) > 1 else set()


class Root:
    """A repository's folder on some machine, under any of its names. It makes Actions."""

    def __init__(self, *folders: str) -> None:
        names = {name: REPO for folder in folders for name in _spellings(folder)}
        names = dict.fromkeys(_spellings(os.path.expanduser("~")), "~") | names
        self._names = sorted(names.items(), key=lambda name: -len(name[0]))
        self._folders: dict[str, str] = {}

    def portable(self, text: str, is_for_bash: bool = False) -> str:
        """bash drops the backslashes of a path that is not quoted, so it names another folder."""
        for name, word in self._names:
            if name in text:
                first, *rest = text.split(name)
                text = first
                for part in rest:
                    inside = text[-1:].isalnum() or part[:1].isalnum() or part[:1] in ("-", "_")
                    is_mangled = is_for_bash and "\\" in name and text[-1:] not in ("'", '"')
                    text += (name if inside or is_mangled else word) + part
        return text

    def folder(self, cwd: str) -> str:
        if cwd not in self._folders:
            self._folders[cwd] = locate(self.portable(cwd), ".")
        return self._folders[cwd]

    def command(self, line: str, cwd: str = "", shell: str = "") -> Action:
        text = self.portable(without_heredocs(line), is_for_bash=shell == "bash")
        action = Action(text, SHELL, self.folder(cwd))
        action.shell = shell
        return action

    def call(self, tool: str, arguments: Json, cwd: str = "") -> Action:
        folder = self.folder(cwd)
        shown = {
            key: self.portable(value) if isinstance(value, str) else value
            for key, value in arguments.items()
        }
        paths = [locate(self.portable(path), folder) for path in named_paths(tool, shown)]
        return Action(_as_json(shown), tool, folder, paths)
