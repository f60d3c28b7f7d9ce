"""Group failures by their cause, as far as that can be told from the error and the call."""

import functools
import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from memkb.history.calls import Call
from memkb.history.excerpt import is_wrapper
from memkb.known_errors import patterns
from memkb.lesson.action import SHELL, locate
from memkb.shell import programs, signature
from memkb.shell.words import is_absolute

_SPEAKER = re.compile(r"(?i)^\W*(?:(?:[\w./()-]+(?:\[\w+\])?:(?:\w+:)*|line \d+:) )*")
_HOOK = re.compile(r"^\w+:\w+ hook \w+: (?:\[.*?\]: )?")  # the same hook speaks for several tools
_VARIABLE = re.compile(
    r"""(?<!\w)(?:'[^']*'|"[^"]*"|`[^`]*`|‘[^’]*’|“[^”]*”)"""  # quotations
    r"|\S*[/\\*]\S*|\S*\w\.[A-Za-z]{1,5}\b\S*"  # paths
    r"|(?<![A-Za-z\d])\w*\d[\w.:-]*"  # numbers and ids
)
_MISSING_PATH = re.compile(
    r"(?i)no such file|(?:file|path|directory) (?:does not exist|not found)|no files (?:found|matched)"
    r"|did not match any file|cannot find (?:the )?(?:path|file)"
)
_RULE_CODE = re.compile(
    r"(?<= )[A-Z]{1,4}\d{3,4}(?=[/: ])"
)  # as linters and compilers number their rules
_BARE_REFUSAL = re.compile(r"(?i)\b(?:denied|blocked)\b")
_NAMES_ITS_CAUSE = ("program", "flag", "subcommand", "dependency")
_TEMPLATE_WORDS = 10
_IN_SUBFOLDER = "(in a subfolder)"
_Key = tuple[str, ...]


@dataclass(eq=False)
class Family:
    """`kind` is that of a known error, `blocked`, `path`, `search`, `routine`, `silent` or `unknown`."""

    id: str
    kind: str
    is_vague: bool  # the same error has other causes, so only the call tells this one
    sightings: list[Call] = field(default_factory=list)


def fixed_parts(line: str) -> list[str]:
    """The stretches of an error line that are the same whenever that error comes."""
    return [part.strip() for part in _VARIABLE.split(line)]


def template(line: str, call: str) -> str:
    """An error less its speaker, quotations, paths, numbers, and the call's own words at its end."""
    message = _SPEAKER.sub("", _HOOK.sub("", line)) or line
    said, colon, subject = message.rpartition(": ")
    if colon and subject in call:
        message = said
    words = re.findall(r"[^\W\d][\w'-]*", _VARIABLE.sub(" ", message).lower())
    return " ".join(words[:_TEMPLATE_WORDS])


@functools.lru_cache(4096)
def _known(line: str) -> tuple[str, str]:
    """The kind of a well-known error, and the word that it blames."""
    hits = patterns.load().search(line)
    return (hits[0].pattern.kind, hits[0].culprit) if hits else ("unknown", "")


def _is_routine(call: Call) -> bool:
    """Failing tests and compile errors are the work itself. A commit's hook is a rule to learn."""
    if call.tool != SHELL or re.search(r"\bgit (?:-C \S+ )?(?:commit|push)\b", call.text):
        return False
    kind = _known(call.error)[0]
    if kind in (*patterns.INTRINSIC, *patterns.SITUATIONAL):
        return False
    if kind == "findings" or any(_known(line)[0] == "findings" for line in call.errors):
        return True
    return bool(
        re.search(
            r"(?i)(?:\b|py|vi)(?:tests?|jest|lint|tsc|typecheck|vet|clippy|mypy)\b", call.text
        )
    )


def _commands(call: Call) -> list[str]:
    """What a call does, by name: `git merge`, or a tool."""
    if call.tool != SHELL:
        return [call.tool]
    steps = [step.layers[-1] for step in call.action.steps]
    acting = [step for step in steps if not programs.only_looks(step)] or steps
    names = [" ".join([step.program, *signature.subcommand(step)]) for step in acting]
    return names or [""]


