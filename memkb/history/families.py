"""Group failures by their cause, as far as that can be told from the error and the call."""

import functools
import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from memkb.history.calls import Call
from memkb.history.excerpt import is_wrapper
from memkb.known_errors import patterns
from memkb.known_errors.kinds import INTRINSIC, SITUATIONAL, Kind
from memkb.lesson.action import SHELL, locate
from memkb.shell import programs, signature
from memkb.shell.words import is_absolute

# What stands before the message, such as `bash: line 3: git: `.
_SPEAKER = re.compile(r"(?i)^\W*(?:(?:[\w./()-]+(?:\[\w+\])?:(?:\w+:)*|line \d+:) )*")
# The same hook speaks for several tools, so its prefix is no part of the cause.
_HOOK = re.compile(r"^\w+:\w+ hook \w+: (?:\[.*?\]: )?")
_VARIABLE = re.compile(
    r"""(?<!\w)(?:'[^']*'|"[^"]*"|`[^`]*`|‘[^’]*’|“[^”]*”)"""  # quotations
    r"|\S*[/\\*]\S*|\S*\w\.[A-Za-z]{1,5}\b\S*"  # paths
    r"|(?<![A-Za-z\d])\w*\d[\w.:-]*"  # numbers and ids
)
_MISSING_PATH = re.compile(
    r"(?i)no such file|(?:file|path|directory) (?:does not exist|not found)|no files (?:found|matched)"
    r"|did not match any file|cannot find (?:the )?(?:path|file)"
)
# Linters and compilers number their rules, as in E501 and TS2304.
_RULE_CODE = re.compile(r"(?<= )[A-Z]{1,4}\d{3,4}(?=[/: ])")
_RUNS_GIT_HOOKS = re.compile(r"\bgit (?:-C \S+ )?(?:commit|push)\b")
_CHECKS_CODE = re.compile(r"(?i)(?:\b|py|vi)(?:tests?|jest|lint|tsc|typecheck|vet|clippy|mypy)\b")
_BETWEEN_WORDS = re.compile(r"""[\s'"`‘’:]+""")
_BARE_REFUSAL = re.compile(r"(?i)\b(?:denied|blocked)\b")
_NAMES_ITS_CAUSE = ("program", "flag", "subcommand", "dependency")
_TEMPLATE_WORDS = 10
_WORDS_OF_A_CAUSE = 3  # a shorter error does not say what went wrong
_WORDS_OF_A_REASON = 8  # a shorter refusal only says no
_ID_CHARS = 8
_IN_SUBFOLDER = "(in a subfolder)"
_Key = tuple[str, ...]


@dataclass(eq=False)
class Family:
    """Failures that seem to have one cause.

    `kind` is that of a known error, or `blocked`, `search`, `routine` or `silent`.
    """

    id: str
    kind: str
    is_vague: bool  # the same error has other causes, so only the call tells this one
    sightings: list[Call] = field(default_factory=list)


class _Known(NamedTuple):
    kind: Kind
    culprit: str


class _Class(NamedTuple):
    """What one failure's error says of its family."""

    kind: str
    key: _Key
    clues: Sequence[
        str
    ] = ()  # for a vague error, what in the call may tell its cause, the best first


def words_in(error: str) -> list[str]:
    """An error's words, without the quotes and colons around the names in it."""
    return [word for word in _BETWEEN_WORDS.split(error) if word]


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
def _known(line: str) -> _Known:
    errors = patterns.load().search(line)
    if not errors:
        return _Known("unknown", "")
    return _Known(errors[0].pattern.kind, errors[0].culprit)


def _is_routine(call: Call) -> bool:
    """Failing tests and compile errors are the work itself. A commit's hook is a rule to learn."""
    if call.tool != SHELL or _RUNS_GIT_HOOKS.search(call.text):
        return False
    if _known(call.error).kind in (*INTRINSIC, *SITUATIONAL):
        return False
    has_findings = any(_known(line).kind == "findings" for line in call.errors)
    return has_findings or _CHECKS_CODE.search(call.text) is not None


def _commands(call: Call) -> list[str]:
    """What a call does, by name: `git merge`, or a tool."""
    if call.tool != SHELL:
        return [call.tool]
    steps = [step.layers[-1] for step in call.action.steps]
    acting = [step for step in steps if not programs.only_looks(step)] or steps
    names = [" ".join([step.program, *signature.subcommand(step)]) for step in acting]
    return names or [""]


