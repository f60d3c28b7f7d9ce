"""Which lines of an output tell of a failure, whatever the exit status said. Hooks import this.

A hook tries error patterns on just these lines of a call that did not fail. The history keeps all of
them but the `hidden_errors`, so a backtest sees nearly what a hook will see.
"""

import re

from memkb.lesson.action import SHELL, Action, kind_of
from memkb.shell.signature import CUES, sounds_wrong
from memkb.shell.words import rough_words

_CUES = (*CUES, "err_", "blocked")
_SHORT = 400  # characters of an output that is a message, as against data
_PRINTS_FILES = re.compile(
    r"(?:;|&|\n|\(|\|\|)\s*(?:\w+ )?"
    r"(?:cat|bat|sed|head|tail|nl|awk|e?grep|rg|jq|yq|diff|type|Get-Content"
    r"|Select-String|git (?:-C \S+ )?(?:show|diff|log|grep|blame)|gh (?:pr|issue|run) (?:diff|view))\s"
    r"(?!<<|>|-i\b(?<=sed -i))"
)
_SHELL = r"(?:\(eval\)|-?(?:/[\w/]*/)?(?:ba|z|da)?sh(?:\.exe)?):(?:\w+:)?(?: ?(?:line )?\d+:)? "
_SPOKEN = re.compile(rf"\n(?:{_SHELL}|([A-Za-z][\w-]{{1,19}}) ?: )[^\n]*")
ANNOUNCED = re.compile(
    r"^[\s✗✖×]{0,2}(?:(?i:error|fatal|usage)(?:\[\w+\])?:|[\w.]*(?:Error|Exception):|npm (?:ERR!|error) "
    r"|ERR_[A-Z_]+|(?i:unknown|unrecognized|invalid) (?:flag|option|command|shorthand))"
    r"|: (?:fatal )?error(?: [A-Z]+\d+)? ?:| is not recognized as "
)
_REFUSES = re.compile(
    r"(?i)\b(?:does not|do not exist|cannot|can't|could not|unable to|not found|not allowed|no such|blocked|denied"
    r"|must be|failed to|invalid)\b|\"success\": ?false"
)
_SEARCHED = 6000  # characters
_RUNS_COMMANDS = re.compile(r"(?i)(?:^|_)(?:exec|execute|shell|terminal|command)$")
_NOTHING_FOUND = re.compile(r"No files (?:found|matched)")
_ASKS_FOR_HELP = re.compile(r"(?: --help| -h| help)\b")


def prints_files(line: str) -> bool:
    """Is part of its output other people's text, in which an error may only be quoted?"""
    return _PRINTS_FILES.search("\n" + line) is not None


def spoken_errors(line: str, output: str) -> list[str]:
    """What the shell, or a program of the line, complained of under its own name."""
    found = []
    for said in _SPOKEN.finditer("\n" + output):
        speaker, text = said[1], said[0].strip()
        if "warning" in text:
            continue
        is_complaint = sounds_wrong(text) or text.endswith("?")  # nobody is there to answer
        if (
            not speaker
            or speaker == "fatal"
            or (speaker in line and is_complaint and speaker in rough_words(line))
        ):
            found.append(text)
    return found


def complaining_lines(text: str) -> list[str]:
    """The lines that sound wrong, in order. Few do, so the cues are sought and not the lines."""
    lower = text.encode("ascii", "replace").decode().lower()  # keeps every offset
    lines = {}
    for cue in filter(lower.__contains__, _CUES):
        at = lower.find(cue)
        while at >= 0:
            start, end = lower.rfind("\n", 0, at) + 1, lower.find("\n", at)
            lines[start] = text[start : end if end >= 0 else None].strip()
            at = lower.find(cue, end) if end >= 0 else -1
    return [lines[start] for start in sorted(lines)]


def _edges(line: str, output: str) -> str:
    """The first line of a long output, and the last few if the command may have hidden its status."""
    if len(output) <= _SHORT:
        return output
    first = output[:_SHORT].partition("\n")[0]
    if "|" in line or ";" in line or "\n" in line:
        return first + "\n" + output[-_SHORT:].partition("\n")[2]
    return first


def ends_if_hidden(line: str, output: str) -> str:
    """The start and the end of an output whose command may have hidden its status."""
    if not ("|" in line or ";" in line or "\n" in line) or _ASKS_FOR_HELP.search(line):
        return ""
    return output if len(output) <= 2 * _SHORT else f"{output[:_SHORT]}\n{output[-_SHORT:]}"


def hidden_errors(action: Action, output: str) -> list[str]:
    """Every complaint of commands whose status is hidden: by a pipe, or by a tool that ran them."""
    if action.tool != SHELL:
        lines = output[-_SEARCHED:].replace("\\n", "\n")  # its reply may be JSON
        return complaining_lines(lines) if _RUNS_COMMANDS.search(action.tool) else []
    is_hidden = "|" in action.text and not prints_files(action.text)
    return complaining_lines(output[-_SEARCHED:]) if is_hidden else []


def _of_command(line: str, output: str) -> tuple[list[str], list[str]]:
    sure = spoken_errors(line, output) if ": " in output else []
    lines = complaining_lines(_edges(line, output))
    if not lines or _ASKS_FOR_HELP.search(line):
        return sure, []
    if prints_files(line):
        return sure, [text for text in lines if ANNOUNCED.search(text) and text not in sure]
    is_message = len(output) <= _SHORT and output.count("\n") < 3
    suspect: list[str] = []
    for text in lines:
        if text in sure or text in line:  # the second is what the command echoed
            continue
        is_sure = ANNOUNCED.search(text) or (is_message and _REFUSES.search(text))
        (sure if is_sure else suspect).append(text)
    return sure, suspect


def _of_tool(kind: str, arguments: str, output: str) -> tuple[list[str], list[str]]:
    """Its client may record no status. Only a short reply can tell."""
    if kind in ("read", "search"):
        return [output[:100]] if _NOTHING_FOUND.match(output) else [], []
    is_prose = output[:1] not in "{["
    if len(output) > _SHORT or (is_prose and output.strip().count("\n") > 1):
        return [], []
    reply = " ".join(output.split())
    blames_parameter = is_prose and any(
        name in reply for name in re.findall(r'"([a-z]+_[a-z_]+)":', arguments)
    )
    if blames_parameter or ANNOUNCED.search(reply) or (_REFUSES.search(reply) and not kind):
        return [reply], []
    return [], [reply] if sounds_wrong(reply) and not kind else []


def diagnose(action: Action, output: str) -> tuple[list[str], list[str]]:
    """For a call that did not exit with an error: its sure errors, and its other suspect lines."""
    if action.tool == SHELL:
        return _of_command(action.text, output)
    return _of_tool(kind_of(action.tool), action.text, output)
