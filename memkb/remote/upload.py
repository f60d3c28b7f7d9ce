"""Send a transcript's shell calls and their output to a memkb server, redacted. No prompt is sent."""

import json
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from memkb.env import forgotten
from memkb.errors import FormatError, MemkbError
from memkb.learn.runs import Options, Report
from memkb.remote import client
from memkb.results.learning import IngestResult, UploadJob
from memkb.store.workspace import Workspace
from memkb.transcripts import discover
from memkb.transcripts.events import Event, Session, Status
from memkb.transcripts.reader import Transcript
from memkb.util.homes import user_at
from memkb.util.text import ends

# These keep a body under the server's limit.
_MOST_CALLS = 2000  # the latest
_COMMAND_CHARS = 8000
_OUTPUT_CHARS = 3000  # of a call that did not fail

# A record has an exit code in place of a status. 124 is that of `timeout`, and 130 that of Ctrl+C.
_EXIT_CODES: dict[Status, int | None] = {
    "ok": 0,
    "failed": 1,
    "timeout": 124,
    "refused": 130,
    "unknown": None,
}


class _Call(NamedTuple):
    event: Event
    follows_edit: bool  # a file was edited since the call before it


def ingest(
    space: Workspace, paths: Sequence[Path], options: Options, seconds: float = 30
) -> IngestResult:
    """Upload some transcripts, or with no path this project's. Each upload may take `seconds`."""
    if options.approve or options.tier != "rules":
        raise MemkbError(
            "With MEMKB_URL set, the server proposes lessons by rules. "
            "Leave out --approve and --tier, or name a base with --kb."
        )
    # Which sessions were held here does not depend on --project, so this one is not told of it.
    here = Workspace(space.cwd)
    takes_all = bool(paths) or options.all_projects
    report = Report()
    jobs: list[UploadJob] = []
    for path in discover.walk(paths) if paths else discover.usual_files():
        try:
            if path.stat().st_mtime < options.since:
                continue
            transcript = Transcript(path)
            # The session's folder and remote are known only once its events have been read.
            body = _body(transcript)
            if body and (takes_all or here.project_of(transcript.session) == here.project):
                job_id = _send(body, space.project_of(transcript.session), seconds)
                jobs.append({"source": str(path), "job_id": job_id})
                report.files["read"] += 1
        except (MemkbError, OSError) as error:
            report.skip(path, error)
    result = report.json()
    result["jobs"] = jobs
    return result


def _send(body: bytes, project: str, seconds: float) -> str:
    """Post a body, and return the id of its job."""
    if not project:
        raise FormatError("it does not say which project it belongs to; pass --project")
    query = {"project": project}
    reply = client.request("/memory/ingest", query, body, "application/x-ndjson", seconds)
    return str(reply["job_id"])


def _body(transcript: Transcript) -> bytes:
    """A transcript's latest shell calls, as lines of memkb's own format."""
    calls = _latest_calls(transcript)
    lines = [_line(call, transcript.session) for call in _redacted(calls, transcript.session)]
    return "".join(lines).encode()


def _latest_calls(transcript: Transcript) -> list[_Call]:
    calls: deque[_Call] = deque(maxlen=_MOST_CALLS)
    follows_edit = False
    for event in transcript.events():
        if event.kind == "edit":
            follows_edit = True
        elif event.kind == "shell":
            calls.append(_Call(event, follows_edit))
            follows_edit = False
    return list(calls)


def _redacted(calls: list[_Call], session: Session) -> list[_Call]:
    # All texts are redacted together, so that a secret found in one is taken out of the others.
    texts: list[str] = []
    for event, _ in calls:
        texts += [ends(event.text, _COMMAND_CHARS), event.output, event.cwd]
    clean = iter(forgotten.redactor(user_at(session.cwd)).redact(*texts))
    redacted = []
    for event, follows_edit in calls:
        clean_event = event._replace(text=next(clean), output=next(clean), cwd=next(clean))
        redacted.append(_Call(clean_event, follows_edit))
    return redacted


def _line(call: _Call, session: Session) -> str:
    event = call.event
    output = event.output
    if event.status != "failed":
        output = ends(output, _OUTPUT_CHARS)
    record = {
        "type": "memkb-call",
        "command": event.text,
        "output": output,
        "exit": _EXIT_CODES[event.status],
        "edited": call.follows_edit,
        "cwd": event.cwd,
        "at": event.at,
        "session": session.id,
        "client": session.client,
    }
    return json.dumps(record, ensure_ascii=False) + "\n"
