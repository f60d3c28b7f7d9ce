"""Rules for a command whose own words have changed."""

import re

from memkb.gate import jobs, particulars
from memkb.gate.faults import Fault
from memkb.gate.fix import Proof
from memkb.gate.jobs import Kinship
from memkb.gate.pair import Found, Pair, replacement, start
from memkb.gate.retries import CODE
from memkb.known_errors.patterns import INTRINSIC
from memkb.lesson.change import WITH_VALUE
from memkb.lesson.model import Change
from memkb.shell import programs, signature
from memkb.shell.risk import risk
from memkb.shell.signature import SCENERY
from memkb.shell.step import Step
from memkb.shell.words import holds

_POLICY = re.compile(r"(?i)\b(?:policy|protected|prohibits?|rule violations?)\b")
# Flags that change what is shown, or run less: success with them shows no fix.
_BESIDE_THE_POINT = re.compile(
    r"-v+|-[qkxn]|-j\d*|--(?:verbose|quiet|silent|debug|trace|stacktrace|info|no-color"
    r"|doc|lib|only|filter|grep|exclude|ignore|deselect|tests?|list|collect-only|no-run)(?:=.*)?"
)


def quoting(pair: Pair) -> Found:
    culprit, was, now = pair.fault.culprit, pair.was, pair.now
    if pair.fault.kind != "syntax" or culprit not in was.raw or culprit in now.raw:
        return None
    value = was.words[was.raw.index(culprit)].replace("\\", "").rpartition("=")[2]
    is_quoted = any(value in word for word in now.words[1:]) or culprit[0] in "-="
    return (Change(kind="quote"), Proof.STRONG) if is_quoted else None


def _with_values(step: Step, chosen: list[str]) -> str:
    """The flags among some words of a command, each with its value if that is chosen too and lasts."""
    passing = particulars.of(step)
    words = [
        word
        for before, word in zip(step.raw, step.raw[1:], strict=False)
        if word in chosen and not re.fullmatch(r"--|-\d+", word) and word not in passing
        if word[0] in "-+" or (before[0] == "-" and before in chosen)
    ]
    flags = [word.partition("=")[0] for word in words if word[0] in "-+"]
    if len(" ".join(words)) <= 40:
        return " ".join(words)
    are_telling = all(len(flag) > 2 for flag in flags)  # `-c` alone says nothing
    return " ".join(flags) if are_telling else ""


def _items(step: Step) -> list[str]:
    """Its words as typed, with a list taken apart."""
    is_list = re.compile(r"[\w.-]+(?:,[\w.-]+)+").fullmatch
    return [
        item for word in step.raw[1:] for item in (word.split(",") if is_list(word) else [word])
    ]


def _is_akin(fault: Fault, word: str, is_word: bool) -> bool:
    """Within a query, like names are common and mean other things, so one must hold the other."""
    return jobs.resembles(fault.culprit, word) if is_word else fault.culprit in word


def _takes_its_place(pair: Pair, flag: str) -> bool:
    """It has the value that the culprit had, or nothing else has changed."""
    was, now, culprit = pair.was.raw, pair.now.raw, pair.fault.culprit
    parts = [re.split("[ =]", " ".join(words)) for words in (was, now)]
    name = flag.partition("=")[0]
    if culprit not in parts[0] or name not in parts[1]:
        is_short = flag[1:2] != "-" and len(was) - len(now) in (0, 1)  # one of a cluster
        return is_short and programs.only_looks(pair.now)
    old_value = parts[0][parts[0].index(culprit) + 1 :][:1]
    new_value = parts[1][parts[1].index(name) + 1 :][:1]
    has_none = all(value[:1] in ("", "-") for value in old_value + new_value)
    flags = [{word for word in each if word.startswith("-")} for each in parts]
    # With no value to go by, any flag could follow, which is harmless only if the command just looks.
    has_its_value = old_value == new_value and not has_none and name not in ("-y", "--yes")
    is_same_call = programs.only_looks(pair.now) and (has_none or old_value == new_value)
    return (has_its_value or is_same_call) and flags[1] - flags[0] == {name}


def blamed_word(pair: Pair) -> Found:
    """The word that the error blames is gone, and another may stand in its place."""
    fault, was, now = pair.fault, pair.was, pair.now
    if not fault.culprit or fault.kind == "program" or was.program != now.program:
        return None
    if fault.kind == "syntax" or pair.retry.kinship != Kinship.SAME:
        return None
    if fault.kind == "subcommand" and pair.keeps_culprit and fault.culprit in was.words:
        before = now.raw[was.words.index(fault.culprit) : now.words.index(fault.culprit)]
        is_verb = before and all(word not in was.raw for word in before)
        new = " ".join([*before, fault.culprit])
        return replacement(fault.culprit, new, Proof.STRONG) if is_verb else None
    is_word = holds(_items(was), fault.culprit) or fault.culprit in was.words
    blamed = re.compile(rf"(?<![\w-]){re.escape(fault.culprit)}(?![\w-])")
    if pair.keeps_culprit or (not is_word and blamed.search(now.text)):
        return None
    old_words, new_words = _items(was), _items(now)
    if not is_word:  # it stands within a quoted text, such as a query
        old_words, new_words = (re.findall(r"\w+", step.text) for step in (was, now))
    added = [word for word in new_words if word not in old_words and not holds(old_words, word)]
    is_flag = fault.culprit.startswith("-")
    fitting = [word for word in added if word.startswith("-") == is_flag and word != "--"]
    alike = [word for word in fitting if _is_akin(fault, word.partition("=")[0], is_word)]
    in_its_place = [word for word in fitting if is_flag and _takes_its_place(pair, word)]
    if successor := alike[:1] or in_its_place[:1]:
        keeps_value = any(word.startswith(f"{fault.culprit}=") for word in was.raw)
        new = successor[0].partition("=")[0] if keeps_value else successor[0]
        return replacement(fault.culprit, new, Proof.STRONG)
    if fault.kind != "flag":
        return None
    value = was.raw[was.raw.index(fault.culprit) + 1 :][:1] if fault.culprit in was.raw else []
    drops_value = bool(is_flag and value and value[0][0] != "-" and value[0] not in now.raw)
    rest = [word for word in old_words if fault.culprit not in word and word not in value]
    keeps_the_rest = 2 * sum(word in new_words for word in rest) >= len(rest)
    proof = Proof.STRONG if keeps_the_rest else Proof.IF_AGREED
    return Change(kind="drop", old=fault.culprit + WITH_VALUE * drops_value), proof


