"""Keep the memory true: take feedback, and prune what experience no longer supports."""

from memkb.env import journal
from memkb.errors import MemkbError
from memkb.lesson import trust
from memkb.review import decide
from memkb.review.sync import pushed
from memkb.store.base import Base
from memkb.store.catalog import Catalog, owner
from memkb.store.proposals import REF
from memkb.util.types import Json

UNVERIFIED_DAYS = 180
ABANDONED_DAYS = 30


def feedback(project: str, verdict: str, lesson_id: str) -> Json:
    verdict = verdict.lower().replace("_", "-")
    if verdict not in trust.FEEDBACK:
        raise MemkbError(f"Feedback is one of {', '.join(trust.FEEDBACK)}, not {verdict!r}.")
    if not lesson_id and verdict != "missed":
        raise MemkbError(f"Say which lesson was {verdict}: give its id.")
    journal.append("outcomes", [{"lesson": lesson_id, "outcome": verdict, "project": project}])
    return {"id": lesson_id or None, "verdict": verdict}


def _last_touched(base: Base) -> dict[str, str]:
    """When each proposal was last committed to."""
    return {
        owner(path.removeprefix(base.prefix)): decide.signed_when(commit.author)[1]
        for commit in base.proposals.history()
        for path in commit.changes
    }


def prune(base: Base, dry_run: bool) -> Json:
    catalog = Catalog(base)
    entries = catalog.entries()
    approved = [entry for entry in entries if entry.status == "approved"]
    standings = trust.of(*(entry.lesson.id for entry in approved))
    waiting = {entry.lesson.id for entry in entries if entry.status == "proposed"}
    touched, batch = _last_touched(base), pushed(base)
    found: Json = {"retire": [], "unverified": [], "dropped": []}
    for entry in approved:
        lesson, known = entry.lesson, standings[entry.lesson.id]
        last = max(known.verified, lesson.verified, lesson.created)
        if known.doubt and lesson.id not in waiting:
            found["retire"].append({"id": lesson.id, "title": lesson.title, "reason": known.doubt})
            if not dry_run:
                decide.propose_retirement(entry, known.doubt)
        elif last and last < journal.now(UNVERIFIED_DAYS)[:10]:
            found["unverified"].append({"id": lesson.id, "title": lesson.title, "since": last})
    for lesson in (entry.lesson for entry in entries if entry.change == "new"):
        in_review = batch and lesson.path in batch.files
        if (
            catalog.seen(lesson) <= 1
            and touched.get(lesson.id, "9") < journal.now(ABANDONED_DAYS)
            and not in_review
        ):
            found["dropped"].append({"id": lesson.id, "title": lesson.title})
    if (dropped := {each["id"] for each in found["dropped"]}) and not dry_run:
        with base.writing():
            tip = base.git.resolve(REF)
            base.git.move(
                f"refs/memkb/pruned/{tip[:12]}",
                tip,
                base.git.resolve(f"refs/memkb/pruned/{tip[:12]}"),
            )
            base.proposals.rewrite(
                [path for path in base.proposals.pending() if owner(path) in dropped]
            )
            decide.settle(base)
    return found
