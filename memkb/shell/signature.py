"""What makes two failures the same one. Computed afresh, never stored, so that it can improve."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.shell.step import Step

NOISE = (
    (r"\x1b\[[0-?]*[ -/]*[@-~]", ""),
    (r"[‘’“”`\"]", "'"),
    (r"^[\s|>]*(?:(?:\S*/)?(?:ba|z|da)?sh|\(eval\))(?:: -c)?(?::\s?(?:line )?\d+)?:\s*", ""),
    (r"^command not found: (\S+)$", r"\1: command not found"),
    (r"^(?:\S*/)+([\w.-]+:)", r"\1"),
    (r"\bbranch '?[\w./-]+'? (?=has|is)", "branch N "),
    (r"\b[0-9a-fA-F]{8}-[0-9a-fA-F-]{27}|\b0x[0-9a-fA-F]+|\b(?=[a-f]*\d)[0-9a-f]{7,}\b", "N"),
    (
        r"(?<![\w@./-])(?:[A-Za-z]:[\\/]|~?/|\.\.?/|[\w.-]+/(?=[\w./-]*\.\w{1,4}\b(?!/)))[^\s:',)]+",
        "P",
    ),
    (r"(?<![\w-])\d[\d.:TZ_+-]*(?:m?s|[kKMG]i?B)?\b", "N"),
)
BANNER = (
    r"(?i)\W*(?:(?:error|failure)\W+)?(?:(?:build|command|task) fail(?:ed|ure).{0,25}|\w+ aborted!)"
)
CUES = (
    *("error", "not ", "no ", "unknown", "invalid", "illegal", "unrecogni", "unexpected", "denied"),
    *("fail", "fatal", "cannot", "can't", "missing", "unable", "refus", "requir", "must ", "usage"),
    *(
        "unsupported",
        "already",
        "abort",
        "exceed",
        "too ",
        "n't ",
        "none ",
        "bad ",
        "err!",
        "exception",
    ),
)
# Commands that set the scene or shape the output: never the point of a line.
SCENERY = frozenset(
    "cd pushd popd echo printf export set true false : pwd sleep tee head tail wc sort uniq "
    "source . test [ exit local yes Write-Host Write-Output Select-Object Set-Location".split()
)


# Programs that have no subcommands. Nor has a cmdlet.
_TAKES_OPERANDS = frozenset(
    "cat ls grep egrep rg ag fd find tree rm cp mv mkdir rmdir touch chmod stat kill pkill curl wget".split()
)
# After one of these comes what to act on; after a noun such as `pr` or `stash`, another subcommand.
_VERBS = frozenset(
    "add apply blame branch build checkout clone commit create delete deploy describe diff down "
    "exec fetch get grep init install list log logs merge pull push rebase remove reset restore "
    "rm search show start status stop switch tag test top uninstall up update upgrade view".split()
)


def normalise(line: str) -> str:
    """An error line without its colours, shell prefix, paths, ids, times and numbers."""
    line = line.strip()[:400]
    for pattern, replacement in NOISE:
        line = re.sub(pattern, replacement, line)
    return " ".join(line.split())


def sounds_wrong(line: str) -> bool:
    return any(map(line.lower().__contains__, CUES))


def error_line(error: str) -> str:
    """The line of an error text that says what went wrong, past any banner that only says that."""
    lines = [line for line in error.split("\n", 200)[:200] if line.strip()] or [""]
    if lines[0].startswith("Traceback"):
        return lines[-1]
    cause = next((n + 1 for n, line in enumerate(lines[:-1]) if "What went wrong" in line), None)
    if cause:
        return next(
            (line for line in lines[cause : cause + 3] if line.startswith("> ")), lines[cause]
        )
    lines = [line for line in lines if not re.fullmatch(BANNER, line.strip())] or lines
    announced = (
        line for line in lines if re.match(r"(?i)\W*(?:\S+ )?(?:[\w:]*error|fatal)\b", line)
    )
    return next(announced, None) or next(filter(sounds_wrong, lines), lines[0])


def subcommand(step: Step) -> list[str]:
    """The plain words that choose a part of the program: `pr diff` in `gh pr diff 12 --stat`."""
    if step.words[0] in SCENERY or step.program in _TAKES_OPERANDS or step.program[:1].isupper():
        return []
    words, found = step.words[1:], list[str]()
    if words and words[0][:1] in ("-", "+"):  # flags and their values may come first
        start = (n for n, word in enumerate(words[:5]) if word in _VERBS or word == "run")
        words = words[next(start, 2 if words[0] in ("-C", "--prefix", "--cwd") else 0) :]
    for word in words[:2]:
        is_a_name = found and word.count("-") > 1  # of what a subcommand acts on
        if is_a_name or not re.fullmatch(r"[a-z][a-z:_-]{1,24}", word):
            break
        found.append(word)
        if word in _VERBS:
            break
    return found


def blame(steps: list[Step], error: str) -> Step | None:
    """The step that an error is most likely about: the one whose words it repeats."""
    said = set(re.findall(r"[\w.+@-]*[\w+]", error))
    said |= {f"-{word}" for word in said if len(word) == 1} | {f"--{word}" for word in said}

    def claim(step: Step) -> tuple[int, bool]:
        flags = sum(w.partition("=")[0] in said for w in step.words[1:] if w.startswith("-"))
        named = any(layer.program in said for layer in step.layers)
        operands = sum(len(word) > 3 and word in error for word in step.operands)
        return 2 * named + flags + operands, step.words[0] not in SCENERY

    return max(steps, key=claim, default=None)


def signature(failed: str, error: str) -> tuple[str, str, str]:
    """Program, subcommand and normalised error."""
    from memkb.shell import parse

    step = blame(parse.split(failed), error_line(error))
    line = normalise(error_line(error))
    if step is None:
        return "", "", line
    step = step.layers[-1]
    absent = "not found" in line and line.startswith(step.program + ":")
    return step.program, "" if absent else " ".join(subcommand(step)[:1]), line
