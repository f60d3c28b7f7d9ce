"""Write a decision on a lesson into its base: approve, reject, retire or revise."""

from collections.abc import Iterable, Mapping

from memkb.env import journal
from memkb.errors import FormatError, MemkbError
from memkb.lesson import formats, front_matter, rejection, risk
from memkb.lesson.model import Lesson
from memkb.review import counts, layout, messages, revisions, scrub
from memkb.review.drop_decided import adopt, settle
from memkb.store import head
from memkb.store.base import Base
from memkb.store.catalog import Catalog, Entry, owners
from memkb.store.git import Commit
from memkb.store.proposals import Files
from memkb.util import markdown
from memkb.util.homes import SETTLED
from memkb.util.redact import redact
from memkb.util.text import visible

Content = bytes | str | None  # a file's new text, the id of a blob, or None to delete it


def _adopt_until_merged(base: Base, commit: Commit) -> None:
    pending = base.proposals.pending()
    fresh = {}
    for path, content in commit.changes.items():
        if path not in pending or pending[path] != content:
            fresh[path] = content
    if fresh:
        base.proposals.rewrite((), [Commit(commit.message, fresh)])
    adopt(base, commit.changes)


def land(base: Base, commit: Commit, replaces: Iterable[str] = ()) -> None:
    """Make a change count: by a commit on HEAD, or for this clone alone until its request merges.

    `replaces` are the files whose uncommitted text the change was made from.
    """
    # Settling moves the proposals branch, and that must not fail once HEAD has moved.
    base.proposals.ensure_movable()
    if base.settings.review == "local":
        base.commit(commit, frozenset(replaces))
    else:
        _adopt_until_merged(base, commit)
    settle(base)


def _uphold(lesson: Lesson) -> None:
    """Note that a reviewer has kept or revised a lesson, which ends any doubt of it."""
    journal.note("outcomes", lesson=lesson.id, outcome="upheld")


def _stated_reason(reason: str) -> str:
    if not reason.strip():
        raise MemkbError("The reason is empty. Say why, for whoever meets this failure next.")
    return visible(scrub.clean(redact(" ".join(reason.split()))))


def _retired_text(lesson: Lesson, reason: str) -> bytes:
    text = markdown.with_keys(lesson.text, id=lesson.id, status="retired", reason=reason)
    return scrub.clean(text).encode()


class _Approval:
    """Some proposals, and the waiting files that land with them."""

    def __init__(self, base: Base, wanted: set[str]) -> None:
        self.catalog = Catalog(base)
        self.entries: list[Entry] = []
        self.ids: set[str] = set()
        self._undecided: set[str] = set()
        for entry in self.catalog.waiting():
            if entry.lesson.id in wanted:
                self.entries.append(entry)
                self.ids.add(entry.lesson.id)
            else:
                self._undecided.add(entry.lesson.id)
        self._landed = self.catalog.approved.files.stamps("evidence", "rejected")
        self.files: Files = {}
        pending = base.proposals.pending()
        for path, lesson_id in owners(base, pending).items():
            if self._travels(path, lesson_id):
                self.files[path] = pending[path]

    def _travels(self, path: str, lesson_id: str) -> bool:
        if lesson_id in self.ids:
            return not layout.is_reference(path)
        if lesson_id in self._undecided or path in self._landed:
            return False
        # Rejections, and more evidence for an approved lesson, need no review of their own.
        if layout.is_evidence(path):
            return lesson_id in self.catalog.live_ids
        return layout.is_rejection(path)

    def changes(self) -> tuple[dict[str, Content], list[str]]:
        """What to commit, and the files among them whose text on disk has been taken in."""
        changes: dict[str, Content] = dict(self.files)
        replaced = []
        for entry in self.entries:
            # People move lessons into subfolders, so the approved file may lie anywhere.
            current = self.catalog.approved.find(entry.lesson.id)
            if current is None:
                continue
            if entry.change == "revise":
                changes[current.path] = changes.pop(entry.lesson.path)
            else:
                changes[current.path] = None
                changes[entry.lesson.path] = _retired_text(current, entry.lesson.reason)
                replaced.append(current.path)
        return changes, replaced

    def message(self, changes: Mapping[str, Content]) -> str:
        verb: messages.Verb = "Approve"
        if {entry.change for entry in self.entries} == {"retire"}:
            verb = "Retire"
        lessons = [entry.lesson for entry in self.entries]
        return messages.with_notes(self.catalog.base, verb, lessons, carried=changes)


