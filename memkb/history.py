"""The audit trail, read from git: who proposed, approved, changed and retired each lesson."""

import re
from collections.abc import Iterator

from memkb.catalog import owner
from memkb.model import Json
from memkb.review import signed_when
from memkb.store.base import Base
from memkb.store.git import Logged

_PROPOSED = re.compile(r"^\s*Proposed: (.+?) by (.+) at (\S+)$", re.MULTILINE)


def _why(commit: Logged) -> str:
    """The message without its trailers and its list of titles."""
    lines = (line for line in commit.message.split("\n") if not re.match(r"\s*(?:Lesson|Source|Proposed|Propose|Seen again): |- ", line))
    subject = commit.message.partition("\n")[0]
    rest = " ".join(" ".join(line for line in lines if line != subject).split())
    return rest if rest and re.match(r"(?:Reject|Retire|Revise)\b", subject) else subject


def _events(base: Base, commit: Logged, landed: bool) -> Iterator[Json]:
    paths = {path.removeprefix(base.prefix): pair for path, pair in commit.changes.items()}
    actions: dict[str, list[tuple[str, bool, bool]]] = {}
    for path, (old, new) in paths.items():
        if path.startswith(("lessons/", "rejected/")) and path.lower().endswith(".md"):
            actions.setdefault(owner(path), []).append((path.partition("/")[0], bool(old), bool(new)))
    who, when = signed_when(commit.author)
    for lesson_id, done in actions.items():
        was, now = (any(f == "lessons" and each[n] for f, *each in done) for n in (0, 1))
        if ("rejected", False, True) in done:
            action = ("retired" if landed else "proposed to retire") if was else "rejected"
        elif was or now:
            action = "changed" if was and now else "removed" if was else "approved" if landed else "proposed"
        else:
            continue
        if landed or not commit.message.startswith("Seen again"):
            sha = commit.sha if landed else ""
            yield {"id": lesson_id, "action": action, "who": who, "at": when, "why": _why(commit), "commit": sha}


def trail(base: Base, pending: bool = True) -> list[Json]:
    """Every event, oldest first. A lesson is followed by its file's name."""
    if base.repo is None:
        return []
    git, events = base.git, []
    tip = git.resolve("HEAD") if base.settings.review == "local" else base.proposals.default_commit()
    folders = [base.prefix + "lessons", base.prefix + "rejected"]
    for commit in git.log(tip, "--first-parent", "--diff-merges=first-parent", "--", *folders) if tip else ():
        events += _events(base, commit, landed=True)
    messages = git.run("log", tip, "--format=%B", "--no-show-signature", "--grep=Proposed: ", "--") if tip else ""
    for commit in base.proposals.history() if pending else ():
        events += _events(base, commit, landed=False)
        messages += "\n" + commit.message
    unique = {(e["id"], e["action"], e["at"] if e["action"] != "rejected" else ""): e for e in reversed(events)}
    for lesson_id, who, when in _PROPOSED.findall(messages):
        proposal = {"id": lesson_id, "action": "proposed", "who": who, "at": when, "why": "", "commit": ""}
        unique.setdefault((lesson_id, "proposed", when), proposal)
    order = {id(event): number for number, event in enumerate(events)}
    return sorted(unique.values(), key=lambda e: (e["at"], e["action"] != "proposed", order.get(id(e), 0), e["id"]))
