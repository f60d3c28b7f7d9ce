"""Given a fault and the calls after it, find the working form, or the reason why there is none."""

import difflib
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from memkb.gate.calls import Call, Fault
from memkb.gate.patterns import INTRINSIC, REFUSED, SITUATIONAL
from memkb.shell import programs, signature
from memkb.shell.parse import Step
from memkb.shell.risk import risk
from memkb.shell.signature import SCENERY
from memkb.shell.words import holds, program_name

NEAR = 3  # calls within which a weak likeness is still taken for a second try
FOLDER_FLAGS = {
    "-C",
    "--prefix",
    "--cwd",
    "--dir",
    "--filter",
    "--manifest-path",
    "--workspace",
    "-w",
}
_NO_CHANGE = re.compile(r"(?i)\s*(?:already )?up[ -]to[ -]date")
# Flags that change what is shown, or run less: success with them shows no fix.
_BESIDE_THE_POINT = (
    r"-v+|-[qkxn]|-j\d*|--(?:verbose|quiet|silent|debug|trace|stacktrace|info|no-color"
    r"|doc|lib|only|filter|grep|exclude|ignore|deselect|tests?|list|collect-only|no-run)(?:=.*)?"
)
_CODE = ("findings", "code")  # a lesson only if it passes with the code untouched
_GUESSES = ("flag", "subcommand", "usage", "syntax", "interactive", "unknown")


@dataclass
class Outcome:
    """What came of one fault. Without a `reason`, `call` and `step` are the working form."""

    reason: str = "unresolved"
    attempts: list[Call] = field(default_factory=list)
    call: Call | None = None
    step: Step | None = None
    remedies: list[tuple[Call, Step]] = field(default_factory=list)


@functools.lru_cache(maxsize=4096)
def _terms(pipeline: str) -> frozenset[str]:
    """What a pipeline is about: its words, with paths cut to their last parts."""
    text = re.sub(r"\d?>&\d|\d?> ?/dev/null|\| *(?:head|tail)\b[^|]*", " ", pipeline[:3000])
    text = re.sub(r"(?<![\w.~/-])[\w.~:-]*(?:/[\w.@-]+)*/(?=[\w.@-]+/[\w.@-])", "", text)
    return frozenset(re.findall(r"[a-z0-9]+", text.lower()))


def _own_words(step: Step) -> frozenset[str]:
    """A command's name, verbs and flags, without the files that it acts on."""
    plain = (word for word in step.words[1:] if not re.search(r"/|\w\.\w{1,4}$", word))
    return _terms(" ".join([step.program.partition(".")[0], *plain]))


def _likeness(one: Step, other: Step) -> tuple[float, float]:
    """How much of the smaller job is in the larger, and how much of both is shared."""
    ours, theirs = _terms(one.whole), _terms(other.whole)
    shared = len(ours & theirs)
    return shared / max(1, min(len(ours), len(theirs))), shared / max(1, len(ours | theirs))


