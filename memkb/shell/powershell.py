"""The simple commands of a line for PowerShell."""

from __future__ import annotations

import re

import tree_sitter_powershell
from tree_sitter import Language, Node, Parser

from memkb.shell.step import MAX_BYTES, Step
from memkb.shell.syntax import find_nodes
from memkb.shell.words import Span, blank_heredocs

_POWERSHELL = Language(tree_sitter_powershell.language())
_STATEMENTS = ("command", "assignment_expression")
_NO_WORDS = ("command_argument_sep", "command_invokation_operator")  # the grammar's spelling
_REST_OF_WORD = rb"[^\s'\"`|;&(){}]*"
# Words for native programs that the grammar takes for operators.
_NATIVE = re.compile(
    rb"""
    (?<=[ ]) (?:
        --%(rest)s          # --, --all or --depth=1
      | -(?![^\s|;)])       # a dash alone
      | -\w+[=.]%(rest)s    # -Dkey=value
      | <_+                 # a heredoc's opener, once it is hidden
      | [\w.]*@\{\w+\}      # stash@{0}
    )
    | (?<![^\s;(]) (?: \.\.?/ | \$[\w:]+[/\\] ) %(rest)s    # ./run or $env:HOME/bin
    """
    % {b"rest": _REST_OF_WORD},
    re.VERBOSE,
)
_REDIRECTION = re.compile(r"[\d*]?>>? *(?P<target>.*)")
_VARIABLE = re.compile(r"(?i)\$env:(?P<name>\w+) *= *(?P<value>.*)")
# A quote is doubled to stand for itself, and within double quotes a backtick escapes.
_QUOTED = r"""(?s)'(?P<single>(?:[^']|'')*)'|"(?P<double>(?:[^"`]|`.|"")*)"(?!")"""


def _masked(found: re.Match[bytes]) -> bytes:
    """Letters in place of a native word, so that offsets stay the same."""
    letters = b"x" * len(found[0])
    if found.string.startswith((b"'", b'"'), found.end()):
        # A space lets the string in `--a='b c'` start afresh.
        return letters[:-1] + b" "
    return letters


def _parsed(source: bytes) -> Node:
    return Parser(_POWERSHELL).parse(_NATIVE.sub(_masked, source) + b"\n").root_node


def _unquote(word: str) -> str:
    return re.sub(_QUOTED, _inside_quotes, word)


def _inside_quotes(found: re.Match[str]) -> str:
    if found["single"] is not None:
        return found["single"].replace("''", "'")
    return re.sub(r'[`"](.)', r"\1", found["double"])


def _text(source: bytes, span: Span) -> str:
    start, end = span
    return source[start:end].decode("utf-8", "replace")


def _parts(command: Node) -> list[Node]:
    found = []
    for child in command.children:
        if child.type == "command_elements":
            found += child.children
        else:
            found.append(child)
    return [part for part in found if part.type not in _NO_WORDS]


def _word_spans(command: Node, source: bytes) -> list[Span]:
    """Where each word of a command lies, without the space around it."""
    joined: list[Span] = []
    for part in _parts(command):
        start = part.start_byte
        # The grammar cuts `a,b` and `-x='y'` in parts, so parts that touch are one word.
        if joined and not re.search(rb"\s", source[joined[-1][1] : start]):
            start, _ = joined.pop()
        joined.append((start, part.end_byte))

    trimmed = []
    for start, end in joined:
        word = source[start:end]
        if word.strip():
            trimmed.append((end - len(word.lstrip()), start + len(word.rstrip())))
    return trimmed


def _pipeline(command: Node) -> Node:
    parent = command.parent
    if parent and parent.type in ("pipeline", "pipeline_chain"):
        return parent
    return command


def _step(
    command: Node, source: bytes, heredocs: dict[int, Span], variables: list[str]
) -> Step | None:
    """None for a command that has nothing but redirections."""
    spans = []
    targets = []
    for span in _word_spans(command, source):
        word = _text(source, span)
        if redirection := _REDIRECTION.match(word):
            targets.append(_unquote(redirection["target"]))
        elif not word.startswith("<<"):
            spans.append(span)
    if not spans:
        return None

    raw = [_text(source, span) for span in spans]
    step = Step(raw, [_unquote(word) for word in raw], list(variables))
    step.spans = spans
    step.text = _text(source, command.byte_range).strip()
    step.whole = _text(source, _pipeline(command).byte_range).strip()
    step.targets = targets
    # `2>&1` and `> $null` name no file.
    step.writes = any(target[:1] not in "&$" for target in targets)
    for opener, body in heredocs.items():
        if command.start_byte <= opener < command.end_byte:
            step.script += _text(source, body)
    return step


def commands(line: str) -> list[Step]:
    """The steps of a line. An assignment to `$env:NAME` joins the prefix of the commands after it."""
    source = line.encode("utf-8", "replace")
    blank, heredocs = blank_heredocs(source)
    steps = []
    variables: list[str] = []
    folder = ""
    for node in find_nodes(_parsed(blank[:MAX_BYTES]), _STATEMENTS, "function_statement"):
        if node.type != "command":
            if assigned := _VARIABLE.fullmatch(_text(source, node.byte_range).strip()):
                variables.append(f"{assigned['name']}={_unquote(assigned['value'])}")
        elif step := _step(node, source, heredocs, variables):
            step.cd = folder
            folder = step.next_folder
            steps.append(step)
    return steps


def is_understood(line: str) -> bool:
    return "<<" not in line and not _parsed(line.encode()).has_error
