"""What makes two failures one, and the record of a rejection, which keeps only hashes of that."""

import hashlib
import json
from collections.abc import Iterator

from memkb.lesson.model import Lesson
from memkb.shell import signature
from memkb.util import markdown

Signature = tuple[str, str, str]  # a `signature.Signature`, or the same values from a table
_HASH_CHARS = 10


def hashed(kind: str, *parts: str) -> str:
    digest = hashlib.sha256(json.dumps(parts).encode()).hexdigest()
    return f"{kind}-{digest[:_HASH_CHARS]}"


def marks(lesson: Lesson, mark: Signature) -> Iterator[str]:
    """The hashes of a lesson's failure. Two failures that share any one of them are the same."""
    program, _, error = mark
    yield hashed("signature", *mark)
    if lesson.trigger:
        yield hashed("trigger", json.dumps(lesson.trigger, sort_keys=True), *lesson.platform)
    elif lesson.tip:
        yield hashed("fix", error, lesson.tip)
        yield hashed("commands", lesson.failed, lesson.worked)
    # An error that quotes its own cause is the same from whichever script it comes.
    is_script = "." in program
    if is_script and "'" in error and program not in error:
        yield hashed("script", error)


def record(lesson: Lesson, reason: str, merged_into: str = "") -> str:
    """The file that remembers a rejection.

    It has none of the lesson's text, which may have been turned down for what it gives away.
    """
    failure = []
    if lesson.failed and lesson.error:
        mark = signature.signature(lesson.failed, lesson.error)
        failure = [*marks(lesson, mark), hashed("error", mark.error)]
    meta = {
        "id": lesson.id,
        "status": "rejected",
        "reason": reason,
        "merged_into": merged_into,
        "scope": lesson.scope,
        "key": lesson.key,
        "rule": lesson.rule,
        "families": lesson.families,
        "failure": failure,
    }
    return markdown.compose(meta, "")


def is_record(lesson: Lesson) -> bool:
    """Is it such a file? A retired lesson, or an earlier release's rejection, has all its text."""
    _, body = markdown.split_front(lesson.text)
    return lesson.title == lesson.id and not body.strip()