def _same_job(fault: Fault, step: Step, distance: int) -> float:
    """Above zero if `step` tries again what the faulty step tried; above 2 with the same tool."""
    failed, kind = fault.step, fault.kind
    ours, theirs = failed.layers[-1], step.layers[-1]
    if programs.is_probe(step) or programs.installs(step) != programs.installs(failed):
        return 0
    one, other = programs.tool(ours), programs.tool(theirs)
    within, shared = _likeness(failed, step)
    near = distance <= NEAR
    both_test = programs.runs_tests(failed) and programs.runs_tests(step)
    if one == other and kind == "program":
        return 2 + shared
    if one == other and programs.script(ours) == programs.script(theirs):
        if near and {w.split(",")[0] for w in ours.words} < {w.split(",")[0] for w in theirs.words}:
            return 2.5 + shared / 2
        verbs, new_verbs = signature.subcommand(ours), signature.subcommand(theirs)
        if kind == "subcommand" or both_test:
            return 2 + shared if within >= 0.5 and (near or shared >= 0.3) else 0
        if any(verb != new for verb, new in zip(verbs, new_verbs, strict=False)) or bool(
            verbs
        ) != bool(new_verbs):
            alike = shared >= 0.6 or (
                kind == "flag" and within >= 0.5 and len(_terms(failed.whole)) > 5
            )
            return (
                shared
                if near and alike and programs.only_looks(step) == programs.only_looks(failed)
                else 0
            )
        if kind == "syntax" and failed.words[0] in SCENERY:
            return 2 + shared
        enough = 0.3 if kind == "flag" and near else 0.5
        return (
            2 + shared if within >= enough and (shared >= 0.3 or (near and kind != "usage")) else 0
        )
    if kind not in (*INTRINSIC, "dependency", "environment") or (
        kind == "usage" and not near and shared < 0.7
    ):
        return 0
    launchers = failed.program != step.program and programs.are_kin(failed.program, step.program)
    if both_test or launchers or (one != other and programs.are_kin(one, other)):
        enough = (0.2 if near else 0.3) if kind == "program" else (0.3 if near else 0.7)
        return 1 + shared if within >= enough else 0
    if step.words[0] in SCENERY or (programs.only_looks(step) and not programs.only_looks(failed)):
        return 0
    if _own_words(failed).isdisjoint(_own_words(step)):  # they merely name the same file
        return 0
    was_in_pipeline = (
        step.program != failed.program and f"| {step.words[0]} " in f"| {failed.whole} "
    )
    if (programs.edits(step) and not programs.edits(failed)) or one == other or was_in_pipeline:
        return 0
    return shared if shared >= 0.5 or (near and within >= 0.75 and shared >= 0.3) else 0


def _has_culprit(fault: Fault, step: Step) -> bool:
    if fault.kind == "program":
        was, now = fault.step.layers[-1], step.layers[-1]
        if program_name(fault.culprit) != was.program:  # a wrapper such as `timeout` is missing
            return fault.culprit in now.prefix
        return now.words[0] == was.words[0] and launch(now) == launch(was)
    if fault.kind == "syntax" and fault.named:
        return fault.culprit in step.raw or (
            fault.culprit[0] == "=" and any(r[:2] == "==" for r in step.raw)
        )
    if fault.kind == "subcommand" and fault.culprit in fault.step.operands:
        at = fault.step.operands.index(fault.culprit)  # further on, it is only an argument
        return step.program == fault.step.program and step.operands[at : at + 1] == [fault.culprit]
    same_tool = step.layers[-1].program == fault.step.layers[-1].program
    words = [part for word in step.words[1:] for part in (word, *word.split(","))]
    return fault.named and same_tool and holds(words, fault.culprit)


def launch(step: Step) -> list[str]:
    """How a program is started, time limits aside."""
    return [w for w in step.prefix if w not in ("timeout", "time") and not w[0].isdigit()]


def _variables(step: Step) -> set[str]:
    return {word for word in step.prefix if "=" in word}


def _place(call: Call, step: Step) -> str:
    """The folder that a step runs in, as far as the transcript tells."""
    if step.cd[:1] in ("/", "~") or step.cd[1:2] == ":":
        return step.cd.rstrip("/")
    return f"{call.clean.cwd}/{step.cd}".rstrip("/")


def moved(first: Call, failed: Step, call: Call, step: Step) -> bool:
    folders = [re.split(r"[\\/]", _place(*each))[-1] for each in ((first, failed), (call, step))]
    return folders[0] != folders[1]


