"""How does a command that worked differ from the one that failed? The first rule that fits says."""

import difflib
import re
from collections.abc import Callable
from dataclasses import dataclass

from memkb.gate import jobs, particulars
from memkb.gate.faults import Fault
from memkb.gate.fix import Fix, Proof
from memkb.gate.jobs import Kinship
from memkb.gate.retries import CODE, Retry, is_advised
from memkb.known.patterns import INTRINSIC, SITUATIONAL
from memkb.lesson.action import locate
from memkb.lesson.change import WITH_VALUE
from memkb.lesson.model import Change
from memkb.shell import programs, signature
from memkb.shell.risk import risk
from memkb.shell.signature import SCENERY
from memkb.shell.step import Step
from memkb.shell.words import holds, is_absolute, program_name

# Flags that change what is shown, or run less: success with them shows no fix.
_BESIDE_THE_POINT = re.compile(
    r"-v+|-[qkxn]|-j\d*|--(?:verbose|quiet|silent|debug|trace|stacktrace|info|no-color"
    r"|doc|lib|only|filter|grep|exclude|ignore|deselect|tests?|list|collect-only|no-run)(?:=.*)?"
)
_VARIABLE = re.compile(r"\w+=")
_MAX_VARIABLES = 2  # with more, it is not known which of them helped
_MAX_CHARS = 100  # of the words that a change puts in
_Found = tuple[Change, Proof] | None


@dataclass(frozen=True)
class Pair:
    """A failed command and its retry."""

    fault: Fault
    retry: Retry

    @property
    def was(self) -> Step:
        assert self.fault.step
        return self.fault.step.layers[-1]

    @property
    def now(self) -> Step:
        return self.retry.step.layers[-1]

    @property
    def is_known(self) -> bool:
        """A pattern says what sort of failure it is, so any change of the right sort will do."""
        return self.fault.kind in (*INTRINSIC, *SITUATIONAL)

    @property
    def proof(self) -> Proof:
        return Proof.STRONG if self.is_known else Proof.IF_AGREED

    @property
    def keeps_culprit(self) -> bool:
        words = [item for word in self.now.words[1:] for item in (word, *word.split(","))]
        is_same = self.was.program == self.now.program
        return bool(self.fault.culprit) and is_same and holds(words, self.fault.culprit)

    def error_names(self, word: str) -> bool:
        call = self.fault.call
        said = jobs.terms(call.output.replace(call.text, "")) | jobs.terms(self.fault.line)
        return any(len(term) > 2 and term in said for term in jobs.terms(word.partition("=")[0]))


def _start(step: Step) -> list[str]:
    """How a program is started, variables and time limits aside: `uv run pytest`."""
    words = [word for word in step.prefix if not _VARIABLE.match(word) and not word[0].isdigit()]
    words = [word for word in words if word not in ("timeout", "time", "env")] + step.raw[:1]
    return [re.sub(r"^\S*[/\\](?=\.?v?env[/\\])", "", word) for word in words]


def _is_slip(wrong: str, right: str) -> bool:
    """One word only respells the other."""
    wrong, right = wrong.strip("-")[:60], right.strip("-")[:60]
    if wrong.rstrip("0123456789.") == right.rstrip("0123456789.") or programs.are_kin(wrong, right):
        return False
    slips = sum(part[0] != " " for part in difflib.ndiff(wrong, right))
    is_close = len(wrong) >= 4 and slips <= 2 and abs(len(wrong) - len(right)) <= 1
    return is_close or (len(wrong) > 1 and sorted(wrong) == sorted(right))


def _replacement(old: str, new: str, proof: Proof) -> _Found:
    is_slip = proof == Proof.STRONG and _is_slip(old, new)
    return Change(kind="replace", old=old, new=new), Proof.IF_RECURRING if is_slip else proof


def _lasts(words: str) -> bool:
    return len(words) <= _MAX_CHARS and not particulars.is_particular(words)


def _escalated(pair: Pair) -> _Found:
    if (
        pair.fault.call.is_elevated
        or not pair.retry.call.is_elevated
        or pair.fault.kind in INTRINSIC
    ):
        return None
    is_same = pair.retry.kinship == Kinship.SAME and not pair.retry.follows_edits
    return Change(kind="escalate"), Proof.STRONG if is_same else Proof.IF_AGREED


