"""Take the transcripts that an earlier release has read into the history.

The check for them runs before every ingest, so whatever only the work needs is imported late.
"""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from memkb import clients
from memkb.clients.protocol import Client
from memkb.env import paths
from memkb.errors import FormatError
from memkb.learn import bookmarks
from memkb.learn.bookmarks import Bookmark
from memkb.store.base import Base
from memkb.store.workspace import Workspace
from memkb.transcripts import discover

_EARLIER_FOLDER = "cursors"  # the bookmarks of a release that kept no history


class _Stored(NamedTuple):
    """A session that lies in a client's database."""

    client: Client
    session: str


def _stored_sessions() -> dict[str, _Stored]:
    """Every such session, by the name of its bookmark's file."""
    found = {}
    for client in clients.everyone():
        # A database that cannot be read is reported by `ingest` itself.
        with contextlib.suppress(FormatError):
            for session, _, _ in client.stored_sessions():
                found[paths.file_name(session)] = _Stored(client, session)
    return found


def _take_file(path: Path, project: str, name: str = "") -> None:
    from memkb.history.intake import Intake
    from memkb.known_errors import patterns
    from memkb.transcripts.reader import Transcript

    try:
        transcript = Transcript(path)
        events, _ = transcript.located_events()
    except (FormatError, OSError):
        # The client may have deleted it since it was read.
        return
    intake = Intake(transcript, project, patterns.load(), name)
    for event in events:
        intake.feed(event)
    intake.close()
    intake.save()


def _take(bookmark: Bookmark, stored: _Stored | None, scratch: Path) -> None:
    if stored is None:
        _take_file(Path(bookmark.source), bookmark.project)
        return
    with contextlib.suppress(FormatError):
        exported = discover.export(stored.client, stored.session, scratch)
        _take_file(exported, bookmark.project, stored.session)


def _move(path: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    # Another memkb may be doing the same.
    with contextlib.suppress(FileNotFoundError):
        os.replace(path, target)


def _catch_up(base: Base, scratch: Path) -> None:
    import shutil

    from memkb.history import archive

    earlier = Path(base.shared_path(_EARLIER_FOLDER))
    stored = _stored_sessions()
    taken: dict[str, set[str]] = {}  # the transcripts of each project
    for path in sorted(earlier.glob("*/*")):
        bookmark = bookmarks.load(str(path))
        if bookmark and bookmark.project and archive.limit():
            # One transcript has a bookmark for each of the settings that it was read with.
            sources = taken.setdefault(bookmark.project, set())
            if bookmark.source not in sources:
                sources.add(bookmark.source)
                _take(bookmark, stored.get(path.name), scratch)
        # Each bookmark moves once its transcript is taken, so an interrupted run goes on from here.
        _move(path, Path(base.shared_path(bookmarks.FOLDER), path.relative_to(earlier)))
    shutil.rmtree(earlier, ignore_errors=True)
    for project in taken:
        archive.History(project).trim()


def catch_up(space: Workspace) -> None:
    """Fill the history from each base that still has bookmarks of the earlier kind."""
    for base in space.bases:
        if base.repo and os.access(base.shared_path(_EARLIER_FOLDER), os.W_OK):
            import tempfile

            with tempfile.TemporaryDirectory() as scratch:
                _catch_up(base, Path(scratch))
