"""What experience says of a lesson, from the outcomes in the journal. Hooks import this."""

from __future__ import annotations

from memkb.env import journal

FEEDBACK = ("useful", "false-positive", "missed")
_EFFECT = {
    "useful": 0.05,
    "worked": 0.03,
    "missed": 0.1,
    "false-positive": -0.1,
    "regression": -0.15,
    "stale": -0.2,
}


class Standing:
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
        """A repair that went wrong says nothing for the call that it was made to."""
        return not (self.stale or len(self.regressions) > 1 or self.disputed or self.too_broad)

    @property
    def weight(self) -> float:
        return 1 + max(-0.4, min(0.25, self.boost))

    @property
    def doubt(self) -> str:
        """Why the lesson needs another look, if it does."""
        if self.stale:
            return "the command that it warns of has since worked"
        if len(self.regressions) > 1:
            return f"its fix has failed in {len(self.regressions)} sessions"
        return "a call that it repaired has failed" if self.misrepaired else ""


def of(*lesson_ids: str) -> dict[str, Standing]:
    found = {lesson_id: Standing() for lesson_id in lesson_ids}
    rows = journal.read("outcomes", *lesson_ids) if lesson_ids else []
    for row in sorted(rows, key=lambda row: row["at"]):
        outcome = str(row.get("outcome"))
        if (standing := found.get(str(row.get("lesson")))) is None:
            continue
        standing.boost += _EFFECT.get(outcome, 0) * journal.times(row)
        if outcome in ("false-positive", "useful", "recurred", "upheld"):
            standing.disputed = outcome == "false-positive"
        if outcome in ("misrepaired", "worked", "verified", "upheld"):
            standing.misrepaired = outcome == "misrepaired"
        if outcome in ("worked", "verified"):
            standing.verified, standing.regressions = row["at"][:10], set()
        elif outcome == "regression":
            standing.regressions.add(str(row.get("session")))
        elif outcome in ("stale", "recurred"):  # failing again proves the warning right after all
            standing.stale = outcome == "stale"
        elif outcome == "too-broad":
            standing.too_broad = True
        elif outcome == "upheld":  # a reviewer kept or revised it
            standing.too_broad = False
            standing.boost, standing.stale, standing.regressions = 0, False, set()
    return found
