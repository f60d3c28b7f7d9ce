"""Split a shell line into the simple commands that it would run. Nothing here runs anything."""

from __future__ import annotations

import re

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from memkb.shell.words import blank_heredocs, is_absolute, program_name

_BASH = Language(tree_sitter_bash.language())
_MAX_BYTES = 20_000  # of a line without its heredocs
_SHELLS = frozenset(["bash", "sh", "zsh", "dash", "pwsh", "powershell"])
# Programs that run the rest of their arguments unchanged, with their flags that take a value.
_WRAPPERS = {
    **dict.fromkeys(["command", "builtin", "exec", "nohup", "time", "noglob", "stdbuf"], ""),
    **dict.fromkeys(["caffeinate", "setsid", "unbuffer", "winpty"], ""),
    **dict.fromkeys(["timeout", "gtimeout"], "-s -k"),
    **dict.fromkeys(["sudo", "doas"], "-u -g -C"),
    **dict.fromkeys(["nice", "ionice", "watch"], "-n -c"),
    "env": "-u -C",
    "xargs": "-I -n -P -L -d -s",
}
# Programs that look up a command in an environment of their own, and the verbs that do so.
_RUNNERS = frozenset(["npx", "bunx", "pnpx", "uvx"])
_RUN_VERBS = frozenset(["run", "exec", "x", "dlx", "proxy", "wrap"])
_RUN_VALUES = "--with --extra --group --python --project --package -p -e -n --name --filter"
_RUNS_SCRIPTS = frozenset(["npm", "pnpm", "yarn", "bun", "deno", "go", "cargo", "dotnet", "gh"])
_RUNS_ELSEWHERE = frozenset(["docker", "podman", "kubectl", "oc", "docker-compose", "ssh", "wsl"])
_PRINTS = frozenset(["echo", "printf", "grep", "rg", "man", "which", "git"])
_DIRECTORY_FLAGS = ("-C", "--prefix", "--cwd", "--dir", "--directory")


class Step:
    """One simple command, seen through its environment prefix and wrappers such as `sudo`."""

    __slots__ = (
        "cd",
        "prefix",
        "program",
        "raw",
        "script",
        "targets",
        "text",
        "whole",
        "words",
        "writes",
    )

    def __init__(self, raw: list[str], prefix: list[str]) -> None:
        self.raw = raw  # the words as typed
        self.words = [_unquote(word) for word in raw]
        self.prefix = prefix
        self.program = program_name(self.words[0])
        self.text = self.whole = ""  # the command itself; the pipeline that it is in
        self.cd = ""  # where earlier `cd`s of the same line have led
        self.script = ""  # its heredoc
        self.targets: list[str] = []  # the files of its redirections
        self.writes = False  # it sends its output to a file

    @property
    def operands(self) -> list[str]:
        """The arguments that are no flags, nor the folder in `git -C folder status`."""
        pairs = zip(self.words, self.words[1:], strict=False)
        return [w for before, w in pairs if w[:1] != "-" and before not in _DIRECTORY_FLAGS]

    @property
    def inner(self) -> Step | None:
        """The command that this one starts: `pytest -x` in `uv run pytest -x`."""
        verb = self.words[1] if len(self.words) > 2 else ""
        if self.program in _RUNNERS:
            start = 1
        elif self.program in _RUNS_ELSEWHERE or self.program in _PRINTS:
            return None
        elif (verb == "-m" and self.program.startswith("py")) or (
            verb in _RUN_VERBS and not (verb == "run" and self.program in _RUNS_SCRIPTS)
        ):
            start = 2
        else:
            return None
        if "--" in self.words[start:-1] and verb in ("exec", "x") and self.program != "npm":
            start = self.words.index("--")
        start = _past_flags(self.raw, start, _RUN_VALUES)
        if start >= len(self.raw):
            return None
        step = Step(self.raw[start:], self.prefix + self.raw[:start])
        step.text, step.whole, step.cd, step.script = self.text, self.whole, self.cd, self.script
        return step

    @property
    def layers(self) -> list[Step]:
        """This command and those that it starts, outermost first."""
        found = [self]
        while len(found) < 4 and (inner := found[-1].inner):
            found.append(inner)
        return found


