"""`memkb sync`: bring each base in step with its remote."""

from memkb.cli.common import command
from memkb.cli.output import near, say, warn
from memkb.kb import KnowledgeBase
from memkb.results.review import SyncedBase, SyncResult
from memkb.util.text import count


def warn_of_clashes(lesson_ids: list[str]) -> None:
    for name in lesson_ids:
        warn(
            f"Someone else changed {name} in the same place as you, and their text stands. "
            f"Yours is kept: `memkb edit {name}` opens it."
        )


def _state(base: SyncedBase) -> str:
    if not base["remote"]:
        return "no remote"
    if base["pushed"]:
        return "pushed"
    return "fetched"


def _summary(base: SyncedBase) -> str:
    changes = []
    for kind in ("landed", "rejected", "edited", "overridden"):
        if base[kind]:
            changes.append(f"{len(base[kind])} {kind}")
    parts = [_state(base)]
    if changes:
        parts.append(", ".join(changes))
    parts.append(f"{count(base['waiting'], 'proposal')} waiting")
    return "; ".join(parts)


def _show_base(base: SyncedBase) -> None:
    say(f"{near(base['path'])}: {_summary(base)}.")
    for path in base["overridden"]:
        warn(
            f"{path} was changed on both sides. The remote's text is kept; yours is in git history."
        )
    warn_of_clashes(base["clashed"])
    if base["closed"]:
        say(
            "Your pull request's branch is gone, unmerged. "
            "Its lessons are still proposed: `memkb reject` them, or `memkb pr` again."
        )
    if base["refresh_pr"]:
        say(
            "The default branch has overtaken part of your open pull request. "
            "`memkb pr` brings it up to date."
        )


def _show(result: SyncResult) -> None:
    for base in result["bases"]:
        _show_base(base)
    if not result["bases"]:
        say("There is no knowledge base to sync yet.")


@command("sync", "memkb sync", _show)
def sync(kb: KnowledgeBase) -> SyncResult:
    """Fetch, take in what was merged, edited or removed in review, and push a base that has its own repository."""
    return kb.sync()
