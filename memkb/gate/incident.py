"""What the gate makes of a failure."""

from dataclasses import dataclass, field

from memkb.transcripts.events import Event
from memkb.util.types import Json


@dataclass(frozen=True, slots=True)
class Incident:
    """A failure and what the gate made of it: a lesson's parts, or the reason for a no."""

    failed: tuple[Event, ...]  # redacted; later ones are further attempts
    error: str
    lines: tuple[int, int]
    reason: str = ""  # empty for a yes
    worked: tuple[Event, ...] = ()
    meta: Json = field(default_factory=dict)
    body: str = ""
    excerpt: str = ""
    tentative: bool = False
