"""Find the transcripts that have something new, without loading the readers or the rules."""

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
    """A transcript to read. Only an exported session knows its name and stamp from the start."""

    path: Path
    name: str = ""  # of its bookmark
    stamp: str = ""
    size: int = 0


def _elsewhere(name: str) -> str:
    """The name of the bookmark that says that a transcript is another project's."""
    return f"elsewhere {name}"


def _bookmarks(space: Workspace, options: Options) -> Bookmarks | None:
    """Those for the rules as they are today. A dry run neither reads nor writes any."""
    home = space.target(create=not options.dry_run)
    own_files = ["patterns.toml", *sorted(home.work_tree.stamps("queries"))]
    own_rules = [home.read_own(path) for path in own_files]
    if options.dry_run:
        return None
    return Bookmarks(home, f"{_RULES}{options.reader}{space.chosen}{own_rules!r}")


class Shelf:
    """The transcripts of one run: those at some paths, or with none those in the usual places."""

    def __init__(self, space: Workspace, paths: Sequence[Path], options: Options) -> None:
        self.space = space
        self.options = options
        self.report = Report()
        self.projects: dict[Path, str] = {}  # of each transcript; empty for one that is not wanted
        self._paths = paths
        self._takes_all = bool(paths) or options.all_projects
        self._here = Workspace(space.cwd)
        self._project_at: dict[tuple[str, str, str], str] = {}  # by folder, remote and branch
        self.bookmarks = _bookmarks(space, options)

    def is_wanted(self, session: Session) -> bool:
        """Of the transcripts that memkb finds by itself, only those of this folder's project are."""
        if self._takes_all:
            return True
        place = session.cwd, session.remote, session.branch
        if place not in self._project_at:
            self._project_at[place] = self._here.project_of(session)
        return self._project_at[place] == self._here.project

    def bookmark(self, name: str) -> Bookmark | None:
        if self.bookmarks is None or self.options.fresh:
            return None
        return self.bookmarks.get(name)

    def pass_over(self, file: Unread, session: Session) -> None:
        """Keep where another project's session ran, so that it need not be opened again."""
        if self.bookmarks and session.cwd:
            place = {"cwd": session.cwd, "remote": session.remote, "branch": session.branch}
            self.bookmarks.put(_elsewhere(file.name), Bookmark(file.stamp, session=place))

    def _is_known_to_be_unwanted(self, name: str, stamp: str) -> bool:
        seen = self.bookmark(_elsewhere(name))
        if not (seen and seen.stamp == stamp and seen.session):
            return False
        return not self.is_wanted(Session("", **seen.session))

    def _if_changed(self, file: Unread) -> Unread | None:
        path = file.path
        # A transcript that its client has packed since is still the same one.
        name = file.name or os.path.realpath(path).removesuffix(discover.PACKED)
        stamp = file.stamp or bookmarks.stamp(path)
        status = path.stat()
        self.projects[path] = ""
        if status.st_mtime < self.options.since:
            return None
        old = self.bookmark(name)
        if old and old.stamp == stamp:
            self.report.files["unchanged"] += 1
            # The rules are done with it, but a model may not have seen it yet.
            if self._takes_all or old.project == self.space.project:
                self.projects[path] = old.project
            return None
        if self._is_known_to_be_unwanted(name, stamp):
            return None
        return Unread(path, name, stamp, status.st_size)

    def _exports(self, client: Client, cleanup: ExitStack) -> Iterator[Unread]:
        """The changed sessions in a client's database, each written to a scratch file."""
        for session, cwd, changed in client.stored_sessions():
            old = self.bookmark(session)
            is_read = old is not None and old.stamp == str(changed)
            # A model keeps bookmarks of its own, and needs the file to tell what it has seen.
            if is_read and self.options.tier != "llm":
                continue
            if changed < self.options.since or not self.is_wanted(Session(client.name, cwd=cwd)):
                continue
            import tempfile

            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            try:
                yield Unread(discover.export(client, session, folder), session, str(changed))
            except FormatError as error:
                self.report.skip(Path(session), error)

    def _files(self, cleanup: ExitStack) -> list[Unread]:
        if self._paths:
            return [Unread(path) for path in dict.fromkeys(discover.walk(self._paths))]
        files = [Unread(path) for path in discover.usual_files(self.space.cwd)]
        for client in clients.everyone():
            try:
                files += self._exports(client, cleanup)
            except FormatError as error:
                self.report.skip(Path(client.database()), error)
        return files

    def unread(self, cleanup: ExitStack) -> Iterator[Unread]:
        """The transcripts to read. The files of exported sessions last until `cleanup` ends."""
        for file in self._files(cleanup):
            try:
                if changed := self._if_changed(file):
                    yield changed
            except OSError:
                # Reading it will say what is wrong.
                yield file
