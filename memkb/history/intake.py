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
from memkb.util.dates import timestamp

_ONLY_ON_MACOS = ("/Users/", "/private/", "/Volumes/", "/var/folders/")
_ON_LINUX_AND_MACOS = ("/tmp/", "/opt/", "/usr/")


def platform_of(cwd: str) -> str:
    """The platform of the machine that a transcript came from, or nothing if its folder does not tell."""
    # Git Bash writes `C:\` as `/c/`.
    if re.match(r"[A-Za-z]:[\\/]|/[a-z]/", cwd):
        return "windows"
    if cwd.startswith(_ONLY_ON_MACOS):
        return "macos"
    if cwd.startswith("/") and not cwd.startswith(_ON_LINUX_AND_MACOS):
        return "linux"
    return ""


def root_of(cwd: str) -> str:
    """The repository's folder as a transcript knows it; its starting folder on another machine."""
    if not is_absolute(cwd):
        return cwd
    # The folder of a capture is redacted already, and starts with `~`.
    here = os.path.expanduser(cwd)
    repo = find_repo(here)
    if repo and here.startswith(repo.root):
        return cwd.removesuffix(here[len(repo.root) :])
    return cwd


def _without_home(path: str) -> str:
    home = os.path.join(os.path.realpath(os.path.expanduser("~")), "")
    if path.startswith(home):
        return f"~/{path.removeprefix(home)}"
    return path


class Intake(Recorder):
    """A recorder for a transcript that is read from `line` on, and whose working directory is known.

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
        session = transcript.session
        path = os.path.realpath(transcript.path)
        self._history = History(project)
        self.name = f"{name or path} {session.id}"
        self._changed = timestamp(os.path.getmtime(path))
        self.source = Source(
            _without_home(path),
            session.client,
            session.id or transcript.path.name,
            project,
            platform_of(session.cwd),
        )
        if line > 1 and (earlier := self._history.source(self.name)):
            self.source.calls = [call for call in earlier.calls if call.first_line < line]
            self.source.constant = earlier.constant
            self.source.secrets = earlier.secrets
        super().__init__(self.source, root_of(session.cwd), patterns)

    def save(self, even_erased: bool = False) -> None:
        """Store the calls, after `close`. The source stays whole, though erased ones are not stored."""
        calls = self.source.calls
        if not even_erased and (erased_at := self._history.erased_at):
            calls = [call for call in calls if (call.at or self._changed) > erased_at]
        if calls:
            self._history.save(self.name, replace(self.source, calls=calls))