def other_words(pair: Pair) -> Found:
    """No word is blamed outright, so the change must be of the right sort or answer the error."""
    fault, was, now = pair.fault, pair.was, pair.now
    if was.program != now.program or fault.kind in ("program", "dependency", "syntax", *CODE):
        return None
    if fault.kind == "usage" and fault.culprit:
        return None  # a value is blamed, and no like one has taken its place
    if pair.retry.kinship != Kinship.SAME or (programs.is_inline(now) and not pair.is_known):
        return None
    added = [word for word in now.raw[1:] if word not in was.raw and not holds(was.raw, word)]
    dropped = [word for word in was.raw[1:] if word not in now.raw]
    telling = [word for word in added if not _BESIDE_THE_POINT.fullmatch(word)]
    if fault.kind == "directory":  # the first flag says where the project is
        telling = telling[:2]
    new, old = _with_values(now, telling), _with_values(was, dropped)
    named = [word for word in dropped if len(word) > 2 and word.strip("'\"") in fault.line]
    answers = any(word[0] in "-+" and pair.error_names(word) for word in telling)
    if risk(was.text, now.text) and _POLICY.search(fault.call.output):
        return None  # it only gets round a rule
    keeps_job = all(word in now.words or word in named for word in was.operands)
    only_adds = not dropped and not risk(was.text, now.text) and pair.retry.is_near
    is_alike = jobs.likeness(was, now).within >= 0.5
    is_about_words = fault.kind in (*INTRINSIC, "directory") and is_alike
    is_named = any(word in old.split()[:2] for word in named) and len(old) > 2
    is_sure = is_about_words or is_named or (keeps_job and (answers or only_adds))
    proof = Proof.STRONG if is_sure and fault.kind != "transient" else Proof.IF_AGREED
    if not is_sure and not keeps_job:
        return None
    if fault.kind in ("flag", "subcommand") and pair.keeps_culprit:
        if "--" in now.words and "--" not in was.words:
            return replacement(fault.culprit, f"-- {fault.culprit}", Proof.STRONG)
        folder_flags = [set(step.words) & programs.FOLDER_FLAGS for step in (was, now)]
        if folder_flags[0] == folder_flags[1]:
            return None
    if new and old and " " not in old:
        return replacement(old, new, proof)
    if new:
        return Change(kind="add", new=new), proof
    if old:
        flag, _, value = old.partition(" ")
        return Change(kind="drop", old=flag + WITH_VALUE * (bool(value) and value[0] != "-")), proof
    is_lasting = not {*named, *added} & (particulars.of(was) | particulars.of(now))
    if len(named) == len(added) == 1 and is_lasting and jobs.resembles(named[0], added[0]):
        return replacement(
            named[0], added[0], Proof.STRONG if pair.is_known else Proof.IF_RECURRING
        )
    return None


def other_form(pair: Pair) -> Found:
    """Another program or subcommand does the job, or the command is written anew."""
    fault, was, now = pair.fault, pair.was, pair.now
    is_other = programs.tool(was) != programs.tool(now) or pair.retry.kinship != Kinship.SAME
    if not is_other:
        is_rewritten = fault.call.text != pair.retry.call.text and not pair.keeps_culprit
        may_be_rewritten = fault.pattern.advice or fault.kind in ("subcommand", "interactive")
        if not (may_be_rewritten and is_rewritten):
            return None
    elif not pair.is_known or (pair.retry.follows_edits and fault.kind not in INTRINSIC):
        return None
    elif fault.kind == "dependency" and programs.is_inline(was):
        return None  # another script, which need not do the same
    elif fault.kind == "flag" and was.program == now.program and fault.culprit not in now.words:
        return None  # another subcommand does another job, unless the flag belongs to it
    rest = now.operands[:1] if programs.script(now) else signature.subcommand(now)
    flags = [word for word in now.raw[1:2] if re.fullmatch(r"-\w{1,4}", word)]
    new = " ".join(
        [
            *start(now),
            *programs.chosen_folder(now),
            *(rest or (flags if fault.kind == "flag" else [])),
        ]
    )
    if not is_other and fault.kind == "interactive":
        new = pair.retry.step.whole.partition(now.text)[0] + new
    if fault.pattern.advice:  # the row gives the advice, so only the likeness matters
        is_alike = jobs.likeness(was, now).shared >= 0.6 or pair.retry.kinship == Kinship.KIN
        is_alike = is_alike or (
            fault.kind == "usage" and pair.retry.is_near and not programs.only_looks(now)
        )
        is_example = (is_alike or is_other) and fault.kind != "transient"
        return (Change(kind="tool", new=new), Proof.STRONG) if is_example else None
    if particulars.is_particular(new) or now.words[0] in SCENERY or was.text.startswith(new):
        return None
    return Change(kind="tool", new=new), Proof.STRONG
