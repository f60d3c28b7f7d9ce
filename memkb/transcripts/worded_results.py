"""Two wordings of a shell command's result, each of which an agent's own format shares with ATIF."""

import re

from memkb.clients import long_output
from memkb.errors import FormatError
from memkb.transcripts.adapter import by_code, dig, text_of
from memkb.transcripts.events import Status
from memkb.util import jsonio

_EXIT_LINE = re.compile(r"(?:Error: )?Exit code (-?\d+)\n?")
_NEVER_RAN = re.compile(
    r"<tool_use_error>|The user doesn't want to|Sibling tool call errored|Cancelled: "
    r"|requires? (?:explicit )?approval|Permission (?:to use|for this)|^Blocked|^BLOCKED"
    r"|hook (?:error|blocked)|was blocked|\[Request interrupted|temporarily unavailable, so"
    r"|requested permissions"
)
_CLIENT_NOTES = re.compile(
    r"^(?:\(\w+ completed with no output\)|Shell cwd was reset to .*|\[(?:rerun|result-id): \w+\]"
    r"|</?persisted-output>|\[error\] tool reported failure)$\n?",
    re.MULTILINE,
)
# Looking for these is far quicker than running that pattern over every output.
_NOTE_CUES = ("no output)", "cwd was reset", "[re", "<persisted", "[error]")
_MOVED_TO_BACKGROUND = re.compile(
    r"Command (?:did not|timed out|exceeded|was).{0,120}(?:moved to the background|backgrounded)"
)

_RETURNCODE = re.compile(r"<returncode>(-?\d+)</returncode>")
_TAGS = re.compile(r"</?output(?:_head|_tail)?>\n?|<(warning|elided_chars)>.*?</\1>\n?", re.DOTALL)
_OUTPUT_KEYS = ("output", "output_head", "output_tail")

# Further on, the same words are more likely to be the command's own output.
_TIMEOUT_WITHIN = 200
_REFUSAL_WITHIN = 400
_RETURNCODE_WITHIN = 2000


def _once(text: str) -> str:
    """Half of a text that says the same thing twice."""
    middle = len(text) // 2
    first_half = text[:middle].strip()
    if first_half == text[middle:].strip():
        return first_half
    return text


def _unless_timed_out(text: str, status: Status) -> Status:
    if "Command timed out" in text[:_TIMEOUT_WITHIN]:
        return "timeout"
    return status


def with_exit_line(text: str, is_error: bool) -> tuple[str, Status]:
    """The output and the status of a result that opens with `Exit code N` if its command failed."""
    if any(cue in text for cue in _NOTE_CUES):
        text = _CLIENT_NOTES.sub("", text)
    if exit_line := _EXIT_LINE.match(text):
        output = _once(long_output.restored(text[exit_line.end() :]))
        return output, _unless_timed_out(output, by_code(exit_line[1]))
    if text.startswith("Command running in background"):
        return "", "refused"
    if _MOVED_TO_BACKGROUND.match(text):
        return text.partition("\n")[0], "timeout"
    output = long_output.restored(text)
    if not is_error:
        return output, "ok"
    if _NEVER_RAN.search(output[:_REFUSAL_WITHIN]):
        return output, "refused"
    return output, _unless_timed_out(output, "failed")


def with_returncode(text: str) -> tuple[str, Status]:
    """The output and the status of a result that has a `returncode`, as a tag or in JSON."""
    opening = text[:_RETURNCODE_WITHIN]
    if tag := _RETURNCODE.search(opening):
        return _TAGS.sub("", text[tag.end() :]), by_code(tag[1])
    try:
        result = jsonio.loads(text[: text.rfind("}") + 1])
    except FormatError:
        result = None
    if dig(result, "returncode") is not None:
        parts = [result[key] for key in _OUTPUT_KEYS if key in result]
        return text_of(parts), by_code(result["returncode"])
    if "timed out" in opening:
        return text, "timeout"
    return text, "refused"
