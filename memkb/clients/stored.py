"""A session in a client's database. It stands apart because a hook has no time to load `typing`."""

from typing import NamedTuple


class StoredSession(NamedTuple):
    id: str
    folder: str
    changed: float  # seconds since the epoch
