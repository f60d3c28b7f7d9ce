"""What a trigger asks of a call's bare text, which rules most calls out unparsed. Hooks import this."""

from __future__ import annotations

import re

from memkb.lesson import pattern
from memkb.lesson.action import KINDS, SHELL, plain_tool_name
from memkb.shell import marks
from memkb.shell.words import is_short, rough_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.lesson.model import Trigger


def needs(trigger: Trigger) -> list[str]:
    """The texts that a line must hold for the trigger to fit."""
    texts = [trigger.get("program", ""), *trigger.get("args", ())]
    for word in trigger.get("has", ()):
        if is_short(word):
            # In a cluster, a short flag has no dash of its own.
            word = word.removeprefix("-")
        texts.append(word)
    return texts + trigger.get("unquoted", [])


def key_word(trigger: Trigger) -> str:
    """For a trigger with a program: the most telling of the `rough_words` of every fitting line."""
    flags = [word for word in trigger.get("has", ()) if not is_short(word)]
    for word in [*flags, *reversed(trigger.get("args", ()))]:
        if rough_words(word) == {word}:
            return word
    return trigger["program"]


def conditions(trigger: Trigger) -> list[list[str]]:
    """Lists of needles. The haystack of every fitting action holds one needle of each list."""
    found = [[text.lower()] for text in needs(trigger)]
    if "matches" in trigger:
        found.append(pattern.needles(trigger["matches"]))
    for mark in trigger.get("marks", ()):
        found.append(marks.NEEDLES[mark])
    if "paths" in trigger:
        found.append([_longest_word(glob) for glob in trigger["paths"]])
    tool = trigger.get("tool", SHELL)
    if tool not in KINDS:
        # Each client has its own sign between the words of a tool's name, so only a word is sure.
        found.append([_longest_word(plain_tool_name(tool).replace("_", "/"))])
    return found


def needles(trigger: Trigger) -> list[str]:
    """The most telling of a trigger's `conditions`."""
    return pattern.most_telling(conditions(trigger))


def _longest_word(glob: str) -> str:
    return max(re.split(r"[/*?]", glob.lower()), key=len)
