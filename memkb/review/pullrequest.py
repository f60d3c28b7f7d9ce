"""Publish proposals as a pull request, on one rolling branch for each clone."""

from collections.abc import Callable, Collection

from memkb.env import project
from memkb.errors import MemkbError
from memkb.lesson.model import Lesson
from memkb.review import decide, forge, lookup, revisions, scrub, sync
from memkb.review.plan import Offer
from memkb.store import merge
from memkb.store.base import Base
from memkb.store.git import Commit
from memkb.store.proposals import Files
from memkb.util.types import Json

Confirm = Callable[[Json], bool | list[str]]


def _footing(base: Base, tip: str) -> tuple[str, str]:
    """The commit to build on, and the one since which its changes count. Nothing for a fresh start."""
    git, default = base.git, base.proposals.default_commit()
    batch, closed = sync.pushed(base), sync.pushed(base, "closed")
    ref = f"refs/remotes/{base.home}/{sync.default_branch(base)}"
    if not tip or (not batch and closed and closed.commit == tip):
        return "", ""
    late = closed.commit if closed and not batch and git.is_ancestor(closed.commit, tip) else ""
    if purged := merge.abandoned(git, ref, tip, batch.base if batch else ""):
        return merge.replay(git, [*purged, late] if late else purged, tip, default)[0], default
    return tip, late or git.ask("merge-base", default, tip)


def _push(base: Base, tip: str, lessons: list[Lesson], files: Files) -> None:
    """The default branch plus the proposals. Reviewers' commits stay below it, so it never conflicts."""
    git, default = base.git, base.proposals.default_commit()
    text, (parent, since) = (
        decide.message(base, "Propose", lessons, carried=files),
        _footing(base, tip),
    )
    there, sent = base.on_default_branch(), sync.sent_files(base)
    wanted = {
        base.prefix + p: blob for p, blob in ({p: there.get(p) for p in sent} | files).items()
    }
    if parent:
        merges = [] if git.is_ancestor(default, parent) else [default]
        tree = merge.merge(git, since, parent, default)[0]
        commit = git.build(parent, [Commit(text, wanted, merges=merges, tree=tree)])
        commit = commit if merges or git.diff(parent, commit) else parent
    else:
        commit = git.build(default, [Commit(text, wanted)])
    if commit != tip:
        commit, ref = git.signed(commit), f"refs/heads/{sync.branch_of(base)}"
        sync.record(base, sync.Batch(commit, files, default), "pushing")
        git.run(
            "push", "--quiet", f"--force-with-lease={ref}:{tip}", base.remote, f"{commit}:{ref}"
        )
    sync.record(base, sync.Batch(commit, files, default))
    sync.record(base, None, "pushing")


def _require_remote(base: Base, target: str) -> None:
    if not base.remote:
        raise MemkbError(
            f"{base.root} has no remote. Add one with `git remote add`, or use `memkb approve`."
        )
    if target not in project.remotes(base.git.repo):
        raise MemkbError(f"There is no remote named {target}. `git remote` lists them.")


def _named(offer: Offer, names: Collection[str]) -> set[str]:
    """An open request keeps the lessons that it has."""
    return {lookup.among(offer.entries, name).lesson.id for name in names} | offer.in_request


def _withdrawn(base: Base, files: Files) -> list[str]:
    """The lessons' files that the open request changes, and no longer should."""
    sent, there = sync.sent_files(base), base.on_default_branch()
    gone = (path for path in sent if path not in files and sent[path] != there.get(path))
    return sorted(base.prefix + path for path in gone if path.startswith("lessons/"))


def _is_worth_a_request(base: Base, ids: set[str], files: Files, counts: bool) -> bool:
    has_reference = any(path.startswith("reference/") for path in files)
    return bool(ids or has_reference or (files and (counts or sync.pushed(base))))


def _open(base: Base, target: str, plan: Json) -> Json:
    ours, theirs = forge.repository(base, base.remote), forge.repository(base, target)
    request = forge.Request(plan["branch"], sync.default_branch(base), plan["title"], plan["body"])
    try:
        url, problem = forge.open_request(base, ours, theirs, request), ""
    except (MemkbError, OSError) as error:
        url, problem = "", str(error)
    url_to_show = url or forge.form_url(ours, theirs, request)
    return {"pushed": True, "opened": bool(url), "url": url_to_show, "problem": problem}


def publish(
    base: Base,
    confirm: Confirm,
    names: Collection[str] = (),
    counts: bool = False,
    target: str = "",
) -> Json:
    """`confirm` sees all that would be published, and says yes, no, or which of its lessons.

    With `counts`, no lesson is added but those named. `target` is the remote that takes the request.
    """
    _require_remote(base, target := target or base.upstream)
    with base.writing():
        tip = sync.fetch(base)
        if not sync.default_branch(base):
            raise MemkbError(f"{base.home} has no default branch to propose to. Push yours first.")
        clashed = sync.reconcile(base, tip)["clashed"]
        scrub.cleanse(base)
        offer = Offer(base)
        ids = _named(offer, names) if names or counts else set(offer.cases)
        files = offer.files(ids)
    withdrawn = _withdrawn(base, files)
    files = files if withdrawn or _is_worth_a_request(base, ids, files, counts) else {}
    unsent: Json = {"target": target, "pushed": False, "opened": False, "url": "", "problem": ""}
    unsent |= {"clashed": clashed, "withdrawn": withdrawn}
    shown = offer.plan(ids, files) | unsent
    if not (files or withdrawn) or not (answer := confirm(shown)):
        return shown
    if isinstance(answer, list):
        ids = _named(offer, answer)
    with base.writing():
        offer.carry(ids)
        files = offer.files(ids)
        _push(base, tip, [case.lesson for name, case in offer.cases.items() if name in ids], files)
        revisions.note_sent(base, ids)
        decide.settle(base)
    plan = offer.plan(ids, files)
    return plan | unsent | _open(base, target, plan)
