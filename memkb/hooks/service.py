"""What hooks ask of a server. If there is none, or it is down, the lessons at hand must do."""

from __future__ import annotations

from memkb.env import journal, variables
from memkb.errors import MemkbError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.clients.moment import Moment
    from memkb.hooks.lessons import LessonTables
    from memkb.results.recall import ContextItem

_WAIT_SECONDS = 2  # for the server to learn from an upload


def is_used() -> bool:
    return variables.uses_server(variables.base())


def _note(problem: str) -> None:
    journal.note("problems", where="MEMKB_URL", problem=problem)


def context(prompt: str, tables: LessonTables, budget: int, limit: int) -> list[ContextItem] | None:
    """The server's answer to a prompt, or None without one."""
    if not is_used():
        return None
    from memkb.remote import client

    try:
        return list(client.context(prompt, tables.situation, budget, limit)["items"])
    except MemkbError as error:
        _note(str(error))
        return None


def mirror(tables: LessonTables) -> bool:
    """Copy the server's lessons for this project's guard. False if there are none to be had."""
    if not is_used():
        return False
    from memkb.remote import client

    try:
        client.mirror(tables.situation)
    except MemkbError as error:
        _note(str(error))
        return False
    return True


def upload(moment: Moment) -> None:
    """Send a session's transcripts before the hook returns, as a container may soon be gone."""
    import tempfile
    from pathlib import Path

    from memkb.learn.runs import Options
    from memkb.remote.upload import ingest
    from memkb.store.workspace import Workspace
    from memkb.transcripts import discover

    with tempfile.TemporaryDirectory() as scratch:
        files = discover.of_session(moment.client, moment.session, moment.transcript, Path(scratch))
        if not files:
            return
        space = Workspace(moment.cwd, "", variables.project())
        report = ingest(space, files, Options(), _WAIT_SECONDS)
    for skipped in report.get("skipped", ()):
        _note(skipped["reason"])
