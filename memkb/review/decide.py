"""Decisions on lessons: approve, reject, retire and revise."""

from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime

from memkb.env import journal, paths
from memkb.errors import FormatError, MemkbError
from memkb.lesson import formats
from memkb.lesson.formats import MAX_EVIDENCE
from memkb.lesson.model import Lesson
from memkb.store.base import Base
from memkb.store.catalog import Catalog, Entry, owner
from memkb.store.git import Commit, Logged
from memkb.store.table import Table
from memkb.util import markdown
from memkb.util.redact import redact
from memkb.util.text import count, one_line, visible

Changes = Mapping[str, bytes | str | None]


def signed_when(author: str) -> tuple[str, str]:
    """`Name <mail> 1700000000 +0100` as who and when."""
    who, seconds, _ = author.rsplit(" ", 2)
    return who, datetime.fromtimestamp(int(seconds), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def why_of(commit: Logged) -> str:
    """The reason in a commit that rejects, retires or revises; the subject of any other."""
    subject, *paragraphs = commit.message.strip().split("\n\n")
    reasons = [each for each in paragraphs if not each.startswith(("Lesson: ", "- "))]
    explained = reasons and subject.startswith(("Reject", "Retire", "Revise"))
    return " ".join((reasons[0] if explained else subject).split())


def message(
    base: Base, verb: str, lessons: list[Lesson], why: str = "", carried: Collection[str] = ()
) -> str:
    """Says what a commit does. Its trailers keep who proposed each lesson, and who made each
    rejection among the `carried` paths, after the proposals branch has dropped their commits."""
    proposed: dict[str, str] = {}
    decided = []
    for commit in base.proposals.history():
        signature = "by {} at {}".format(*signed_when(commit.author))
        for path in (path.removeprefix(base.prefix) for path in commit.changes):
            proposed.setdefault(path, signature)
            if (
                path in carried
                and path.startswith("rejected/")
                and commit.message.startswith("Reject")
            ):
                decided += [
                    line for line in commit.message.split("\n") if line.startswith("Proposed: ")
                ]
                decided.append(f"Rejected: {owner(path)} {signature} because {why_of(commit)}")
    several = len(lessons) != 1
    subject = (
        f"{verb} {count(len(lessons), 'lesson')}"
        if several
        else f"{verb}: {one_line(lessons[0].title, 100)}"
    )
    trailers = [f"Lesson: {lesson.id}" for lesson in lessons]
    trailers += [
        f"Proposed: {each.id} {proposed[each.path]}" for each in lessons if each.path in proposed
    ]
    subject = subject if lessons else "Record new evidence and rejections"
    listing = "\n".join(f"- {one_line(lesson.title, 100)}" for lesson in lessons) if several else ""
    return "\n\n".join(filter(None, [subject, why, listing, "\n".join(trailers + decided)]))


def land(base: Base, commit: Commit, replaces: Iterable[str] = ()) -> None:
    """Make a change count: by a commit on HEAD, or until its PR merges, for this clone alone."""
    base.proposals.ensure_movable()
    if base.settings.review == "local":
        base.commit(commit, frozenset(replaces))
    else:
        pending = base.proposals.pending()
        if fresh := {
            path: new for path, new in commit.changes.items() if pending.get(path, "") != new
        }:
            base.proposals.rewrite((), [Commit(commit.message, fresh)])
        adopted = {*paths.read_text(base.adopted_path).splitlines(), *commit.changes}
        paths.write_atomic(base.adopted_path, "\n".join(sorted(adopted)).encode())
    settle(base)


def settle(base: Base) -> None:
    """Drop from the proposals branch what the default branch has decided, judging by content."""
    pending, there = base.proposals.pending(), base.on_default_branch()
    live = {owner(path): path for path in there if path.startswith("lessons/")}
    proved: dict[str, int] = {}
    for path in there:
        if path.startswith("evidence/"):
            proved[owner(path)] = proved.get(owner(path), 0) + 1
    gone = (
        {owner(path) for path in there if path.startswith("rejected/")} | proved.keys()
    ) - live.keys()

    def is_done(path: str, blob: str | None) -> bool:
        folder, lesson_id = path.partition("/")[0], owner(path)
        if folder == "reference":
            return there.get(path) == blob
        if (
            folder == "rejected"
            and lesson_id in live
            and pending.get(live[lesson_id], "") is not None
        ):
            return True  # the team has approved it after all
        if blob is None or folder == "rejected":
            return (path in there) == (blob is not None)
        if folder == "evidence":
            return path in there or lesson_id in gone or proved.get(lesson_id, 0) >= MAX_EVIDENCE
        if lesson_id not in live or there[live[lesson_id]] == blob:
            return lesson_id in live or lesson_id in gone
        texts = base.git.read([blob, there[live[lesson_id]]]).values()
        try:
            ours, theirs = (formats.read_lesson(text, path).version for text in texts)
        except FormatError:
            return False
        return ours <= theirs

    if done := {path for path, blob in pending.items() if is_done(path, blob)}:
        base.proposals.rewrite(done)
    if adopted := set(paths.read_text(base.adopted_path).splitlines()):
        paths.write_atomic(
            base.adopted_path, "\n".join(sorted(adopted & (pending.keys() - done))).encode()
        )
    Table(base)
    Table(base, proposed=True)


def approve(base: Base, lesson_ids: Iterable[str]) -> list[Entry]:
    """Approve proposals. New evidence and rejections that wait on the branch travel with them."""
    with base.writing():
        catalog, wanted = Catalog(base), set(lesson_ids)
        waiting = catalog.waiting()
        chosen = [entry for entry in waiting if entry.lesson.id in wanted]
        ids = {entry.lesson.id for entry in chosen}
        undecided = {entry.lesson.id for entry in waiting} - ids
        there = catalog.approved.files.stamps("evidence", "rejected")
        changes: dict[str, bytes | str | None] = {}
        for path, blob in base.proposals.pending().items():
            travels = path.startswith("rejected/") or (
                path.startswith("evidence/") and owner(path) in catalog.live_ids
            )
            if (owner(path) in ids and not path.startswith("reference/")) or (
                travels and owner(path) not in undecided and path not in there
            ):
                changes[path] = blob
        replaces = []
        for entry in chosen:
            if current := catalog.approved.find(entry.lesson.id):  # it may lie in a subfolder
                changes[current.path] = (
                    changes.pop(entry.lesson.path) if entry.change == "revise" else None
                )
                if entry.change == "retire":
                    changes[entry.lesson.path] = _withdrawn(current, "retired", entry.lesson.reason)
                    replaces.append(current.path)
        if changes:
            lessons = [entry.lesson for entry in chosen]
            verb = "Retire" if {entry.change for entry in chosen} == {"retire"} else "Approve"
            land(base, Commit(message(base, verb, lessons, carried=changes), changes), replaces)
        for entry in (entry for entry in chosen if entry.change == "revise"):
            journal.note("outcomes", lesson=entry.lesson.id, outcome="upheld")
        return chosen


def _withdrawn(lesson: Lesson, status: str, reason: str, merged_into: str = "") -> bytes:
    text = lesson.text if status == "retired" else formats.without_source(lesson.text)
    return markdown.with_keys(
        text, id=lesson.id, status=status, reason=visible(redact(reason)), merged_into=merged_into
    ).encode()


def _reason(reason: str) -> str:
    if not reason.strip():
        raise MemkbError("The reason is empty. Say why, for whoever meets this failure next.")
    return visible(redact(" ".join(reason.split())))


def reject(entry: Entry, reason: str, merged_into: str = "") -> None:
    """A rejected lesson is kept, without its evidence, so that it is never proposed again."""
    base, lesson, reason = entry.base, entry.lesson, _reason(reason)
    with base.writing():
        own = [path for path in base.proposals.pending() if owner(path) == lesson.id]
        if entry.change == "new":
            record = {
                f"rejected/{lesson.id}.md": _withdrawn(lesson, "rejected", reason, merged_into)
            }
            base.proposals.rewrite(own, [Commit(message(base, "Reject", [lesson], reason), record)])
        else:
            base.proposals.rewrite([path for path in own if not path.startswith("evidence/")])
            if entry.change == "retire":
                journal.note("outcomes", lesson=lesson.id, outcome="upheld")
        settle(base)


def _retirement(base: Base, lesson: Lesson, reason: str) -> Commit:
    changes = {lesson.path: None, f"rejected/{lesson.id}.md": _withdrawn(lesson, "retired", reason)}
    return Commit(message(base, "Retire", [lesson], reason), changes)


def retire(entry: Entry, reason: str) -> None:
    base = entry.base
    with base.writing():
        land(base, _retirement(base, entry.lesson, _reason(reason)), [entry.lesson.path])


def propose_retirement(entry: Entry, reason: str) -> None:
    with entry.base.writing():
        entry.base.proposals.rewrite((), [_retirement(entry.base, entry.lesson, reason)])
        settle(entry.base)


def revise(entry: Entry, text: str, why: str = "", extra: Changes | None = None) -> Lesson:
    """New text for a proposal, or a new version of an approved lesson, which then awaits review."""
    base, old = entry.base, entry.lesson
    version = old.version + (entry.status == "approved")
    try:
        text = visible(redact(text))
        formats.parse_lesson(text, old.path)
        text = markdown.with_keys(text, id=old.id, version=version if version > 1 else "")
        lesson = formats.parse_lesson(text, f"lessons/{old.id}.md")
    except FormatError as error:
        raise MemkbError(
            f"The new text of {old.id} is no lesson. Line {error.line}: {error}."
        ) from None
    with base.writing():
        path = old.path if base.settings.review == "pr" else lesson.path
        subject = f"Revise: {one_line(lesson.title, 100)}"
        commit = Commit(
            "\n\n".join(filter(None, [subject, why, f"Lesson: {old.id}"])),
            {path: text.encode(), **(extra or {})},
        )
        base.proposals.rewrite((), [commit])
        settle(base)
    return lesson
