"""The audit trail, read from git: who proposed, approved, changed and retired each lesson.

A forge's squash or rebase leaves the proposer as a commit's author, so an author is not always the
approver. Where git does not say who it was, the trail says `unknown`.
"""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

from memkb.env import paths
from memkb.errors import FormatError
from memkb.store import notes, team
from memkb.store.base import Base
from memkb.store.catalog import owners
from memkb.store.git import Logged
from memkb.util.types import Json

UNKNOWN = "unknown"
_ACTIONS = {"Proposed": "proposed", "Revised": "changed", "Rejected": "rejected"}
_FORGE = "<noreply@github.com>"  # the committer of all that GitHub merges or edits
_TOO_OLD = "this clone is shallow; `git fetch --unshallow` brings the rest of the history"


@dataclass(frozen=True)
class AuditEvent:
    id: str
    action: str
    who: str
    at: str
    why: str
    commit: str = ""


def _of_note(note: notes.Note) -> AuditEvent:
    return AuditEvent(note.id, _ACTIONS[note.action], note.who, note.at, note.why)


def _is_same_person(one: str, other: str) -> bool:
    """By name or by address, as people commit with several of each."""
    parts = zip(one.lower().rsplit(" <", 1), other.lower().rsplit(" <", 1), strict=False)
    return any(ours == theirs for ours, theirs in parts)


def _action(files: dict[str, tuple[str | None, str | None]]) -> str:
    """What a commit did to one lesson, by the old and the new blob of each of its files."""
    lessons = [pair for path, pair in files.items() if path.startswith("lessons/")]
    was, now = {old for old, _ in lessons if old}, {new for _, new in lessons if new}
    if any(path.startswith("rejected/") and new and not old for path, (old, new) in files.items()):
        return "retired" if was else "rejected"
    if was and now:
        return "renamed" if was == now else "changed"
    if was or now:
        return "removed" if was else "approved"
    return ""


class _History:
    """The commits below a tip that touch a base's lessons."""

    def __init__(self, base: Base, tip: str) -> None:
        self._base, git = base, base.git
        folders = [base.prefix + name for name in ("lessons", "rejected", "team")]
        self._main = git.log(tip, "--first-parent", "--diff-merges=first-parent", "--", *folders)
        on_main = {commit.sha for commit in self._main}
        has_merges = any(len(commit.parents) > 1 for commit in self._main)
        every = git.log(tip, "--no-merges", "--full-history", "--", *folders) if has_merges else []
        self._merged = [commit for commit in every if commit.sha not in on_main]
        self._cut = paths.read_text(os.path.join(git.repo.common_dir, "shallow")).split()
        files = {
            path: new or old
            for commit in self._merged + self._main
            for path, (old, new) in self._changes(commit).items()
        }
        self._ids = owners(base, files)
        self._requests = git.read(
            blob for path, blob in files.items() if blob and team.is_of(team.REQUEST, path)
        )
        noting = git.log(tip, "--grep=Proposed: ", "--grep=Rejected: ", "--", changes=False)
        self.notes = [note for commit in noting for note in notes.in_message(commit.message)]
        for commit in self._main:
            for row in self._request(commit).values():
                self.notes += notes.in_message("\n".join(map(str, team.field(row, "notes", []))))

    def _changes(self, commit: Logged) -> dict[str, tuple[str | None, str | None]]:
        prefix = self._base.prefix
        return {path.removeprefix(prefix): pair for path, pair in commit.changes.items()}

    def _request(self, commit: Logged) -> dict[str, Json]:
        """What the request that a commit brings says of each of its lessons."""
        found: dict[str, Json] = {}
        for _, new in commit.changes.values():
            with contextlib.suppress(FormatError):
                found |= team.parse(self._requests[new])["lessons"] if new in self._requests else {}
        return found

    def _as_authored(self, commit: Logged) -> Iterator[AuditEvent]:
        by_lesson: dict[str, dict[str, tuple[str | None, str | None]]] = defaultdict(dict)
        for path, pair in self._changes(commit).items():
            if path.lower().endswith(".md"):
                by_lesson[self._ids[path]][path] = pair
        who, when = notes.signed_when(commit.author)
        subject = " ".join(commit.message.strip().split("\n\n")[0].split())
        why = notes.reason(commit.message) or subject
        for lesson_id, files in by_lesson.items():
            if action := _action(files):
                yield AuditEvent(lesson_id, action, who, when, why, commit.sha)

    def _edit_in_squash(
        self, commit: Logged, landing: AuditEvent, row: Json
    ) -> Iterator[AuditEvent]:
        """The text that has landed is not the one that was proposed."""
        landed = {new for _, new in commit.changes.values()}
        if (sent := team.field(row, "text", "")) and sent not in landed:
            proposer = team.field(row, "by", "")
            others = [p for p in notes.authors(commit.message) if not _is_same_person(p, proposer)]
            who = others[0] if len(others) == 1 else UNKNOWN
            yield replace(landing, action="changed", who=who, why="edited in review")

    def _landed(self, commit: Logged) -> Iterator[AuditEvent]:
        """A commit that is no merge. It may be a whole request, squashed, or part of one, rebased."""
        request = self._request(commit)
        committer, landed_at = notes.signed_when(commit.committer)
        is_proposal = bool(request) or commit.message.startswith("Propose")
        for event in self._as_authored(commit):
            row = request.get(event.id, {})
            is_by_author = _is_same_person(committer, team.field(row, "by", "") or event.who)
            is_for_another = self._base.settings.review == "pr" and not is_by_author
            if not is_proposal and not (is_for_another and event.action == "approved"):
                yield event
                continue
            is_unknown = is_by_author or committer.endswith(_FORGE)
            approver = notes.approver(commit.message) or (UNKNOWN if is_unknown else committer)
            action = "approved" if event.action == "changed" else event.action
            landing = replace(event, action=action, who=approver, at=landed_at)
            if not is_proposal and not any(note.id == event.id for note in self.notes):
                yield replace(event, action="proposed")
            if action == "approved":
                yield from self._edit_in_squash(commit, landing, row)
            yield landing

    def _on_branches(self) -> Iterator[tuple[AuditEvent, bool]]:
        """What was done on branches that were merged, and whether that was the decision itself."""
        for commit in self._merged:
            if commit.message.startswith("Propose"):
                continue  # its notes tell of it
            is_decision = commit.message.startswith(("Approve", "Retire"))
            for event in self._as_authored(commit):
                if event.action == "approved" and not is_decision:
                    event = replace(event, action="proposed")
                elif event.action == "removed":
                    event = replace(event, action="rejected", why="removed in review")
                yield event, is_decision

    def events(self) -> list[AuditEvent]:
        on_branches = list(self._on_branches())
        decided = {(event.id, event.action) for event, is_decision in on_branches if is_decision}
        found = [event for event, _ in on_branches]
        for commit in self._main:
            if commit.sha in self._cut:
                found += [
                    AuditEvent(event.id, event.action, UNKNOWN, "", _TOO_OLD)
                    for event in self._as_authored(commit)
                ]
            elif len(commit.parents) > 1:
                found += [
                    replace(event, action="approved") if event.action == "changed" else event
                    for event in self._as_authored(commit)
                    if (event.id, event.action) not in decided and event.action != "renamed"
                ]
            else:
                found += self._landed(commit)
        return _without_passing_approvals(found, {c.sha: c.committer for c in self._main})


