"""What makes two failures the same one. Hooks import this.

A signature is computed afresh and never stored in a lesson, so that its rules can improve.
"""

from __future__ import annotations

import re
from collections import namedtuple

from memkb.shell.words import flag_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.shell.step import Step

# The site runs `NOISE` and `BANNER` in a browser, so they must mean the same to JavaScript.
# Each pattern of noise comes with what replaces it, and they are applied in this order.
NOISE = (
    # Colours.
    (r"\x1b\[[0-?]*[ -/]*[@-~]", ""),
    # Quotes of every kind.
    (r"[‘’“”`\"]", "'"),
    # The shell's own prefix, such as `/bin/bash: line 3: `.
    (r"^[\s|>]*(?:(?:\S*/)?(?:ba|z|da)?sh|\(eval\))(?:: -c)?(?::\s?(?:line )?\d+)?:\s*", ""),
    # zsh names a missing program last, and bash names it first.
    (r"^command not found: (\S+)$", r"\1: command not found"),
    # The folder of the program that speaks, as in `/usr/bin/python: `.
    (r"^(?:\S*/)+([\w.-]+:)", r"\1"),
    # The name in `branch 'topic' has no upstream`.
    (r"\bbranch '?[\w./-]+'? (?=has|is)", "branch N "),
    # UUIDs, addresses and hashes.
    (r"\b[0-9a-fA-F]{8}-[0-9a-fA-F-]{27}|\b0x[0-9a-fA-F]+|\b(?=[a-f]*\d)[0-9a-f]{7,}\b", "N"),
    # Paths such as `C:\a`, `~/a`, `../a` and `src/a.py`, but no package such as `@scope/name`.
    (
        r"(?<![\w@./-])(?:[A-Za-z]:[\\/]|~?/|\.\.?/|[\w.-]+/(?=[\w./-]*\.\w{1,4}\b(?!/)))[^\s:',)]+",
        "P",
    ),
    # Numbers, dates, durations and sizes.
    (r"(?<![\w-])\d[\d.:TZ_+-]*(?:m?s|[kKMG]i?B)?\b", "N"),
)
# A line that says only that something failed: `FAILURE: Build failed`, `rake aborted!`.
BANNER = (
    r"(?i)\W*(?:(?:error|failure)\W+)?(?:(?:build|command|task) fail(?:ed|ure).{0,25}|\w+ aborted!)"
)
# A line that starts as an error does: `error:`, `npm error`, `TypeError:`, `fatal:`.
_ANNOUNCED = r"(?i)\W*(?:\S+ )?(?:[\w:]*error|fatal)\b"
# A line that holds one of these, in lower case, sounds wrong.
CUES = (
    *("error", "not ", "no ", "unknown", "invalid", "illegal", "unrecogni", "unexpected", "denied"),
    *("fail", "fatal", "cannot", "can't", "missing", "unable", "refus", "requir", "must ", "usage"),
    *("unsupported", "already", "abort", "exceed", "too ", "n't ", "none ", "bad ", "err!"),
    "exception",
)
# Commands that set the scene or shape the output, and so are never the point of a line.
SCENERY = frozenset(
    "cd pushd popd echo printf export set true false : pwd sleep tee head tail wc sort uniq "
    "source . test [ exit local yes Write-Host Write-Output Select-Object Set-Location".split()
)
_WITHOUT_SUBCOMMANDS = frozenset(
    "cat ls grep egrep rg ag fd find tree rm cp mv mkdir rmdir touch chmod stat kill pkill curl wget".split()
)
# After one of these comes what to act on; after a noun such as `pr` or `stash`, another subcommand.
_VERBS = frozenset(
    "add apply blame branch build checkout clone commit create delete deploy describe diff down "
    "exec fetch get grep init install list log logs merge pull push rebase remove reset restore "
    "rm search show start status stop switch tag test top uninstall up update upgrade view".split()
)
_SUBCOMMAND = r"[a-z][a-z:_-]{1,24}"
_VERB_REACH = 5  # arguments among which a verb is sought, when flags come first
_MAX_LINE_CHARS = 400
_MAX_LINES = 200
_MIN_OPERAND_CHARS = 4  # a shorter one may be in an error by chance


class Signature(namedtuple("Signature", "program subcommand error")):
    """A failure's program, its subcommand, and its normalised error line."""

    program: str
    subcommand: str
    error: str


