"""What experience says of a lesson, from the outcomes in the journal. Hooks import this."""

from __future__ import annotations

from memkb.env import journal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.util.types import Json

FEEDBACK = ("useful", "false-positive", "missed")
# How far each outcome moves a lesson's weight in recall, and how far all of them together can.
_EFFECT = {
    "useful": 0.05,
    "worked": 0.03,
    "missed": 0.1,
    "false-positive": -0.1,
    "regression": -0.15,
    "stale": -0.2,
}
_LOWEST_BOOST = -0.4
_HIGHEST_BOOST = 0.25


class Standing:
    """How a lesson has fared on this machine."""

    def __init__(self) -> None:
        self.boost = 0.0
        self.verified = ""  # the last day on which the working form worked
        self.regressions: set[str] = set()  # sessions in which it has failed since
        self.disputed = False  # the last word on it was `false-positive`
        self.stale = False  # the command that it warns of ran, and worked
        self.too_broad = False  # its trigger has come to block too many good calls
        self.misrepaired = False  # a call that it repaired has failed, and its fix not worked since

    @property
    def guards(self) -> bool:
        """May its trigger stop calls? A repair that went wrong does not make the call right."""
        return not (self.stale or self._keeps_failing or self.disputed or self.too_broad)

    @property
    def weight(self) -> float:
        """The factor of its score in recall."""
        return 1 + max(_LOWEST_BOOST, min(_HIGHEST_BOOST, self.boost))

    @property
    def doubt(self) -> str:
        """Why the lesson needs another look, if it does."""
        if self.stale:
            return "the command that it warns of has since worked"
        if self._keeps_failing:
            return f"its fix has failed in {len(self.regressions)} sessions"
        if self.misrepaired:
            return "a call that it repaired has failed"
        return ""

    @property
    def _keeps_failing(self) -> bool:
        return len(self.regressions) > 1

    def note(self, row: Json) -> None:
        """Take in the lesson's next row of the journal."""
        outcome = str(row.get("outcome"))
        self.boost += _EFFECT.get(outcome, 0) * journal.times(row)
        if outcome == "upheld":
            self._uphold()
        self._note_of_warning(outcome)
        self._note_of_fix(outcome, row)

    def _uphold(self) -> None:
        """A reviewer has kept or revised the lesson, which settles every doubt."""
        self.boost = 0.0
        self.regressions = set()
        self.disputed = self.stale = self.too_broad = self.misrepaired = False

    def _note_of_warning(self, outcome: str) -> None:
        match outcome:
            case "false-positive":
                self.disputed = True
            case "useful":
                self.disputed = False
            case "stale":
                self.stale = True
            case "recurred":
                # Failing again proves the warning right after all.
                self.disputed = self.stale = False
            case "too-broad":
                self.too_broad = True

    def _note_of_fix(self, outcome: str, row: Json) -> None:
        match outcome:
            case "worked" | "verified":
                self.verified = row["at"][: len("2026-01-31")]
                self.regressions = set()
                self.misrepaired = False
            case "regression":
                self.regressions.add(str(row.get("session")))
            case "misrepaired":
                self.misrepaired = True


def of(*lesson_ids: str) -> dict[str, Standing]:
    """The standing of each of some lessons, by its id."""
    # With no ids, the journal would read every row.
    if not lesson_ids:
        return {}
    found = {lesson_id: Standing() for lesson_id in lesson_ids}
    for row in sorted(journal.read("outcomes", *lesson_ids), key=lambda row: row["at"]):
        if standing := found.get(str(row.get("lesson"))):
            standing.note(row)
    return found
