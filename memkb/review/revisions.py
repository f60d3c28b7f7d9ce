"""Keep an edit safe while it waits for review and others change the same lesson.

Each edit remembers the text that it was made from, so that both sides' changes can be joined.
"""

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
from memkb.util.encoding import decode
from memkb.util.types import Json

_COUNTED = ("version", "seen")  # memkb sets these keys, so they are nobody's edit


class United(NamedTuple):
    """A text with both sides' changes. Where they clash, it has ours."""

    text: str
    has_clash: bool


def _prose(text: str) -> str:
    """A lesson's body without the links to evidence, which each side adds to by itself."""
    return formats.bare_body(text).rstrip()


def _united_keys(was: str, ours: str, theirs: str) -> tuple[Json, bool]:
    """The keys that we have changed and they lack, and whether they have changed one of those too."""
    old, _ = markdown.parse(was)
    mine, _ = markdown.parse(ours)
    other, _ = markdown.parse(theirs)
    changes = {}
    has_clash = False
    for key in old | mine:
        if key in _COUNTED or mine.get(key) in (old.get(key), other.get(key)):
            continue
        changes[key] = mine.get(key)
        if other.get(key) != old.get(key):
            has_clash = True
    return changes, has_clash


def _united_prose(git: Git, was: str, ours: str, theirs: str) -> United:
    sides = [_prose(text).encode() for text in (was, ours, theirs)]
    prose = merge.united(git, *sides)
    if prose is not None:
        return United(prose.decode(), has_clash=False)
    prose = merge.united(git, *sides, favour_ours=True) or _prose(ours).encode()
    return United(prose.decode(), has_clash=True)


def united(git: Git, was: str, ours: str, theirs: str) -> United:
    """Their text with our changes to `was`."""
    if was == theirs:
        return United(ours, has_clash=False)
    # Keys merge one by one, as git takes changes to neighbouring lines for a clash.
    try:
        keys, keys_clash = _united_keys(was, ours, theirs)
    except FormatError:
        return United(ours, has_clash=True)
    prose = _united_prose(git, was, ours, theirs)

    _, body = markdown.split_front(theirs)
    text = theirs.removesuffix(body) + body.replace(_prose(theirs), prose.text, 1)
    if keys:
        text = markdown.with_keys(text, **keys)
    return United(text, keys_clash or prose.has_clash)


class KeptEdit:
    """A text that could not be taken. It waits for the next `edit`, with the one that it was made from."""

    def __init__(self, base: Base, lesson_id: str) -> None:
        self._git = base.git
        name = paths.file_name(f"{base.identity}/{lesson_id}")
        self.path = paths.user_dir("state", "edits", f"{name}.md")
        self._was_path = paths.user_dir("state", "edits", f"{name}.was")

    def keep(self, text: str, was: str) -> None:
        # The draft's own file says that there is one, so it is written last.
        paths.write_atomic(self._was_path, scrub.clean(was).encode(), paths.PRIVATE_FILE)
        paths.write_atomic(self.path, scrub.clean(text).encode(), paths.PRIVATE_FILE)

    def on_top_of(self, current: str) -> United | None:
        """The draft with what has changed since it was kept. None if there is no draft."""
        if not Path(self.path).exists():
            return None
        text = Path(self.path).read_text("utf-8")
        was = Path(self._was_path).read_text("utf-8")
        return united(self._git, was, text, current)

    def discard(self) -> None:
        Path(self.path).unlink(missing_ok=True)
        Path(self._was_path).unlink(missing_ok=True)


class Origin(NamedTuple):
    """Where the waiting edits of one lesson come from."""

    blob: str  # the text that they were made from
    is_sent: bool  # the open request has all of them


def _origins_path(base: Base) -> str:
    return base.shared_path("edited-" + paths.file_name(base.prefix))


def origins(base: Base) -> dict[str, Origin]:
    """The origin of each proposal that has been edited, by id."""
    stored = json.loads(paths.read_text(_origins_path(base)) or "{}")
    return {lesson_id: Origin(*fields) for lesson_id, fields in stored.items()}


def save(base: Base, changed: dict[str, Origin]) -> None:
    if changed != origins(base):
        paths.write_atomic(_origins_path(base), json.dumps(changed).encode())


def keep_only(base: Base, ids: Collection[str]) -> None:
    """Forget the origins of all but some lessons."""
    save(base, {name: origin for name, origin in origins(base).items() if name in ids})


def note_edit(base: Base, lesson_id: str, was: str) -> None:
    """Remember the text that an edit was made from."""
    # With local review, an edit does not wait for anybody else.
    if base.settings.review != "pr":
        return
    known = origins(base)
    # A second edit includes the first, and so has the same origin.
    blob = known[lesson_id].blob if lesson_id in known else base.git.store(was.encode())
    known[lesson_id] = Origin(blob, is_sent=False)
    save(base, known)


def note_sent(base: Base, ids: Collection[str]) -> None:
    known = origins(base)
    for lesson_id in known.keys() & ids:
        known[lesson_id] = known[lesson_id]._replace(is_sent=True)
    save(base, known)


def text_of(git: Git, blob: str) -> str:
    """A blob's text. Nothing if git has dropped it, so that every difference counts as a clash."""
    if not git.ask("cat-file", "-t", blob):
        return ""
    return decode(git.read([blob])[blob])
