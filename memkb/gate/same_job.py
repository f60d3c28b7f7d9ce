"""Does a later command do the job that a failed one was meant to do?"""

import difflib
import functools
import re
from dataclasses import dataclass
from enum import IntEnum

from memkb.gate.faults import Fault
from memkb.known_errors.kinds import INTRINSIC
from memkb.shell import programs, signature
from memkb.shell.signature import SCENERY
from memkb.shell.step import Step

_COMPARED_CHARS = 3000
_PLUMBING = re.compile(r"\d?>&\d|\d?> ?/dev/null|\| *(?:head|tail)\b[^|]*|\$REPO")
_START_OF_PATH = re.compile(r"(?<![\w.~/-])[\w.~:-]*(?:/[\w.@-]+)*/(?=[\w.@-]+/[\w.@-])")
_NAMES_A_FILE = re.compile(r"/|\w\.\w{1,4}$")
_WORD_WITHOUT_PLURAL = re.compile(r"[a-z\d]+?(?=s?\b|s?_)")
_STEM_CHARS = 4
_ALIKE_SPELLING = 0.65  # of difflib's ratio
_TERMS_OF_A_SHORT_JOB = 5

# How much of their terms two jobs must have in common. The more that else speaks for a second try,
# the less is asked.
_FOR_A_PLAIN_STAND_IN = 0.2  # a known stand-in, run at once, for a program that is missing
_RELATED = 0.3  # enough if one more thing speaks for it: the program, or how soon it came
ALIKE = 0.5  # enough by itself, within the same subcommand
ALIKE_IN_ANOTHER_FORM = 0.6  # for another subcommand, or a line that is written anew
_ALIKE_MUCH_LATER = 0.7
_CONTAINED = 0.75  # one job is little more than the other with words added
UNCHANGED = 0.8

# Only a failure of these kinds can be cured by another program.
_CURED_BY_ANOTHER = (*INTRINSIC, "dependency", "environment", "permission")


class Kinship(IntEnum):
    """How surely a later command does the same job."""

    NONE = 0
    ALIKE = 1  # another program, with much the same words
    KIN = 2  # a program that is known to stand in for it
    SAME = 3

    def only_if(self, condition: object) -> "Kinship":
        return self if condition else Kinship.NONE


@dataclass(frozen=True, slots=True)
class Likeness:
    """Two shares, each from 0 to 1."""

    within: float  # how much of the smaller job's words is in the larger
    shared: float  # how much of both jobs' words is common to them


@functools.lru_cache(maxsize=4096)
def terms(pipeline: str) -> frozenset[str]:
    """What a pipeline is about: its words, with paths cut to their last two parts."""
    text = _PLUMBING.sub(" ", pipeline[:_COMPARED_CHARS])
    text = _START_OF_PATH.sub("", text)
    return frozenset(re.findall(r"[a-z0-9]+", text.lower()))


def likeness(one: Step, other: Step) -> Likeness:
    ours = terms(one.whole)
    theirs = terms(other.whole)
    common = len(ours & theirs)
    smaller = min(len(ours), len(theirs))
    return Likeness(within=common / max(1, smaller), shared=common / max(1, len(ours | theirs)))


def _stems(word: str) -> set[str]:
    return {part[:_STEM_CHARS] for part in re.findall(r"[a-z]{3,}", word)}


def resembles(one: str, other: str) -> bool:
    """Are two words alike, as `--all` and `--all-namespaces` are, and `deploy` and `clean` are not?"""
    one = one.lower().strip("-")
    other = other.lower().strip("-")
    if _stems(one) & _stems(other):
        return True
    return difflib.SequenceMatcher(None, one, other).ratio() >= _ALIKE_SPELLING


def _own_words(step: Step) -> frozenset[str]:
    """A command's name, verbs and flags, without the files that it acts on."""
    plain = [word for word in step.words[1:] if not _NAMES_A_FILE.search(word)]
    return terms(" ".join([step.program.partition(".")[0], *plain]))


def _task_parts(name: str) -> list[str]:
    return sorted(_WORD_WITHOUT_PLURAL.findall(name.lower()))


def _is_same_task(fault: Fault, task: str) -> bool:
    """`deploy` is another job than `deploy-staging`, however like their names are."""
    missing = fault.culprit
    if _task_parts(missing) == _task_parts(task) or sorted(missing) == sorted(task):
        return True
    if missing in ("test", "tests") and task.startswith("test"):
        return True
    offer = rf"(?is)did you mean.{{0,80}}\b{re.escape(task)}(?![\w:-])"
    return re.search(offer, fault.call.output) is not None


def _stands_for_subcommand(fault: Fault, now: Step) -> bool:
    if fault.culprit in now.words:
        return True
    was = fault.command
    new = [word for word in now.operands if word not in was.words]
    if was.program in programs.TASK_RUNNERS:
        return any(_is_same_task(fault, word) for word in new)
    if fault.culprit in was.words:
        its_arguments = was.words[was.words.index(fault.culprit) + 1 :]
        if len(terms(" ".join(its_arguments)) & terms(now.text)) > 1:
            return True
    return any(resembles(fault.culprit, word) for word in new)


def _only_adds(was: Step, now: Step) -> bool:
    """A list counts by its first item, so that `--json a,b` may become `--json a,c`."""
    before = {word.split(",")[0] for word in was.words}
    after = {word.split(",")[0] for word in now.words}
    return before < after


