"""The result of `init`."""

from typing import TypedDict


class InitResult(TypedDict):
    """The base that `init` made or found, and the files that it added."""

    path: str  # the base's folder
    project: str  # the pinned project key; empty in a base that holds many projects
    review: str  # "local" or "pr"
    created: list[str]  # paths from the repository's root
    source: str  # where the workflows install memkb from; empty if there are none, or it is unknown
