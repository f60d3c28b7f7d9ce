"""An edit waits for review while others change the same lesson. Neither side's text may be lost."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from memkb.env import paths
from memkb.errors import FormatError
from memkb.lesson import formats
from memkb.review import scrub
from memkb.store import merge
from memkb.store.base import Base
from memkb.store.git import Git
from memkb.util import markdown
from memkb.util.text import decode

_COUNTED = ("version", "seen")  # memkb sets these keys, so they are nobody's edit


class United(NamedTuple):
    """Where the two sides clash, the text has ours."""

    text: str
    has_clash: bool


def _prose(text: str) -> str:
    """Without the links to evidence, which each side adds to by itself."""
    return formats.bare_body(text).rstrip()


def united(git: Git, was: str, ours: str, theirs: str) -> United:
    """Their text with our changes to `was`. Keys merge one by one, as neighbouring lines would clash."""
    if was == theirs:
        return United(ours, has_clash=False)
    try:
        old, mine, other = (markdown.parse(text)[0] for text in (was, ours, theirs))
    except FormatError:
        return United(ours, has_clash=True)
    keys = (key for key in old | mine if key not in _COUNTED)
    changes = {k: mine.get(k) for k in keys if mine.get(k) not in (old.get(k), other.get(k))}
    has_clash = any(other.get(key) != old.get(key) for key in changes)
    bodies = [_prose(text).encode() for text in (was, ours, theirs)]
    if (body := merge.united(git, *bodies)) is None:
        body, has_clash = merge.united(git, *bodies, favour_ours=True) or bodies[1], True
    front = theirs.removesuffix(markdown.split_front(theirs)[1])
    text = front + theirs[len(front) :].replace(_prose(theirs), body.decode(), 1)
    return United(markdown.with_keys(text, **changes) if changes else text, has_clash)


class Draft:
    """A text that could not be taken. It waits for the next `edit`, with the one that it was made from."""

    def __init__(self, base: Base, lesson_id: str) -> None:
        self._git, name = base.git, paths.file_name(f"{base.identity}/{lesson_id}")
        self.path, self._was = (
            paths.user_dir("state", "edits", name + ending) for ending in (".md", ".was")
        )

    def keep(self, text: str, was: str) -> None:
        for path, content in ((self._was, was), (self.path, text)):
            paths.write_atomic(path, scrub.clean(content).encode(), 0o600)

    def on_top_of(self, current: str) -> United | None:
        if not Path(self.path).exists():
            return None
        text, was = (Path(path).read_text("utf-8") for path in (self.path, self._was))
        return united(self._git, was, text, current)

    def discard(self) -> None:
        for path in (self.path, self._was):
            Path(path).unlink(missing_ok=True)


class Origin(NamedTuple):
    blob: str  # the text that the edits of a lesson were made from
    is_sent: bool  # the open request has all of them


def _origins_path(base: Base) -> str:
    return base.shared_path("edited-" + paths.file_name(base.prefix))


def origins(base: Base) -> dict[str, Origin]:
    """By id, for each proposal that has been edited."""
    stored = json.loads(paths.read_text(_origins_path(base)) or "{}")
    return {name: Origin(*fields) for name, fields in stored.items()}


def save(base: Base, changed: dict[str, Origin]) -> None:
    if changed != origins(base):
        paths.write_atomic(_origins_path(base), json.dumps(changed).encode())


def note_edit(base: Base, lesson_id: str, was: str) -> None:
    """A second edit keeps the origin of the first. With local review, edits do not wait for others."""
    if base.settings.review == "pr":
        known = origins(base)
        blob = known[lesson_id].blob if lesson_id in known else base.git.store(was.encode())
        save(base, known | {lesson_id: Origin(blob, is_sent=False)})


def note_sent(base: Base, ids: Collection[str]) -> None:
    known = origins(base)
    save(base, known | {i: known[i]._replace(is_sent=True) for i in known.keys() & ids})


def text_of(git: Git, blob: str) -> str:
    """Nothing if git has dropped it since, so that every difference counts as a clash."""
    return decode(git.read([blob])[blob]) if git.ask("cat-file", "-t", blob) else ""