def normalise(line: str) -> str:
    """An error line without its colours, shell prefix, paths, ids, times and numbers."""
    line = line.strip()[:_MAX_LINE_CHARS]
    for pattern, replacement in NOISE:
        line = re.sub(pattern, replacement, line)
    return " ".join(line.split())


def sounds_wrong(line: str) -> bool:
    # Ingest asks this of many lines, and `map` is quicker than a generator.
    return any(map(line.lower().__contains__, CUES))


def error_line(error: str) -> str:
    """The line of an error text that says what went wrong, past any banner that only says that."""
    lines = [line for line in error.split("\n", _MAX_LINES)[:_MAX_LINES] if line.strip()]
    if not lines:
        return ""
    if lines[0].startswith("Traceback"):
        return lines[-1]
    if cause := _gradle_cause(lines):
        return cause
    telling = [line for line in lines if not re.fullmatch(BANNER, line.strip())]
    return _most_telling(telling or lines)


def _gradle_cause(lines: list[str]) -> str:
    """What Gradle says under "What went wrong": the detail marked with `>`, or the first line."""
    for at, line in enumerate(lines[:-1]):
        if "What went wrong" in line:
            said = lines[at + 1 : at + 4]
            for detail in said:
                if detail.startswith("> "):
                    return detail
            return said[0]
    return ""


def _most_telling(lines: list[str]) -> str:
    for line in lines:
        if re.match(_ANNOUNCED, line):
            return line
    for line in lines:
        if sounds_wrong(line):
            return line
    return lines[0]


def subcommand(step: Step) -> list[str]:
    """The plain words that choose a part of the program: `pr diff` in `gh pr diff 12 --stat`."""
    is_cmdlet = step.program[:1].isupper()
    if is_cmdlet or step.words[0] in SCENERY or step.program in _WITHOUT_SUBCOMMANDS:
        return []
    found: list[str] = []
    for word in _past_leading_flags(step.words[1:])[:2]:
        # A second word such as `my-web-app` names what the first acts on.
        is_a_name = found and word.count("-") > 1
        if is_a_name or not re.fullmatch(_SUBCOMMAND, word):
            break
        found.append(word)
        if word in _VERBS:
            break
    return found


def _past_leading_flags(arguments: list[str]) -> list[str]:
    """The arguments from the subcommand on, if it can be told from the values of flags before it."""
    if not arguments or arguments[0][:1] not in ("-", "+"):
        return arguments
    for at, word in enumerate(arguments[:_VERB_REACH]):
        if word in _VERBS or word == "run":
            return arguments[at:]
    if arguments[0] in ("-C", "--prefix", "--cwd"):
        return arguments[2:]
    return arguments


def blame(steps: list[Step], error: str) -> Step | None:
    """The step that an error is most likely about: the one whose words it repeats."""
    said: set[str] = set()
    for word in re.findall(r"[\w.+@-]*[\w+]", error):
        # An error may name a flag without its dashes: `invalid option -- P`.
        said.update((word, f"--{word}"))
        if len(word) == 1:
            said.add(f"-{word}")

    def claim(step: Step) -> tuple[int, bool]:
        is_the_point = step.words[0] not in SCENERY
        return _mentions(step, error, said), is_the_point

    return max(steps, key=claim, default=None)


def _mentions(step: Step, error: str, said: set[str]) -> int:
    """How many of a step's flags and operands an error repeats. Its program counts twice."""
    count = 0
    if any(layer.program in said for layer in step.layers):
        count += 2
    for word in step.words[1:]:
        if word.startswith("-") and flag_name(word) in said:
            count += 1
    for word in step.operands:
        if len(word) >= _MIN_OPERAND_CHARS and word in error:
            count += 1
    return count


def signature(failed: str, error: str) -> Signature:
    """The signature of a failed command line and its error text."""
    from memkb.shell import parse

    line = error_line(error)
    plain = normalise(line)
    blamed = blame(parse.split(failed), line)
    if blamed is None:
        return Signature("", "", plain)
    step = blamed.layers[-1]
    verbs = subcommand(step)
    # A program that is not there fails alike with every subcommand.
    is_absent = "not found" in plain and plain.startswith(step.program + ":")
    if is_absent or not verbs:
        return Signature(step.program, "", plain)
    return Signature(step.program, verbs[0], plain)