def approve(
    base: Base, lesson_ids: Iterable[str], with_counts: bool = False, replaces: Iterable[str] = ()
) -> list[Entry]:
    """Approve proposals, and return them. Evidence and rejections that wait travel with them.

    `with_counts` adds this user's counts, if there is a team and no request to take them to it.
    `replaces` are the files whose uncommitted text the proposals were made from.
    """
    wanted = set(lesson_ids)
    with base.writing():
        approval = _Approval(base, wanted)
        # Taking a secret out gives a file a new blob, and evidence a new name.
        if scrub.cleanse(base, approval.files):
            approval = _Approval(base, wanted)
        changes, replaced = approval.changes()
        if with_counts and base.remote and base.settings.review == "local":
            catalog = approval.catalog
            shared = counts.Counts(catalog.approved.files)
            changes |= shared.news(catalog, catalog.live_ids | approval.ids)
        if changes:
            land(base, Commit(approval.message(changes), changes), [*replaces, *replaced])
        for entry in approval.entries:
            if entry.change == "revise":
                _uphold(entry.lesson)
    return approval.entries


def _rejection(base: Base, lesson: Lesson, reason: str, merged_into: str) -> Commit:
    record = rejection.record(lesson, reason, merged_into)
    # A rejection keeps none of the lesson's text, so the id stands for its title.
    message = messages.with_notes(base, "Reject", [lesson._replace(title=lesson.id)], reason)
    return Commit(message, {layout.rejection_path(lesson.id): record.encode()})


def reject(entry: Entry, reason: str, merged_into: str = "") -> None:
    """Turn a proposal down. A new lesson leaves a record, so that it is never proposed again."""
    base = entry.base
    reason = _stated_reason(reason)
    with base.writing():
        own = layout.proposed_paths(base, {entry.lesson.id})
        if entry.change == "new":
            base.proposals.rewrite(own, [_rejection(base, entry.lesson, reason, merged_into)])
        else:
            # The approved lesson stays, and so its new evidence is still wanted.
            base.proposals.rewrite([path for path in own if not layout.is_evidence(path)])
        if entry.change == "retire":
            _uphold(entry.lesson)
        settle(base)


def retirement(base: Base, lesson: Lesson, reason: str) -> Commit:
    """The commit that moves a lesson to rejected/, with its text and the reason."""
    changes = {lesson.path: None, layout.rejection_path(lesson.id): _retired_text(lesson, reason)}
    return Commit(messages.with_notes(base, "Retire", [lesson], reason), changes)


def retire(entry: Entry, reason: str) -> None:
    base = entry.base
    with base.writing():
        commit = retirement(base, entry.lesson, _stated_reason(reason))
        if base.settings.review == "local":
            # HEAD may be detached or abandoned, so the retirement also waits as a proposal until
            # the default branch has it.
            head.ensure_idle(base.git)
            base.proposals.rewrite((), [commit])
        land(base, commit, [entry.lesson.path])


def propose_retirement(entry: Entry, reason: str) -> None:
    base = entry.base
    with base.writing():
        base.proposals.rewrite((), [retirement(base, entry.lesson, reason)])
        settle(base)


def _redacted(lesson: Lesson, text: str) -> str:
    # A lesson that came from transcripts has had its own home replaced already. Any other home
    # in it is somebody else's, and must stay.
    if lesson.rule or lesson.families:
        return redact(text, SETTLED)
    return redact(text)


def _with_risk(text: str) -> str:
    meta, body = markdown.parse(text)
    # `risk: none` is a reviewer's word, and overrules the patterns.
    if meta.get("risk") and not front_matter.stated_risk(meta):
        return text
    return markdown.with_keys(text, risk=risk.of(meta, body))


def revised(entry: Entry, text: str) -> Lesson:
    """A lesson with a new text, as it would be stored: redacted, with its id, version and risk."""
    old = entry.lesson
    version = old.version
    if entry.status == "approved":
        version += 1
    try:
        text = visible(scrub.clean(_redacted(old, text)))
        # It is read as it came first, so that an error names a line of the author's own text.
        formats.parse_lesson(text, old.path)
        text = _with_risk(text)
        text = markdown.with_keys(text, id=old.id, version=version if version > 1 else "")
        return formats.parse_lesson(text, layout.lesson_path(old.id))
    except FormatError as error:
        raise MemkbError(
            f"The new text of {old.id} is no lesson. Line {error.line}: {error}."
        ) from None


def revise(
    entry: Entry,
    text: str,
    why: str = "",
    extra: Mapping[str, Content] | None = None,
    by_rules: bool = False,
) -> Lesson:
    """Give a proposal a new text, or propose a new version of an approved lesson.

    One that is `by_rules` can be made again, so it gives way to any version that the team approves.
    """
    base = entry.base
    old = entry.lesson
    lesson = revised(entry, text)
    # A request is merged as it is, so it must change the file where that lies. A local approval
    # finds the place by itself.
    path = old.path if base.settings.review == "pr" else lesson.path
    message = messages.about(old.id, messages.subject("Revise", lesson.title), why)
    commit = Commit(message, {path: lesson.text.encode(), **(extra or {})})
    with base.writing():
        if not by_rules:
            revisions.note_edit(base, old.id, old.text)
        base.proposals.rewrite((), [commit])
        settle(base)
    return lesson
