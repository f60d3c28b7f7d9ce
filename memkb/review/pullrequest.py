"""Publish proposals as a pull request, on one rolling branch for each clone."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from memkb.env import project
from memkb.errors import MemkbError
from memkb.results.review import PrResult
from memkb.review import forge, forge_api, layout, lookup, messages, revisions, scrub, sync
from memkb.review.drop_decided import settle
from memkb.review.plan import Offer
from memkb.store import merge
from memkb.store.base import Base
from memkb.store.git import Commit
from memkb.store.proposals import Files

Confirm = Callable[[PrResult], bool | list[str]]


class _Footing(NamedTuple):
    """What of the request's branch the next push keeps."""

    parent: str  # the commit to build on
    since: str  # the one since which its changes count


def _footing(base: Base, tip: str, default: str) -> _Footing | None:
    """None if the branch has nothing to keep, and can start afresh."""
    git = base.git
    if not tip:
        return None
    batch = sync.pushed(base)
    closed = sync.pushed(base, "closed")
    # A forge may keep the branch of a merged request. Only what came to it afterwards counts.
    merged = []
    if closed and not batch:
        if closed.commit == tip:
            return None
        if git.is_ancestor(closed.commit, tip):
            merged.append(closed.commit)

    built_on = batch.base if batch else ""
    if purged := merge.abandoned(git, sync.default_ref(base), tip, built_on):
        # The branch holds what was forced off the default branch, so its own commits are made again.
        replayed, _ = merge.replay(git, purged + merged, tip, default)
        return _Footing(replayed, since=default)
    if merged:
        return _Footing(tip, since=merged[0])
    return _Footing(tip, since=git.ask("merge-base", default, tip))


def _changes(base: Base, files: Files) -> Files:
    """What to write on the request's branch, by paths within the repository."""
    # A file that was sent before and is left out this time goes back to the default branch's.
    on_default = base.on_default_branch()
    restored = {path: on_default.get(path) for path in sync.sent_files(base)}
    return {base.prefix + path: blob for path, blob in (restored | files).items()}


def _build(base: Base, tip: str, default: str, commit: Commit) -> str:
    """The branch's next tip: the default branch and the proposals, on top of reviewers' commits."""
    git = base.git
    footing = _footing(base, tip, default)
    if footing is None:
        return git.build(default, [commit])
    tree, _ = merge.merge(git, footing.since, footing.parent, default)
    # With the default branch merged in, the request does not conflict with it.
    if not git.is_ancestor(default, footing.parent):
        return git.build(footing.parent, [commit._replace(merges=[default], tree=tree)])
    built = git.build(footing.parent, [commit._replace(tree=tree)])
    if git.diff(footing.parent, built):
        return built
    return footing.parent


def _push(base: Base, tip: str, message: str, files: Files) -> None:
    git = base.git
    default = base.proposals.default_commit()
    commit = _build(base, tip, default, Commit(message, _changes(base, files)))
    if commit != tip:
        commit = git.signed(commit)
        # If the push is cut off, the next sync finds out from this whether it arrived.
        sync.record(base, sync.Batch(commit, files, default), "pushing")
        ref = f"refs/heads/{sync.branch_of(base)}"
        # The lease keeps a commit that a reviewer has pushed since the fetch.
        lease = f"--force-with-lease={ref}:{tip}"
        git.run("push", "--quiet", lease, base.remote, f"{commit}:{ref}")
    sync.record(base, sync.Batch(commit, files, default))
    sync.record(base, None, "pushing")


def _send(base: Base, offer: Offer, ids: set[str], tip: str) -> Files:
    """Push some lessons, and return the files that went."""
    with base.writing():
        offer.carry(ids)
        files = offer.files(ids)
        lessons = [case.lesson for case in offer.cases(ids)]
        _push(base, tip, messages.with_notes(base, "Propose", lessons, carried=files), files)
        revisions.note_sent(base, ids)
        settle(base)
    return files


def _require_remote(base: Base, target: str) -> None:
    if not base.remote:
        raise MemkbError(
            f"{base.root} has no remote. Add one with `git remote add`, or use `memkb approve`."
        )
    if target not in project.remotes(base.git.repo):
        raise MemkbError(f"There is no remote named {target}. `git remote` lists them.")


def _chosen(offer: Offer, names: Collection[str]) -> set[str]:
    """The lessons that are named, and those that the open request has already."""
    named = {lookup.among(offer.entries, name).lesson.id for name in names}
    return named | offer.in_request


def _withdrawn(base: Base, files: Files) -> list[str]:
    """The lessons' files that the open request changes, and that the next push leaves out."""
    on_default = base.on_default_branch()
    found = []
    for path, blob in sync.sent_files(base).items():
        if layout.is_lesson(path) and path not in files and blob != on_default.get(path):
            found.append(base.prefix + path)
    return sorted(found)


def _is_worth_a_request(base: Base, ids: set[str], files: Files, counts: bool) -> bool:
    if ids or any(layout.is_reference(path) for path in files):
        return True
    # Evidence and counts alone ask for nobody's time, unless the user says so or a request is open.
    return counts or sync.pushed(base) is not None


def _open(base: Base, result: PrResult) -> None:
    """Open the request of a branch that has been pushed, and note in the result how that went."""
    source = forge.repository(base, base.remote)
    target = forge.repository(base, result["target"])
    request = forge_api.Request(
        result["branch"], sync.default_branch(base), result["title"], result["body"]
    )
    try:
        result["url"] = forge_api.open_request(base, source, target, request)
    except (MemkbError, OSError) as error:
        # The branch is there, so a person can still open the request.
        result["problem"] = str(error)
    if result["url"]:
        result["opened"] = True
    else:
        result["url"] = forge_api.form_url(source, target, request)


def publish(
    base: Base,
    confirm: Confirm,
    names: Collection[str] = (),
    counts: bool = False,
    target: str = "",
) -> PrResult:
    """Push proposals for review, and open their request on the remote `target`.

    `confirm` sees all that would be published, and says yes, no, or which of its lessons.
    With `counts`, no lesson is added but those named.
    """
    target = target or base.upstream
    _require_remote(base, target)
    with base.writing():
        tip = sync.fetch(base)
        if not sync.default_branch(base):
            raise MemkbError(f"{base.home} has no default branch to propose to. Push yours first.")
        reconciled = sync.reconcile(base, tip)
        scrub.cleanse(base)
        offer = Offer(base)
        ids = _chosen(offer, names) if names or counts else offer.ids
        files = offer.files(ids)

    withdrawn = _withdrawn(base, files)
    if not (withdrawn or _is_worth_a_request(base, ids, files, counts)):
        files = {}
    shown: PrResult = {
        **offer.plan(ids, files),
        "target": target,
        "pushed": False,
        "opened": False,
        "url": "",
        "problem": "",
        "clashed": reconciled["clashed"],
        "withdrawn": withdrawn,
    }
    if not (files or withdrawn):
        return shown

    # The lock is free while a person makes up their mind.
    answer = confirm(shown)
    if not answer:
        return shown
    if isinstance(answer, list):
        ids = _chosen(offer, answer)
    files = _send(base, offer, ids, tip)
    result: PrResult = {**shown, **offer.plan(ids, files), "pushed": True}
    _open(base, result)
    return result
