"""What a call that has run says about a lesson, told without parsing it. Hooks import this.

A form is a trigger, or the same kind of mapping for the command that a lesson says will work.
"""

from __future__ import annotations

from memkb.shell.output import refusals
from memkb.shell.words import holds, rough_words, starts_with

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.lesson.model import Card, Trigger

_BREAKS = str.maketrans(dict.fromkeys(";&|(", "\n"))
_WRAPPERS = ("timeout", "time", "env")
_PUNCTUATION = ":,.‘’“”"
_DENIAL_RULES = ("denial", "stated-rule")


def roughly_fits(trigger: Trigger, line: str) -> bool:
    """Does a line run this form? The answer is good enough to count a run, never to block one."""
    before_heredoc, _, _ = line.partition("<<")
    for command in before_heredoc.translate(_BREAKS).split("\n"):
        words = command.split()
        while words and _is_prefix(words[0]):
            del words[0]
        if words and words[0].rpartition("/")[2] == trigger["program"] and _has(trigger, words):
            return True
    return False


def _is_prefix(word: str) -> bool:
    """Is it a variable, a wrapper, or the duration that `timeout` takes?"""
    return "=" in word or word in _WRAPPERS or word[0].isdigit()


def _has(trigger: Trigger, words: list[str]) -> bool:
    return (
        starts_with(words[1:], trigger.get("args", []))
        and all(holds(words, word) for word in trigger.get("has", ()))
        and not any(holds(words, word) for word in trigger.get("lacks", ()))
    )


def blames(form: Trigger, lines: list[str]) -> bool:
    """Does some line refuse the very word that makes this form what it is?"""
    if "program" not in form:
        return False
    words = form.get("has") or form.get("unquoted") or form.get("args", [])[-1:]
    if not words:
        return any(_is_absent(form["program"], line) for line in refusals(lines))
    # An error may name a flag without its dashes.
    wanted = {word.lstrip("-=") for word in words}
    for line in refusals(lines):
        said = {word.strip(_PUNCTUATION).lstrip("-") for word in rough_words(line)}
        if wanted & said:
            return True
        # zsh reports a word such as `====` with one sign fewer.
        if form.get("unquoted") and any(word[:-1] in line for word in words):
            return True
    return False


def _is_absent(program: str, line: str) -> bool:
    """Does a line say that a program is not there?"""
    wordings = (
        f"{program}: command not found",
        f"{program}: No such file",
        f"{program}: not found",
        f"'{program}' is not recognized",
    )
    endings = (f"not found: {program}", f"/{program}")
    return any(wording in line for wording in wordings) or line.rstrip().endswith(endings)


def breaks(form: Trigger, lines: list[str]) -> bool:
    """Has a lesson's working form itself been refused? A failing test or a wrong path has not."""
    about_form = [line for line in lines if "no such file" not in line.lower()]
    return blames(form, about_form) or blames({"program": form["program"]}, lines)


def is_known_by_signature(card: Card) -> bool:
    """Is a matching signature enough to know a lesson's failure?

    It is not if a pattern or a trigger tells that failure from others that have the same error.
    """
    if card.get("error_pattern") or card.get("families") or card.get("rule") in _DENIAL_RULES:
        return False
    form = card.get("trigger")
    if form and card.get("rule"):
        return "program" in form and "inside" not in form
    return True
