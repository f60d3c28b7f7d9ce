"""Marks of syntax: what a command can get wrong in its form. Hooks import this."""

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
# Within `bash -c '...'`, these are read by another shell than the agent's.
_OF_THE_OUTER_SHELL = ("literal-glob", "equals-word", "heredoc")

_LEFT_ALONE = (
    r"(?s)'[^']*'"
    r'|"(?:[^"\\]|\\.)*"'
    r"|\$\{[^}]*\}|\$\(.*\)|\$[?*]"  # ${a[0]}, $(ls *), $? and $*
)
_ESCAPE_OR_SUBSTITUTION = r"(?s)\\.|\$\(.*\)"
_TAKES_A_PATTERN = ("-name", "-iname", "-path", "-ipath", "-g", "--glob", "--include", "--exclude")
_NEVER_A_FILE = (
    r"^--?[\w-]+=.*[*?]"  # --include=*.py
    r"|\?\w+=|://.*[*?]"  # issues?state=open, or any URL with a wildcard
    r"|[:@]\*$"  # workspace:*
    r"|[\w/.]\[(?:[A-Za-z_.,]{2,})?\]"  # app/[id] or shop[dev]
    r"|^\.\[\]"  # jq's .[]
)


def _unquoted(word: str) -> str:
    """What the shell reads of a word, with a letter for each part that it leaves alone."""
    return re.sub(_LEFT_ALONE, "q", word)


def literal_globs(step: Step) -> list[str]:
    """The words with a wildcard that is meant for the program, so that no file can match them."""
    if "noglob" in step.prefix:
        return []
    found = []
    for before, raw in zip(step.raw, step.raw[1:], strict=False):
        word = re.sub(r"\\.", "q", _unquoted(raw))
        if re.search(_NEVER_A_FILE, word) or (before in _TAKES_A_PATTERN and "*" in word):
            found.append(raw)
    return found


def equals_words(step: Step) -> list[str]:
    """The words such as `====`, which zsh takes for the name of a program to look up."""
    return [word for word in step.raw[1:] if re.match(r"=[=\w]", word)]


def root_path(step: Step, folder: str) -> str:
    """The folder that a relative path starts with, if the command is in that folder already."""
    if folder == "." or is_absolute(folder) or step.program in ("echo", "printf"):
        return ""
    inside = folder.split("/")
    if "-C" in step.words[:-1]:
        # Its other paths start from the folder after this flag, so only that one can be wrong.
        first = step.words[step.words.index("-C") + 1].partition("/")[0]
        return first if first in inside else ""
    for at, word in enumerate(step.words):
        path = re.sub(r"\\(?=\w)", "/", word).removeprefix("./")
        first, slash, _ = path.partition("/")
        if first in inside and " " not in word and (slash or _names_a_folder(step, at)):
            return first
    return ""


def _names_a_folder(step: Step, at: int) -> bool:
    """Is the word at this place a path, even if it has no slash?"""
    if step.program in ("grep", "rg"):
        # The first operand is the pattern.
        return at == len(step.words) - 1 and len(step.operands) > 1
    return at > 0 and step.program in ("cd", "pushd", "ls")


def _has_backticks(step: Step) -> bool:
    """Is there a backtick within double quotes, where the shell runs what it encloses?"""
    quoted = [word for word in step.raw if word.startswith('"')]
    return any("`" in re.sub(_ESCAPE_OR_SUBSTITUTION, "", word) for word in quoted)


def _has_backslash_path(step: Step) -> bool:
    return any(re.search(r"[\w:.]\\\w", _unquoted(word)) for word in step.raw)


def _has_heredoc(step: Step) -> bool:
    return bool(step.script)


def _has_multiline_word(step: Step) -> bool:
    return any("\n" in word and "<<" not in word for word in step.raw)


# The marks that a command shows by itself, wherever it runs and whatever line it is in.
_FINDERS = {
    "literal-glob": literal_globs,
    "equals-word": equals_words,
    "backticks": _has_backticks,
    "backslash-path": _has_backslash_path,
    "heredoc": _has_heredoc,
    "multiline": _has_multiline_word,
}


def may_have(mark: str, line: str, cwd: str) -> bool:
    """Is the line worth parsing for a mark?"""
    if mark == "root-path":
        return "cd " in line or (cwd != "." and any(name in line for name in cwd.split("/")))
    return any(needle in line for needle in NEEDLES[mark])


def has(mark: str, step: Step, folder: str, line: str) -> bool:
    """Does a step of a line have a mark? `folder` is where it runs, from the repository's root."""
    if step.is_nested and mark in _OF_THE_OUTER_SHELL:
        return False
    if mark == "root-path":
        return bool(root_path(step, folder))
    if mark == "and-or":
        return re.search(r"&&|\|\|", blank_quotations(line)) is not None
    return bool(_FINDERS[mark](step))
