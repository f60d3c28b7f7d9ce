"""Take the transcripts that an earlier release has read into the history."""

import contextlib
import os
from pathlib import Path

from memkb import clients
from memkb.clients.protocol import Client
from memkb.env import paths
from memkb.errors import FormatError
from memkb.learn import bookmarks
from memkb.store.base import Base
from memkb.store.workspace import Workspace
from memkb.transcripts import discover

_EARLIER_FOLDER = "cursors"  # those of a release that kept no history


def _take(path: Path, project: str, name: str = "") -> None:
    from memkb.history.intake import Intake
    from memkb.known_errors import patterns
    from memkb.transcripts.reader import Transcript

    try:
        transcript = Transcript(path)
        events, _ = transcript.located_events()
    except (FormatError, OSError):
        return  # the client has deleted it since
    intake = Intake(transcript, project, patterns.load(), name)
    for event in events:
        intake.feed(event)
    intake.close()
    intake.save()


def _stored_sessions() -> dict[str, tuple[Client, str]]:
    """The sessions in clients' databases, by the name of their bookmark's file."""
    found: dict[str, tuple[Client, str]] = {}
    for client in clients.everyone():
        with contextlib.suppress(FormatError):  # `ingest` reports it
            found |= {paths.file_name(row[0]): (client, row[0]) for row in client.stored_sessions()}
    return found


def _catch_up(base: Base, scratch: Path) -> None:
    """Each bookmark moves once its transcript is taken, so an interrupted run goes on from there."""
    import shutil

    from memkb.history import archive

    earlier = Path(base.shared_path(_EARLIER_FOLDER))
    stored = _stored_sessions()
    taken = set()
    for path in sorted(earlier.glob("*/*")):
        bookmark = bookmarks.load(str(path))
        if (
            bookmark
            and bookmark.project
            and archive.limit()
            and (bookmark.source, bookmark.project) not in taken
        ):
            taken.add((bookmark.source, bookmark.project))
            if path.name in stored:
                client, session = stored[path.name]
                with contextlib.suppress(FormatError):
                    _take(discover.export(client, session, scratch), bookmark.project, session)
            else:
                _take(Path(bookmark.source), bookmark.project)
        moved = Path(base.shared_path(bookmarks.FOLDER), path.relative_to(earlier))
        moved.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileNotFoundError):  # another memkb is doing the same
            os.replace(path, moved)
    shutil.rmtree(earlier, ignore_errors=True)
    for project in {project for _, project in taken}:
        archive.History(project).trim()


def catch_up(space: Workspace) -> None:
    for base in space.bases:
        folder = base.shared_path(_EARLIER_FOLDER) if base.repo else ""
        if os.access(folder, os.W_OK):
            import tempfile  # only now, as this check runs before every ingest

            with tempfile.TemporaryDirectory() as scratch:
                _catch_up(base, Path(scratch))
