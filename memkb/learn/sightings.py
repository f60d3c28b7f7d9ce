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
from memkb.transcripts.reader import source_lines, span_hash
from memkb.util import markdown
from memkb.util.text import one_line
from memkb.util.types import Json

_WINDOW = 15  # calls after a failure among which its fix may be
_CALL_CHARS = 280
_THEN_CHARS = 180
_OUTPUT_CHARS = 320
_VERDICTS = {"good": "ok", "unsure": "ran", "void": "no result"}


def session_name(session: str) -> str:
    """As the journal names it."""
    return hashlib.sha256(session.encode()).hexdigest()[:12]


def session_of(call: Call) -> str:
    return session_name(call.session)


def one_for_each_session(calls: Iterable[Call]) -> list[Call]:
    """The first of each, oldest first."""
    firsts: dict[str, Call] = {}
    for call in sorted(calls, key=order):
        firsts.setdefault(call.session, call)
    return list(firsts.values())


def _terms(call: Call) -> set[str]:
    return set(re.findall(r"\w{2,}", call.text[:400]))


def following(call: Call) -> list[Call]:
    """The next two calls, and the likest later one that worked: the fix is often not the next."""
    calls = call.source.calls
    start = calls.index(call) + 1
    later = [each for each in calls[start : start + _WINDOW] if each.agent == call.agent]
    terms = _terms(call)

    def likeness(other: Call) -> float:
        return len(terms & _terms(other)) / max(1, len(terms | _terms(other)))

    worked = [each for each in later if each.outcome in ("good", "unsure")]
    likest = max(worked, key=likeness, default=None)
    is_retry = likest is not None and likeness(likest) >= 0.3
    if is_retry and likest is later[0]:
        return later[:1]
    return [each for n, each in enumerate(later) if n < 2 or (is_retry and each is likest)]


def _cut(text: str, size: int, about: str = "") -> str:
    """A long call's start, and the part that an error is `about`."""
    if len(text) <= size:
        return text
    blamed = [word for word in re.split(r"""[\s'"`:]+""", about) if len(word) > 3 and word in text]
    at = text.find(max(blamed, key=len)) if blamed else 0
    if at < size - 40:
        return text[:size] + "…"
    return f"{text[: size // 3]}…{text[at - size // 3 : at + size // 3]}…"


def _then(call: Call, later: list[Call]) -> list[str]:
    lines = []
    for each in later:
        is_same = (each.tool, each.text) == (call.tool, call.text)
        text = "(the same call)" if is_same else one_line(str(each.action), _THEN_CHARS)
        if each.paths and not is_same and each.tool != call.tool:
            text = one_line(f"{each.tool} {' '.join(each.paths)}", _THEN_CHARS)
        elif each.tool not in (call.tool, SHELL):
            text = one_line(text, _THEN_CHARS // 2)
        place = f" in {each.cwd}" if each.cwd != call.cwd else ""
        lines.append(f"{_VERDICTS.get(each.outcome, 'failed')}{place}: {text}")
    return list(dict.fromkeys(lines))


def describe(sighting: Call) -> Json:
    call, *later = shown([sighting, *following(sighting)])
    start = max(0, call.output.find(call.error[:50]))
    is_late = start + len(call.error) > _OUTPUT_CHARS
    return {
        "tool": call.tool,
        "call": _cut(call.text, _CALL_CHARS, call.error),
        **({"cwd": call.cwd} if call.cwd != "." else {}),
        "output": _cut(call.output[start if is_late else 0 :], _OUTPUT_CHARS) or call.error,
        "then": _then(call, later),
        "said": call.said,
    }


def sections(call: Call, error: str) -> str:
    """The Failed and the Error section of a lesson, or of its evidence."""
    failed = markdown.fenced(str(call.action), "sh" if call.tool == SHELL else "text")
    return f"## Failed\n\n{failed}" + (f"\n\n## Error\n\n{markdown.fenced(error)}" if error else "")


def evidence(sighting: Call, sealed: bool = False) -> Evidence:
    """A `sealed` one has the hash of its lines, if the transcript is still there."""
    call, *later = shown([sighting, *following(sighting)])
    body = sections(call, call.output or call.error)
    if later:
        body += "\n\n## Then\n\n" + markdown.fenced("\n".join(_then(call, later)))
    found = of_lines(body, call, (call.first_line, call.last_line))
    return replace(found, sha256=seal(call, found.lines)) if sealed else found


def of_lines(body: str, call: Call, lines: tuple[int, int]) -> Evidence:
    """From some lines of a call's transcript, and not yet sealed."""
    return Evidence(body, Path(call.source.path).name, lines, "", call.source.client, call.at)


def seal(call: Call, lines: tuple[int, int], offset: int | None = None) -> str:
    """Nothing if the transcript is gone. `offset` is where the lines start, if that is known."""
    try:
        return span_hash(source_lines(Path(os.path.expanduser(call.source.path)), lines, offset))
    except OSError:
        return ""
