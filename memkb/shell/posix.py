"""The simple commands of a line for bash, zsh or sh."""

from __future__ import annotations

import re

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from memkb.shell.step import MAX_BYTES, Step, unwrap
from memkb.shell.words import blank_heredocs, heredocs_are_closed

_BASH = Language(tree_sitter_bash.language())


def _unquote(word: str) -> str:
    if "'" not in word and '"' not in word and "\\" not in word:
        return word
    parts = r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(\W)"""  # a backslash before a letter is Windows's
    return re.sub(
        parts, lambda m: m[1] or m[3] or (m[2] or "").replace('\\"', '"'), word, flags=re.S
    )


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


def _words(command: Node) -> list[Node]:
    return [
        child
        for child in command.children
        if child.end_byte > child.start_byte and not child.type.endswith("redirect")
    ]


def _redirects(node: Node) -> list[Node]:
    """The grammar hangs a redirection at the end of a list or pipeline on all of it."""
    parent = node.parent
    while parent and parent.type in ("list", "pipeline") and parent.end_byte == node.end_byte:
        parent = parent.parent
    if parent and parent.type == "redirected_statement":
        return parent.children_by_field_name("redirect")
    return []


def _subshells(node: Node) -> list[int]:
    """Where each subshell around a command starts, the innermost first; -1 stands for the line."""
    found, parent = [], node.parent
    while parent:
        if parent.type in ("subshell", "command_substitution"):
            found.append(parent.start_byte)
        parent = parent.parent
    return [*found, -1]


def is_understood(line: str) -> bool:
    blank, _ = blank_heredocs(line.encode())
    return heredocs_are_closed(line.encode()) and not Parser(_BASH).parse(blank).root_node.has_error


def commands(line: str) -> list[Step]:
    source = line.encode("utf-8", "replace")
    blank, bodies = blank_heredocs(source)
    size = MAX_BYTES + sum(end - start for start, end in bodies.values())

    def text(start: int, end: int) -> str:
        end = max([end, *(last for opener, (_, last) in bodies.items() if start <= opener < end)])
        return source[start:end].decode("utf-8", "replace")

    steps: list[Step] = []
    folders = {-1: ""}  # where `cd` has led, by where each subshell starts
    pipelines: dict[int, tuple[int, list[Step]]] = {}  # by where each ends so far
    for node in _commands(Parser(_BASH).parse(blank[:size]).root_node)[:200]:
        words = _words(node)
        parts = [(word.type, text(*word.byte_range)) for word in words]
        env = [w for kind, w in parts if kind == "variable_assignment" and node.type == "command"]
        raw = [w for _, w in parts[len(env) :]]
        if not raw:
            continue
        redirects = _redirects(node)
        end = max([node.end_byte, *(redirect.end_byte for redirect in redirects)])
        step = unwrap(raw, [_unquote(word) for word in raw], env)
        step.text = step.whole = text(node.start_byte, end)
        step.spans = [word.byte_range for word in words]
        scopes = _subshells(node)
        step.cd = next(folders[scope] for scope in scopes if scope in folders)
        before = blank[: node.start_byte].rstrip(b" \t\n\\")
        piped = len(before[:-1].rstrip(b" \t\n\\")) if before.endswith(b"|") else -1
        start, members = pipelines.pop(piped, (node.start_byte, []))
        pipelines[end] = start, [*members, step]
        step.script = "".join(text(*bodies[at]) for at in bodies if node.start_byte <= at < end)
        targets = [text(r.start_byte, r.end_byte).lstrip("1&") for r in redirects]
        step.targets = [_unquote(target.lstrip("2<>| ")) for target in targets]
        step.writes = any(t[:1] == ">" and "&" not in t and "null" not in t for t in targets)
        folders[scopes[0]] = step.next_folder
        steps.append(step)
    for end, (start, members) in pipelines.items():
        for step in members:
            step.whole = text(start, end)
    return steps
