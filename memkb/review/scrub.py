"""Take secrets out of files that are already written, keeping lessons and their evidence alike."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from memkb.env import forgotten
from memkb.errors import FormatError
from memkb.lesson import evidence, formats, rejection
from memkb.review import layout
from memkb.store.base import Base, written
from memkb.store.catalog import owner
from memkb.store.git import Commit
from memkb.util.encoding import decode
from memkb.util.homes import SETTLED

SHA_CHARS = 10  # of the id of a commit that is named for holding a secret


class FileText(NamedTuple):
    path: str
    text: str


def clean(text: str) -> str:
    """A text without the secrets that patterns know, or that were given to `forget`."""
    [cleaned] = forgotten.redactor(SETTLED).redact(text)
    return cleaned


def has_secret(data: bytes) -> bool:
    text = data.decode("utf-8", "replace")
    return clean(text) != text


def _evidence_path(lesson_id: str, text: str) -> str:
    return evidence.evidence_path(lesson_id, evidence.read_evidence(text.encode()))


def _new_evidence_path(path: str, was: str, now: str) -> str:
    """Where a redacted excerpt belongs, as evidence is named after its content."""
    try:
        # One that was altered before keeps its name, so that `check` still tells.
        if _evidence_path(owner(path), was) != path:
            return path
        return _evidence_path(owner(path), now)
    except FormatError:
        return path


def _by_lesson(paths: Iterable[str]) -> Iterable[list[str]]:
    """Each lesson's files together, and each reference page alone."""
    groups = defaultdict(list)
    for path in paths:
        if layout.is_reference(path):
            groups[path].append(path)
        else:
            groups[owner(path)].append(path)
    return groups.values()


def _scrubbed_together(texts: dict[str, str]) -> dict[str, FileText]:
    # A secret that one file gives away is then hidden in the others too, so a lesson still quotes
    # its evidence.
    redacted = dict(zip(texts, forgotten.redactor(SETTLED).redact(*texts.values()), strict=True))
    moved = {}
    for path, text in redacted.items():
        if layout.is_evidence(path) and text != texts[path]:
            moved[path] = _new_evidence_path(path, texts[path], text)

    changed = {}
    for path, text in redacted.items():
        # A lesson links to its evidence by name.
        for old_path, new_path in moved.items():
            text = text.replace(old_path, new_path)
        if text != texts[path]:
            changed[path] = FileText(moved.get(path, path), text)
    return changed


def scrubbed(texts: dict[str, str]) -> dict[str, FileText]:
    """What each file that must change becomes, by its present path."""
    changed: dict[str, FileText] = {}
    for paths in _by_lesson(texts):
        changed |= _scrubbed_together({path: texts[path] for path in paths})
    return changed


def _as_record(path: str, text: str) -> str:
    """A rejection without the lesson's text, which an earlier release kept."""
    try:
        lesson = formats.parse_lesson(text, path)
        if lesson.retired or rejection.is_record(lesson):
            return text
        return rejection.record(lesson, lesson.reason, lesson.merged_into)
    except FormatError:
        return text


def _waiting_texts(base: Base, paths: Collection[str] | None) -> dict[str, str]:
    blobs = written(base.proposals.pending())
    if paths is not None:
        blobs = {path: blob for path, blob in blobs.items() if path in paths}
    contents = base.git.read(blobs.values())
    return {path: decode(contents[blob]) for path, blob in blobs.items()}


def cleanse(base: Base, paths: Collection[str] | None = None) -> list[str]:
    """Scan what waits, or some of it, before it lands or leaves. Returns the paths that it changed."""
    texts = _waiting_texts(base, paths)
    changed = {}
    for path, text in texts.items():
        if layout.is_rejection(path) and (record := _as_record(path, text)) != text:
            texts[path] = record
            changed[path] = FileText(path, record)
    changed |= scrubbed(texts)
    if changed:
        files = {page.path: page.text.encode() for page in changed.values()}
        commit = Commit("Take out what must not be kept", files)
        base.proposals.rewrite(changed.keys() - files, [commit], clean)
    return sorted(changed)
