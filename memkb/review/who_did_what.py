"""Read from a branch's commits who did what to each lesson.

A forge's squash or rebase leaves the proposer as a commit's author, so an author is not always the
approver. Where git does not say who it was, the answer is `unknown`.
"""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from memkb.env import paths
from memkb.errors import FormatError
from memkb.results.review import LogAction
from memkb.review import layout
from memkb.store import notes, team
from memkb.store.base import Base, written
from memkb.store.catalog import owners
from memkb.store.git import BlobChange, Logged
from memkb.util.types import Json

UNKNOWN = "unknown"
REMOVED_IN_REVIEW = "removed in review"
_FOLDERS = ("lessons", "rejected", "team")
_GITHUB = "<noreply@github.com>"  # the committer of all that GitHub merges or edits
_TOO_OLD = "this clone is shallow; `git fetch --unshallow` brings the rest of the history"

_Changes = dict[str, BlobChange]  # by path


@dataclass(frozen=True)
class Deed:
    """One thing that somebody did to a lesson."""

    id: str
    action: LogAction
    who: str
    at: str
    why: str
    commit: str = ""


def _is_same_person(one: str, other: str) -> bool:
    """Compare two of `Name <address>`. One part is enough, as people commit with several of each."""
    parts = zip(one.lower().rsplit(" <", 1), other.lower().rsplit(" <", 1), strict=False)
    return any(ours == theirs for ours, theirs in parts)


def _is_merge(commit: Logged) -> bool:
    return len(commit.parents) > 1


def _action(changes: _Changes) -> LogAction | None:
    """What the changes to one lesson's files amount to."""
    before = set()
    after = set()
    is_turned_down = False
    for path, (old, new) in changes.items():
        if layout.is_lesson(path):
            before.add(old)
            after.add(new)
        elif layout.is_rejection(path) and new and not old:
            is_turned_down = True
    before.discard(None)
    after.discard(None)

    if is_turned_down:
        return "retired" if before else "rejected"
    if not before:
        return "approved" if after else None
    if not after:
        return "removed"
    return "renamed" if before == after else "changed"


def _as_landing(deed: Deed) -> Deed:
    """Whoever lands a request has approved a new version in it, and has not written it."""
    if deed.action == "changed":
        return replace(deed, action="approved")
    return deed


def _as_rejection(deed: Deed) -> Deed:
    return replace(deed, action="rejected", why=REMOVED_IN_REVIEW)


def _approver(commit: Logged, committer: str, proposer: str) -> str:
    """Who landed a request by a squash or a rebase."""
    if named := notes.approver(commit.message):
        return named
    if _is_same_person(committer, proposer) or committer.endswith(_GITHUB):
        return UNKNOWN
    return committer


def _hidden_editor(commit: Logged, sent: Json) -> str:
    """Who edited a lesson within a squash. Nothing if its text has landed as it was `sent`."""
    blob = team.field(sent, "text", "")
    if not blob or any(change.new == blob for change in commit.changes.values()):
        return ""
    proposer = team.field(sent, "by", "")
    others = [each for each in notes.authors(commit.message) if not _is_same_person(each, proposer)]
    if len(others) == 1:
        return others[0]
    return UNKNOWN


