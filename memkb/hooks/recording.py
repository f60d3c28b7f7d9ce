"""Keep what a client will not: a call with its result, or a long output. Secrets are taken out."""

from __future__ import annotations

import json

from memkb.env import forgotten, journal, paths, recorded
from memkb.lesson import diagnosis
from memkb.lesson.action import Root
from memkb.util.homes import SETTLED
from memkb.util.text import ends

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memkb.clients.moment import Moment
    from memkb.util.redact import Redactor

_OUTPUT_CHARS = 8000
_COMMAND_CHARS = 8000


def _redactor() -> Redactor:
    """Home folders stay until the calls are learned from, as the project is found by its path."""
    return forgotten.redactor(SETTLED)


def _without_secrets(value: Any, redactor: Redactor) -> Any:
    if isinstance(value, dict):
        return {key: _without_secrets(each, redactor) for key, each in value.items()}
    if isinstance(value, list):
        return [_without_secrets(each, redactor) for each in value]
    return redactor.redact(value)[0] if isinstance(value, str) else value


def _reported_errors(moment: Moment) -> str:
    """A tool may report an error in a reply that counts as a success. The rest may be a file's text."""
    action = Root(moment.root).call(moment.tool, moment.arguments, moment.cwd)
    sure, _ = diagnosis.diagnose(action, moment.output)
    return ends("\n".join(sure), _OUTPUT_CHARS)


def keep_call(moment: Moment) -> None:
    """Of an edit it keeps where it was made, and of a file that was read nothing."""
    from memkb.history import arguments

    output = ends(moment.output, _OUTPUT_CHARS)
    if moment.tool and not moment.failed:
        output = _reported_errors(moment)
    redactor = _redactor()
    redactor.learn(json.dumps(moment.arguments, ensure_ascii=False))
    command, output = redactor.redact(ends(moment.command, _COMMAND_CHARS), output)
    journal.note(
        recorded.stream(moment.session) + moment.record_suffix,
        type=recorded.ROW,
        session=moment.session,
        id=moment.call_id,
        root=moment.root,
        cwd=moment.cwd,
        shell=moment.shell,
        tool=moment.tool or "shell",
        command=command or None,
        arguments=_without_secrets(arguments.kept(moment.tool, moment.arguments), redactor),
        status=moment.cut_short or ("failed" if moment.failed else "ok"),
        output=output,
    )


def keep_output(moment: Moment) -> None:
    _, output = _redactor().redact(moment.command, moment.output)
    paths.remember(recorded.output_file(moment.passing_file), output)
