"""Where hooks keep what a client itself does not: a session's calls, or the end of a long output.

Hooks import this.
"""

import os

from memkb.env import journal, paths

ROW = "memkb-recorded-call"  # the type of a row, by which the format is known
KEEP_DAYS = 30  # as long as clients keep their own transcripts


def folder() -> str:
    return os.path.dirname(journal.path("recorded/any"))


def stream(session: str) -> str:
    """The journal's stream for a session's calls. Evidence names its lines, so it is never folded."""
    return f"recorded/{paths.file_name(session)}"


def calls_file(session: str) -> str:
    return journal.path(stream(session))


def output_file(original: str) -> str:
    """Where the end of a long output is kept, given the client's own file for it."""
    return os.path.join(folder(), f"{paths.file_name(original)}.txt")
