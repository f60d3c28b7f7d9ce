"""The rule for a retry with other arguments, where the error blames none of them outright.

The change must then be of the sort that the error calls for, or answer the error's words.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from memkb.gate import particulars, same_job
from memkb.gate.fix import Difference, Proof
from memkb.gate.pair import Pair, replacement
from memkb.known_errors.kinds import CODE, INTRINSIC
from memkb.lesson.change import WITH_VALUE
from memkb.lesson.model import Change
from memkb.shell import programs
from memkb.shell.risk import risk
from memkb.shell.step import Step
from memkb.shell.words import flag_name, holds

_POLICY = re.compile(r"(?i)\b(?:policy|protected|prohibits?|rule violations?)\b")
# These flags change what is shown, or run less, so success with them shows no fix.
_BESIDE_THE_POINT = re.compile(
    r"-v+|-[qkxn]|-j\d*|--(?:verbose|quiet|silent|debug|trace|stacktrace|info|no-color"
    r"|doc|lib|only|filter|grep|exclude|ignore|deselect|tests?|list|collect-only|no-run)(?:=.*)?"
)
_SEPARATOR_OR_COUNT = re.compile(r"--|-\d+")
_FLAG_STARTS = ("-", "+")
_MAX_CHARS = 40  # of flags with their values; of more, only the flags are named
_NOT_CURED_BY_ARGUMENTS = ("program", "dependency", "syntax", *CODE)


class _Rewording(NamedTuple):
    """How the arguments of a retry differ, as typed."""

    added: list[str]
    telling: list[str]  # those of `added` that may be the fix
    dropped: list[str]
    named: list[str]  # those of `dropped` that stand in the error
    new_flags: str
    old_flags: str


def _flags_with_values(step: Step, chosen: list[str]) -> str:
    """The flags among some words of a command, each with its value if that is chosen too and lasts."""
    passing = particulars.of(step)
    words = []
    for before, word in pairwise(step.raw):
        if word not in chosen or word in passing or _SEPARATOR_OR_COUNT.fullmatch(word):
            continue
        is_value = before.startswith("-") and before in chosen
        if is_value or word.startswith(_FLAG_STARTS):
            words.append(word)
    if len(" ".join(words)) <= _MAX_CHARS:
        return " ".join(words)
    flags = [flag_name(word) for word in words if word.startswith(_FLAG_STARTS)]
    # Without its value, a flag such as `-c` says nothing.
    if any(len(flag) <= len("-c") for flag in flags):
        return ""
    return " ".join(flags)


def _rewording(pair: Pair) -> _Rewording:
    was = pair.was.raw
    now = pair.now.raw
    added = [word for word in now[1:] if word not in was and not holds(was, word)]
    dropped = [word for word in was[1:] if word not in now]
    telling = [word for word in added if not _BESIDE_THE_POINT.fullmatch(word)]
    if pair.fault.kind == "directory":
        # The first flag and its value say where the project is.
        telling = telling[:2]
    named = [word for word in dropped if len(word) > 2 and word.strip("'\"") in pair.fault.line]
    new_flags = _flags_with_values(pair.now, telling)
    old_flags = _flags_with_values(pair.was, dropped)
    return _Rewording(added, telling, dropped, named, new_flags, old_flags)


def _may_be_cured_by_arguments(pair: Pair) -> bool:
    fault = pair.fault
    if fault.kind in _NOT_CURED_BY_ARGUMENTS or not (pair.is_same_program and pair.is_same_job):
        return False
    # A value is blamed, and the rule for blamed words has found no like one in its place.
    if fault.kind == "usage" and fault.culprit:
        return False
    if programs.is_inline(pair.now) and not pair.is_known:
        return False
    gets_round_a_rule = risk(pair.was.text, pair.now.text) and _POLICY.search(fault.call.output)
    return not gets_round_a_rule


def _keeps_job(pair: Pair, rewording: _Rewording) -> bool:
    """Does the retry act on the same things, but for those that the error names?"""
    return set(pair.was.operands) <= {*pair.now.words, *rewording.named}


def _is_tied_to_error(pair: Pair, rewording: _Rewording) -> bool:
    is_about_words = pair.fault.kind in (*INTRINSIC, "directory")
    if is_about_words and same_job.likeness(pair.was, pair.now).within >= same_job.ALIKE:
        return True
    first_flag_and_value = rewording.old_flags.split()[:2]
    if len(rewording.old_flags) > 2 and not set(rewording.named).isdisjoint(first_flag_and_value):
        return True
    if not _keeps_job(pair, rewording):
        return False
    if any(word.startswith(_FLAG_STARTS) and pair.error_names(word) for word in rewording.telling):
        return True
    # It was run again at once, with nothing but harmless words added.
    return pair.retry.is_near and not rewording.dropped and not risk(pair.was.text, pair.now.text)


def _of_flags(rewording: _Rewording, proof: Proof) -> Difference | None:
    old = rewording.old_flags
    new = rewording.new_flags
    if new and old and " " not in old:
        return replacement(old, new, proof)
    if new:
        return Difference(Change(kind="add", new=new), proof)
    if not old:
        return None
    flag, _, value = old.partition(" ")
    if value and not value.startswith("-"):
        flag += WITH_VALUE
    return Difference(Change(kind="drop", old=flag), proof)


def _of_one_operand(pair: Pair, rewording: _Rewording) -> Difference | None:
    """The error names one word, and one that is like it has taken its place."""
    if len(rewording.named) != 1 or len(rewording.added) != 1:
        return None
    [old] = rewording.named
    [new] = rewording.added
    passing = particulars.of(pair.was) | particulars.of(pair.now)
    if old in passing or new in passing or not same_job.resembles(old, new):
        return None
    return replacement(old, new, Proof.STRONG if pair.is_known else Proof.IF_RECURRING)


def _folder_flags(step: Step) -> set[str]:
    return set(step.words) & programs.FOLDER_FLAGS


def difference(pair: Pair) -> Difference | None:
    if not _may_be_cured_by_arguments(pair):
        return None
    fault = pair.fault
    rewording = _rewording(pair)
    is_tied = _is_tied_to_error(pair, rewording)
    if not (is_tied or _keeps_job(pair, rewording)):
        return None
    # A refused word that stays can work only if it now goes to another program, or another folder's.
    if fault.kind in ("flag", "subcommand") and pair.keeps_culprit:
        if "--" in pair.now.words and "--" not in pair.was.words:
            return replacement(fault.culprit, f"-- {fault.culprit}", Proof.STRONG)
        if _folder_flags(pair.was) == _folder_flags(pair.now):
            return None
    proof = Proof.strong_if(is_tied and fault.kind != "transient")
    return _of_flags(rewording, proof) or _of_one_operand(pair, rewording)
