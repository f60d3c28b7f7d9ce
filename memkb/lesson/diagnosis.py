"""Which lines of an output tell of a failure, whatever the exit status said. Hooks import this.

A hook tries error patterns on just these lines of a call that did not fail. The history keeps all of
them but the `hidden_errors`, so a backtest sees nearly what a hook will see.
"""

import re
from collections import namedtuple

from memkb.lesson.action import SHELL, Action, kind_of
from memkb.shell.output import has_several_commands
from memkb.shell.signature import CUES, sounds_wrong
from memkb.shell.words import rough_words

_CUES = (*CUES, "err_", "blocked")
_MESSAGE_CHARS = 400  # a longer output is data, and no message
_SEARCHED_CHARS = 6000  # at the end of an output, for hidden errors
_NOTHING_FOUND_CHARS = 100

_PRINTS_FILES = re.compile(
    r"(?:;|&|\n|\(|\|\|)\s*(?:\w+ )?"  # the start of a command that no pipe feeds, and any wrapper
    r"(?:cat|bat|sed|head|tail|nl|awk|e?grep|rg|jq|yq|diff|type|Get-Content|Select-String"
    r"|git (?:-C \S+ )?(?:show|diff|log|grep|blame)|gh (?:pr|issue|run) (?:diff|view))\s"
    r"(?!<<|>|-i\b(?<=sed -i))"  # unless it writes: `cat <<EOF`, `cat > file` or `sed -i`
)
# How a shell starts its own errors: `/bin/bash: line 3: `, `zsh:cd:1: ` or `(eval):1: `.
_SHELL = r"(?:\(eval\)|-?(?:/[\w/]*/)?(?:ba|z|da)?sh(?:\.exe)?):(?:\w+:)?(?: ?(?:line )?\d+:)? "
_SPOKEN = re.compile(rf"\n(?:{_SHELL}|(?P<speaker>[A-Za-z][\w-]{{1,19}}) ?: )[^\n]*")
# A line that declares itself an error.
ANNOUNCED = re.compile(
    r"^[\s✗✖×]{0,2}(?:"
    r"(?i:error|fatal|usage)(?:\[\w+\])?:"  # error[E0425]:
    r"|[\w.]*(?:Error|Exception):"  # json.JSONDecodeError:
    r"|npm (?:ERR!|error) |ERR_[A-Z_]+"
    r"|(?i:unknown|unrecognized|invalid) (?:flag|option|command|shorthand))"
    r"|: (?:fatal )?error(?: [A-Z]+\d+)? ?:"  # app.ts(3,1): error TS2304:
    r"| is not recognized as "
)
_REFUSES = re.compile(
    r"(?i)\b(?:does not|do not exist|cannot|can't|could not|unable to|not found|not allowed"
    r"|no such|blocked|denied|must be|failed to|invalid)\b"
    r"|\"success\": ?false"
)
_RUNS_COMMANDS = re.compile(r"(?i)(?:^|_)(?:exec|execute|shell|terminal|command)$")
_NOTHING_FOUND = re.compile(r"No files (?:found|matched)")
_ASKS_FOR_HELP = re.compile(r"(?: --help| -h| help)\b")
# Only a name with an underscore is unlike any word of prose.
_PARAMETER = r'"([a-z]+_[a-z_]+)":'


class Diagnosis(namedtuple("Diagnosis", "sure suspect")):
    """The lines of an output that are surely errors, and the others that sound wrong."""

    sure: list[str]
    suspect: list[str]


def prints_files(line: str) -> bool:
    """Is part of its output other people's text, in which an error may only be quoted?"""
    return _PRINTS_FILES.search("\n" + line) is not None


def spoken_errors(line: str, output: str) -> list[str]:
    """What the shell, or a program of the line, complained of under its own name."""
    found = []
    for said in _SPOKEN.finditer("\n" + output):
        text = said[0].strip()
        if "warning" not in text and _is_spoken_error(text, said["speaker"], line):
            found.append(text)
    return found


def _is_spoken_error(text: str, speaker: str | None, line: str) -> bool:
    """`speaker` is the word before the text's colon, or None for the shell."""
    if speaker is None or speaker == "fatal":
        return True
    if speaker not in line:
        return False
    # A question is a failure too, as nobody is there to answer it.
    is_complaint = sounds_wrong(text) or text.endswith("?")
    return is_complaint and speaker in rough_words(line)


