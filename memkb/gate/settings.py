"""Rules for a command that stays the same, and is run in another way or place."""

import re

from memkb.gate import particulars, same_job
from memkb.gate.fix import Difference, Proof, Remedy
from memkb.gate.pair import Pair, replacement
from memkb.gate.remedies import is_advised
from memkb.gate.words import VARIABLE, start
from memkb.known_errors.kinds import CODE, INTRINSIC
from memkb.lesson.action import locate
from memkb.lesson.change import WITH_VALUE
from memkb.lesson.model import Change
from memkb.shell import programs
from memkb.shell.step import Step
from memkb.shell.words import flag_name, is_absolute, program_name

_MAX_VARIABLES = 2  # with more, it is not known which of them helped
_MAX_CHARS = 100  # of the words that a change puts in


def _lasts(words: str) -> bool:
    return len(words) <= _MAX_CHARS and not particulars.is_particular(words)


def escalated(pair: Pair) -> Difference | None:
    """The retry ran outside the client's sandbox."""
    has_left_sandbox = pair.retry.call.is_elevated and not pair.fault.call.is_elevated
    if not has_left_sandbox or pair.fault.kind in INTRINSIC:
        return None
    is_all_that_changed = pair.is_same_job and not pair.retry.follows_edits
    return Difference(Change(kind="escalate"), Proof.strong_if(is_all_that_changed))


def _may_be_cured_by_variable(pair: Pair) -> bool:
    kind = pair.fault.kind
    if start(pair.was) != start(pair.now) or kind in ("flag", "syntax"):
        return False
    if pair.now.words == pair.was.words and not pair.retry.follows_edits:
        return True
    is_alike = kind == "program" or same_job.likeness(pair.was, pair.now).shared >= same_job.ALIKE
    return is_alike and pair.is_known and kind != "usage"


def variable(pair: Pair) -> Difference | None:
    """The retry sets a variable before the command."""
    if not _may_be_cured_by_variable(pair):
        return None
    fault = pair.fault
    added = [
        word for word in pair.now.prefix if VARIABLE.match(word) and word not in pair.was.prefix
    ]
    # The error may say which variable it lacks.
    if fault.kind == "environment" and fault.blamed.isupper():
        added = [word for word in added if word.startswith(f"{fault.blamed}=")]
    if not added or len(added) > _MAX_VARIABLES:
        return None
    shown = [word if _lasts(word) else flag_name(word) for word in added]
    # Without its value, that would say nothing.
    if shown == ["PATH"]:
        return None
    return Difference(Change(kind="set", old=pair.was.program, new=" ".join(shown)), Proof.STRONG)


def _calls_for_no_remedy(pair: Pair) -> bool:
    """The error gives no hint that another step is missing, so a remedy needs more to show for it."""
    return pair.fault.is_vague or pair.fault.kind == "usage"


def _may_be_cured_by_remedy(pair: Pair) -> bool:
    fault = pair.fault
    # The command was wrong in itself, and the retry has corrected it.
    if fault.kind in INTRINSIC and not (pair.is_same_command or pair.keeps_culprit):
        return False
    if fault.kind == "directory":
        return any(is_advised(fault, each.step) for each in pair.retry.remedies)
    if _calls_for_no_remedy(pair):
        is_alike = same_job.likeness(pair.was, pair.now).shared >= same_job.UNCHANGED
        return is_alike and not pair.retry.follows_edits
    return True


def _as_advice(step: Step) -> str:
    # Which files are new differs each time.
    if step.program == "git" and step.operands[:1] == ["add"]:
        return "git add"
    return " ".join(step.prefix + step.raw).replace("$REPO/", "")


def _ran_in_background(cure: Remedy) -> bool:
    return re.search(rf"{re.escape(cure.step.text)} *&(?!&)", cure.call.text) is not None


def _is_plainly_the_cure(pair: Pair, step: Step) -> bool:
    if not _calls_for_no_remedy(pair) or is_advised(pair.fault, step):
        return True
    is_only_candidate = len(pair.retry.remedies) == 1 and pair.retry.is_near
    return is_only_candidate and pair.fault.kind in ("unknown", "usage") and step.program != "git"


