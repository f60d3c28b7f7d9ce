"""The result of `history`."""

from typing import TypedDict


class ProjectHistory(TypedDict):
    """What the private history holds of one project. `first` and `last` are days."""

    project: str
    path: str
    sessions: int
    calls: int
    failures: int
    first: str | None
    last: str | None
    bytes: int


class HistoryResult(TypedDict):
    """The histories that hold calls; after an erase, what they held."""

    projects: list[ProjectHistory]
    erased: bool
