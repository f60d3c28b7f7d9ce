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
    # A helper's calls are in its parent's transcript.
    parent = session.partition("/")[0]
    return paths.short_hash(parent)


def note(session: str, project: str, lessons: list[str], was: str, now: str) -> Json | None:
    """Write a repair down. Returns its row, or None if that could not be written."""
    from memkb.env.forgotten import redact_together

    asked, ran = redact_together(without_heredocs(was), without_heredocs(now))
    row = {
        "session": _session_name(session),
        "project": project,
        "lessons": lessons,
        "was": asked,
        "now": ran,
        "digests": [digest(was), digest(now)],
    }
    if not journal.note(_STREAM, **row):
        return None
    return row


def rows(*lesson_ids: str) -> list[Json]:
    """The repairs that some lessons have made."""
    # With two installations of the hook, a repair is written twice, and must count once.
    found = {}
    for row in journal.read(_STREAM, *lesson_ids):
        if isinstance(row.get("lessons"), list):
            found[row["at"], str(row.get("session")), str(row.get("digests"))] = row
    return list(found.values())


def asked_in(session: str) -> set[str]:
    """The digests of the commands that a session asked for, and in whose place others ran."""
    asked = set()
    for row in journal.read(_STREAM, _session_name(session)):
        if digests := list(row.get("digests", ())):
            asked.add(str(digests[0]))
    return asked