def remedy(pair: Pair) -> Difference | None:
    """The same command works after another one has run."""
    if not (pair.retry.remedies and _may_be_cured_by_remedy(pair)):
        return None
    cure = pair.retry.remedies[-1]
    command = _as_advice(cure.step)
    is_lasting = _lasts(command) and not particulars.of(cure.step) and not cure.step.script
    if not (is_lasting or pair.fault.pattern.advice):
        return None
    # It is a server that was not running yet, and would hang an agent that was told to run it first.
    if _ran_in_background(cure):
        return None
    proof = Proof.strong_if(_is_plainly_the_cure(pair, cure.step))
    return Difference(Change(kind="first", new=command), proof)


def folder(pair: Pair) -> Difference | None:
    """The same command works in another folder of the project."""
    fault = pair.fault
    before = locate(pair.was.cd, fault.call.cwd)
    after = locate(pair.now.cd, pair.retry.call.cwd)
    if before.rpartition("/")[2] == after.rpartition("/")[2] or fault.kind in CODE:
        return None
    if not (fault.kind == "directory" or pair.is_same_command):
        return None
    if is_absolute(after) or after.startswith("..") or particulars.is_particular_folder(after):
        return None
    # It was simply not in this repository.
    if is_absolute(before) or pair.was.program == "git":
        return None
    return Difference(Change(kind="move", new=after), pair.proof)


def wrapper(pair: Pair) -> Difference | None:
    """A missing program only wrapped the command, which runs without it."""
    culprit = pair.fault.culprit
    was = pair.was
    now = pair.now
    if pair.fault.kind != "program" or culprit not in was.prefix or culprit in now.prefix:
        return None
    has_other_start = not set(start(now)) <= set(start(was))
    if "-m" in was.prefix or not pair.is_same_program or has_other_start:
        return None
    dropped = [word for word in was.prefix[was.prefix.index(culprit) :] if word not in now.prefix]
    old = " ".join(dropped)
    # The number in `timeout 60` differs each time.
    if len(dropped) == 2 and dropped[1][0].isdigit():
        old = culprit + WITH_VALUE
    return Difference(Change(kind="drop", old=old), Proof.STRONG)


def _may_be_cured_by_launcher(pair: Pair) -> bool:
    fault = pair.fault
    if fault.kind in CODE or (fault.kind == "syntax" and not fault.pattern.advice):
        return False
    # Another inline script shows nothing, unless it needs what the first one lacked.
    if fault.kind == "dependency" and programs.is_inline(pair.was):
        module = fault.blamed.partition(".")[0]
        return module in pair.now.text or bool(pair.now.script)
    return True


def _is_twin(pair: Pair) -> bool:
    """Does the retry run the same tool, or one that takes the very same arguments?"""
    was = pair.was
    if pair.is_same_program and pair.fault.kind in ("flag", "subcommand"):
        return pair.keeps_culprit
    if programs.tool(was) == programs.tool(pair.now):
        return True
    # Each task runner has arguments of its own, so the same ones are chance.
    if was.program in programs.TASK_RUNNERS:
        return False
    return len(was.words) > 1 and was.words[1:] == pair.now.words[1:]


def _new_start(pair: Pair) -> list[str]:
    """The words that start the program in the retry, or none if it does not start it."""
    now = pair.now
    if _is_twin(pair):
        return start(now)
    # It may stand among the arguments, as in `sh release.sh` and `docker exec db psql`.
    names = [program_name(word) for word in now.words]
    if pair.was.program not in names or names[0] == pair.was.program:
        return []
    return [*start(now), *now.raw[1 : names.index(pair.was.program) + 1]]


def launcher(pair: Pair) -> Difference | None:
    """The same program is started in another way, or its twin is: `python3`, `uv run pytest`."""
    old = start(pair.was)
    if old == start(pair.now) or not _may_be_cured_by_launcher(pair):
        return None
    new = _new_start(pair)
    # Both run the same module, so it is the interpreter that differs.
    if old[-2:-1] == ["-m"] and old[-2:] == new[-2:]:
        old = old[:-2]
        new = new[:-2]
    if not new or particulars.is_particular(" ".join(old + new)):
        return None
    if len(old) == 2 and old[1:] == new:
        return Difference(Change(kind="drop", old=old[0]), pair.proof)
    # A command that was started through the project's own runner has failed by the state of the moment.
    was_managed = old[1:2] == ["run"] and pair.fault.kind == "program"
    proof = Proof.strong_if(pair.is_known and not was_managed)
    return replacement(" ".join(old), " ".join(new), proof)
