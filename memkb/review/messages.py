"""The messages of memkb's commits. The audit trail is read back from their verbs and trailers."""

from collections.abc import Collection, Sequence
from typing import Literal

from memkb.lesson.model import Lesson
from memkb.review import layout, scrub
from memkb.store.base import Base
from memkb.store.catalog import owner
from memkb.util.text import count, one_line

Verb = Literal["Propose", "Revise", "Approve", "Reject", "Retire"]
TITLE_CHARS = 100


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text)


def subject(verb: Verb, title: str) -> str:
    return f"{verb}: {one_line(title, TITLE_CHARS)}"


def about(lesson_id: str, subject: str, why: str = "") -> str:
    """The message of a commit that changes one proposal."""
    return _paragraphs(subject, why, f"Lesson: {lesson_id}")


def _opening(verb: Verb, lessons: Sequence[Lesson], why: str) -> str:
    if not lessons:
        return _paragraphs("Record new evidence, rejections and counts", why)
    if len(lessons) == 1:
        return _paragraphs(subject(verb, lessons[0].title), why)
    titles = "\n".join(f"- {one_line(lesson.title, TITLE_CHARS)}" for lesson in lessons)
    return _paragraphs(f"{verb} {count(len(lessons), 'lesson')}", why, titles)


def with_notes(
    base: Base, verb: Verb, lessons: Sequence[Lesson], why: str = "", carried: Collection[str] = ()
) -> str:
    """The message of a commit that decides on lessons, or publishes them.

    The proposals branch drops its commits, so the trailers keep who proposed each lesson, and who
    made each rejection among the `carried` paths.
    """
    ids = {lesson.id for lesson in lessons}
    ids.update(owner(path) for path in carried if layout.is_rejection(path))
    trailers = [f"Lesson: {lesson.id}" for lesson in lessons]
    for note in base.proposals.notes():
        if note.id in ids:
            trailers.append(str(note))
    return scrub.clean(_paragraphs(_opening(verb, lessons, why), "\n".join(trailers)))
