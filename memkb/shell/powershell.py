"""The simple commands of a line for PowerShell."""

from __future__ import annotations

import re

import tree_sitter_powershell
from tree_sitter import Language, Node, Parser

from memkb.shell.step import MAX_BYTES, Step
from memkb.shell.words import blank_heredocs

_POWERSHELL = Language(tree_sitter_powershell.language())
# Words for native programs that the grammar takes for operators: `--`, `-`, `--a=b`, `a@{0}`, `./a`.
_NATIVE = re.compile(
    rb"(?<= )(?:--[^\s'\"`|;&(){}]*|-(?![^\s|;)])|-\w+[=.][^\s'\"`|;&(){}]*|<_+|[\w.]*@\{\w+\})"
    rb"|(?<![^\s;(])(?:\.\.?/|\$[\w:]+[/\\])[^\s'\"`|;&(){}]*"
)
_REDIRECTION = re.compile(r"[\d*]?>>? *(.*)")
_VARIABLE = re.compile(r"(?i)\$env:(\w+) *= *(.*)")


def _masked(found: re.Match[bytes]) -> bytes:
    """Letters of the same length. A space lets the string in `--a='b c'` start afresh."""
    is_before_string = found.string[found.end() : found.end() + 1] in (b"'", b'"')
    return b"x" * (len(found[0]) - 1) + (b" " if is_before_string else b"x")


def _unquote(word: str) -> str:
    def inside(found: re.Match[str]) -> str:
        if found[1] is not None:
            return found[1].replace("''", "'")
        return re.sub(r'[`"](.)', r"\1", found[2])

    return re.sub(r"""(?s)'((?:[^']|'')*)'|"((?:[^"`]|`.|"")*)"(?!")""", inside, word)


def _statements(root: Node) -> list[Node]:
    """Each command and each assignment, in the order of the text."""
    found, todo = [], [root]
    while todo:
        node = todo.pop()
        if node.type in ("command", "assignment_expression"):
            found.append(node)
        if node.type != "function_statement":
            todo.extend(child for child in reversed(node.named_children) if child.child_count)
    return found


def _word_spans(command: Node, source: bytes) -> list[tuple[int, int]]:
    """The grammar cuts `a,b` and `-x='y'` in parts, so parts that touch are one word."""
    spans: list[tuple[int, int]] = []
    for child in command.children:
        for part in child.children if child.type == "command_elements" else [child]:
            if part.type in ("command_argument_sep", "command_invokation_operator"):
                continue
            touches = spans and not re.search(rb"\s", source[spans[-1][1] : part.start_byte])
            spans.append((spans.pop()[0] if touches else part.start_byte, part.end_byte))
    return [
        (end - len(source[start:end].lstrip()), start + len(source[start:end].rstrip()))
        for start, end in spans
        if source[start:end].strip()
    ]


def _pipeline(command: Node) -> Node:
    parent = command.parent
    return parent if parent and parent.type in ("pipeline", "pipeline_chain") else command


def is_understood(line: str) -> bool:
    blank = _NATIVE.sub(_masked, line.encode())
    return "<<" not in line and not Parser(_POWERSHELL).parse(blank + b"\n").root_node.has_error


def commands(line: str) -> list[Step]:
    """An assignment to `$env:NAME` joins the prefix of the commands after it."""
    source = line.encode("utf-8", "replace")
    blank, bodies = blank_heredocs(source)
    blank = _NATIVE.sub(_masked, blank[:MAX_BYTES])

    def text(node: Node) -> str:
        return source[node.start_byte : node.end_byte].decode("utf-8", "replace").strip()

    steps: list[Step] = []
    variables: list[str] = []
    for node in _statements(Parser(_POWERSHELL).parse(blank + b"\n").root_node)[:200]:
        if node.type != "command":
            if assigned := _VARIABLE.fullmatch(text(node)):
                variables.append(f"{assigned[1]}={_unquote(assigned[2])}")
            continue
        parts = {
            (a, b): source[a:b].decode("utf-8", "replace") for a, b in _word_spans(node, source)
        }
        spans = [
            at for at, word in parts.items() if not (_REDIRECTION.match(word) or word[:2] == "<<")
        ]
        raw = [parts[at] for at in spans]
        if not raw:
            continue
        step = Step(raw, [_unquote(word) for word in raw], list(variables))
        step.spans = spans
        step.text, step.whole = text(node), text(_pipeline(node))
        step.cd = steps[-1].next_folder if steps else ""
        own_bodies = (span for at, span in bodies.items() if node.start_byte <= at < node.end_byte)
        step.script = "".join(source[a:b].decode("utf-8", "replace") for a, b in own_bodies)
        redirections = filter(None, map(_REDIRECTION.match, parts.values()))
        step.targets = [_unquote(found[1]) for found in redirections]
        step.writes = any(target[:1] not in "&$" for target in step.targets)
        steps.append(step)
    return steps