def _is_changed(first: Call, fault: Fault, call: Call, step: Step) -> bool:
    """Does the step differ from the failed one in a way that could cure this kind of fault?"""
    was, now, kind = fault.step.layers[-1], step.layers[-1], fault.kind
    relaunched = now.words[0] != was.words[0] or launch(now) != launch(was)
    reworded = now.raw != was.raw or now.script != was.script
    elsewhere = moved(first, fault.step, call, step)
    if call.event.elevated and not first.event.elevated:
        return True
    if kind == "program":
        return not _has_culprit(fault, step) or elsewhere
    if kind in ("flag", "subcommand"):
        passed_on = "--" in now.words and "--" not in was.words
        return (
            not _has_culprit(fault, step)
            or passed_on
            or relaunched
            or elsewhere
            or _folder_flags(was, now)
        )
    if kind in _CODE:
        return (
            now.words == was.words
            and now.script == was.script
            and _variables(now) > _variables(was)
        )
    if kind == "syntax" and fault.named and was.words[0] not in SCENERY:
        value = was.words[was.raw.index(fault.culprit)].replace("\\", "")
        quoted = any(value.rpartition("=")[2] in word for word in now.words[1:])
        return (quoted or value[0] == "-") and not _has_culprit(fault, step)
    if kind == "syntax":
        return not _has_culprit(fault, step) and (reworded or call.event.text != first.event.text)
    if kind == "dependency":
        dropped = fault.culprit in was.words and fault.culprit not in now.words
        alike = not programs.is_inline(was) or fault.culprit.split(".")[0] in now.text
        return (relaunched or elsewhere or dropped) and alike
    if kind == "directory":
        return elsewhere or _folder_flags(was, now) or (reworded and _likeness(was, now)[1] >= 0.5)
    if (
        kind == "interactive"
        and step.whole != fault.step.whole
        and not step.whole.startswith(step.text)
    ):
        return True  # answers are piped in
    flags = [{w for w in each.words if w[:1] == "-"} for each in (was, now)]
    if kind == "usage" and fault.named:
        gone = not re.search(rf"(?<![\w-]){re.escape(fault.culprit)}(?![\w-])", now.text)
        return relaunched or (gone and _likeness(was, now)[1] >= 0.5)
    if kind in ("usage", "interactive"):
        return relaunched or reworded
    if kind == "unknown":
        return (
            relaunched or elsewhere or _answers(first, fault, was, now)
        ) and not programs.is_inline(now)
    return (
        relaunched
        or flags[1] > flags[0]
        or (kind != "transient" and flags[1] != flags[0] and was.operands == now.operands)
    )


def _answers(first: Call, fault: Fault, was: Step, now: Step) -> bool:
    """For an error that no pattern knows: does the change meet something that the error says?"""
    said = _terms(first.clean.output[-3000:].replace(first.clean.text, ""))
    options = zip(was.words, was.words[1:], strict=False)
    gone = (
        word for before, word in options if word not in now.words and "-" in (word[:1], before[:1])
    )
    added = [word for word in now.words if word not in was.words and word[:1] in ("-", "+")]
    named = any(
        len(term) > 2 and term in said for word in added for term in _terms(word.partition("=")[0])
    )
    adds = set(was.words) < set(now.words) and not risk(was.text, now.text)
    telling = adds and any(not re.fullmatch(_BESIDE_THE_POINT, word) for word in added)
    return named or telling or any(len(word) > 2 and word in fault.line for word in gone)


def _folder_flags(was: Step, now: Step) -> bool:
    return FOLDER_FLAGS & set(was.words) != FOLDER_FLAGS & set(now.words)


def _passes(fault: Fault) -> bool:
    return fault.kind == "findings" and not re.search(
        r"(?i)(?<!0 )(?:fail|error|problem|issue)|:\d+:", fault.line
    )


def _has_worked(fault: Fault, call: Call, step: Step) -> bool:
    """The first error is gone and the tool plainly ran."""
    if call.status in ("refused", "timeout") or re.search(
        r"Ran 0 tests|no tests ran", call.event.output
    ):
        return False
    muted = f"{step.whole} ||" in call.clean.text or "/dev/null" in step.text
    rehearsed = any(
        w.startswith(("--dry-run", "--what-if", "-WhatIf"))
        for w in set(step.words) - set(fault.step.words)
    )
    if rehearsed or (muted and fault.kind not in INTRINSIC and not call.event.output):
        return False
    if fault.kind in _CODE:
        return call.status != "failed" and all(_passes(f) for f in call.faults)
    own = [f for f in call.faults if f.step is step or f.kind == "syntax" or not f.named]
    ran = any(f.kind == "findings" for f in own)
    if any(f.kind not in REFUSED and f.kind != "unknown" and (f.named or not ran) for f in own):
        return False
    if call.status == "failed" or own:
        if fault.kind in ("unknown", "transient"):
            return call.status != "failed" and all(_passes(f) for f in own)
        later = call.steps[call.steps.index(step) + 1 :]
        others_failed = bool(call.faults) and all(
            f.step in later and f.line and f.step.program in f.line for f in call.faults
        )
        started = (
            fault.kind in ("program", "dependency")
            and all(f.kind == "code" for f in own)
            and bool(own)
            and not programs.is_inline(step)
        )
        return ran or others_failed or started
    hidden = call.status == "unknown" or step.whole != step.text
    return not (hidden and re.match(r"(?i)\W*(?:error|fatal|usage|traceback)\b", call.event.output))


