"""The audit trail, read from git: who proposed, approved, changed and retired each lesson."""

from collections.abc import Iterator

from memkb.store import notes
from memkb.store.base import Base
from memkb.store.catalog import owners
from memkb.store.git import Logged
from memkb.util.types import Json

_ACTIONS = {"Proposed": "proposed", "Revised": "changed", "Rejected": "rejected"}


def _ids(base: Base, commits: list[Logged]) -> dict[str, str]:
    """Of each path that has held a lesson, as a file may be renamed."""
    files = {
        path.removeprefix(base.prefix): new or old
        for commit in commits
        for path, (old, new) in commit.changes.items()
    }
    return owners(base, files)


def _events(base: Base, commit: Logged, ids: dict[str, str]) -> Iterator[Json]:
    paths = {path.removeprefix(base.prefix): pair for path, pair in commit.changes.items()}
    actions: dict[str, list[tuple[str, bool, bool]]] = {}
    for path, (old, new) in paths.items():
        if path.startswith(("lessons/", "rejected/")) and path.lower().endswith(".md"):
            actions.setdefault(ids[path], []).append((path.partition("/")[0], bool(old), bool(new)))
    who, when = notes.signed_when(commit.author)
    why = notes.reason(commit.message) or " ".join(commit.message.strip().split("\n\n")[0].split())
    for lesson_id, done in actions.items():
        was, now = (any(f == "lessons" and each[n] for f, *each in done) for n in (0, 1))
        if ("rejected", False, True) in done:
            action = "retired" if was else "rejected"
        elif was or now:
            action = "changed" if was and now else "removed" if was else "approved"
        else:
            continue
        yield {
            "id": lesson_id,
            "action": action,
            "who": who,
            "at": when,
            "why": why,
            "commit": commit.sha,
        }


def _waiting(base: Base) -> list[notes.Note]:
    files = owners(base, base.proposals.pending())
    ids = {name for path, name in files.items() if not path.startswith("evidence/")}
    return [note for note in base.proposals.notes() if note.id in ids]


def trail(base: Base, pending: bool = True) -> list[Json]:
    """Every event, oldest first."""
    if base.repo is None:
        return []
    git, is_local = base.git, base.settings.review == "local"
    tip = git.resolve("HEAD") if is_local else base.proposals.default_commit()
    folders = [base.prefix + "lessons", base.prefix + "rejected"]
    commits = (
        git.log(tip, "--first-parent", "--diff-merges=first-parent", "--", *folders) if tip else []
    )
    noting = (
        git.log(tip, "--grep=Proposed: ", "--grep=Rejected: ", "--", changes=False) if tip else []
    )
    noted = [note for commit in noting for note in notes.in_message(commit.message)]
    recorded = {
        (note.id, note.action, note.at): note._asdict()
        | {"action": _ACTIONS[note.action], "commit": ""}
        for note in noted + (_waiting(base) if pending else [])
    }
    rejections, ids = {key[0] for key in recorded if key[1] == "Rejected"}, _ids(base, commits)
    events = [
        event
        for commit in commits
        for event in _events(base, commit, ids)
        if not (event["action"] == "rejected" and event["id"] in rejections)
    ]
    return sorted([*recorded.values(), *events], key=lambda e: (e["at"], e["action"] != "proposed"))
