"""Take a transcript into its project's history."""

import os

from memkb.env.paths import find_repo
from memkb.gate.draft import platform_of
from memkb.history.archive import History
from memkb.history.calls import Call, Source
from memkb.history.recorder import Recorder
from memkb.shell.words import is_absolute
from memkb.transcripts.reader import Transcript
from memkb.util.text import timestamp


def root_of(cwd: str) -> str:
    """The repository's folder as a transcript knows it; its starting folder on another machine."""
    here = os.path.expanduser(cwd)  # a capture's is redacted already
    repo = find_repo(here) if is_absolute(cwd) else None
    if repo and here.startswith(repo.root):
        return cwd.removesuffix(here[len(repo.root) :])
    return cwd


class Intake(Recorder):
    """For a transcript that is read from `line` on, and whose working directory is known.

    `name` is the same for the same transcript in every run.
    """

    def __init__(self, transcript: Transcript, project: str, name: str = "", line: int = 1) -> None:
        session, path = transcript.session, os.path.realpath(transcript.path)
        home = os.path.join(os.path.realpath(os.path.expanduser("~")), "")
        self._history = History(project)
        self._name = f"{name or path} {session.id}"
        self._changed = timestamp(os.path.getmtime(path))
        self.source = Source(
            f"~/{path.removeprefix(home)}" if path.startswith(home) else path,
            session.client,
            session.id or transcript.path.name,
            project,
            platform_of(session.cwd, ""),
        )
        if line > 1 and (earlier := self._history.source(self._name)):
            self.source.calls = [call for call in earlier.calls if call.first_line < line]
            self.source.constant = earlier.constant
        super().__init__(self.source, root_of(session.cwd))

    def save(self, even_erased: bool = False) -> list[Call]:
        """Returns the calls that were read."""
        new = self.close()
        erased = "" if even_erased else self._history.erased_at
        if erased:
            gone = {call for call in new if (call.at or self._changed) <= erased}
            self.source.calls = [call for call in self.source.calls if call not in gone]
        if self.source.calls:
            self._history.save(self._name, self.source)
        return new