def _is_remedy(fault: Fault, step: Step) -> bool:
    """Could this step, run in between, be why the same command now works?"""
    if programs.only_looks(step) or programs.is_probe(step):
        return False
    kind, script = fault.kind, fault.step.words[0]
    if (
        "/" in script
        and script.removeprefix("./") in step.text
        and kind in ("environment", "permission")
    ):
        return step.words[0] != script
    if kind in ("program", "dependency", "flag", "subcommand"):
        prepares = step.program in ("export", "source", ".", "ln") or "activate" in step.words
        builds = kind == "dependency" and "build" in step.words
        return programs.installs(step) or prepares or builds
    if kind in _CODE:
        return (
            step.program != "git"
            and (programs.installs(step) or programs.sets_up(step))
            and step.program != "mkdir"
        )
    named = any(
        len(w) > 3 and (w in fault.line or program_name(w) in fault.line)
        for w in step.operands
        if "/" in w or "." in w
    )
    own_verb = step.program == fault.step.program and signature.subcommand(step)[:1] not in (
        [],
        signature.subcommand(fault.step)[:1],
    )
    if kind == "transient":
        return programs.clears(step) or programs.sets_up(step) or own_verb
    if kind in INTRINSIC or programs.edits(step):
        return False
    return (
        named
        or (own_verb and step.program != "git")
        or programs.installs(step)
        or programs.sets_up(step)
    )


def _remedies(
    first: Call, fault: Fault, between: list[Call], call: Call, step: Step
) -> list[tuple[Call, Step]]:
    before = {each.text for each in first.steps}
    tried = [
        (c, s)
        for c in between
        if c.status != "refused" and not c.faults and not _NO_CHANGE.match(c.event.output)
        for s in c.steps
    ]
    tried += [(call, s) for s in call.steps[: call.steps.index(step)]]
    found = [(c, s) for c, s in tried if s.text not in before and _is_remedy(fault, s)]
    name = re.split(r"[._]", fault.culprit)[0].lower() or (
        "/" in fault.step.words[0] and fault.step.program.lower()
    )
    naming = [
        (c, s) for c, s in found if (name and name in s.text.lower()) or _is_advised(first, s)
    ]
    return (naming or found)[-2:]


def _is_advised(first: Call, step: Step) -> bool:
    """The error itself said to run this."""
    said = first.clean.output.replace(first.clean.text, "")
    return len(step.words) > 1 and bool(
        re.search(r"(?: -C \S+)? ".join(map(re.escape, step.words[:2])), said)
    )


def _is_typo(fault: Fault, step: Step) -> bool:
    """The fix only respells one word."""
    gone = [word for word in fault.step.words if word not in step.words]
    new = [word for word in step.words if word not in fault.step.words]
    for wrong, right in ((w.strip("-"), r.strip("-")) for w in gone for r in new):
        if (
            wrong == right
            or wrong.rstrip("0123456789.") == right.rstrip("0123456789.")
            or len(wrong) < 2
        ):
            continue
        if programs.are_kin(wrong, right) or (fault.culprit and fault.culprit.strip("-") != wrong):
            continue
        slips = sum(part[0] != " " for part in difflib.ndiff(wrong[:60], right[:60]))
        if sorted(wrong) == sorted(right) or (
            len(wrong) >= 4 and slips <= 2 and abs(len(wrong) - len(right)) <= 1
        ):
            return True
    return False


