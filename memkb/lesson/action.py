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
# Each kind of tool, and what clients call such a tool, in lower case.
KINDS = {
    SHELL: SHELL,
    "edit": "edit write multiedit notebookedit create replace write_file apply_patch patch delete "
    "str_replace strreplace str_replace_editor str_replace_based_edit_tool",
    "read": "read view read_file read_many_files view_image notebookread",
    "search": "grep rg grep_search search_file_content glob find ls list list_directory",
}
_KIND_OF = {tool: kind for kind, tools in KINDS.items() for tool in tools.split()}
# The arguments in which tools take a file or a folder.
PATH_KEYS = (
    *("file_path", "filePath", "path", "paths", "notebook_path", "absolute_path"),
    *("dir_path", "target_file", "target_directory"),
)
# The line of a patch that names a file: `*** Update File: src/app.py`.
_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$"
_IN_A_HOME = r"/(?:(?:Users|home)/[^/]+|root)(?P<rest>/.+)"
_as_json = json.JSONEncoder(ensure_ascii=False, sort_keys=True, default=str).encode


def kind_of(tool: str) -> str:
    """`shell`, `edit`, `read` or `search`, whatever a client calls such a tool; else nothing."""
    return _KIND_OF.get(tool.lower(), "")


def plain_tool_name(tool: str) -> str:
    """One spelling for the many ways in which clients join an MCP server's name to its tool's."""
    return re.sub(r"[^a-z0-9*]+", "_", tool.lower()).removeprefix("mcp_")


def shell_name(program: str) -> str:
    """A shell as lessons name it: `zsh` for `/bin/zsh`, and `powershell` for `pwsh.exe`."""
    name = program_name(program).lower()
    return "powershell" if name == "pwsh" else name


def locate(path: str, folder: str) -> str:
    """Where a path leads from a folder. It starts at the repository's root if it lies within."""
    path = path.replace("\\", "/")
    if path == REPO or path.startswith(REPO + "/"):
        path = "." + path.removeprefix(REPO)
    elif not is_absolute(path):
        path = f"{folder}/{path}"
    return posixpath.normpath(path)


def named_paths(tool: str, arguments: Json) -> list[str]:
    """The files and folders that a tool other than the shell is pointed at."""
    found: list[str] = []
    for key, value in arguments.items():
        if value and key in PATH_KEYS:
            found += _texts(value)
    kind = kind_of(tool)
    if kind == "search":
        # To a tool that searches within files, `pattern` is the text to find.
        glob = arguments.get("pattern" if tool.lower() in ("glob", "find") else "glob")
        if isinstance(glob, str):
            return [posixpath.join(*found[:1], glob)]
    if kind == "edit" and not found:
        for patch in _texts(list(arguments.values())):
            found += re.findall(_PATCHED, patch)
    return found


def _texts(value: object) -> list[str]:
    """The texts in an argument that may be one value or a list."""
    if not isinstance(value, list):
        value = [value]
    return [each for each in value if isinstance(each, str)]


def haystack(tool: str, cwd: str, text: str, paths: Sequence[str]) -> str:
    """All that a trigger can ask about, as one text to be searched for its needles."""
    return f"{tool} {cwd} {text} {' '.join(paths)}".lower()


class Action:
    """A call of a tool, as triggers see it."""

    __slots__ = ("_steps", "cwd", "is_elevated", "paths", "shell", "text", "tool")

    def __init__(
        self, text: str, tool: str = SHELL, cwd: str = ".", paths: Sequence[str] = ()
    ) -> None:
        self.text = text  # the line without its heredocs' bodies, or a tool's arguments as JSON
        self.tool = tool
        self.cwd = cwd  # this and the paths are as `locate` gives them
        self.paths = paths
        self.shell = ""  # the one that would run it, if that is known
        self.is_elevated = False  # it runs outside the client's sandbox
        self._steps: list[Step] | None = None

    @staticmethod
    def quoted(text: str) -> Action:
        """The action that a lesson quotes: a command line, or a tool's name and then its JSON."""
        tool, _, rest = text.strip().partition(" ")
        anywhere = Root("")
        if not rest.startswith("{"):
            return anywhere.command(text)
        try:
            arguments = json.loads(rest)
        except (ValueError, RecursionError):
            return anywhere.command(text)
        return anywhere.call(tool, arguments)

    def __str__(self) -> str:
        if self.tool == SHELL:
            return self.text
        return f"{self.tool} {self.text}"

    @property
    def steps(self) -> list[Step]:
        """The simple commands of its line. Another tool's call has none."""
        if self.tool != SHELL:
            return []
        if self._steps is None:
            # Most calls are ruled out without the parser, so hooks load it late.
            from memkb.shell import parse

            self._steps = parse.split(self.text, self.shell)
        return self._steps

    @property
    def steps_elsewhere(self) -> list[Step]:
        """The commands that it runs on another host or in a container."""
        from memkb.shell import parse

        return parse.elsewhere(self.steps)

    @property
    def haystack(self) -> str:
        return haystack(self.tool, self.cwd, self.text, self.paths)