class Mainline:
    """The commits below a tip that touch a base's lessons, and the notes that they hold."""

    def __init__(self, base: Base, tip: str) -> None:
        self._base = base
        git = base.git
        folders = [base.prefix + folder for folder in _FOLDERS]
        self._main = git.log(tip, "--first-parent", "--diff-merges=first-parent", "--", *folders)
        self._committers = {commit.sha: commit.committer for commit in self._main}
        self._merged: list[Logged] = []
        if any(_is_merge(commit) for commit in self._main):
            for commit in git.log(tip, "--no-merges", "--full-history", "--", *folders):
                if commit.sha not in self._committers:
                    self._merged.append(commit)
        self._cut = paths.read_text(os.path.join(git.repo.common_dir, "shallow")).split()

        files = self._last_blobs()
        self._ids = owners(base, files)
        request_blobs = []
        for path, blob in written(files).items():
            if team.is_of(team.REQUEST, path):
                request_blobs.append(blob)
        self._requests = git.read(request_blobs)
        self.notes = self._read_notes(tip)

    def _changes(self, commit: Logged) -> _Changes:
        prefix = self._base.prefix
        return {path.removeprefix(prefix): blobs for path, blobs in commit.changes.items()}

    def _last_blobs(self) -> dict[str, str | None]:
        """The last text of each file that there has ever been."""
        files = {}
        for commit in self._merged + self._main:
            for path, (old, new) in self._changes(commit).items():
                files[path] = new or old
        return files

    def _read_notes(self, tip: str) -> list[notes.ProposalNote]:
        found = []
        searches = ("--grep=Proposed: ", "--grep=Rejected: ")
        for commit in self._base.git.log(tip, *searches, "--", changes=False):
            found += notes.in_message(commit.message)
        # A squash may lose the messages, so a request's file has its notes too.
        for commit in self._main:
            for sent in self._request(commit).values():
                for line in team.field(sent, "notes", list[object]()):
                    found += notes.in_message(str(line))
        return found

    def _request(self, commit: Logged) -> dict[str, Json]:
        """What the request that a commit brings says of each of its lessons."""
        found: dict[str, Json] = {}
        for _, new in commit.changes.values():
            if new in self._requests:
                # `check` names a damaged file.
                with contextlib.suppress(FormatError):
                    found |= team.parse(self._requests[new])["lessons"]
        return found

    def _as_authored(self, commit: Logged) -> Iterator[Deed]:
        """What a commit did, if it is all its author's doing."""
        by_lesson: dict[str, _Changes] = defaultdict(dict)
        for path, blobs in self._changes(commit).items():
            if path.lower().endswith(".md"):
                by_lesson[self._ids[path]][path] = blobs
        who, when = notes.signed_when(commit.author)
        subject = commit.message.strip().partition("\n\n")[0]
        why = notes.reason(commit.message) or " ".join(subject.split())
        for lesson_id, changes in by_lesson.items():
            if action := _action(changes):
                yield Deed(lesson_id, action, who, when, why, commit.sha)

    def _of_plain_commit(self, commit: Logged) -> Iterator[Deed]:
        """What a commit that is no merge did. It may be a squashed request, or part of a rebased one."""
        request = self._request(commit)
        is_request = bool(request) or commit.message.startswith("Propose")
        committer, landed_at = notes.signed_when(commit.committer)
        for deed in self._as_authored(commit):
            sent = request.get(deed.id, {})
            proposer = team.field(sent, "by", "") or deed.who
            if not is_request:
                if not self._is_handmade_request(deed, committer):
                    yield deed
                    continue
                if not any(note.id == deed.id for note in self.notes):
                    yield replace(deed, action="proposed")
            approver = _approver(commit, committer, proposer)
            landing = replace(_as_landing(deed), who=approver, at=landed_at)
            if landing.action == "approved" and (editor := _hidden_editor(commit, sent)):
                yield replace(landing, action="changed", who=editor, why="edited in review")
            yield landing

    def _is_handmade_request(self, deed: Deed, committer: str) -> bool:
        """Has one person added a lesson without `memkb pr`, and another landed it?"""
        if self._base.settings.review != "pr" or deed.action != "approved":
            return False
        return not _is_same_person(committer, deed.who)

    def _of_merged_branches(self) -> tuple[list[Deed], set[tuple[str, str]]]:
        """What was done on branches that were merged, and the id and action of their decisions."""
        found = []
        decided: set[tuple[str, str]] = set()
        for commit in self._merged:
            # The notes tell of a proposal.
            if commit.message.startswith("Propose"):
                continue
            is_decision = commit.message.startswith(("Approve", "Retire"))
            for deed in self._as_authored(commit):
                if deed.action == "approved" and not is_decision:
                    deed = replace(deed, action="proposed")
                elif deed.action == "removed":
                    deed = _as_rejection(deed)
                found.append(deed)
                if is_decision:
                    decided.add((deed.id, deed.action))
        return found, decided

    def _of_merge(self, commit: Logged, decided: set[tuple[str, str]]) -> Iterator[Deed]:
        for deed in self._as_authored(commit):
            # A rename, and a decision made with local review, stay those of the branch's author.
            if deed.action != "renamed" and (deed.id, deed.action) not in decided:
                yield _as_landing(deed)

    def _without_passing_approvals(self, deeds: list[Deed]) -> list[Deed]:
        """Make a rejection of a lesson that a rebase landed together with its removal in review."""

        def moment(deed: Deed) -> tuple[str, str | None]:
            # The committer's line has the time, which all the commits of one rebase share.
            return deed.id, self._committers.get(deed.commit)

        landed = set()
        removed = set()
        for deed in deeds:
            if deed.action == "approved" and deed.why.startswith("Propose"):
                landed.add(moment(deed))
            elif deed.action == "removed":
                removed.add(moment(deed))
        turned_down = landed & removed

        found = []
        for deed in deeds:
            if moment(deed) not in turned_down or deed.action not in ("approved", "removed"):
                found.append(deed)
            elif deed.action == "removed":
                found.append(_as_rejection(deed))
        return found

    def deeds(self) -> list[Deed]:
        found, decided = self._of_merged_branches()
        for commit in self._main:
            if commit.sha in self._cut:
                # The first commit of a shallow clone seems to add every file that there is.
                for deed in self._as_authored(commit):
                    found.append(Deed(deed.id, deed.action, UNKNOWN, "", _TOO_OLD))
            elif _is_merge(commit):
                found += self._of_merge(commit, decided)
            else:
                found += self._of_plain_commit(commit)
        return self._without_passing_approvals(found)
