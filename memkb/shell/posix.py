"""The simple commands of a line for bash, zsh or sh."""

from __future__ import annotations

import re

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from memkb.shell.step import MAX_BYTES, Step, unwrap
from memkb.shell.syntax import find_nodes
from memkb.shell.words import blank_heredocs, heredocs_are_closed

_BASH = Language(tree_sitter_bash.language())
_COMMANDS = ("command", "declaration_command", "unset_command")
_QUOTED = (
    r"(?s)'(?P<single>[^']*)'"
    r'|"(?P<double>(?:[^"\\]|\\.)*)"'
    r"|\\(?P<escaped>\W)"  # a backslash before a letter is part of a Windows path
)
_SPACE = b" \t\n\\"  # with the backslash that continues a line
_LINE = -1  # stands for the line itself, among the offsets at which subshells start


def _unquote(word: str) -> str:
    if "'" not in word and '"' not in word and "\\" not in word:
        return word
    return re.sub(_QUOTED, _inside_quotes, word)


def _inside_quotes(found: re.Match[str]) -> str:
    if found["double"]:
        return found["double"].replace('\\"', '"')
    return found["single"] or found["escaped"] or ""


def _words(command: Node) -> list[Node]:
    found = []
    for child in command.children:
        # To recover from an error, the grammar invents nodes that have no text.
        has_text = child.end_byte > child.start_byte
        if has_text and not child.type.endswith("redirect"):
            found.append(child)
    return found


def _redirects(command: Node) -> list[Node]:
    # The grammar hangs a redirection at the end of a list or pipeline on all of it.
    parent = command.parent
    while parent and parent.type in ("list", "pipeline") and parent.end_byte == command.end_byte:
        parent = parent.parent
    if parent and parent.type == "redirected_statement":
        return parent.children_by_field_name("redirect")
    return []


def _subshells(command: Node) -> list[int]:
    """Where each subshell around a command starts, the innermost first and the line last."""
    found = []
    parent = command.parent
    while parent:
        if parent.type in ("subshell", "command_substitution"):
            found.append(parent.start_byte)
        parent = parent.parent
    return [*found, _LINE]


class _Pipeline:
    """The commands that `|` has joined so far, and where the first of them starts."""

    def __init__(self, start: int) -> None:
        self.start = start
        self.steps: list[Step] = []


class _Reader:
    """Reads one line, and follows its `cd`s and pipes from command to command."""

    def __init__(self, line: str) -> None:
        self._source = line.encode("utf-8", "replace")
        self._blank, self._bodies = blank_heredocs(self._source)
        self._folders = {_LINE: ""}  # where `cd` has led, by where each subshell starts
        self._pipelines: dict[int, _Pipeline] = {}  # by where each ends so far

    def steps(self) -> list[Step]:
        size = MAX_BYTES + sum(end - start for start, end in self._bodies.values())
        root = Parser(_BASH).parse(self._blank[:size]).root_node
        found = []
        for command in find_nodes(root, _COMMANDS, "function_definition"):
            if step := self._step(command):
                found.append(step)
        for end, pipeline in self._pipelines.items():
            for step in pipeline.steps:
                step.whole = self._text(pipeline.start, end)
        return found

    def _text(self, start: int, end: int) -> str:
        """The text between two offsets, and on to the end of any heredoc that it opens."""
        last = end
        for opener, (_, body_end) in self._bodies.items():
            if start <= opener < end:
                last = max(last, body_end)
        return self._source[start:last].decode("utf-8", "replace")

    def _step(self, command: Node) -> Step | None:
        """None for a command that only sets variables."""
        words = _words(command)
        typed = [self._text(*word.byte_range) for word in words]
        variables = []
        # The assignments of `export A=1` are its arguments, and no prefix.
        if command.type == "command":
            for word, text in zip(words, typed, strict=True):
                if word.type == "variable_assignment":
                    variables.append(text)
        raw = typed[len(variables) :]
        if not raw:
            return None

        redirects = _redirects(command)
        start = command.start_byte
        end = max(node.end_byte for node in (command, *redirects))
        step = unwrap(raw, [_unquote(word) for word in raw], variables)
        step.text = step.whole = self._text(start, end)
        step.spans = [word.byte_range for word in words]
        for opener, body in self._bodies.items():
            if start <= opener < end:
                step.script += self._text(*body)
        for redirect in redirects:
            self._add_target(step, redirect)
        self._follow_cd(step, command)
        self._join_pipeline(step, start, end)
        return step

    def _add_target(self, step: Step, redirect: Node) -> None:
        # `1>` and `&>` send the output to a file just as `>` does.
        text = self._text(*redirect.byte_range).lstrip("1&")
        step.targets.append(_unquote(text.lstrip("2<>| ")))
        if text.startswith(">") and "&" not in text and "null" not in text:
            step.writes = True

    def _follow_cd(self, step: Step, command: Node) -> None:
        """A subshell starts in the folder of the shell around it, and its own `cd` ends with it."""
        subshells = _subshells(command)
        for start in subshells:
            if start in self._folders:
                step.cd = self._folders[start]
                break
        self._folders[subshells[0]] = step.next_folder

    def _join_pipeline(self, step: Step, start: int, end: int) -> None:
        # The grammar's own pipelines cannot serve: in `cd app && make 2>&1 | tail`, `cd` is in one.
        before = self._blank[:start].rstrip(_SPACE)
        pipeline = _Pipeline(start)
        if before.endswith(b"|"):
            previous_end = len(before[:-1].rstrip(_SPACE))
            pipeline = self._pipelines.pop(previous_end, pipeline)
        pipeline.steps.append(step)
        self._pipelines[end] = pipeline


def commands(line: str) -> list[Step]:
    return _Reader(line).steps()


def is_understood(line: str) -> bool:
    source = line.encode()
    blank, _ = blank_heredocs(source)
    return heredocs_are_closed(source) and not Parser(_BASH).parse(blank).root_node.has_error
