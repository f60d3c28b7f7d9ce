"""Who did what to a proposal, as lines of commit messages. They outlive the commits that they tell of."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from memkb.store.git import Logged

_LINE = r"(?m)^\s*(Proposed|Revised|Rejected): (.+?) by (.+?) at (\S+)(?: because (.*))?$"
_ACTIONS = {"Propose": "Proposed", "Retire": "Proposed", "Revise": "Revised", "Reject": "Rejected"}


class Note(NamedTuple):
    action: str
    id: str
    who: str
    at: str
    why: str

    def __str__(self) -> str:
        return (
            f"{self.action}: {self.id} by {self.who} at {self.at}"
            + f" because {self.why}" * bool(self.why)
        )


def signed_when(author: str) -> tuple[str, str]:
    """`Name <mail> 1700000000 +0100` as who and when."""
    who, seconds, _ = author.rsplit(" ", 2)
    return who, datetime.fromtimestamp(int(seconds), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def reason(message: str) -> str:
    """That of a commit which rejects, retires or revises."""
    subject, *paragraphs = message.strip().split("\n\n")
    reasons = [each for each in paragraphs if not each.startswith(("Lesson: ", "- "))]
    is_explained = reasons and subject.startswith(("Reject", "Retire", "Revise"))
    return " ".join(reasons[0].split()) if is_explained else ""


def in_message(text: str) -> list[Note]:
    return [Note(*found) for found in re.findall(_LINE, text)]


def read(commits: Iterable[Logged]) -> list[Note]:
    """Those that commits of the proposals branch hold, and those that they are. A lesson is proposed once."""
    found: dict[tuple[str, ...], Note] = {}
    for commit in commits:
        action = _ACTIONS.get(re.split(r"\W", commit.message, maxsplit=1)[0])
        ids = re.findall(r"(?m)^Lesson: (.+)", commit.message) if action else []
        own = [
            Note(str(action), each, *signed_when(commit.author), reason(commit.message))
            for each in ids
        ]
        for note in [*in_message(commit.message), *own]:
            found.setdefault(note[:2] if note.action == "Proposed" else note, note)
    return list(found.values())


def authors(message: str) -> list[str]:
    """Those whom the message of a squash names, as git and the forges write it."""
    found = re.findall(r"(?im)^\s*(?:co-authored-by|author): +(.+>)\s*$", message)
    return list(dict.fromkeys(found))


def approver(message: str) -> str:
    found = re.search(r"(?im)^(?:approved|reviewed)-by: +(.+?)\s*$", message)
    return found[1] if found else ""