def _without_passing_approvals(
    events: list[AuditEvent], committers: dict[str, str]
) -> list[AuditEvent]:
    """A rebase lands a lesson, and in the same moment the commit in which a reviewer removed it."""

    def moment(event: AuditEvent) -> tuple[str, str | None]:
        return event.id, committers.get(event.commit)

    proposals = {
        moment(e) for e in events if e.action == "approved" and e.why.startswith("Propose")
    }
    turned_down = proposals & {moment(event) for event in events if event.action == "removed"}
    return [
        replace(event, action="rejected", why="removed in review")
        if event.action == "removed" and moment(event) in turned_down
        else event
        for event in events
        if not (event.action == "approved" and moment(event) in turned_down)
    ]


def _waiting(base: Base) -> list[notes.Note]:
    files = owners(base, base.proposals.pending())
    ids = {name for path, name in files.items() if not path.startswith("evidence/")}
    return [note for note in base.proposals.notes() if note.id in ids]


def in_order(event: Json) -> tuple[bool, str]:
    """An approval of unknown date still follows its proposal."""
    return not event["at"], event["at"]


def _once(noted: list[AuditEvent], committed: list[AuditEvent]) -> list[AuditEvent]:
    """A note and a commit may tell of the same thing."""

    def deed(event: AuditEvent) -> tuple[str, ...]:
        is_repeatable = event.action == "changed"
        return (event.id, event.action, event.who) if is_repeatable else (event.id, event.action)

    edits = {deed(event) for event in committed if event.action == "changed"}
    kept = [event for event in noted if deed(event) not in edits]
    told = {deed(event) for event in kept}
    return kept + [event for event in committed if deed(event) not in told]


def trail(base: Base, pending: bool = True) -> list[Json]:
    """Every event, oldest first."""
    if base.repo is None:
        return []
    is_local = base.settings.review == "local"
    tip = base.git.resolve("HEAD") if is_local else base.default_or_merged_into()
    history = _History(base, tip) if tip else None
    noted = (history.notes if history else []) + (_waiting(base) if pending else [])
    distinct = {(note.id, note.action, note.at): _of_note(note) for note in noted}
    events = _once(list(distinct.values()), history.events() if history else [])
    return sorted(map(asdict, events), key=in_order)


def approvals(base: Base) -> dict[str, str]:
    """When each lesson was first approved."""
    events = reversed(trail(base, pending=False))
    return {event["id"]: event["at"] for event in events if event["action"] == "approved"}
