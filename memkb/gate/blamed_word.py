"""Rules for a retry in which the word that the error blames is quoted, replaced or dropped."""

import re

from memkb.gate import same_job
from memkb.gate.fix import Difference, Proof
from memkb.gate.pair import Pair, replacement
from memkb.gate.words import stands_alone, word_after
from memkb.lesson.change import WITH_VALUE
from memkb.lesson.model import Change
from memkb.shell import programs
from memkb.shell.step import Step
from memkb.shell.words import flag_name, holds

_LIST = re.compile(r"[\w.-]+(?:,[\w.-]+)+")
_CONFIRMS = ("-y", "--yes")  # these take no value, so the word after them is there by chance


def quoted(pair: Pair) -> Difference | None:
    """The shell stopped at a word, and the retry passes the same word on in quotes."""
    culprit = pair.fault.culprit
    was = pair.was
    if pair.fault.kind != "syntax" or culprit not in was.raw or culprit in pair.now.raw:
        return None
    value = was.words[was.raw.index(culprit)].replace("\\", "").rpartition("=")[2]
    is_kept = any(value in word for word in pair.now.words[1:])
    # A flag's pattern or a row of `=` needs its quotes whatever the retry has made of it.
    if is_kept or culprit[0] in "-=":
        return Difference(Change(kind="quote"), Proof.STRONG)
    return None


def _items(step: Step) -> list[str]:
    """A command's arguments as typed, with each list such as `a,b` taken apart."""
    items = []
    for word in step.raw[1:]:
        if _LIST.fullmatch(word):
            items += word.split(",")
        else:
            items.append(word)
    return items


def _flags_and_values(step: Step) -> list[str]:
    return re.split("[ =]", " ".join(step.raw))


def _is_value(word: str | None) -> bool:
    return bool(word and not word.startswith("-"))


def _takes_its_place(pair: Pair, flag: str) -> bool:
    """Does a new flag have the value that the culprit had, or has nothing else changed?"""
    culprit = pair.fault.culprit
    before = _flags_and_values(pair.was)
    after = _flags_and_values(pair.now)
    name = flag_name(flag)
    only_looks = programs.only_looks(pair.now)
    # The culprit is then one letter of a cluster, such as `-P` in `-oP`.
    if culprit not in before or name not in after:
        is_short = flag[1:2] != "-"
        return is_short and only_looks and len(pair.was.raw) - len(pair.now.raw) in (0, 1)

    new_flags = {word for word in after if word.startswith("-")} - set(before)
    if new_flags != {name}:
        return False
    old_value = word_after(before, culprit)
    new_value = word_after(after, name)
    # With no value to go by, any flag could follow, which is harmless only if the command just looks.
    if not (_is_value(old_value) or _is_value(new_value)):
        return only_looks
    return old_value == new_value and (only_looks or name not in _CONFIRMS)


def _missing_verb(pair: Pair) -> Difference | None:
    """The blamed subcommand is right, and lacked one before it: `npm run lint` for `npm lint`."""
    culprit = pair.fault.culprit
    inserted = pair.now.raw[pair.was.words.index(culprit) : pair.now.words.index(culprit)]
    if not inserted or not set(inserted).isdisjoint(pair.was.raw):
        return None
    return replacement(culprit, " ".join([*inserted, culprit]), Proof.STRONG)


def _successor(pair: Pair, added: list[str], is_in_quotes: bool) -> str | None:
    """The added word that stands for the culprit: one that is like it, or else one in its place."""
    culprit = pair.fault.culprit
    is_flag = culprit.startswith("-")
    fitting = [word for word in added if word.startswith("-") == is_flag and word != "--"]
    for word in fitting:
        name = flag_name(word)
        # Within a query, like names are common and mean other things, so one must hold the other.
        is_akin = culprit in name if is_in_quotes else same_job.resembles(culprit, name)
        if is_akin:
            return word
    for word in fitting:
        if is_flag and _takes_its_place(pair, word):
            return word
    return None


def _dropped(pair: Pair, old_words: list[str], new_words: list[str]) -> Difference:
    culprit = pair.fault.culprit
    value = word_after(pair.was.raw, culprit)
    old = culprit
    if culprit.startswith("-") and _is_value(value) and value not in pair.now.raw:
        old += WITH_VALUE
    # If most other words went too, it is not plain that dropping this one was the fix.
    rest = [word for word in old_words if culprit not in word and word != value]
    kept = [word for word in rest if word in new_words]
    return Difference(Change(kind="drop", old=old), Proof.strong_if(2 * len(kept) >= len(rest)))


def _after_it_has_gone(pair: Pair) -> Difference | None:
    culprit = pair.fault.culprit
    old_words = _items(pair.was)
    new_words = _items(pair.now)
    # The culprit may stand within a quoted text, such as a column's name in a query.
    is_in_quotes = not (holds(old_words, culprit) or culprit in pair.was.words)
    if is_in_quotes:
        if stands_alone(culprit, pair.now.text):
            return None
        old_words = re.findall(r"\w+", pair.was.text)
        new_words = re.findall(r"\w+", pair.now.text)

    added = [word for word in new_words if word not in old_words and not holds(old_words, word)]
    successor = _successor(pair, added, is_in_quotes)
    if successor is not None:
        # A value that is attached with `=` stays where it is when the change is applied.
        if any(word.startswith(f"{culprit}=") for word in pair.was.raw):
            successor = flag_name(successor)
        return replacement(culprit, successor, Proof.STRONG)
    if pair.fault.kind == "flag":
        return _dropped(pair, old_words, new_words)
    return None


def replaced_or_dropped(pair: Pair) -> Difference | None:
    """The word that the error blames is gone, and another may stand in its place."""
    fault = pair.fault
    if not fault.culprit or fault.kind in ("program", "syntax"):
        return None
    if not (pair.is_same_program and pair.is_same_job):
        return None
    if not pair.keeps_culprit:
        return _after_it_has_gone(pair)
    if fault.kind == "subcommand" and fault.culprit in pair.was.words:
        return _missing_verb(pair)
    return None