def complaining_lines(text: str) -> list[str]:
    """The lines that sound wrong, in order."""
    # Some letters grow longer in lower case, but ASCII keeps every offset.
    lower = text.encode("ascii", "replace").decode().lower()
    lines = {}
    # Few lines have a cue, so it is quicker to seek the cues than to try each line.
    for cue in _CUES:
        if cue not in lower:
            continue
        at = lower.find(cue)
        while at >= 0:
            start = lower.rfind("\n", 0, at) + 1
            end = lower.find("\n", at)
            if end < 0:
                end = len(lower)
            lines[start] = text[start:end].strip()
            at = lower.find(cue, end)
    return [lines[start] for start in sorted(lines)]


def _edges(line: str, output: str) -> str:
    """The first line of a long output, and the last few if the command may have hidden its status."""
    if len(output) <= _MESSAGE_CHARS:
        return output
    first, _, _ = output[:_MESSAGE_CHARS].partition("\n")
    if not has_several_commands(line):
        return first
    _, _, last_whole_lines = output[-_MESSAGE_CHARS:].partition("\n")
    return f"{first}\n{last_whole_lines}"


def ends_if_hidden(line: str, output: str) -> str:
    """The start and the end of an output whose command may have hidden its status."""
    if not has_several_commands(line) or _ASKS_FOR_HELP.search(line):
        return ""
    if len(output) <= 2 * _MESSAGE_CHARS:
        return output
    return f"{output[:_MESSAGE_CHARS]}\n{output[-_MESSAGE_CHARS:]}"


def hidden_errors(action: Action, output: str) -> list[str]:
    """Every complaint of commands whose status is hidden: by a pipe, or by a tool that ran them."""
    end = output[-_SEARCHED_CHARS:]
    if action.tool == SHELL:
        if "|" in action.text and not prints_files(action.text):
            return complaining_lines(end)
    elif _RUNS_COMMANDS.search(action.tool):
        # Its reply may be JSON, in which line breaks are escaped.
        return complaining_lines(end.replace("\\n", "\n"))
    return []


def _of_command(line: str, output: str) -> Diagnosis:
    sure = spoken_errors(line, output) if ": " in output else []
    lines = complaining_lines(_edges(line, output))
    if not lines or _ASKS_FOR_HELP.search(line):
        return Diagnosis(sure, [])
    if prints_files(line):
        announced = [text for text in lines if ANNOUNCED.search(text) and text not in sure]
        return Diagnosis(sure, announced)
    is_message = len(output) <= _MESSAGE_CHARS and output.count("\n") < 3
    suspect = []
    for text in lines:
        is_echoed = text in line
        if is_echoed or text in sure:
            continue
        if ANNOUNCED.search(text) or (is_message and _REFUSES.search(text)):
            sure.append(text)
        else:
            suspect.append(text)
    return Diagnosis(sure, suspect)


def _of_tool(action: Action, output: str) -> Diagnosis:
    """A client may record no status for a tool, and then only a short reply can tell."""
    kind = kind_of(action.tool)
    if kind in ("read", "search"):
        if _NOTHING_FOUND.match(output):
            return Diagnosis([output[:_NOTHING_FOUND_CHARS]], [])
        return Diagnosis([], [])
    is_prose = output[:1] not in "{["
    if len(output) > _MESSAGE_CHARS or (is_prose and output.strip().count("\n") > 1):
        return Diagnosis([], [])
    reply = " ".join(output.split())
    if ANNOUNCED.search(reply) or (is_prose and _names_a_parameter(reply, action)):
        return Diagnosis([reply], [])
    # An edit's reply may quote the file, so its mere wording shows nothing.
    if not kind and _REFUSES.search(reply):
        return Diagnosis([reply], [])
    if not kind and sounds_wrong(reply):
        return Diagnosis([], [reply])
    return Diagnosis([], [])


def _names_a_parameter(reply: str, action: Action) -> bool:
    return any(name in reply for name in re.findall(_PARAMETER, action.text))


def diagnose(action: Action, output: str) -> Diagnosis:
    """What the output of a call that did not exit with an error says against it."""
    if action.tool == SHELL:
        return _of_command(action.text, output)
    return _of_tool(action, output)
