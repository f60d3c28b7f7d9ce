"""The last rule: another program or subcommand does the job, or the command is written anew."""

import re

from memkb.gate import particulars, same_job
from memkb.gate.fix import Difference, Proof
from memkb.gate.pair import Pair
from memkb.gate.same_job import Kinship
from memkb.gate.words import start
from memkb.known_errors.kinds import INTRINSIC
from memkb.lesson.model import Change
from memkb.shell import programs, signature
from memkb.shell.signature import SCENERY

_SHORT_FLAGS = re.compile(r"-\w{1,4}")


def _may_be_written_anew(pair: Pair) -> bool:
    """For the same tool. Only some errors call for a whole new line."""
    fault = pair.fault
    if fault.call.text == pair.retry.call.text or pair.keeps_culprit:
        return False
    return bool(fault.pattern.advice) or fault.kind in ("subcommand", "interactive")


def _may_be_done_by_another(pair: Pair) -> bool:
    fault = pair.fault
    if not pair.is_known or (pair.retry.follows_edits and fault.kind not in INTRINSIC):
        return False
    # Another inline script need not do the same as the one that failed.
    if fault.kind == "dependency" and programs.is_inline(pair.was):
        return False
    # Another subcommand does another job, unless the flag belongs to it.
    return not (fault.kind == "flag" and pair.is_same_program) or fault.culprit in pair.now.words


def _new_command(pair: Pair) -> str:
    """The words that name what the retry runs: `uv run pytest`, `gh pr view` or `sed -E`."""
    now = pair.now
    rest = now.operands[:1] if programs.script(now) else signature.subcommand(now)
    if not rest and pair.fault.kind == "flag":
        rest = [word for word in now.raw[1:2] if _SHORT_FLAGS.fullmatch(word)]
    return " ".join([*start(now), *programs.chosen_folder(now), *rest])


def _is_an_example(pair: Pair, is_other: bool) -> bool:
    """A well-known error's row gives the advice, so the retry need only be plainly the same job."""
    if pair.fault.kind == "transient":
        return False
    if is_other or same_job.likeness(pair.was, pair.now).shared >= same_job.ALIKE_IN_ANOTHER_FORM:
        return True
    return pair.fault.kind == "usage" and pair.retry.is_near and not programs.only_looks(pair.now)


def _is_worth_advising(pair: Pair, new: str) -> bool:
    is_nothing_new = pair.was.text.startswith(new)
    return not (is_nothing_new or particulars.is_particular(new) or pair.now.words[0] in SCENERY)


def difference(pair: Pair) -> Difference | None:
    is_other_tool = programs.tool(pair.was) != programs.tool(pair.now)
    is_other = is_other_tool or pair.retry.kinship != Kinship.SAME
    may_be_the_fix = _may_be_done_by_another if is_other else _may_be_written_anew
    if not may_be_the_fix(pair):
        return None

    new = _new_command(pair)
    if pair.fault.kind == "interactive" and not is_other:
        # What is piped into it, such as `yes |`, is the fix.
        new = pair.retry.step.whole.partition(pair.now.text)[0] + new
    if pair.fault.pattern.advice:
        is_fix = _is_an_example(pair, is_other)
    else:
        is_fix = _is_worth_advising(pair, new)
    if not is_fix:
        return None
    return Difference(Change(kind="tool", new=new), Proof.STRONG)
