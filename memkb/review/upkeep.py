"""Keep the memory true: take feedback, and prune what experience no longer supports."""

from memkb.env import journal
from memkb.errors import MemkbError
from memkb.lesson import trust
from memkb.review import decide, scrub
from memkb.review.sync import pushed
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.store.git import Commit
from memkb.util.redact import redact
from memkb.util.text import one_line
from memkb.util.types import Json

PRUNED = "refs/memkb/pruned/"
UNVERIFIED_DAYS = 180
ABANDONED_DAYS = 30
_NOTE_CHARS = 1000


def feedback(project: str, verdict: str, lesson_id: str, note: str = "") -> Json:
    verdict = verdict.lower().replace("_", "-")
    if verdict not in trust.FEEDBACK:
        raise MemkbError(f"Feedback is one of {', '.join(trust.FEEDBACK)}, not {verdict!r}.")
    if not lesson_id and verdict != "missed":
        raise MemkbError(f"Say which lesson was {verdict}: give its id.")
    journal.append("outcomes", [{"lesson": lesson_id, "outcome": verdict, "project": project}])
    if note := scrub.clean(redact(one_line(note, _NOTE_CHARS))):
        row = {"lesson": lesson_id, "verdict": verdict, "project": project, "note": note}
        journal.append("feedback", [row])
    return {"id": lesson_id or None, "verdict": verdict, "note": note or None}


def _drop(base: Base, ids: set[str]) -> None:
    """Their files alone stay reachable, until the next time that some are dropped."""
    paths, pending = decide.own_paths(base, ids), base.proposals.pending()
    kept = Commit("Keep pruned proposals", {base.prefix + path: pending[path] for path in paths})
    clear_pruned(base)
    commit = base.git.build("", [kept])
    base.git.move(f"{PRUNED}{commit[:12]}", commit, "")
    base.proposals.rewrite(paths)
    decide.settle(base)


def clear_pruned(base: Base) -> None:
    deletions = base.git.run("for-each-ref", "--format=delete %(refname)", PRUNED)
    base.git.locking("update-ref", "--stdin", stdin=(deletions and f"{deletions}\n").encode())


def prune(base: Base, dry_run: bool) -> Json:
    catalog = Catalog(base)
    entries = catalog.entries()
    approved = [entry for entry in entries if entry.status == "approved"]
    standings = trust.of(*(entry.lesson.id for entry in approved))
    waiting = {entry.lesson.id for entry in entries if entry.status == "proposed"}
    touched, batch = {note.id: note.at for note in base.proposals.notes()}, pushed(base)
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
            _drop(base, dropped)
    return found
