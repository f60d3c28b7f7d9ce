"""Small questions about a command's words, which several rules ask."""

import re

from memkb.shell import programs, signature
from memkb.shell.step import Step

VARIABLE = re.compile(r"\w+=")
_NEUTRAL_WRAPPERS = ("timeout", "time", "env")
_PATH_TO_ENVIRONMENT = re.compile(r"^\S*[/\\](?=\.?v?env[/\\])")


def word_after(words: list[str], word: str) -> str | None:
    """The word that follows the first place of `word`, if there is one."""
    if word not in words[:-1]:
        return None
    return words[words.index(word) + 1]


def stands_alone(word: str, text: str) -> bool:
    """Is the word in the text, and not merely as a part of a longer name?"""
    return re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text) is not None


def literal(text: str) -> str:
    """A pattern for just this text. People read it, so it escapes less than `re.escape` does."""
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text)


def start(step: Step) -> list[str]:
    """How a program is started, variables and time limits aside: `uv run pytest`."""
    found = []
    for word in step.prefix:
        is_duration = word[0].isdigit()
        if not (VARIABLE.match(word) or is_duration or word in _NEUTRAL_WRAPPERS):
            found.append(word)
    found.append(step.raw[0])
    # Where the project lies differs between machines, and `.venv/bin/python` does not.
    return [_PATH_TO_ENVIRONMENT.sub("", word) for word in found]


def command_name(step: Step, culprit: str = "") -> str:
    """`gh pr diff`, or `manage.py` for a script that an interpreter runs. It ends before a culprit."""
    if script := programs.script(step):
        return script
    verbs = signature.subcommand(step)
    if culprit in verbs:
        verbs = verbs[: verbs.index(culprit)]
    return " ".join([step.program, *programs.chosen_folder(step), *verbs])
