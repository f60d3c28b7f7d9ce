"""Keep the memory true: take feedback, and prune what experience has ceased to support."""

from memkb.env import journal
from memkb.errors import MemkbError
from memkb.lesson import trust
from memkb.results.review import FeedbackResult, NamedLesson, PruneResult
from memkb.review import decide, layout, lookup, scrub, sync
from memkb.review.drop_decided import settle
from memkb.store.base import Base
from memkb.store.catalog import Catalog, Entry
from memkb.store.git import Commit
from memkb.store.table import Table
from memkb.store.workspace import Workspace
from memkb.util.redact import redact
from memkb.util.text import one_line

PRUNED = "refs/memkb/pruned/"
UNVERIFIED_DAYS = 180
ABANDONED_DAYS = 30
_NOTE_CHARS = 1000
_REF_CHARS = 12  # of a commit's id, in the name of the ref that keeps it


def feedback(project: str, verdict: str, lesson_id: str, note: str = "") -> FeedbackResult:
    """Record a verdict on the lesson with a whole id. What was `missed` needs none."""
    verdict = verdict.lower().replace("_", "-")
    if verdict not in trust.FEEDBACK:
        raise MemkbError(f"Feedback is one of {', '.join(trust.FEEDBACK)}, not {verdict!r}.")
    if not lesson_id and verdict != "missed":
        raise MemkbError(f"Say which lesson was {verdict}: give its id.")
    journal.append("outcomes", [{"lesson": lesson_id, "outcome": verdict, "project": project}])
    note = scrub.clean(redact(one_line(note, _NOTE_CHARS)))
    if note:
        row = {"lesson": lesson_id, "verdict": verdict, "project": project, "note": note}
        journal.append("feedback", [row])
    return {"id": lesson_id or None, "verdict": verdict, "note": note or None}


def feedback_in(space: Workspace, verdict: str, lesson_id: str, note: str) -> FeedbackResult:
    """`feedback` for a lesson in reach, which the start or the end of its id may name."""
    # Recall also gives reference docs. The tables know those, and `lookup` does not.
    if lesson_id and not any(Table(base).find(lesson_id) for base in space.bases):
        lesson_id = lookup.find(space, lesson_id, "approved").lesson.id
    return feedback(space.project, verdict, lesson_id, note)


def clear_pruned(base: Base) -> None:
    """Let go of the proposals that were dropped last."""
    deletions = base.git.run("for-each-ref", "--format=delete %(refname)", PRUNED)
    if deletions:
        base.git.locking("update-ref", "--stdin", stdin=f"{deletions}\n".encode())


def _drop(base: Base, ids: set[str]) -> None:
    """Drop some proposals. Their files alone stay reachable, until the next are dropped."""
    paths = layout.proposed_paths(base, ids)
    pending = base.proposals.pending()
    kept = Commit("Keep pruned proposals", {base.prefix + path: pending[path] for path in paths})
    clear_pruned(base)
    commit = base.git.build("", [kept])
    base.git.move(PRUNED + commit[:_REF_CHARS], commit, "")
    base.proposals.rewrite(paths)
    settle(base)


def _abandoned(catalog: Catalog, entries: list[Entry]) -> list[NamedLesson]:
    """The new proposals that were seen once, are in no request, and have long been left alone."""
    base = catalog.base
    touched = {note.id: note.at for note in base.proposals.notes()}
    sent = sync.sent_files(base)
    long_ago = journal.now(ABANDONED_DAYS)
    found: list[NamedLesson] = []
    for entry in entries:
        lesson = entry.lesson
        if entry.change != "new" or lesson.path in sent or catalog.seen(lesson) > 1:
            continue
        # Without a note, its age is unknown.
        if lesson.id in touched and touched[lesson.id] < long_ago:
            found.append({"id": lesson.id, "title": lesson.title})
    return found


def _look_over_approved(entries: list[Entry], result: PruneResult, dry_run: bool) -> None:
    approved = [entry for entry in entries if entry.status == "approved"]
    waiting = {entry.lesson.id for entry in entries if entry.status == "proposed"}
    standings = trust.of(*(entry.lesson.id for entry in approved))
    long_ago = journal.now(UNVERIFIED_DAYS).partition("T")[0]
    for entry in approved:
        lesson = entry.lesson
        standing = standings[lesson.id]
        named: NamedLesson = {"id": lesson.id, "title": lesson.title}
        last_worked = max(standing.verified, lesson.verified, lesson.created)
        # A revision or a retirement that waits will settle the doubt.
        if standing.doubt and lesson.id not in waiting:
            result["retire"].append({**named, "reason": standing.doubt})
            if not dry_run:
                decide.propose_retirement(entry, standing.doubt)
        elif last_worked and last_worked < long_ago:
            result["unverified"].append({**named, "since": last_worked})


def prune(bases: list[Base], dry_run: bool) -> PruneResult:
    """Propose to retire what is in doubt, list what is unverified, and drop what is abandoned."""
    result: PruneResult = {"retire": [], "unverified": [], "dropped": []}
    for base in bases:
        catalog = Catalog(base)
        entries = catalog.entries()
        abandoned = _abandoned(catalog, entries)
        _look_over_approved(entries, result, dry_run)
        result["dropped"] += abandoned
        if abandoned and not dry_run:
            with base.writing():
                _drop(base, {lesson["id"] for lesson in abandoned})
    return result
