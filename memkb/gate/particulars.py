"""Words that belong to one moment, and so have no place in a lesson's title or advice."""

import re
from itertools import pairwise

from memkb.shell.step import Step

_PASSING_PLACE = re.compile(
    r"(?i)(?:^|[\s=\"'])(?:/private)?/(?:tmp|var/folders)/|[/\\]temp[/\\]|worktrees?[/\\]"
    r"|\$(?!REPO|HOME|PWD)\w+/"
)
_PASSING_WORD = re.compile(r"\b(?=[a-f]*\d)[0-9a-f]{7,}\b|\b\d{5,}\b|\w==\d|REDACTED|…|\n")
_TAKES_A_BRANCH = frozenset("checkout switch push pull fetch merge rebase branch worktree".split())
_LASTING_IN_GIT = frozenset("origin upstream main master HEAD add remove prune".split())
_TAKES_A_NAME = ("-R", "--repo", "--head", "--base", "--branch")


def names_a_place(text: str) -> bool:
    """Does it name a temporary folder or a worktree?"""
    return _PASSING_PLACE.search(text) is not None


def is_particular(text: str) -> bool:
    """Does it hold such a place, a hash, a long number, a pinned version, or cut or redacted text?"""
    return names_a_place(text) or _PASSING_WORD.search(text) is not None


def is_particular_folder(folder: str) -> bool:
    return is_particular(f"{folder}/")


def of(step: Step) -> set[str]:
    """The particular words of a command, as typed. Branches and process ids are among them."""
    found = {word for word in (*step.prefix, *step.raw) if is_particular(word)}
    for flag, value in pairwise(step.raw):
        if flag in _TAKES_A_NAME:
            found.add(value)
    operands = step.operands
    if step.program == "git" and operands and operands[0] in _TAKES_A_BRANCH:
        found |= set(operands[1:]) - _LASTING_IN_GIT
    if step.program == "kill":
        found |= set(operands)
    return found