def _unquote(word: str) -> str:
    if "'" not in word and '"' not in word and "\\" not in word:
        return word
    parts = r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(\W)"""  # a backslash before a letter is Windows's
    return re.sub(
        parts, lambda m: m[1] or m[3] or (m[2] or "").replace('\\"', '"'), word, flags=re.S
    )


def _past_flags(words: list[str], at: int, valued: str) -> int:
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in valued.split() else 1
    return at


def _unwrap(raw: list[str], prefix: list[str]) -> Step:
    at = 0
    while (name := program_name(raw[at])) in _WRAPPERS and raw[at + 1 : at + 2] != ["-v"]:
        after = _past_flags(raw, at + 1, _WRAPPERS[name]) + name.endswith("timeout")
        while after < len(raw) and "=" in raw[after]:
            after += 1
        if after >= len(raw):
            break
        at = after
    return Step(raw[at:], prefix + raw[:at])


def _commands(root: Node) -> list[Node]:
    """Each command, in the order of the text."""
    found, todo = [], [root]
    while todo:
        node = todo.pop()
        if node.type in ("command", "declaration_command", "unset_command"):
            found.append(node)
        if node.type != "function_definition":
            todo.extend(child for child in reversed(node.named_children) if child.child_count)
    return found


def _redirects(node: Node) -> list[Node]:
    """The grammar hangs a redirection at the end of a list or pipeline on all of it."""
    parent = node.parent
    while parent and parent.type in ("list", "pipeline") and parent.end_byte == node.end_byte:
        parent = parent.parent
    if parent and parent.type == "redirected_statement":
        return parent.children_by_field_name("redirect")
    return []


def split(line: str, _depth: int = 0) -> list[Step]:
    """The simple commands of a line, in order. Quoted text and heredocs are never commands."""
    source = line.encode("utf-8", "replace")
    blank, bodies = blank_heredocs(source)
    size = _MAX_BYTES + sum(end - start for start, end in bodies.values())

    def text(start: int, end: int) -> str:
        end = max([end, *(last for opener, (_, last) in bodies.items() if start <= opener < end)])
        return source[start:end].decode("utf-8", "replace")

    steps: list[Step] = []
    cd = ""
    pipelines: dict[int, tuple[int, list[Step]]] = {}  # by where each ends so far
    for node in _commands(Parser(_BASH).parse(blank[:size]).root_node)[:200]:
        parts = [(c.type, text(c.start_byte, c.end_byte)) for c in node.children]
        env = [w for kind, w in parts if kind == "variable_assignment" and node.type == "command"]
        raw = [w for kind, w in parts[len(env) :] if w and not kind.endswith("redirect")]
        if not raw:
            continue
        redirects = _redirects(node)
        end = max([node.end_byte, *(redirect.end_byte for redirect in redirects)])
        step = _unwrap(raw, env)
        step.text = step.whole = text(node.start_byte, end)
        step.cd = cd
        before = blank[: node.start_byte].rstrip(b" \t\n\\")
        piped = len(before[:-1].rstrip(b" \t\n\\")) if before.endswith(b"|") else -1
        start, members = pipelines.pop(piped, (node.start_byte, []))
        pipelines[end] = start, [*members, step]
        step.script = "".join(text(*bodies[at]) for at in bodies if node.start_byte <= at < end)
        targets = [text(r.start_byte, r.end_byte).lstrip("1&") for r in redirects]
        step.targets = [_unquote(target.lstrip("2<>| ")) for target in targets]
        step.writes = any(t[:1] == ">" and "&" not in t and "null" not in t for t in targets)
        flag = step.words[-2].lower() if len(step.words) > 2 else ""
        if (
            step.program in _SHELLS
            and flag in ("-c", "-lc", "-ic", "-ec", "-command")
            and _depth < 3
        ):
            inner = split(step.words[-1], _depth + 1)
            for each in inner:
                each.cd, each.prefix = _join(cd, each.cd), step.prefix + each.prefix
            steps.extend(inner)
            continue
        if step.program.lower() in ("cd", "pushd", "set-location"):
            cd = _join(cd, (step.operands or ["~"])[-1])
        steps.append(step)
    for end, (start, members) in pipelines.items():
        for step in members:
            step.whole = text(start, end)
    return steps


def _join(folder: str, step: str) -> str:
    return step if not folder or is_absolute(step) else f"{folder}/{step}".rstrip("/")