def _path_clues(path: str) -> list[str]:
    """The path itself, its name in any folder, and then each folder above it."""
    names = path.split("/")
    above = ["/".join(names[:depth]) + "/" for depth in range(len(names) - 1, 0, -1)]
    return [f"{path}/", f"/{names[-1]}", *above]


def _missing_path_clues(call: Call) -> list[str]:
    if call.paths:
        return _path_clues(call.paths[0])
    named = [word for word in words_in(call.error) if word in call.text]
    if not named:
        return _commands(call)
    like_paths = [word for word in named if "/" in word or "." in word]
    path = max(like_paths, key=len, default=named[-1])
    # Whatever the path, the cause is then most likely that the shell is still in another folder.
    if call.cwd != "." and not is_absolute(call.cwd) and not is_absolute(path):
        return [_IN_SUBFOLDER]
    return _path_clues(locate(path, call.cwd))


def _misses_another_path(call: Call) -> bool:
    """Is the missing path one that the tool needed for itself, and that the call never named?"""
    quoted = re.search(r"'(/[^']+)'", call.error)
    return bool(quoted and quoted[1].rpartition("/")[2] not in call.text)


def _by_words(call: Call, kind: str) -> _Class:
    words = template(call.error, call.text)
    length = len(words.split())
    if not call.error:
        kind = "silent"
    is_vague = length < _WORDS_OF_A_CAUSE or is_wrapper(call.error) or kind == "path"
    if call.outcome == "blocked":
        kind = "blocked"
        is_vague |= length < _WORDS_OF_A_REASON and _BARE_REFUSAL.search(words) is not None
    if is_vague:
        return _Class(kind, (words,), _commands(call))
    return _Class(kind, (words,))


def _classify(call: Call) -> _Class:
    kind, culprit = _known(call.error)
    if kind in _NAMES_ITS_CAUSE and culprit and call.outcome != "blocked":
        return _Class(kind, (kind, culprit))
    if _MISSING_PATH.search(call.error) and not _misses_another_path(call):
        found_nothing = call.outcome == "hidden" and call.tool != SHELL
        return _Class("search" if found_nothing else "path", ("path",), _missing_path_clues(call))
    # Of routine failures, only the very same one says anything.
    if _is_routine(call):
        if call.error and not is_wrapper(call.error):
            return _Class("routine", ("routine", signature.normalise(call.error)))
        return _Class("routine", ("routine", call.output))
    if code := _RULE_CODE.search(call.error):
        return _Class(kind, (code[0],))
    return _by_words(call, kind)


def _classes(calls: Sequence[Call]) -> dict[Call, _Class]:
    """The class of each failure. Many are the same, and are worked out once."""
    known: dict[tuple[str, ...], _Class] = {}
    found = {}
    for call in calls:
        if not call.has_failed:
            continue
        same = (call.outcome, call.tool, call.text, call.cwd, *call.errors)
        if same not in known:
            known[same] = _classify(call)
        found[call] = known[same]
    return found


def _shared_clues(
    classes: dict[Call, _Class], has_worked: Callable[[str], bool]
) -> dict[Call, str]:
    """For each failure with a vague error, the clue that the most sessions with that error share."""
    sessions = defaultdict(set)
    for call, each in classes.items():
        for clue in each.clues:
            sessions[each.key, clue].add(call.session)
    chosen = {}
    for call, each in classes.items():
        if not each.clues:
            continue
        best, *others = each.clues
        for clue in others:
            # What has also worked is not the cause.
            is_commoner = len(sessions[each.key, clue]) > len(sessions[each.key, best])
            if is_commoner and not has_worked(clue):
                best = clue
        chosen[call] = best
    return chosen


def group(calls: Sequence[Call]) -> dict[str, Family]:
    """The families of a history, by id. The same history gives the same ids, on any machine."""
    classes = _classes(calls)
    good_texts = "\n".join({call.text for call in calls if call.outcome == "good"})
    clues = _shared_clues(classes, functools.cache(good_texts.__contains__))
    families: dict[str, Family] = {}
    for call, each in classes.items():
        name = "\0".join([*each.key, clues.get(call, "")])
        family_id = hashlib.sha256(name.encode()).hexdigest()[:_ID_CHARS]
        if family_id not in families:
            families[family_id] = Family(family_id, each.kind, is_vague=call in clues)
        families[family_id].sightings.append(call)
    return families