def _spellings(folder: str) -> set[str]:
    """The ways in which a call may write a folder. A root has none, as every path holds it."""
    path = folder.replace("\\", "/").rstrip("/")
    if path[1:2] == ":":
        return _windows_spellings(drive=path[0], rest=path[2:])
    if in_a_home := re.match(_IN_A_HOME, path):
        return {path, "~" + in_a_home["rest"]}
    if len(path) > 1:
        return {path}
    return set()


def _windows_spellings(drive: str, rest: str) -> set[str]:
    """`D:\\x`, `D:/x` and Git Bash's `/d/x`."""
    if not rest:
        return set()
    found = {f"/{drive.lower()}{rest}"}
    for letter in (drive.lower(), drive.upper()):
        path = f"{letter}:{rest}"
        found.update((path, path.replace("/", "\\")))
    return found


def _with_stand_in(text: str, name: str, stand_in: str, is_for_bash: bool) -> str:
    """A text with a stand-in for each mention of a folder."""
    text, *parts = text.split(name)
    for part in parts:
        before = text[-1:]
        after = part[:1]
        # `/srv/shop-old` is not within `/srv/shop`.
        is_another = before.isalnum() or after.isalnum() or after in ("-", "_")
        # bash drops the backslashes of a path that is not quoted, so it names another folder too.
        is_mangled = is_for_bash and "\\" in name and before not in ("'", '"')
        if is_another or is_mangled:
            text += name + part
        else:
            text += stand_in + part
    return text


class Root:
    """A repository's folder on some machine, under any of its names. It makes Actions."""

    def __init__(self, *folders: str) -> None:
        stand_ins = dict.fromkeys(_spellings(os.path.expanduser("~")), "~")
        for folder in folders:
            stand_ins |= dict.fromkeys(_spellings(folder), REPO)
        # The longest name goes first, as the repository often lies within the home folder.
        names = sorted(stand_ins, key=len, reverse=True)
        self._stand_ins = {name: stand_ins[name] for name in names}
        self._folders: dict[str, str] = {}

    def portable(self, text: str, is_for_bash: bool = False) -> str:
        """A text with `$REPO` for this folder, and `~` for the home folder."""
        for name, stand_in in self._stand_ins.items():
            if name in text:
                text = _with_stand_in(text, name, stand_in, is_for_bash)
        return text

    def folder(self, cwd: str) -> str:
        """A working folder, from the repository's root if it lies within."""
        if cwd not in self._folders:
            self._folders[cwd] = locate(self.portable(cwd), ".")
        return self._folders[cwd]

    def command(self, line: str, cwd: str = "", shell: str = "") -> Action:
        """The action of running a command line."""
        text = self.portable(without_heredocs(line), is_for_bash=shell == "bash")
        action = Action(text, SHELL, self.folder(cwd))
        action.shell = shell
        return action

    def call(self, tool: str, arguments: Json, cwd: str = "") -> Action:
        """The action of calling another tool than the shell."""
        folder = self.folder(cwd)
        shown = dict(arguments)
        for key, value in arguments.items():
            if isinstance(value, str):
                shown[key] = self.portable(value)
        paths = [locate(self.portable(path), folder) for path in named_paths(tool, shown)]
        return Action(_as_json(shown), tool, folder, paths)
