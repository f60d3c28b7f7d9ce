"""Bring the proposals in step with what others did: reviewers to the request, and the default branch."""

from dataclasses import dataclass, field

from memkb.errors import FormatError
from memkb.lesson import formats
from memkb.lesson.model import Lesson
from memkb.review import decide, revisions, scrub
from memkb.store.base import Base
from memkb.store.catalog import Entry, owners
from memkb.store.git import Commit
from memkb.store.proposals import Files
from memkb.store.table import Table
from memkb.util import markdown
from memkb.util.text import one_line


@dataclass
class Taken:
    """The ids of the lessons that were removed and edited, and of own edits that had to give way."""

    rejected: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    clashed: list[str] = field(default_factory=list)


def _joined(base: Base, ours: Lesson, was: str, theirs: str, taken: Taken) -> str:
    """Two blobs' later text, with our edit of the earlier. In a clash, ours becomes a draft."""
    old, new = (revisions.text_of(base.git, blob) for blob in (was, theirs))
    text, has_clash = revisions.united(base.git, old, ours.text, new)
    if has_clash:
        revisions.Draft(base, ours.id).keep(text, new)
        taken.clashed.append(ours.id)
    return new if has_clash else text


def _edits_in_review(base: Base, pushed: str, tip: str, ids: dict[str, str]) -> list[Commit]:
    """An empty commit in each reviewer's name, so that the audit trail outlasts a squash."""
    others = [pushed, base.proposals.default_commit()]
    is_known = tip and base.git.is_ancestor(pushed, tip)
    commits = base.git.log("--no-merges", tip, "--not", *others, "--") if is_known else []
    found = []
    for commit in commits:
        old_texts = {old for old, _ in commit.changes.values()}
        for path, (_, new) in commit.changes.items():
            lesson_id = ids.get(path := path.removeprefix(base.prefix))
            if lesson_id and new and new not in old_texts and path.startswith("lessons/"):
                why = scrub.clean(one_line(commit.message.partition("\n")[0], 100))
                text = f"Revise: {lesson_id}\n\n{why}\n\nLesson: {lesson_id}"
                found.append(Commit(text, {}, commit.author))
    return found


def from_review(base: Base, pushed: str, sent: Files, tip: str, taken: Taken) -> Files:
    """Do to the proposals what reviewers did to the files sent. Returns those as they left them.

    `tip` is the request's branch. Where that is gone, the default branch has their verdict.
    """
    there = base.on_default_branch()
    verdict = base.files_in(tip) if tip else there
    pending, table = base.proposals.pending(), Table(base, proposed=True)
    ids = owners(base, there) | owners(base, verdict) | owners(base, sent)
    kept = {ids[path]: path for path in (*there, *verdict) if path.startswith("lessons/")}
    unsent = {name for name, origin in revisions.origins(base).items() if not origin.is_sent}
    drop, edits, with_ours, removed = set(), {}, dict[str, bytes](), list[Lesson]()
    for path, blob in sent.items():
        is_lesson = path.startswith("lessons/")
        now = kept.get(ids[path], path) if is_lesson and path not in verdict else path
        if blob is None and path in verdict:  # a retirement was undone
            drop |= {path, f"rejected/{ids[path]}.md"}
        elif blob and now in verdict and (now, verdict[now]) != (path, blob) and path in pending:
            drop |= {path} - {now}
            edits[now] = verdict[now]
            if is_lesson and ids[path] in unsent and (ours := table.at(path)):
                with_ours[now] = _joined(base, ours, blob, verdict[now], taken).encode()
        elif blob and now not in verdict and now not in there:
            drop.add(path)
            removed += filter(None, [table.at(path) if is_lesson else None])
    for lesson in removed:
        decide.reject(Entry(base, lesson, "proposed", "new"), "removed in review")
    if edits:
        commit = Commit("Take in the edits made in review", edits | with_ours)
        base.proposals.rewrite(drop, [commit, *_edits_in_review(base, pushed, tip, ids)])
    elif drop:
        base.proposals.rewrite(drop)
    taken.rejected += [each.id for each in removed]
    taken.edited += [ids[path] for path in edits if path.startswith("lessons/")]
    return {path: blob for path, blob in sent.items() if path not in drop} | edits


def note_landed(base: Base, landed: Files) -> None:
    """Edits that a merged request held are done, and later ones were made from what it held."""
    known, ids = revisions.origins(base), owners(base, landed)
    for path, blob in landed.items():
        if blob and path.startswith("lessons/") and (origin := known.pop(ids[path], None)):
            known |= {} if origin.is_sent else {ids[path]: origin._replace(blob=blob)}
    revisions.save(base, known)


def _version(text: str) -> int:
    """0 for a file that is no lesson, which `check` names."""
    try:
        return formats.parse_lesson(text, "lessons/any.md").version
    except FormatError:
        return 0


def from_default(base: Base, taken: Taken) -> None:
    """Make each waiting edit a new version of the lesson that the default branch has now."""
    if not (known := revisions.origins(base)):
        return
    there, table = base.on_default_branch(), Table(base, proposed=True)
    drop, changes = set(), {}
    for path, name in owners(base, there).items():
        ours = table.find(name) if path.startswith("lessons/") and name in known else None
        if ours is None:
            continue
        theirs = revisions.text_of(base.git, there[path])
        if there[path] == known[name].blob and ours.version > _version(theirs):
            continue
        drop.add(ours.path)
        if (text := _joined(base, ours, known[name].blob, there[path], taken)) != theirs:
            changes[path] = markdown.with_keys(text, version=_version(theirs) + 1).encode()
        known[name] = revisions.Origin(there[path], is_sent=False)
    if drop:
        moved = Commit("Put the waiting edits on the team's latest text", changes)
        base.proposals.rewrite(drop, [moved] if changes else [])
        revisions.save(base, known)
