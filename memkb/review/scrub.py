"""Take secrets out of files that are already written, keeping lessons and their evidence alike."""

import contextlib
from collections import defaultdict
from collections.abc import Collection

from memkb.env import forgotten
from memkb.errors import FormatError
from memkb.lesson import formats, rejection
from memkb.store.base import Base
from memkb.store.catalog import owner
from memkb.store.git import Commit
from memkb.util.homes import SETTLED
from memkb.util.text import decode


def clean(text: str) -> str:
    return forgotten.redactor(SETTLED).redact(text)[0]


def _new_name(path: str, was: str, now: str) -> str:
    """Evidence is named after its content. What was altered before keeps its name, and stays so."""
    with contextlib.suppress(FormatError):
        old, new = (
            formats.evidence_path(owner(path), formats.read_evidence(t.encode()))
            for t in (was, now)
        )
        return new if old == path else path
    return path


def scrubbed(texts: dict[str, str]) -> dict[str, tuple[str, str]]:
    """The new path and text of each file that must change."""
    groups = defaultdict(list)
    for path in texts:
        groups[path if path.startswith("reference/") else owner(path)].append(path)
    found = {}
    for paths in groups.values():
        redactor = forgotten.redactor(SETTLED)
        new = dict(zip(paths, redactor.redact(*(texts[path] for path in paths)), strict=True))
        changed = (p for p in paths if p.startswith("evidence/") and new[p] != texts[p])
        names = {path: _new_name(path, texts[path], new[path]) for path in changed}
        for path, text in new.items():
            for old, name in names.items():
                text = text.replace(old, name)
            if text != texts[path]:
                found[path] = names.get(path, path), text
    return found


def _as_record(path: str, text: str) -> str:
    """A rejection that an earlier release made holds all of the lesson."""
    with contextlib.suppress(FormatError):
        lesson = formats.parse_lesson(text, path)
        if not (lesson.retired or rejection.is_record(lesson)):
            return rejection.record(lesson, lesson.reason, lesson.merged_into)
    return text


def cleanse(base: Base, paths: Collection[str] | None = None) -> list[str]:
    """Scan what waits, or some of it, before it lands or leaves. Returns the paths that it changed."""
    blobs = {
        p: b for p, b in base.proposals.pending().items() if b and (paths is None or p in paths)
    }
    contents = base.git.read(blobs.values())
    texts = {path: decode(contents[blob]) for path, blob in blobs.items()}
    records = {p: _as_record(p, text) for p, text in texts.items() if p.startswith("rejected/")}
    new = {p: (p, text) for p, text in records.items() if text != texts[p]} | scrubbed(
        texts | records
    )
    if new:
        changes = {name: text.encode() for name, text in new.values()}
        base.proposals.rewrite(
            new.keys() - changes, [Commit("Take out what must not be kept", changes)], clean
        )
    return sorted(new)
