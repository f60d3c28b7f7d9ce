"""Send a transcript's calls to a memkb server, redacted first. Prompts and files never leave."""

import json
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from memkb.env import forgotten
from memkb.errors import FormatError, MemkbError
from memkb.learn.runs import Options, Report
from memkb.remote import client
from memkb.store.workspace import Workspace
from memkb.transcripts import discover
from memkb.transcripts.events import Event
from memkb.transcripts.reader import Transcript
from memkb.util.homes import user_at
from memkb.util.text import ends
from memkb.util.types import Json

_MAX_CALLS = 2000  # the latest; with the cuts below, a body stays under the server's limit
_EXIT = {"ok": 0, "failed": 1, "timeout": 124, "refused": 130, "unknown": None}


def _body(transcript: Transcript) -> bytes:
    calls, edited = deque[tuple[Event, bool]](maxlen=_MAX_CALLS), False
    for event in transcript.events():
        if event.kind == "shell":
            calls.append((event, edited))
        edited = event.kind == "edit" or (edited and event.kind != "shell")
    rows, session = [], transcript.session
    texts = [text for e, _ in calls for text in (ends(e.text, 8000), e.output, e.cwd)]
    cleaned = iter(forgotten.redactor(user_at(session.cwd)).redact(*texts))
    for event, edited in calls:
        command, output, cwd = next(cleaned), next(cleaned), next(cleaned)
        call = {
            "command": command,
            "output": output if event.status == "failed" else ends(output, 3000),
            "exit": _EXIT[event.status],
        }
        source = {"cwd": cwd, "at": event.at, "session": session.id, "client": session.client}
        rows.append(
            json.dumps(
                {"type": "memkb-call", **call, "edited": edited, **source}, ensure_ascii=False
            )
            + "\n"
        )
    return "".join(rows).encode()


def ingest(space: Workspace, paths: Sequence[Path], options: Options, seconds: float = 30) -> Json:
    if options.approve or options.tier != "rules":
        raise MemkbError(
            "With MEMKB_URL set, the server proposes lessons by rules. "
            "Leave out --approve and --tier, or name a base with --kb."
        )
    report, jobs, here = Report(), [], Workspace(space.cwd)
    for path in discover.walk(paths) if paths else discover.usual_files():
        try:
            if path.stat().st_mtime < options.since:
                continue
            transcript = Transcript(path)
            body, project = _body(transcript), space.project_of(transcript.session)
            if body and (
                paths or options.all_projects or here.project_of(transcript.session) == here.project
            ):
                if not project:
                    raise FormatError("it does not say which project it belongs to; pass --project")
                answer = client.request(
                    "/memory/ingest", {"project": project}, body, "application/x-ndjson", seconds
                )
                jobs.append({"source": str(path), "job_id": answer["job_id"]})
                report.files["read"] += 1
        except (MemkbError, OSError) as error:
            report.skip(path, error)
    return report.json() | {"jobs": jobs}
