"""What makes two failures one, and the record of a rejection, which keeps only hashes of that."""

import hashlib
import json
from collections.abc import Iterator

from memkb.lesson.model import Lesson
from memkb.shell import signature
from memkb.util import markdown

Signature = tuple[str, str, str]


def hashed(kind: str, *parts: str) -> str:
    return f"{kind}-{hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:10]}"


def marks(lesson: Lesson, mark: Signature) -> Iterator[str]:
    """Each of these makes two failures one: the signature, the trigger, or the error and its fix."""
    yield hashed("signature", *mark)
    if lesson.trigger:
        yield hashed("trigger", json.dumps(lesson.trigger, sort_keys=True), *lesson.platform)
    elif lesson.tip:
        yield hashed("fix", mark[2], lesson.tip)
        yield hashed("commands", lesson.failed, lesson.worked)
    if "'" in mark[2] and mark[0] and "." in mark[0] and mark[0] not in mark[2]:
        yield hashed("script", mark[2])  # one error that names its own cause, from several scripts


def record(lesson: Lesson, reason: str, merged_into: str = "") -> str:
    """None of the lesson's text, which may have been turned down for what it gives away."""
    mark = signature.signature(lesson.failed, lesson.error)
    has_failure = lesson.failed and lesson.error
    meta = {
        "id": lesson.id,
        "status": "rejected",
        "reason": reason,
        "merged_into": merged_into,
        **{key: getattr(lesson, key) for key in ("scope", "key", "rule", "families")},
        "failure": [*marks(lesson, mark), hashed("error", mark[2])] if has_failure else [],
    }
    return markdown.compose(meta, "")


def is_record(lesson: Lesson) -> bool:
    """As against a retired lesson, or a rejection of an earlier release, which have all their text."""
    return lesson.title == lesson.id and not markdown.split_front(lesson.text)[1].strip()
