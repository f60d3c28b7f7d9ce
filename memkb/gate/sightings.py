"""One fault as the rules have judged it: its cause, and the fix that was seen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from memkb.gate.faults import Fault
from memkb.gate.fix import Fix
from memkb.history.calls import Call, sessions
from memkb.lesson.model import Change

# It names a cause: first its sort, such as `flag` or `rule`, and then what sets it apart from
# others of that sort. A lesson's id is made from it, so the words of a key must never change.
Key = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Sighting:
    """With no `key` it belongs to no cause. `reason` is why it gives no lesson, if it gives none."""

    fault: Fault
    key: Key = ()
    fix: Fix | None = None
    reason: str = "unresolved"
    path: str = ""  # the one that was not there
    evasions: Sequence[Call] = ()  # after a refusal, the same command in another spelling

    @property
    def call(self) -> Call:
        return self.fault.call

    @property
    def sort(self) -> str:
        """The sort of its cause, if it has one."""
        return self.key[0] if self.key else ""

    @property
    def failed(self) -> list[Call]:
        """Its call, and further tries on the way to the fix."""
        if self.fix is None:
            return [self.call]
        return [self.call, *self.fix.attempts]

    @property
    def worked(self) -> list[Call]:
        """The calls of its remedies, and the retry."""
        if self.fix is None:
            return []
        remedies = [remedy.call for remedy in self.fix.remedies]
        return list(dict.fromkeys([*remedies, self.fix.call]))

    @property
    def lines(self) -> tuple[int, int]:
        """The span of the transcript that shows it."""
        calls = self.failed + self.worked
        return min(call.first_line for call in calls), max(call.last_line for call in calls)

    def is_fixed_by(self, change: Change | None) -> bool:
        return self.fix is not None and self.fix.change == change


def sessions_of(sightings: Iterable[Sighting]) -> int:
    return sessions(each.call for each in sightings)
