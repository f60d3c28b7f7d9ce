"""The journal of repairs: each call that ran with a lesson's change applied. Hooks import this."""

from __future__ import annotations

import zlib

from memkb.env import journal, paths
from memkb.shell.words import without_heredocs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.util.types import Json

_STREAM = "repairs"


def digest(command: str) -> str:
    return f"{zlib.crc32(command.strip().encode('utf-8', 'replace')):08x}"


def _session_name(session: str) -> str:
    """A helper's calls are in its parent's transcript."""
    return paths.file_name(session.partition("/")[0])[-8:]


def note(session: str, project: str, lessons: list[str], was: str, now: str) -> Json | None:
    """The row, or None if it could not be written."""
    from memkb.util.redact import redact_together

    row: Json = {"session": _session_name(session), "project": project, "lessons": lessons}
    row |= zip(("was", "now"), redact_together(*map(without_heredocs, (was, now))), strict=True)
    row["digests"] = [digest(was), digest(now)]
    return row if journal.note(_STREAM, **row) else None


def rows(*lesson_ids: str) -> list[Json]:
    """With two installations of the hook, a repair is written twice, and counts once."""
    found = (
        row for row in journal.read(_STREAM, *lesson_ids) if isinstance(row.get("lessons"), list)
    )
    return list(
        {(r["at"], str(r.get("session")), str(r.get("digests"))): r for r in found}.values()
    )


def asked_in(session: str) -> set[str]:
    """The digests of the commands that a session asked for, and in whose place others ran."""
    found = journal.read(_STREAM, _session_name(session))
    return {str(each) for row in found for each in list(row.get("digests", ()))[:1]}
