"""The audit trail, read from git: who proposed, approved, changed and retired each lesson."""

import re
from collections.abc import Iterator

from memkb.review.decide import signed_when, why_of
from memkb.store.base import Base
from memkb.store.catalog import owner
from memkb.store.git import Logged
from memkb.util.types import Json

_TRAILER = re.compile(
    r"^\s*(Proposed|Rejected): (.+?) by (.+?) at (\S+)(?: because (.*))?$", re.MULTILINE
)


def _events(base: Base, commit: Logged, landed: bool) -> Iterator[Json]:
    paths = {path.removeprefix(base.prefix): pair for path, pair in commit.changes.items()}
    actions: dict[str, list[tuple[str, bool, bool]]] = {}
    for path, (old, new) in paths.items():
        if path.startswith(("lessons/", "rejected/")) and path.lower().endswith(".md"):
            actions.setdefault(owner(path), []).append(
                (path.partition("/")[0], bool(old), bool(new))
            )
    who, when = signed_when(commit.author)
    for lesson_id, done in actions.items():
        was, now = (any(f == "lessons" and each[n] for f, *each in done) for n in (0, 1))
        if ("rejected", False, True) in done:
            action = ("retired" if landed else "proposed to retire") if was else "rejected"
        elif was or now:
            action = (
                "changed"
                if was and now
                else "removed"
                if was
                else "approved"
                if landed
                else "proposed"
            )
        else:
            continue
        if landed or not commit.message.startswith("Seen again"):
            sha = commit.sha if landed else ""
            yield {
                "id": lesson_id,
                "action": action,
                "who": who,
                "at": when,
                "why": why_of(commit),
                "commit": sha,
            }


def trail(base: Base, pending: bool = True) -> list[Json]:
    """Every event, oldest first. A lesson is followed by its file's name."""
    if base.repo is None:
        return []
    git, events = base.git, list[Json]()
    tip = (
        git.resolve("HEAD") if base.settings.review == "local" else base.proposals.default_commit()
    )
    folders = [base.prefix + "lessons", base.prefix + "rejected"]
    for commit in (
        git.log(tip, "--first-parent", "--diff-merges=first-parent", "--", *folders) if tip else ()
    ):
        events += _events(base, commit, landed=True)
    messages = (
        git.run(
            "log",
            tip,
            "--format=%B",
            "--no-show-signature",
            "--grep=Proposed: ",
            "--grep=Rejected: ",
            "--",
        )
        if tip
        else ""
    )
    for commit in base.proposals.history() if pending else ():
        events += _events(base, commit, landed=False)
        messages += "\n" + commit.message
    recorded = {
        (lesson_id, action.lower(), when): {
            "id": lesson_id,
            "action": action.lower(),
            "who": who,
            "at": when,
            "why": why,
            "commit": "",
        }
        for action, lesson_id, who, when, why in _TRAILER.findall(messages)
    }
    rejections = {key[0] for key in recorded if key[1] == "rejected"}
    events = [
        event
        for event in events
        if (event["id"], event["action"], event["at"]) not in recorded
        and not (event["action"] == "rejected" and event["id"] in rejections)
    ]
    return sorted([*recorded.values(), *events], key=lambda e: (e["at"], e["action"] != "proposed"))
