"""What can be wrong with a base beyond its lessons: any file's text, the settings and the counts."""

import itertools
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from memkb.env import config
from memkb.env.paths import SETTINGS
from memkb.errors import FormatError, MemkbError, QueriesError
from memkb.known_errors import patterns
from memkb.review import scrub
from memkb.store import queries, team
from memkb.store.base import Base
from memkb.util.encoding import decode
from memkb.util.secrets import secrets
from memkb.util.text import HIDDEN

_MOST_HIDDEN = 3  # hidden characters that are named for one file
_PATTERNS = "patterns.toml"


class Problem(NamedTuple):
    path: str  # within the base
    line: int
    message: str


def line_at(text: str, offset: int) -> int:
    """The number of the line that has an offset. For `str.find`'s -1 it is the first."""
    return text.count("\n", 0, max(0, offset)) + 1


def _secret_lines(text: str) -> dict[int, str]:
    """The kind of secret on each line that has one."""
    kinds = {line_at(text, start): kind for start, _, kind in secrets(text)}
    if kinds:
        return kinds
    # No pattern knows a secret that was given to `forget`, so it shows only in what gets redacted.
    lines = zip(text.split("\n"), scrub.clean(text).split("\n"), strict=False)
    for number, (line, redacted) in enumerate(lines, 1):
        if line != redacted:
            kinds[number] = "one that was to be forgotten"
    return kinds


def in_text(path: str, text: str) -> Iterator[Problem]:
    for line, kind in _secret_lines(text).items():
        advice = "run `memkb check --fix`, and revoke it"
        yield Problem(path, line, f"it holds what looks like a secret ({kind}); {advice}")
    for hidden in itertools.islice(re.finditer(HIDDEN, text), _MOST_HIDDEN):
        message = f"it holds the hidden character U+{ord(hidden[0]):04X}; remove it"
        yield Problem(path, line_at(text, hidden.start()), message)


def in_settings(base: Base) -> Iterator[Problem]:
    # The settings in use may be the default branch's, so the work tree's have not been read yet.
    config.read_settings(base.root)
    data = base.read_own(SETTINGS)
    known = ["format", *config.Settings.__annotations__]
    for key in config.parse_toml(data, SETTINGS).keys() - set(known):
        text = decode(data).lower()
        line = 1
        if found := re.search(rf"(?m)^\W*?{re.escape(key)}", text):
            line = line_at(text, found.end())
        yield Problem(SETTINGS, line, f"`{key}` is no setting; use {', '.join(known)}")


def _validate_team_file(path: str, data: bytes | OSError) -> None:
    rows = team.parse(data)["lessons"].values()
    if not team.is_of(team.COUNTS, path):
        return
    for row in rows:
        # `isinstance` would let true and false pass.
        if any(type(number) is not int for number in row.values()):
            raise FormatError("a count is no whole number")


def in_team_files(base: Base) -> Iterator[Problem]:
    paths = [path for path in base.work_tree.stamps("team") if path.endswith(".json")]
    for path, data in base.work_tree.read(paths).items():
        try:
            _validate_team_file(path, data)
        except FormatError as error:
            yield Problem(path, 1, f"it is damaged ({error}); restore it from git, or delete it")


def _within_base(base: Base, error: MemkbError) -> str:
    return str(error).replace(base.root + os.sep, "").rstrip(".")


def in_queries(base: Base) -> Iterator[Problem]:
    try:
        queries.load(base, base.settings.project)
    except QueriesError as error:
        yield Problem(os.path.relpath(error.path, base.root), 1, _within_base(base, error))
    except MemkbError as error:
        yield Problem("queries", 1, _within_base(base, error))


def in_patterns(base: Base) -> Iterator[Problem]:
    try:
        patterns.load(base.read_own(_PATTERNS))
    except MemkbError as error:
        yield Problem(_PATTERNS, 1, _within_base(base, error))
