"""Take a transcript into its project's history."""

import os
import re
from dataclasses import replace

from memkb.env.paths import find_repo
from memkb.history.archive import History
from memkb.history.calls import Source
from memkb.history.recorder import Recorder
from memkb.known_errors.patterns import Patterns
from memkb.shell.words import is_absolute
from memkb.transcripts.reader import Transcript
from memkb.util.text import timestamp


def platform_of(cwd: str) -> str:
    """Of the machine that a transcript came from."""
    if re.match(r"[A-Za-z]:[\\/]|/[a-z]/", cwd):
        return "windows"
    if cwd.startswith(("/Users/", "/private/", "/Volumes/", "/var/folders/")):
        return "macos"
    is_on_either = cwd.startswith(("/tmp/", "/opt/", "/usr/"))
    return "linux" if cwd.startswith("/") and not is_on_either else ""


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

    def __init__(
        self,
        transcript: Transcript,
        project: str,
        patterns: Patterns,
        name: str = "",
        line: int = 1,
    ) -> None:
        session, path = transcript.session, os.path.realpath(transcript.path)
        home = os.path.join(os.path.realpath(os.path.expanduser("~")), "")
        self._history = History(project)
        self.name = f"{name or path} {session.id}"
        self._changed = timestamp(os.path.getmtime(path))
        self.source = Source(
            f"~/{path.removeprefix(home)}" if path.startswith(home) else path,
            session.client,
            session.id or transcript.path.name,
            project,
            platform_of(session.cwd),
        )
        if line > 1 and (earlier := self._history.source(self.name)):
            self.source.calls = [call for call in earlier.calls if call.first_line < line]
            self.source.constant, self.source.secrets = earlier.constant, earlier.secrets
        super().__init__(self.source, root_of(session.cwd), patterns)

    def save(self, even_erased: bool = False) -> None:
        """After `close`. The source stays whole, though what the user has erased is not stored."""
        erased = "" if even_erased else self._history.erased_at
        calls = [c for c in self.source.calls if not erased or (c.at or self._changed) > erased]
        if calls:
            self._history.save(self.name, replace(self.source, calls=calls))