def _variable(pair: Pair) -> _Found:
    fault, was, now = pair.fault, pair.was, pair.now
    if _start(was) != _start(now) or fault.kind in ("flag", "syntax"):
        return None
    is_untouched = now.words == was.words and not pair.retry.follows_edits
    is_alike = jobs.likeness(was, now).shared >= 0.5 or fault.kind == "program"
    if not (is_untouched or (is_alike and pair.is_known and fault.kind != "usage")):
        return None
    added = [word for word in now.prefix if _VARIABLE.match(word) and word not in was.prefix]
    wanted = fault.groups.get("culprit", "") if fault.kind == "environment" else ""
    if wanted.isupper():  # the error says which variable it lacks
        added = [word for word in added if word.startswith(f"{wanted}=")]
    if not 0 < len(added) <= _MAX_VARIABLES:
        return None
    shown = [word if _lasts(word) else word.partition("=")[0] for word in added]
    return Change(kind="set", old=was.program, new=" ".join(shown)), Proof.STRONG


def _remedy(pair: Pair) -> _Found:
    fault, retry = pair.fault, pair.retry
    is_reworded = pair.now.words != pair.was.words or _start(pair.now) != _start(pair.was)
    if not retry.remedies or (fault.kind in INTRINSIC and is_reworded and not pair.keeps_culprit):
        return None
    if fault.kind == "directory" and _folder(pair):
        return None
    is_vague = fault.kind in ("unknown", "transient", "usage", *CODE)
    if is_vague and (retry.follows_edits or jobs.likeness(pair.was, pair.now).shared < 0.8):
        return None
    step = retry.remedies[-1][1]
    words = [word.replace("$REPO/", "") for word in step.prefix + step.raw]
    if step.program == "git" and step.operands[:1] == ["add"]:
        words = ["git", "add"]  # whichever files are new
    command = " ".join(words)
    is_lasting = not particulars.of(step) and not step.script and len(command) <= _MAX_CHARS
    if not (is_lasting or fault.pattern.advice):
        return None
    is_plain = len(retry.remedies) == 1 and retry.is_near and fault.kind in ("unknown", "usage")
    is_sure = not is_vague or is_advised(fault, step) or (is_plain and step.program != "git")
    return Change(kind="first", new=command), Proof.STRONG if is_sure else Proof.IF_AGREED


def _folder(pair: Pair) -> _Found:
    fault, retry = pair.fault, pair.retry
    before = locate(pair.was.cd, fault.call.cwd)
    after = locate(pair.now.cd, retry.call.cwd)
    if before.rpartition("/")[2] == after.rpartition("/")[2] or fault.kind in CODE:
        return None
    is_same = pair.now.words == pair.was.words and _start(pair.now) == _start(pair.was)
    if not (fault.kind == "directory" or is_same):
        return None
    if is_absolute(after) or after.startswith("..") or particulars.is_particular(f"{after}/"):
        return None
    if is_absolute(before) or pair.was.program == "git":  # it was simply not in this repository
        return None
    return Change(kind="move", new=after), pair.proof


def _quoting(pair: Pair) -> _Found:
    culprit, was, now = pair.fault.culprit, pair.was, pair.now
    if pair.fault.kind != "syntax" or culprit not in was.raw or culprit in now.raw:
        return None
    value = was.words[was.raw.index(culprit)].replace("\\", "").rpartition("=")[2]
    is_quoted = any(value in word for word in now.words[1:]) or culprit[0] in "-="
    return (Change(kind="quote"), Proof.STRONG) if is_quoted else None


def _wrapper(pair: Pair) -> _Found:
    """A missing program only wrapped the command, which runs without it."""
    culprit, was, now = pair.fault.culprit, pair.was, pair.now
    if pair.fault.kind != "program" or culprit not in was.prefix or culprit in now.prefix:
        return None
    dropped = [word for word in was.prefix[was.prefix.index(culprit) :] if word not in now.prefix]
    if "-m" in was.prefix or was.program != now.program or not set(_start(now)) <= set(_start(was)):
        return None
    has_value = len(dropped) == 2 and dropped[1][0].isdigit()  # as in `timeout 60`
    return Change(
        kind="drop", old=culprit + WITH_VALUE if has_value else " ".join(dropped)
    ), Proof.STRONG


def _imports_it_too(pair: Pair) -> bool:
    """Another inline script shows nothing, unless it needs what the first one lacked."""
    module = pair.fault.groups.get("culprit", "").partition(".")[0]
    return pair.fault.kind != "dependency" or module in pair.now.text or bool(pair.now.script)


