"""Does a later command do the job that a failed one was meant to do?"""

import difflib
import functools
import re
from dataclasses import dataclass
from enum import IntEnum

from memkb.gate.faults import Fault
from memkb.known_errors.patterns import INTRINSIC
from memkb.shell import programs, signature
from memkb.shell.signature import SCENERY
from memkb.shell.step import Step


class Kinship(IntEnum):
    NONE = 0
    ALIKE = 1  # another program, with much the same words
    KIN = 2  # a program that is known to stand in for it
    SAME = 3


@dataclass(frozen=True, slots=True)
class Likeness:
    within: float  # how much of the smaller job's words is in the larger
    shared: float  # how much of both jobs' words is common to them


@functools.lru_cache(maxsize=4096)
def terms(pipeline: str) -> frozenset[str]:
    """What a pipeline is about: its words, with paths cut to their last parts."""
    text = re.sub(r"\d?>&\d|\d?> ?/dev/null|\| *(?:head|tail)\b[^|]*|\$REPO", " ", pipeline[:3000])
    text = re.sub(r"(?<![\w.~/-])[\w.~:-]*(?:/[\w.@-]+)*/(?=[\w.@-]+/[\w.@-])", "", text)
    return frozenset(re.findall(r"[a-z0-9]+", text.lower()))


def likeness(one: Step, other: Step) -> Likeness:
    ours, theirs = terms(one.whole), terms(other.whole)
    common = len(ours & theirs)
    smaller = min(len(ours), len(theirs))
    return Likeness(common / max(1, smaller), common / max(1, len(ours | theirs)))


def resembles(one: str, other: str) -> bool:
    """As `--all` does `--all-namespaces`, and `deploy` does not `clean`."""
    one, other = one.lower().strip("-"), other.lower().strip("-")
    stems = [{part[:4] for part in re.findall(r"[a-z]{3,}", word)} for word in (one, other)]
    return bool(stems[0] & stems[1]) or difflib.SequenceMatcher(None, one, other).ratio() >= 0.65


def _own_words(step: Step) -> frozenset[str]:
    """A command's name, verbs and flags, without the files that it acts on."""
    plain = (word for word in step.words[1:] if not re.search(r"/|\w\.\w{1,4}$", word))
    return terms(" ".join([step.program.partition(".")[0], *plain]))


def _is_same_task(fault: Fault, task: str) -> bool:
    """`deploy` is another job than `deploy-staging`, however like their names are."""
    missing = fault.culprit
    parts = [sorted(re.findall(r"[a-z\d]+?(?=s?\b|s?_)", name.lower())) for name in (missing, task)]
    is_respelled = parts[0] == parts[1] or sorted(missing) == sorted(task)
    is_offered = re.search(
        rf"(?is)did you mean.{{0,80}}\b{re.escape(task)}(?![\w:-])", fault.call.output
    )
    are_the_tests = missing in ("test", "tests") and task.startswith("test")
    return is_respelled or are_the_tests or bool(is_offered)


def _stands_for_subcommand(fault: Fault, now: Step) -> bool:
    was = fault.command
    if fault.culprit in now.words:
        return True
    new = [word for word in now.operands if word not in was.words]
    if was.program in programs.TASK_RUNNERS:
        return any(_is_same_task(fault, word) for word in new)
    rest = was.words[was.words.index(fault.culprit) + 1 :] if fault.culprit in was.words else []
    has_its_arguments = len(terms(" ".join(rest)) & terms(now.text)) >= 2
    return has_its_arguments or any(resembles(fault.culprit, word) for word in new)


