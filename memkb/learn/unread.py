"""Which transcripts have something new? This is told without loading the readers or the rules."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from memkb import clients
from memkb.clients.protocol import Client
from memkb.errors import FormatError
from memkb.learn import bookmarks
from memkb.learn.bookmarks import Bookmark, Bookmarks
from memkb.learn.runs import Options, Report
from memkb.store.workspace import Workspace
from memkb.transcripts import discover
from memkb.transcripts.events import Session

_RULES = 3  # raise it when the rules would learn more from transcripts that were read already


class Unread(NamedTuple):
    path: Path
    name: str  # of its bookmark
    stamp: str
    size: int


class Shelf:
    """The transcripts of one run: those at some paths, or with none those in the usual places."""

    def __init__(self, space: Workspace, paths: Sequence[Path], options: Options) -> None:
        self.space, self.options, self.report = space, options, Report()
        self._paths, self._takes_all = paths, bool(paths) or options.all_projects
        self._here = Workspace(space.cwd)
        self._keys: dict[tuple[str, str, str], str] = {}  # of the project at each place
        self.projects: dict[Path, str] = {}  # of the wanted transcripts, in their order
        home = space.target(create=not options.dry_run)
        rules = [
            home.read_own(path)
            for path in ("patterns.toml", *sorted(home.work_tree.stamps("queries")))
        ]
        self.bookmarks = (
            None
            if options.dry_run
            else Bookmarks(home, f"{_RULES}{options.reader}{space.chosen}{rules!r}")
        )

    def is_wanted(self, session: Session) -> bool:
        """Of the transcripts that memkb finds by itself, only those of this folder's project are."""
        place = session.cwd, session.remote, session.branch
        if not self._takes_all and place not in self._keys:
            self._keys[place] = self._here.project_of(session)
        return self._takes_all or self._keys[place] == self._here.project

    def bookmark(self, name: str) -> Bookmark | None:
        return self.bookmarks.get(name) if self.bookmarks and not self.options.fresh else None

    def pass_over(self, file: Unread, session: Session) -> None:
        """Keep where another project's session ran, so that it need not be opened again."""
        if self.bookmarks and session.cwd:
            place = {"cwd": session.cwd, "remote": session.remote, "branch": session.branch}
            self.bookmarks.put(f"elsewhere {file.name}", Bookmark(file.stamp, session=place))

    def _unread(self, path: Path, name: str = "", stamp: str = "") -> Unread | None:
        # A transcript that its client has packed since is still the same one.
        name = name or os.path.realpath(path).removesuffix(discover.PACKED)
        stamp, status = stamp or bookmarks.stamp(path), path.stat()
        self.projects[path] = ""
        if status.st_mtime < self.options.since:
            return None
        if (old := self.bookmark(name)) and old.stamp == stamp:
            self.report.files["unchanged"] += 1
            if self._takes_all or old.project == self.space.project:
                self.projects[path] = old.project
            return None
        seen = self.bookmark(f"elsewhere {name}")
        place = seen.session if seen and seen.stamp == stamp else None
        if place and not self.is_wanted(Session("", **place)):
            return None
        return Unread(path, name, stamp, status.st_size)

    def _exports(self, client: Client, cleanup: ExitStack) -> Iterator[tuple[Path, str, str]]:
        for session, cwd, changed in client.stored_sessions():
            old = self.bookmark(session)
            is_new = self.options.tier == "llm" or not (old and old.stamp == str(changed))
            if not is_new or changed < self.options.since:
                continue
            if not self.is_wanted(Session(client.name, cwd=cwd)):
                continue
            import tempfile

            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            try:
                yield discover.export(client, session, folder), session, str(changed)
            except FormatError as error:
                self.report.skip(Path(session), error)

    def _files(self, cleanup: ExitStack) -> list[tuple[Path, str, str]]:
        """Each with its bookmark's name and stamp, where those are not the file's own."""
        if self._paths:
            return [(path, "", "") for path in dict.fromkeys(discover.walk(self._paths))]
        files = [(path, "", "") for path in discover.usual_files(self.space.cwd)]
        for client in clients.everyone():
            try:
                files += self._exports(client, cleanup)
            except FormatError as error:
                self.report.skip(Path(client.database()), error)
        return files

    def unread(self, cleanup: ExitStack) -> Iterator[Unread]:
        """Sessions that lie in a database are written to files, which last until `cleanup` ends."""
        for path, name, stamp in self._files(cleanup):
            try:
                if file := self._unread(path, name, stamp):
                    yield file
            except OSError:
                yield Unread(path, name, stamp, 0)  # reading it will say what is wrong