def _missing_paths(call: Call) -> list[str]:
    """The path that was not there, its name in any folder, and then each folder above it."""
    named = [
        word for word in re.split(r"""[\s'"`‘’:]+""", call.error) if word and word in call.text
    ]
    spelled = [word for word in named if "/" in word or "." in word] or named[-1:]
    if not (call.paths or spelled):
        return _commands(call)
    path = call.paths[0] if call.paths else max(spelled, key=len)
    if not call.paths:
        if not is_absolute(path) and call.cwd != "." and not is_absolute(call.cwd):
            return [_IN_SUBFOLDER]
        path = locate(path, call.cwd)
    names = path.split("/")
    folders = ["/".join(names[:depth]) + "/" for depth in range(len(names), 0, -1)]
    return [folders[0], f"/{names[-1]}", *folders[1:]]


def _misses_another_path(call: Call) -> bool:
    """One that the tool needed for itself, and that the call never named."""
    quoted = re.search(r"'(/[^']+)'", call.error)
    return bool(quoted and quoted[1].rpartition("/")[2] not in call.text)


def _classify(call: Call) -> tuple[str, _Key, list[str]]:
    """Its kind and its key; and for a vague error, what in the call may tell its cause."""
    kind, culprit = _known(call.error)
    if kind in _NAMES_ITS_CAUSE and culprit and call.outcome != "blocked":
        return kind, (kind, culprit), []
    if _MISSING_PATH.search(call.error) and not _misses_another_path(call):
        kind = "search" if call.outcome == "hidden" and call.tool != SHELL else "path"
        return kind, ("path",), _missing_paths(call)
    if _is_routine(call):  # only the very same error says anything
        is_telling = call.error and not is_wrapper(call.error)
        return (
            "routine",
            ("routine", signature.normalise(call.error) if is_telling else call.output),
            [],
        )
    if code := _RULE_CODE.search(call.error):
        return kind, (code[0],), []
    words = template(call.error, call.text)
    length = len(words.split())
    is_blocked = call.outcome == "blocked"
    kind = kind if call.error else "silent"
    is_vague = (
        length < 3
        or is_wrapper(call.error)
        or kind == "path"
        or (is_blocked and length < 8 and _BARE_REFUSAL.search(words))
    )
    return "blocked" if is_blocked else kind, (words,), _commands(call) if is_vague else []


def _tell_apart(choices: dict[Call, list[str]], is_real: Callable[[str], bool]) -> dict[Call, str]:
    """Of what may tell each sighting's cause, that which the most sessions share."""
    sessions = defaultdict(set)
    for call, names in choices.items():
        for name in names:
            sessions[name].add(call.session)
    chosen = {}
    for call, (best, *others) in choices.items():
        for name in others:
            if len(sessions[name]) > len(sessions[best]) and not is_real(name):
                best = name
        chosen[call] = best
    return chosen


def group(calls: Sequence[Call]) -> dict[str, Family]:
    """By id. The same history gives the same ids, on any machine."""
    classes: dict[tuple[str, ...], tuple[str, _Key, list[str]]] = {}
    classified = {}
    vague: dict[_Key, dict[Call, list[str]]] = defaultdict(dict)
    for call in (call for call in calls if call.has_failed):
        same = (call.outcome, call.tool, call.text, call.cwd, *call.errors)
        if same not in classes:
            classes[same] = _classify(call)
        _, key, choices = classified[call] = classes[same]
        if choices:
            vague[key][call] = choices
    worked = "\n".join({call.text for call in calls if call.outcome == "good"})
    is_real = functools.cache(worked.__contains__)  # what has worked is not the cause
    told = {
        call: name
        for choices in vague.values()
        for call, name in _tell_apart(choices, is_real).items()
    }
    families: dict[str, Family] = {}
    for call, (kind, key, _) in classified.items():
        family_id = hashlib.sha256("\0".join([*key, told.get(call, "")]).encode()).hexdigest()[:8]
        family = families.setdefault(family_id, Family(family_id, kind, call in told))
        family.sightings.append(call)
    return families