def _same_tool(fault: Fault, step: Step, is_near: bool) -> Kinship:
    assert fault.step
    was, now, alike = fault.step.layers[-1], step.layers[-1], likeness(fault.step, step)
    if fault.kind == "program":
        return Kinship.SAME
    if fault.kind == "subcommand":
        return Kinship.SAME if _stands_for_subcommand(fault, now) else Kinship.NONE
    only_adds = {w.split(",")[0] for w in was.words} < {w.split(",")[0] for w in now.words}
    if is_near and only_adds:
        return Kinship.SAME
    both_test = programs.runs_tests(was) and programs.runs_tests(now)
    verbs, new_verbs = signature.subcommand(was), signature.subcommand(now)
    has_other_verbs = bool(verbs) != bool(new_verbs) or any(map(str.__ne__, verbs, new_verbs))
    if has_other_verbs and not both_test:
        is_long = len(terms(fault.step.whole)) > 5
        is_alike = alike.shared >= 0.6 or (fault.kind == "flag" and alike.within >= 0.5 and is_long)
        same_effect = programs.only_looks(now) == programs.only_looks(was)
        return Kinship.ALIKE if is_near and is_alike and same_effect else Kinship.NONE
    if fault.kind == "syntax" and was.words[0] in SCENERY:
        return Kinship.SAME
    enough = 0.3 if fault.kind == "flag" and is_near else 0.5
    is_alike = alike.shared >= 0.3 or (is_near and (both_test or fault.kind != "usage"))
    return Kinship.SAME if alike.within >= enough and is_alike else Kinship.NONE


def _other_tool(fault: Fault, step: Step, is_near: bool) -> Kinship:
    failed = fault.step
    assert failed
    one, other = programs.tool(failed.layers[-1]), programs.tool(step.layers[-1])
    alike = likeness(failed, step)
    if fault.kind not in (*INTRINSIC, "dependency", "environment", "permission"):
        return Kinship.NONE
    if fault.kind == "usage" and not is_near and alike.shared < 0.7:
        return Kinship.NONE
    kin_launchers = failed.program != step.program and programs.are_kin(
        failed.program, step.program
    )
    both_test = programs.runs_tests(failed) and programs.runs_tests(step)
    if both_test or kin_launchers or (one != other and programs.are_kin(one, other)):
        enough = (0.2, 0.3) if fault.kind == "program" else (0.3, 0.7)
        return Kinship.KIN if alike.within >= enough[not is_near] else Kinship.NONE
    if is_near and step.words[2:] == failed.words[1:] and programs.script(step) == failed.program:
        return Kinship.KIN  # `sh release.sh` for `./release.sh`
    runs_it_too = fault.kind == "program" and fault.culprit in step.words[1:]
    if runs_it_too and not programs.only_looks(step):
        return Kinship.KIN  # `docker exec db psql` for `psql`
    does_less = programs.only_looks(step) and not programs.only_looks(failed)
    does_more = programs.edits(step) and not programs.edits(failed)
    was_in_pipeline = f"| {step.words[0]} " in f"| {failed.whole} "
    if step.words[0] in SCENERY or does_less or does_more or was_in_pipeline or one == other:
        return Kinship.NONE
    same_arguments = len(failed.words) > 2 and failed.words[1:] == step.words[1:]
    if is_near and same_arguments:
        return Kinship.KIN  # `srun -n 4 ./solve` for `mpirun -n 4 ./solve`
    if _own_words(failed).isdisjoint(_own_words(step)):  # they merely name the same file
        return Kinship.NONE
    is_alike = alike.shared >= 0.5 or (is_near and alike.within >= 0.75 and alike.shared >= 0.3)
    return Kinship.ALIKE if is_alike else Kinship.NONE


def kinship(fault: Fault, step: Step, is_near: bool) -> Kinship:
    """`is_near`: it comes so soon that a weak likeness is still taken for a second try."""
    assert fault.step
    if programs.is_probe(step) or programs.installs(step) != programs.installs(fault.step):
        return Kinship.NONE
    was, now = fault.step.layers[-1], step.layers[-1]
    is_same = programs.tool(was) == programs.tool(now)
    if is_same and (fault.kind == "program" or programs.script(was) == programs.script(now)):
        return _same_tool(fault, step, is_near)
    return _other_tool(fault, step, is_near)
