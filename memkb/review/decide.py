"""Decisions on lessons: approve, reject, retire and revise."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from memkb.env import journal, paths
from memkb.errors import FormatError, MemkbError
from memkb.lesson import formats, rejection, risk
from memkb.lesson.formats import MAX_EVIDENCE
from memkb.lesson.model import Lesson
from memkb.review import counts, revisions, scrub
from memkb.store import head
from memkb.store.base import Base
from memkb.store.catalog import Catalog, Entry, owner, owners
from memkb.store.git import Commit
from memkb.store.proposals import Files
from memkb.store.table import refresh
from memkb.util import markdown
from memkb.util.homes import SETTLED
from memkb.util.redact import redact
from memkb.util.text import count, one_line, visible

Changes = Mapping[str, bytes | str | None]


def message(
    base: Base, verb: str, lessons: list[Lesson], why: str = "", carried: Collection[str] = ()
) -> str:
    """Says what a commit does. Its trailers keep who proposed each lesson, and who made each
    rejection among the `carried` paths, after the proposals branch has dropped their commits."""
    ids = {lesson.id for lesson in lessons} | {
        owner(p) for p in carried if p.startswith("rejected/")
    }
    noted = [note for note in base.proposals.notes() if note.id in ids]
    several = len(lessons) != 1
    subject = (
        f"{verb} {count(len(lessons), 'lesson')}"
        if several
        else f"{verb}: {one_line(lessons[0].title, 100)}"
    )
    trailers = [f"Lesson: {lesson.id}" for lesson in lessons]
    trailers += map(str, noted)
    subject = subject if lessons else "Record new evidence, rejections and counts"
    listing = "\n".join(f"- {one_line(lesson.title, 100)}" for lesson in lessons) if several else ""
    return scrub.clean("\n\n".join(filter(None, [subject, why, listing, "\n".join(trailers)])))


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


def _decided(
    base: Base, pending: Files, there: dict[str, str], edited: Collection[str]
) -> set[str]:
    """What waits in vain, as a branch with some files has decided it. This is judged by content.

    Another text does not decide the `edited` lessons, as `sync` has yet to join the two.
    """
    ids = owners(base, there) | owners(base, pending)
    live = {ids[path]: path for path in there if path.startswith("lessons/")}
    proved = Counter(ids[path] for path in there if path.startswith("evidence/"))
    gone = ({ids[p] for p in there if p.startswith("rejected/")} | proved.keys()) - live.keys()

    def is_done(path: str, blob: str | None) -> bool:
        folder, lesson_id = path.partition("/")[0], ids[path]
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
            return path in there or lesson_id in gone or proved[lesson_id] >= MAX_EVIDENCE
        if lesson_id not in live or there[live[lesson_id]] == blob:
            return lesson_id in live or lesson_id in gone
        if lesson_id in edited:
            return False
        texts = base.git.read([blob, there[live[lesson_id]]]).values()
        try:
            ours, theirs = (formats.read_lesson(text, path).version for text in texts)
        except FormatError:
            return False
        return ours <= theirs

    return {path for path, blob in pending.items() if is_done(path, blob)}


def settle(base: Base, earlier: Collection[str] = ()) -> None:
    """Drop from the proposals branch what the default branch has decided, also at `earlier` commits.

    With local review this clone's own counts too, so that an approval that is amended away stays so.
    """
    pending, deciders = base.proposals.pending(), {base.proposals.default_commit(), *earlier}
    if base.remote and base.settings.review == "local":
        deciders.add(base.git.resolve(base.local_default))
    origins, done = revisions.origins(base), set()
    for commit in deciders:
        edited = () if commit in earlier else origins
        done |= _decided(base, pending, base.files_in(commit), edited)
    if done:
        base.proposals.rewrite(done)
    if origins:
        left = {
            path: pending[path] for path in pending.keys() - done if path.startswith("lessons/")
        }
        waiting = set(owners(base, left).values())
        revisions.save(base, {name: origins[name] for name in origins.keys() & waiting})
    if adopted := set(paths.read_text(base.adopted_path).splitlines()):
        paths.write_atomic(
            base.adopted_path, "\n".join(sorted(adopted & (pending.keys() - done))).encode()
        )
    refresh(base)
    refresh(base, proposed=True)


def _travelling(catalog: Catalog, ids: set[str], waiting: list[Entry]) -> Files:
    """The files of some proposals, and the new evidence and rejections that need no review."""
    proposed = {entry.lesson.id for entry in waiting}
    ids, undecided = ids & proposed, proposed - ids
    there = catalog.approved.files.stamps("evidence", "rejected")
    pending = catalog.base.proposals.pending()
    return {
        path: pending[path]
        for path, name in owners(catalog.base, pending).items()
        if (name in ids and not path.startswith("reference/"))
        or (
            (
                path.startswith("rejected/")
                or (path.startswith("evidence/") and name in catalog.live_ids)
            )
            and name not in undecided
            and path not in there
        )
    }


def approve(
    base: Base, lesson_ids: Iterable[str], with_counts: bool = False, replaces: Iterable[str] = ()
) -> list[Entry]:
    """Approve proposals. New evidence and rejections that wait on the branch travel with them.

    `with_counts` adds this user's counts, if there is a team and no request to take them to it.
    `replaces` are the files whose uncommitted text the proposals were made from.
    """
    with base.writing():
        catalog, wanted = Catalog(base), set(lesson_ids)
        files = _travelling(catalog, wanted, waiting := catalog.waiting())
        if scrub.cleanse(base, files):
            catalog = Catalog(base)
            files = _travelling(catalog, wanted, waiting := catalog.waiting())
        chosen = [entry for entry in waiting if entry.lesson.id in wanted]
        changes: dict[str, bytes | str | None] = dict(files)
        replaces = list(replaces)
        for entry in chosen:
            if current := catalog.approved.find(entry.lesson.id):  # it may lie in a subfolder
                changes[current.path] = (
                    changes.pop(entry.lesson.path) if entry.change == "revise" else None
                )
                if entry.change == "retire":
                    changes[entry.lesson.path] = _retired(current, entry.lesson.reason)
                    replaces.append(current.path)
        if with_counts and base.remote and base.settings.review == "local":
            ids = catalog.live_ids | {entry.lesson.id for entry in chosen}
            changes |= counts.Counts(catalog.approved.files).news(catalog, ids)
        if changes:
            lessons = [entry.lesson for entry in chosen]
            verb = "Retire" if {entry.change for entry in chosen} == {"retire"} else "Approve"
            land(base, Commit(message(base, verb, lessons, carried=changes), changes), replaces)
        for entry in (entry for entry in chosen if entry.change == "revise"):
            journal.note("outcomes", lesson=entry.lesson.id, outcome="upheld")
        return chosen


def _retired(lesson: Lesson, reason: str) -> bytes:
    text = markdown.with_keys(lesson.text, id=lesson.id, status="retired", reason=reason)
    return scrub.clean(text).encode()


def _reason(reason: str) -> str:
    if not reason.strip():
        raise MemkbError("The reason is empty. Say why, for whoever meets this failure next.")
    return visible(scrub.clean(redact(" ".join(reason.split()))))


def own_paths(base: Base, ids: Collection[str]) -> list[str]:
    """The files of some lessons on the proposals branch."""
    found = owners(base, base.proposals.pending()).items()
    return [path for path, name in found if name in ids and not path.startswith("reference/")]


def reject(entry: Entry, reason: str, merged_into: str = "") -> None:
    """A rejected lesson leaves only its record, so that it is never proposed again."""
    base, lesson, reason = entry.base, entry.lesson, _reason(reason)
    with base.writing():
        own = own_paths(base, {lesson.id})
        if entry.change == "new":
            record = {
                f"rejected/{lesson.id}.md": rejection.record(lesson, reason, merged_into).encode()
            }
            text = message(base, "Reject", [lesson._replace(title=lesson.id)], reason)
            base.proposals.rewrite(own, [Commit(text, record)])
        else:
            base.proposals.rewrite([path for path in own if not path.startswith("evidence/")])
            if entry.change == "retire":
                journal.note("outcomes", lesson=lesson.id, outcome="upheld")
        settle(base)


def retirement(base: Base, lesson: Lesson, reason: str) -> Commit:
    changes = {lesson.path: None, f"rejected/{lesson.id}.md": _retired(lesson, reason)}
    return Commit(message(base, "Retire", [lesson], reason), changes)


def retire(entry: Entry, reason: str) -> None:
    base = entry.base
    with base.writing():
        commit = retirement(base, entry.lesson, _reason(reason))
        if (
            base.settings.review == "local"
        ):  # it waits until the default branch has it, as HEAD may not last
            head.ensure_idle(base.git)
            base.proposals.rewrite((), [commit])
        land(base, commit, [entry.lesson.path])


def propose_retirement(entry: Entry, reason: str) -> None:
    with entry.base.writing():
        entry.base.proposals.rewrite((), [retirement(entry.base, entry.lesson, reason)])
        settle(entry.base)


def revised(entry: Entry, text: str) -> Lesson:
    """New text for a lesson, as it would be stored: redacted, and with its id, version and risk."""
    old = entry.lesson
    version = old.version + (entry.status == "approved")
    try:
        text = visible(scrub.clean(redact(text, SETTLED if old.rule or old.families else None)))
        formats.parse_lesson(text, old.path)
        meta, body = markdown.parse(text)
        if formats.stated_risk(meta) or not meta.get("risk"):  # `none` is a reviewer's word
            text = markdown.with_keys(text, risk=risk.of(meta, body))
        text = markdown.with_keys(text, id=old.id, version=version if version > 1 else "")
        return formats.parse_lesson(text, f"lessons/{old.id}.md")
    except FormatError as error:
        raise MemkbError(
            f"The new text of {old.id} is no lesson. Line {error.line}: {error}."
        ) from None


def revise(
    entry: Entry, text: str, why: str = "", extra: Changes | None = None, by_rules: bool = False
) -> Lesson:
    """New text for a proposal, or a new version of an approved lesson, which then awaits review.

    One that is `by_rules` can be made again, so it gives way to any version that the team approves.
    """
    base, old, lesson = entry.base, entry.lesson, revised(entry, text)
    with base.writing():
        path = old.path if base.settings.review == "pr" else lesson.path
        subject = f"Revise: {one_line(lesson.title, 100)}"
        commit = Commit(
            "\n\n".join(filter(None, [subject, why, f"Lesson: {old.id}"])),
            {path: lesson.text.encode(), **(extra or {})},
        )
        if not by_rules:
            revisions.note_edit(base, old.id, old.text)
        base.proposals.rewrite((), [commit])
        settle(base)
    return lesson