def _has_other_verbs(was: Step, now: Step) -> bool:
    """One may have more subcommands than the other, as long as both have some and those agree."""
    before = signature.subcommand(was)
    after = signature.subcommand(now)
    depth = min(len(before), len(after))
    return bool(before) != bool(after) or before[:depth] != after[:depth]


def _other_subcommand(fault: Fault, step: Step, is_near: bool) -> Kinship:
    failed = fault.failed_step
    has_same_effect = programs.only_looks(step.layers[-1]) == programs.only_looks(failed.layers[-1])
    if not (is_near and has_same_effect):
        return Kinship.NONE
    alike = likeness(failed, step)
    if alike.shared >= ALIKE_IN_ANOTHER_FORM:
        return Kinship.ALIKE
    # The flag may belong to another subcommand. Short commands are too alike to tell.
    is_long = len(terms(failed.whole)) > _TERMS_OF_A_SHORT_JOB
    return Kinship.ALIKE.only_if(fault.kind == "flag" and is_long and alike.within >= ALIKE)


def _same_tool(fault: Fault, step: Step, is_near: bool) -> Kinship:
    was = fault.failed_step.layers[-1]
    now = step.layers[-1]
    if fault.kind == "program":
        return Kinship.SAME
    if fault.kind == "subcommand":
        return Kinship.SAME.only_if(_stands_for_subcommand(fault, now))
    if is_near and _only_adds(was, now):
        return Kinship.SAME
    both_test = programs.runs_tests(was) and programs.runs_tests(now)
    if _has_other_verbs(was, now) and not both_test:
        return _other_subcommand(fault, step, is_near)
    if fault.kind == "syntax" and was.words[0] in SCENERY:
        return Kinship.SAME

    alike = likeness(fault.failed_step, step)
    # A wrong flag often goes together with its value, and so takes more terms with it.
    enough = _RELATED if fault.kind == "flag" and is_near else ALIKE
    is_second_try = is_near and (both_test or fault.kind != "usage")
    return Kinship.SAME.only_if(
        alike.within >= enough and (alike.shared >= _RELATED or is_second_try)
    )


def _are_stand_ins(failed: Step, step: Step) -> bool:
    """Is one program known to do the other's work, as two package managers or test runners do?"""
    if programs.runs_tests(failed) and programs.runs_tests(step):
        return True
    if failed.program != step.program and programs.are_kin(failed.program, step.program):
        return True
    one = programs.tool(failed.layers[-1])
    other = programs.tool(step.layers[-1])
    return one != other and programs.are_kin(one, other)


def _enough_for_a_stand_in(fault: Fault, is_near: bool) -> float:
    """A missing program had to be replaced, so less is asked of what replaces it."""
    if fault.kind == "program":
        return _FOR_A_PLAIN_STAND_IN if is_near else _RELATED
    return _RELATED if is_near else _ALIKE_MUCH_LATER


def _runs_the_failed_program(fault: Fault, step: Step, is_near: bool) -> bool:
    """As `sh release.sh` does for `./release.sh`, and `docker exec db psql` for `psql`."""
    failed = fault.failed_step
    if is_near and step.words[2:] == failed.words[1:] and programs.script(step) == failed.program:
        return True
    is_named = fault.kind == "program" and fault.culprit in step.words[1:]
    return is_named and not programs.only_looks(step)


def _is_plainly_another_job(failed: Step, step: Step) -> bool:
    does_less = programs.only_looks(step) and not programs.only_looks(failed)
    does_more = programs.edits(step) and not programs.edits(failed)
    was_in_pipeline = f"| {step.words[0]} " in f"| {failed.whole} "
    runs_another_script = programs.tool(failed.layers[-1]) == programs.tool(step.layers[-1])
    is_scenery = step.words[0] in SCENERY
    return is_scenery or does_less or does_more or was_in_pipeline or runs_another_script


def _other_tool(fault: Fault, step: Step, is_near: bool) -> Kinship:
    if fault.kind not in _CURED_BY_ANOTHER:
        return Kinship.NONE
    failed = fault.failed_step
    alike = likeness(failed, step)
    if fault.kind == "usage" and not is_near and alike.shared < _ALIKE_MUCH_LATER:
        return Kinship.NONE
    if _are_stand_ins(failed, step):
        return Kinship.KIN.only_if(alike.within >= _enough_for_a_stand_in(fault, is_near))
    if _runs_the_failed_program(fault, step, is_near):
        return Kinship.KIN
    if _is_plainly_another_job(failed, step):
        return Kinship.NONE
    # An example is `srun -n 4 ./solve` after `mpirun -n 4 ./solve`.
    if is_near and len(failed.words) > 2 and failed.words[1:] == step.words[1:]:
        return Kinship.KIN
    # Two commands that merely name the same file do not do the same job.
    if _own_words(failed).isdisjoint(_own_words(step)):
        return Kinship.NONE
    is_second_try = is_near and alike.within >= _CONTAINED and alike.shared >= _RELATED
    return Kinship.ALIKE.only_if(alike.shared >= ALIKE or is_second_try)


def kinship(fault: Fault, step: Step, is_near: bool) -> Kinship:
    """How a later step is related to a failed one.

    `is_near` says that it comes so soon that a weak likeness is still taken for a second try.
    """
    failed = fault.failed_step
    if programs.is_probe(step) or programs.installs(step) != programs.installs(failed):
        return Kinship.NONE
    was = failed.layers[-1]
    now = step.layers[-1]
    is_same_tool = programs.tool(was) == programs.tool(now)
    if is_same_tool and (fault.kind == "program" or programs.script(was) == programs.script(now)):
        return _same_tool(fault, step, is_near)
    return _other_tool(fault, step, is_near)