def _launcher(pair: Pair) -> _Found:
    """The same program is started in another way, or its twin is: `python3`, `uv run pytest`."""
    fault, old, new = pair.fault, _start(pair.was), _start(pair.now)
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
    return _replacement(" ".join(old), " ".join(new), pair.proof)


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
    return (
        " ".join(flags) if all(len(flag) > 2 for flag in flags) else ""
    )  # `-c` alone says nothing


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


def _culprit(pair: Pair) -> _Found:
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
        return _replacement(fault.culprit, new, Proof.STRONG) if is_verb else None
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
        return _replacement(fault.culprit, new, Proof.STRONG)
    if fault.kind != "flag":
        return None
    value = was.raw[was.raw.index(fault.culprit) + 1 :][:1] if fault.culprit in was.raw else []
    drops_value = bool(is_flag and value and value[0][0] != "-" and value[0] not in now.raw)
    return Change(kind="drop", old=fault.culprit + WITH_VALUE * drops_value), Proof.STRONG


def _words(pair: Pair) -> _Found:
    """No word is blamed outright, so the change must be of the right sort or answer the error."""
    fault, was, now = pair.fault, pair.was, pair.now
    if was.program != now.program or fault.kind in ("program", "dependency", "syntax", *CODE):
        return None
    if pair.retry.kinship != Kinship.SAME or (programs.is_inline(now) and not pair.is_known):
        return None
    added = [word for word in now.raw[1:] if word not in was.raw and not holds(was.raw, word)]
    dropped = [word for word in was.raw[1:] if word not in now.raw]
    telling = [word for word in added if not _BESIDE_THE_POINT.fullmatch(word)]
    new, old = _with_values(now, telling), _with_values(was, dropped)
    named = [word for word in dropped if len(word) > 2 and word.strip("'\"") in fault.line]
    answers = any(word[0] in "-+" and pair.error_names(word) for word in telling)
    keeps_job = all(word in now.words or word in named for word in was.operands)
    only_adds = not dropped and not risk(was.text, now.text) and pair.retry.is_near
    is_about_words = (
        fault.kind in (*INTRINSIC, "directory") and jobs.likeness(was, now).within >= 0.5
    )
    is_named = any(word in old.split()[:2] for word in named) and len(old) > 2
    is_about_words = is_about_words and not (fault.kind == "usage" and fault.culprit)
    is_sure = is_about_words or is_named or (keeps_job and (answers or only_adds))
    proof = Proof.STRONG if is_sure and fault.kind != "transient" else Proof.IF_AGREED
    if not is_sure and not keeps_job:
        return None
    if fault.kind in ("flag", "subcommand") and pair.keeps_culprit:
        if "--" in now.words and "--" not in was.words:
            return _replacement(fault.culprit, f"-- {fault.culprit}", Proof.STRONG)
        folder_flags = [set(step.words) & programs.FOLDER_FLAGS for step in (was, now)]
        if folder_flags[0] == folder_flags[1]:
            return None
    if new and old and " " not in old:
        return _replacement(old, new, proof)
    if new:
        return Change(kind="add", new=new), proof
    if old:
        flag, _, value = old.partition(" ")
        return Change(kind="drop", old=flag + WITH_VALUE * (bool(value) and value[0] != "-")), proof
    is_lasting = not {*named, *added} & (particulars.of(was) | particulars.of(now))
    if len(named) == len(added) == 1 and is_lasting and jobs.resembles(named[0], added[0]):
        return _replacement(
            named[0], added[0], Proof.STRONG if pair.is_known else Proof.IF_RECURRING
        )
    return None


def _other_form(pair: Pair) -> _Found:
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
            *_start(now),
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


RULES: dict[str, Callable[[Pair], _Found]] = {
    "escalated": _escalated,
    "variable": _variable,
    "remedy": _remedy,
    "folder": _folder,
    "quoting": _quoting,
    "wrapper": _wrapper,
    "launcher": _launcher,
    "culprit": _culprit,
    "words": _words,
    "other-form": _other_form,
}


def fix_of(fault: Fault, retry: Retry) -> Fix | None:
    pair = Pair(fault, retry)
    for name, rule in RULES.items():
        if found := rule(pair):
            remedies = retry.remedies if name == "remedy" else []
            return Fix(name, *found, retry.call, retry.step, remedies, retry.attempts)
    return None
