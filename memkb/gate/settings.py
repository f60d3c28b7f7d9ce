"""Rules for a command that stays the same, and is run in another way or place."""

import re

from memkb.gate import jobs, particulars
from memkb.gate.fix import Proof
from memkb.gate.jobs import Kinship
from memkb.gate.pair import VARIABLE, Found, Pair, replacement, start
from memkb.gate.retries import CODE, is_advised
from memkb.known_errors.patterns import INTRINSIC
from memkb.lesson.action import locate
from memkb.lesson.change import WITH_VALUE
from memkb.lesson.model import Change
from memkb.shell import programs
from memkb.shell.words import is_absolute, program_name

_MAX_VARIABLES = 2  # with more, it is not known which of them helped
_MAX_CHARS = 100  # of the words that a change puts in


def _lasts(words: str) -> bool:
    return len(words) <= _MAX_CHARS and not particulars.is_particular(words)


def escalated(pair: Pair) -> Found:
    if (
        pair.fault.call.is_elevated
        or not pair.retry.call.is_elevated
        or pair.fault.kind in INTRINSIC
    ):
        return None
    is_same = pair.retry.kinship == Kinship.SAME and not pair.retry.follows_edits
    return Change(kind="escalate"), Proof.STRONG if is_same else Proof.IF_AGREED


def variable(pair: Pair) -> Found:
    fault, was, now = pair.fault, pair.was, pair.now
    if start(was) != start(now) or fault.kind in ("flag", "syntax"):
        return None
    is_untouched = now.words == was.words and not pair.retry.follows_edits
    is_alike = jobs.likeness(was, now).shared >= 0.5 or fault.kind == "program"
    if not (is_untouched or (is_alike and pair.is_known and fault.kind != "usage")):
        return None
    added = [word for word in now.prefix if VARIABLE.match(word) and word not in was.prefix]
    wanted = fault.groups.get("culprit", "") if fault.kind == "environment" else ""
    if wanted.isupper():  # the error says which variable it lacks
        added = [word for word in added if word.startswith(f"{wanted}=")]
    if not 0 < len(added) <= _MAX_VARIABLES:
        return None
    shown = [word if _lasts(word) else word.partition("=")[0] for word in added]
    if shown == ["PATH"]:  # without its value that says nothing
        return None
    return Change(kind="set", old=was.program, new=" ".join(shown)), Proof.STRONG


def remedy(pair: Pair) -> Found:
    fault, retry = pair.fault, pair.retry
    is_reworded = pair.now.words != pair.was.words or start(pair.now) != start(pair.was)
    if not retry.remedies or (fault.kind in INTRINSIC and is_reworded and not pair.keeps_culprit):
        return None
    if fault.kind == "directory" and not any(is_advised(fault, s) for _, s in retry.remedies):
        return None
    is_vague = fault.kind in ("unknown", "transient", "usage", *CODE)
    if is_vague and (retry.follows_edits or jobs.likeness(pair.was, pair.now).shared < 0.8):
        return None
    step = retry.remedies[-1][1]
    words = [word.replace("$REPO/", "") for word in step.prefix + step.raw]
    if step.program == "git" and step.operands[:1] == ["add"]:
        words = ["git", "add"]  # whichever files are new
    command = " ".join(words)
    is_lasting = not particulars.of(step) and not step.script and _lasts(command)
    if not (is_lasting or fault.pattern.advice):
        return None
    is_plain = len(retry.remedies) == 1 and retry.is_near and fault.kind in ("unknown", "usage")
    if re.search(rf"{re.escape(step.text)} *&(?!&)", retry.remedies[-1][0].text):
        return None  # a server that was not running yet, and that would hang if it were advised so
    is_sure = not is_vague or is_advised(fault, step) or (is_plain and step.program != "git")
    return Change(kind="first", new=command), Proof.STRONG if is_sure else Proof.IF_AGREED


def folder(pair: Pair) -> Found:
    fault, retry = pair.fault, pair.retry
    before = locate(pair.was.cd, fault.call.cwd)
    after = locate(pair.now.cd, retry.call.cwd)
    if before.rpartition("/")[2] == after.rpartition("/")[2] or fault.kind in CODE:
        return None
    is_same = pair.now.words == pair.was.words and start(pair.now) == start(pair.was)
    if not (fault.kind == "directory" or is_same):
        return None
    if is_absolute(after) or after.startswith("..") or particulars.is_particular(f"{after}/"):
        return None
    if is_absolute(before) or pair.was.program == "git":  # it was simply not in this repository
        return None
    return Change(kind="move", new=after), pair.proof


def wrapper(pair: Pair) -> Found:
    """A missing program only wrapped the command, which runs without it."""
    culprit, was, now = pair.fault.culprit, pair.was, pair.now
    if pair.fault.kind != "program" or culprit not in was.prefix or culprit in now.prefix:
        return None
    dropped = [word for word in was.prefix[was.prefix.index(culprit) :] if word not in now.prefix]
    if "-m" in was.prefix or was.program != now.program or not set(start(now)) <= set(start(was)):
        return None
    has_value = len(dropped) == 2 and dropped[1][0].isdigit()  # as in `timeout 60`
    old = culprit + WITH_VALUE if has_value else " ".join(dropped)
    return Change(kind="drop", old=old), Proof.STRONG


def _imports_it_too(pair: Pair) -> bool:
    """Another inline script shows nothing, unless it needs what the first one lacked."""
    module = pair.fault.groups.get("culprit", "").partition(".")[0]
    return pair.fault.kind != "dependency" or module in pair.now.text or bool(pair.now.script)


def launcher(pair: Pair) -> Found:
    """The same program is started in another way, or its twin is: `python3`, `uv run pytest`."""
    fault, old, new = pair.fault, start(pair.was), start(pair.now)
    is_twin = programs.tool(pair.was) == programs.tool(pair.now) or (
        len(pair.was.words) > 1
        and pair.was.words[1:] == pair.now.words[1:]
        and pair.was.program not in programs.TASK_RUNNERS  # each has arguments of its own
    )
    if old == new or fault.kind in CODE or (fault.kind == "syntax" and not fault.pattern.advice):
        return None
    if pair.was.program == pair.now.program and fault.kind in ("flag", "subcommand"):
        is_twin = pair.keeps_culprit
    if programs.is_inline(pair.was) and not _imports_it_too(pair):
        return None
    if not is_twin:  # `sh release.sh`, `docker exec db psql`
        at = next(
            (n for n, w in enumerate(pair.now.words) if program_name(w) == pair.was.program), 0
        )
        new = [*new, *pair.now.raw[1 : at + 1]] if at else []
    if old[-2:-1] == ["-m"] and old[-2:] == new[-2:]:  # it is the interpreter that differs
        old, new = old[:-2], new[:-2]
    if not new or particulars.is_particular(" ".join(old + new)):
        return None
    if len(old) == 2 and old[1:] == new:
        return Change(kind="drop", old=old[0]), pair.proof
    # A command that was started through the project's own runner has failed by the state of the moment.
    was_managed = old[1:2] == ["run"] and fault.kind == "program"
    return replacement(" ".join(old), " ".join(new), Proof.IF_AGREED if was_managed else pair.proof)
