"""Who did what to a proposal, as lines of commit messages. They outlive the commits that they tell of."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from memkb.store.git import Logged

_NOTE_LINE = r"(?m)^\s*(Proposed|Revised|Rejected): (.+?) by (.+?) at (\S+)(?: because (.*))?$"
_LESSON_LINE = r"(?m)^Lesson: (.+)"
_AUTHOR_LINE = r"(?im)^\s*(?:co-authored-by|author): +(.+>)\s*$"
_APPROVER_LINE = r"(?im)^(?:approved|reviewed)-by: +(.+?)\s*$"
# By the first word of a commit's subject. On the proposals branch, a retirement is only proposed.
_ACTIONS = {"Propose": "Proposed", "Retire": "Proposed", "Revise": "Revised", "Reject": "Rejected"}
_SUBJECTS_WITH_A_REASON = ("Reject", "Retire", "Revise")


class ProposalNote(NamedTuple):
    """One thing that was done to a proposal. As text, it is a line of a commit message."""

    action: str  # "Proposed", "Revised" or "Rejected"
    id: str
    who: str
    at: str
    why: str

    def __str__(self) -> str:
        line = f"{self.action}: {self.id} by {self.who} at {self.at}"
        if self.why:
            return f"{line} because {self.why}"
        return line


class WhoAndWhen(NamedTuple):
    who: str
    at: str


def signed_when(author: str) -> WhoAndWhen:
    """`Name <mail> 1700000000 +0100` as who and when."""
    who, seconds, _zone = author.rsplit(" ", 2)
    moment = datetime.fromtimestamp(int(seconds), UTC)
    return WhoAndWhen(who, moment.strftime("%Y-%m-%dT%H:%M:%SZ"))


def reason(message: str) -> str:
    """The reason that a commit gives for rejecting, retiring or revising, or nothing."""
    subject, *paragraphs = message.strip().split("\n\n")
    if not subject.startswith(_SUBJECTS_WITH_A_REASON):
        return ""
    for paragraph in paragraphs:
        if not paragraph.startswith(("Lesson: ", "- ")):
            return " ".join(paragraph.split())
    return ""


def in_message(text: str) -> list[ProposalNote]:
    """The notes that a commit message lists."""
    return [ProposalNote(*fields) for fields in re.findall(_NOTE_LINE, text)]


def _made_by(commit: Logged) -> list[ProposalNote]:
    """A note for each lesson that the commit itself proposes, revises or rejects."""
    first_word = re.split(r"\W", commit.message, maxsplit=1)[0]
    if first_word not in _ACTIONS:
        return []
    who, at = signed_when(commit.author)
    why = reason(commit.message)
    lesson_ids = re.findall(_LESSON_LINE, commit.message)
    return [ProposalNote(_ACTIONS[first_word], lesson_id, who, at, why) for lesson_id in lesson_ids]


def read(commits: Iterable[Logged]) -> list[ProposalNote]:
    """The notes of some commits of the proposals branch, each once."""
    notes: dict[ProposalNote | str, ProposalNote] = {}
    for commit in commits:
        for note in [*in_message(commit.message), *_made_by(commit)]:
            if note.action == "Proposed":
                # Later commits add evidence under the same subject, but a lesson is proposed once.
                notes.setdefault(note.id, note)
            else:
                notes.setdefault(note, note)
    return list(notes.values())


def authors(message: str) -> list[str]:
    """The people whom the message of a squash names, as git and the forges write it."""
    return list(dict.fromkeys(re.findall(_AUTHOR_LINE, message)))


def approver(message: str) -> str:
    """The first person whom a message names as its reviewer, or nothing."""
    if found := re.search(_APPROVER_LINE, message):
        return found[1]
    return ""
