"""What the paths within a base say about its files."""

import os
from collections.abc import Collection, Iterable, Mapping

from memkb.lesson import formats
from memkb.store.base import Base
from memkb.store.catalog import owners

BASE_FOLDERS = ("lessons", "evidence", "rejected", "reference")


def is_lesson(path: str) -> bool:
    return path.startswith("lessons/")


def is_evidence(path: str) -> bool:
    return path.startswith("evidence/")


def is_rejection(path: str) -> bool:
    """Is it the record of a rejection, or a retired lesson? Both lie in one folder."""
    return path.startswith("rejected/")


def is_reference(path: str) -> bool:
    return path.startswith("reference/")


def lesson_path(lesson_id: str) -> str:
    """Where memkb puts a lesson. People may move or rename the file afterwards."""
    return f"lessons/{lesson_id}.md"


def rejection_path(lesson_id: str) -> str:
    return f"rejected/{lesson_id}.md"


def full_path(base: Base, path: str) -> str:
    """The file's place on disk, with this system's separators."""
    return os.path.join(base.root, *path.split("/"))


def lessons_among(files: Mapping[str, str | None]) -> dict[str, str | None]:
    return {path: blob for path, blob in files.items() if is_lesson(path)}


def lesson_paths(paths: Iterable[str], ids: Mapping[str, str]) -> dict[str, str]:
    """The path of each lesson among some files, by its id. `ids` is what `owners` gives."""
    return {ids[path]: path for path in paths if is_lesson(path)}


def pages(paths: Iterable[str]) -> list[str]:
    """The Markdown files among some paths, but for READMEs."""
    return [path for path in paths if formats.is_page(path)]


def lesson_ids(base: Base, files: Mapping[str, str | None]) -> set[str]:
    """The ids of the lessons among some blobs."""
    return set(lesson_paths(files, owners(base, files)))


def proposed_paths(base: Base, ids: Collection[str]) -> list[str]:
    """The files of some lessons on the proposals branch."""
    found = []
    for path, lesson_id in owners(base, base.proposals.pending()).items():
        # A reference page belongs to no lesson, even if it has the name of one.
        if lesson_id in ids and not is_reference(path):
            found.append(path)
    return found
