"""Tell which new lesson is an edited entry of a notes file, and which lesson it was before."""

import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from memkb.lesson import formats
from memkb.lesson.model import Lesson

# Given an origin, the text of that file but for the entries that this import takes.
RestOfFile = Callable[[str], str]

_ALIKE = 0.75  # the share of their words that two wordings of one entry have in the same order
_COMPARED_WORDS = 120  # at the start of each


class _Place(NamedTuple):
    """What an edit leaves as it was."""

    origin: str
    created: str
    key: str


class _Pair(NamedTuple):
    likeness: float
    new: Lesson
    old: Lesson


def _words(text: str) -> list[str]:
    """Outside ASCII each letter counts as a word, as some scripts have no spaces."""
    return re.findall(r"[a-z0-9]+|[^\W_]", text.lower())


def _wording(lesson: Lesson) -> list[str]:
    # The entries of a log share their headings, which would make them all look alike.
    body = re.sub(r"(?m)^#+ .*", "", formats.bare_body(lesson.text))
    return _words(f"{lesson.title}\n{body}")[:_COMPARED_WORDS]


def _by_place(lessons: Iterable[Lesson]) -> dict[_Place, list[Lesson]]:
    found = defaultdict(list)
    for lesson in lessons:
        found[_Place(lesson.origin, lesson.created, lesson.key)].append(lesson)
    return found


def _gone(lessons: list[Lesson], rest: str) -> list[Lesson]:
    """Those whose title is nowhere in the rest of their file."""
    written = " ".join(_words(rest))
    gone = []
    for lesson in lessons:
        # A long title is cut short, perhaps within a word, so it need not end where a word does.
        if f" {' '.join(_words(lesson.title))}" not in f" {written}":
            gone.append(lesson)
    return gone


def _reworded(new: list[Lesson], gone: list[Lesson]) -> dict[str, list[str]]:
    """Pair each new lesson with at most one that is gone, the likest first."""
    wordings = {lesson.id: _wording(lesson) for lesson in [*new, *gone]}
    pairs = []
    for one in new:
        for other in gone:
            matcher = difflib.SequenceMatcher(None, wordings[one.id], wordings[other.id])
            if matcher.quick_ratio() >= _ALIKE and matcher.ratio() >= _ALIKE:
                pairs.append(_Pair(matcher.ratio(), one, other))
    found: dict[str, list[str]] = {}
    taken = set()
    for pair in sorted(pairs, key=lambda pair: -pair.likeness):
        if pair.new.id not in found and pair.old.id not in taken:
            taken.add(pair.old.id)
            # The wording in between may never be approved, so what it replaces is named again.
            found[pair.new.id] = sorted({pair.old.id, *pair.old.supersedes})
    return found


def _in_one_place(
    new: list[Lesson], unmet: list[Lesson], rest_of_file: RestOfFile | None
) -> dict[str, list[str]]:
    found = {}
    retitled = []
    replaced: set[str] = set()
    for lesson in unmet:
        replaced.update(lesson.supersedes)
    for lesson in new:
        if twins := {each.id for each in unmet if each.title == lesson.title}:
            found[lesson.id] = sorted(twins)
            replaced |= twins
        else:
            retitled.append(lesson)
    current = [lesson for lesson in unmet if lesson.id not in replaced]
    if rest_of_file and retitled and current:
        # Two rules may look alike, so one counts as reworded only if its own words have gone.
        gone = _gone(current, rest_of_file(current[0].origin))
        found |= _reworded(retitled, gone)
    return found


def earlier_texts(
    new: Iterable[Lesson], unmet: Iterable[Lesson], rest_of_file: RestOfFile | None
) -> dict[str, list[str]]:
    """For each new lesson that is an edited entry, the ids of the lessons that it supersedes.

    `unmet` are the stored lessons that no entry of this import has matched. Without `rest_of_file`,
    an entry is known only by its title.
    """
    stored = _by_place(unmet)
    found: dict[str, list[str]] = {}
    for place, lessons in _by_place(new).items():
        if place in stored:
            found |= _in_one_place(lessons, stored[place], rest_of_file)
    return found
