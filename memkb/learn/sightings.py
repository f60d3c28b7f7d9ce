"""A sighting from the history, as the backlog shows it and as a lesson's evidence."""

import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from memkb.history.calls import Call, order, shown
from memkb.lesson.action import SHELL
from memkb.lesson.candidate import Evidence
from memkb.results.learning import BacklogCall, BacklogSighting
from memkb.transcripts.reader import source_lines, span_hash
from memkb.util import markdown
from memkb.util.text import one_line

_WINDOW = 15  # calls after a failure among which its fix may be
_NEXT_CALLS = 2  # that are shown whatever they are
_RETRY_LIKENESS = 0.3  # the share of their words from which two calls are tries at one thing
_COMPARED_CHARS = 400  # of each call
_CALL_CHARS = 280
_THEN_CHARS = 180
_OUTPUT_CHARS = 320
_ERROR_START_CHARS = 50  # by which an error is found in its output
_SHORTEST_BLAMED = 4  # characters of a word that an error quotes from a call
_BLAMED_ROOM = 40  # characters that must be shown from that word on
_VERDICTS = {"good": "ok", "unsure": "ran", "void": "no result"}


def session_name(session: str) -> str:
    """The hash by which the journal names a session."""
    return hashlib.sha256(session.encode()).hexdigest()[:12]


def session_of(call: Call) -> str:
    return session_name(call.session)


def one_for_each_session(calls: Iterable[Call]) -> list[Call]:
    """The first call of each session, oldest first."""
    firsts: dict[str, Call] = {}
    for call in sorted(calls, key=order):
        firsts.setdefault(call.session, call)
    return list(firsts.values())


def _words(call: Call) -> set[str]:
    return set(re.findall(r"\w{2,}", call.text[:_COMPARED_CHARS]))


def _retry(call: Call, later: list[Call]) -> Call | None:
    """The later call that worked and is most like a failed one, if it is like it at all."""
    words = _words(call)

    def likeness(other: Call) -> float:
        other_words = _words(other)
        return len(words & other_words) / max(1, len(words | other_words))

    worked = [each for each in later if each.has_succeeded]
    likest = max(worked, key=likeness, default=None)
    if likest and likeness(likest) >= _RETRY_LIKENESS:
        return likest
    return None


def _following(call: Call) -> list[Call]:
    """The calls after a failure that may show its fix."""
    calls = call.source.calls
    start = calls.index(call) + 1
    window = calls[start : start + _WINDOW]
    # The calls of a sub-agent lie among its parent's, and are no answer to them.
    later = [each for each in window if each.agent == call.agent]
    retry = _retry(call, later)
    if retry and retry is later[0]:
        return [retry]
    following = later[:_NEXT_CALLS]
    # The fix often comes only after a few calls that look around.
    if retry and retry not in following:
        following.append(retry)
    return following


def _blamed_at(text: str, error: str) -> int:
    """Where a call has the longest word that its error quotes, or 0."""
    words = re.split(r"""[\s'"`:]+""", error)
    blamed = [word for word in words if len(word) >= _SHORTEST_BLAMED and word in text]
    return text.find(max(blamed, key=len, default=""))


def _cut(text: str, size: int, error: str = "") -> str:
    """The start of a long text, and the part that an error is about."""
    if len(text) <= size:
        return text
    at = _blamed_at(text, error)
    if at < size - _BLAMED_ROOM:
        return text[:size] + "…"
    third = size // 3
    return f"{text[:third]}…{text[at - third : at + third]}…"


def _in_brief(later: Call, failed: Call) -> str:
    if later.tool == failed.tool and later.text == failed.text:
        return "(the same call)"
    if later.paths and later.tool != failed.tool:
        return one_line(f"{later.tool} {' '.join(later.paths)}", _THEN_CHARS)
    text = one_line(str(later.action), _THEN_CHARS)
    if later.tool in (failed.tool, SHELL):
        return text
    return one_line(text, _THEN_CHARS // 2)


def _then(failed: Call, later: list[Call]) -> list[str]:
    """A line for each later call, with how it went."""
    lines = []
    for each in later:
        label = _VERDICTS.get(each.outcome, "failed")
        if each.cwd != failed.cwd:
            label += f" in {each.cwd}"
        lines.append(f"{label}: {_in_brief(each, failed)}")
    return list(dict.fromkeys(lines))


def _output(call: Call) -> str:
    """The start of a call's output or, if its error lies beyond that, the part from there on."""
    output = call.output
    start = max(0, output.find(call.error[:_ERROR_START_CHARS]))
    if start + len(call.error) > _OUTPUT_CHARS:
        output = output[start:]
    return _cut(output, _OUTPUT_CHARS) or call.error


def describe(sighting: Call) -> BacklogSighting:
    call, *later = shown([sighting, *_following(sighting)])
    heading: BacklogCall = {"tool": call.tool, "call": _cut(call.text, _CALL_CHARS, call.error)}
    if call.cwd != ".":
        heading["cwd"] = call.cwd
    return {**heading, "output": _output(call), "then": _then(call, later), "said": call.said}


def sections(call: Call, error: str) -> str:
    """The Failed and the Error section of a lesson, or of its evidence."""
    language = "sh" if call.tool == SHELL else "text"
    text = f"## Failed\n\n{markdown.fenced(str(call.action), language)}"
    if error:
        text += f"\n\n## Error\n\n{markdown.fenced(error)}"
    return text


def evidence(sighting: Call, sealed: bool = False) -> Evidence:
    """A sighting and what followed it. A `sealed` one has the hash of its lines."""
    call, *later = shown([sighting, *_following(sighting)])
    body = sections(call, call.output or call.error)
    if later:
        body += "\n\n## Then\n\n" + markdown.fenced("\n".join(_then(call, later)))
    found = of_lines(body, call, (call.first_line, call.last_line))
    if sealed:
        return replace(found, sha256=seal(call, found.lines))
    return found


def of_lines(body: str, call: Call, lines: tuple[int, int]) -> Evidence:
    """Evidence from some lines of a call's transcript, not yet sealed."""
    source = call.source
    return Evidence(body, Path(source.path).name, lines, "", source.client, call.at)


def seal(call: Call, lines: tuple[int, int], offset: int | None = None) -> str:
    """The hash of some lines of a call's transcript, or nothing if that is gone.

    `offset` is where the lines start, if that is known.
    """
    path = Path(os.path.expanduser(call.source.path))
    try:
        return span_hash(source_lines(path, lines, offset))
    except OSError:
        return ""
