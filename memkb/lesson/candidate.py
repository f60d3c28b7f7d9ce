"""A lesson to be, and its evidence."""

from collections.abc import Callable
from dataclasses import dataclass

from memkb.lesson.action import Action
from memkb.util.types import Json


@dataclass(frozen=True, slots=True)
class Evidence:
    """An excerpt of a source. Its name depends on `at` and `body` alone."""

    body: str
    source: str  # the name of the transcript or the file of notes
    lines: tuple[int, int]  # the first and the last
    sha256: str
    client: str
    at: str


@dataclass(frozen=True, slots=True)
class Failure:
    """One sighting of a cause. An existing lesson that fits it already covers that cause."""

    project: str
    action: Action
    error: str
    is_example: bool  # the one that the lesson quotes


@dataclass(frozen=True, slots=True)
class Candidate:
    """What every source hands to the write path: a lesson to be, and the proof of it."""

    meta: Json  # front matter, without the id
    body: str
    evidence: Evidence
    session: str
    identity: str = ""  # what the id hashes, for a lesson that has no signature
    seal: Callable[[], str] | None = None  # gives the evidence's hash, which takes a second reading
    failure: Failure | None = None  # of one of several sightings that share a cause's text
