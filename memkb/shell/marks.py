"""Marks of syntax: what a command can get wrong in its form, and only a parser can see reliably."""

from __future__ import annotations

import re

from memkb.shell.words import blank_quotations, is_absolute

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.shell.step import Step

# Each mark, and texts of which a line with it holds one.
NEEDLES = {
    "root-path": [""],
    "literal-glob": ["*", "?", "["],
    "equals-word": [" ="],
    "backticks": ["`"],
    "backslash-path": ["\\"],
    "and-or": ["&&", "||"],
    "heredoc": ["<<"],
    "multiline": ["\n"],
}
# A shell that has once printed this error fails on every command with the mark.
PROVED_BY = {"literal-glob": "no matches found: "}
_QUOTED = r"""(?s)'[^']*'|"(?:[^"\\]|\\.)*"|\$\{[^}]*\}|\$\(.*\)|\$[?*]"""
_TAKES_A_PATTERN = ("-name", "-iname", "-path", "-ipath", "-g", "--glob", "--include", "--exclude")
_NEVER_A_FILE = r"^--?[\w-]+=.*[*?]|\?\w+=|://.*[*?]|[:@]\*$|[\w/.]\[(?:[A-Za-z_.,]{2,})?\]|^\.\[\]"


def _unquoted(word: str) -> str:
    """What the shell reads of a word, with a letter for each part that it leaves alone."""
    return re.sub(_QUOTED, "q", word)


def literal_globs(step: Step) -> list[str]:
    """The words with a wildcard that is meant for the program, so that no file can match them."""
    found = []
    for before, raw in zip(step.raw, step.raw[1:], strict=False):
        word = re.sub(r"\\.", "q", _unquoted(raw))
        if re.search(_NEVER_A_FILE, word) or (before in _TAKES_A_PATTERN and "*" in word):
            found.append(raw)
    return [] if "noglob" in step.prefix else found


def equals_words(step: Step) -> list[str]:
    return [word for word in step.raw[1:] if re.match(r"=[=\w]", word)]


def root_path(step: Step, folder: str) -> str:
    """The folder that a relative path starts with, if the command is in that folder already."""
    if folder == "." or is_absolute(folder) or step.program in ("echo", "printf"):
        return ""
    inside = folder.split("/")
    if "-C" in step.words[:-1]:  # its other paths are from there
        first = step.words[step.words.index("-C") + 1].partition("/")[0]
        return first if first in inside else ""
    for number, word in enumerate(step.words):
        first, slash, _ = re.sub(r"\\(?=\w)", "/", word).removeprefix("./").partition("/")
        is_last = number == len(step.words) - 1
        takes_a_folder = number and step.program in ("cd", "pushd", "ls")
        is_searched = is_last and step.program in ("grep", "rg") and len(step.operands) > 1
        if first in inside and " " not in word and (slash or takes_a_folder or is_searched):
            return first
    return ""


def may_have(mark: str, line: str, cwd: str) -> bool:
    """False if the line need not be parsed for it."""
    if mark == "root-path":
        return "cd " in line or (cwd != "." and any(name in line for name in cwd.split("/")))
    return any(needle in line for needle in NEEDLES[mark])


def has(mark: str, step: Step, folder: str, line: str) -> bool:
    """`folder` is where the step runs, from the repository's root, and `line` is all of its line."""
    if step.is_nested and mark in ("literal-glob", "equals-word", "heredoc"):
        return False  # another shell reads it
    match mark:
        case "root-path":
            return bool(root_path(step, folder))
        case "literal-glob":
            return bool(literal_globs(step))
        case "equals-word":
            return bool(equals_words(step))
        case "backticks":
            quoted = (re.sub(r"(?s)\\.|\$\(.*\)", "", word) for word in step.raw if word[0] == '"')
            return any("`" in word for word in quoted)
        case "backslash-path":
            return any(re.search(r"[\w:.]\\\w", _unquoted(word)) for word in step.raw)
        case "and-or":
            return re.search(r"&&|\|\|", blank_quotations(line)) is not None
        case "heredoc":
            return bool(step.script)
    return any("\n" in word and "<<" not in word for word in step.raw)