def _edited(first: Call, between: list[Call], call: Call, step: Step) -> bool:
    steps = [s for c in between for s in c.steps] + call.steps[: call.steps.index(step)]
    before = {each.text for each in first.steps}
    return call.edits > first.edits or any(
        programs.edits(s) and s.text not in before for s in steps
    )


def _tries(
    fault: Fault, later: list[Call], outcome: Outcome
) -> Iterator[tuple[int, int, Step, float]]:
    """Later steps that do the same job: the call's place, its distance, the step and a score.

    Distance counts from the last failed attempt, which the caller adds to `outcome`.
    """
    wanted = {fault.step.layers[-1].program, *_terms(fault.step.whole)}
    for number, call in enumerate(later):
        distance = number - (later.index(outcome.attempts[-1]) if outcome.attempts else -1)
        if fault.kind in ("unknown", *_CODE) and distance > 3 * NEAR:
            return
        if call.status != "refused" and (
            distance <= NEAR or any(w in call.event.text for w in wanted)
        ):
            scored = [(_same_job(fault, step, distance), step) for step in call.steps]
            score, step = max(scored, key=lambda pair: pair[0], default=(0, fault.step))
            if score:
                yield number, distance, step, score


def find(first: Call, fault: Fault, later: list[Call]) -> Outcome:
    outcome, kind = Outcome(), fault.kind
    if kind in _CODE:  # one edit explains any later success
        untouched = [call for call in later if call.edits == first.edits]
        outcome.reason = "unresolved" if len(untouched) == len(later) else "code_fix"
        later = untouched
    weak = None  # another program that may be the fix, unless the same one is made to work
    for number, distance, step, score in _tries(fault, later, outcome):
        call, between = later[number], later[number - distance + 1 : number]
        again = fault.line in call.event.output or any(f.key == fault.key for f in call.faults)
        remedies = _remedies(first, fault, between, call, step) if score > 2 and not again else []
        advised = kind in SITUATIONAL and any(_is_advised(first, remedy) for _, remedy in remedies)
        if again or not (advised or _has_worked(fault, call, step)):
            guess = (
                kind in _GUESSES
                and score > 2
                and any(f.kind in _GUESSES and f.step is step for f in call.faults)
            )
            if (again and not weak) or guess:
                outcome.attempts.append(call)
            continue
        found = Outcome("", list(outcome.attempts), call, step)
        edited = _edited(first, later[:number] if kind in _CODE else between, call, step)
        vague = kind in ("unknown", "transient", *_CODE) or (
            kind == "usage" and bool(programs.script(fault.step))
        )
        if _is_changed(first, fault, call, step) and not (remedies and kind not in INTRINSIC):
            if kind == "unknown" and (distance > NEAR or score % 2 < (0.4 if score > 2 else 0.8)):
                continue
            if edited and (vague or (kind not in INTRINSIC and score < 2)):
                return Outcome("code_fix")
            if _is_typo(fault, step):
                return Outcome("typo")
            if _works_later(first, fault, later[number + 1 :]):
                return Outcome("expected")
            found_nothing = kind == "flag" and re.match(r"No \w+ found", call.event.output)
            if (score > 1 or kind != "program") and not found_nothing:
                return found
            weak = weak or found
        elif (
            remedies
            and not (edited and vague)
            and (not vague or _likeness(fault.step, step)[1] >= 0.8)
        ):
            found.remedies = remedies
            return found
        elif step.words == fault.step.words:
            return weak or Outcome("code_fix" if edited else "retry")
    return weak or outcome


def _works_later(first: Call, fault: Fault, later: list[Call]) -> bool:
    """The very flag or subcommand works after edits: the session was building it."""
    return fault.kind in ("flag", "subcommand") and any(
        call.edits > first.edits or any(programs.edits(s) for c in later[:number] for s in c.steps)
        for number, call in enumerate(later)
        if fault.culprit in call.event.text and call.status == "ok" and not call.faults
        if any(step.words == fault.step.words and step.cd == fault.step.cd for step in call.steps)
    )
