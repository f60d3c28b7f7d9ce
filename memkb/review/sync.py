"""Bring a base in step with its remote: fetch, take in what reviewers did, and push an own repository."""

import json
from typing import Literal, NamedTuple

from memkb.env import paths
from memkb.errors import MemkbError
from memkb.results.review import Reconciled, SyncedBase, SyncResult
from memkb.review import decide, incoming, join, layout
from memkb.review.drop_decided import settle
from memkb.store import merge
from memkb.store.base import Base, written
from memkb.store.catalog import Catalog, owner, owners
from memkb.store.git import GitError
from memkb.store.proposals import BRANCH, Files

# `pushed` is the open request, `pushing` one that may not have arrived, and `closed` the last before.
BatchState = Literal["pushed", "pushing", "closed"]
_PUSH_ATTEMPTS = 3


class Batch(NamedTuple):
    """What this clone has pushed for review."""

    commit: str
    files: Files
    base: str = ""  # the default branch's commit that it was put on


class _Branches(NamedTuple):
    """What a remote has."""

    default: str
    names: set[str]


def branch_of(base: Base) -> str:
    """The name of this clone's branch for requests."""
    return f"{BRANCH}-{base.clone_id}"


def _batch_path(base: Base, state: BatchState) -> str:
    return base.shared_path(f"{state}-{paths.file_name(base.prefix)}")


def pushed(base: Base, state: BatchState = "pushed") -> Batch | None:
    try:
        return Batch(**json.loads(paths.read_text(_batch_path(base, state))))
    except (ValueError, TypeError):
        return None


def record(base: Base, batch: Batch | None, state: BatchState = "pushed") -> None:
    text = json.dumps(batch._asdict()) if batch else ""
    paths.write_atomic(_batch_path(base, state), text.encode())


def sent_files(base: Base) -> Files:
    """The files of the open request, if there is one."""
    if batch := pushed(base):
        return batch.files
    return {}


def default_branch(base: Base) -> str:
    """The default branch's name on the remote, or nothing if the remote has none yet."""
    remote_refs = f"refs/remotes/{base.home}/"
    for ref in base.default_refs:
        if ref.startswith(remote_refs) and base.git.resolve(ref):
            return ref.removeprefix(remote_refs)
    return ""


def default_ref(base: Base) -> str:
    return f"refs/remotes/{base.home}/{default_branch(base)}"


def _branches_of(base: Base, remote: str) -> _Branches:
    listing = base.git.run("ls-remote", "--symref", remote, "HEAD", "refs/heads/*")
    stated = ""
    names = set()
    for line in listing.split("\n"):
        target, _, ref = line.partition("\t")
        if ref.startswith("refs/heads/"):
            names.add(ref.removeprefix("refs/heads/"))
        elif ref == "HEAD" and target.startswith("ref: "):
            stated = target.removeprefix("ref: refs/heads/")
    # The HEAD of a bare repository may name a branch that nobody has pushed.
    for name in (stated, base.settings.branch, "main", "master"):
        if name in names:
            return _Branches(name, names)
    return _Branches("", names)


def _fetch_from(base: Base, remote: str) -> _Branches:
    """Fetch a remote's default branch and this clone's own, and nothing else."""
    try:
        branches = _branches_of(base, remote)
        wanted = sorted(branches.names & {branches.default, branch_of(base)})
        refspecs = [f"+refs/heads/{name}:refs/remotes/{remote}/{name}" for name in wanted]
        if refspecs:
            base.git.run("fetch", "--quiet", "--no-tags", remote, *refspecs)
    except GitError as error:
        raise MemkbError(
            f"{error}\nNothing was changed. Check that you can reach {remote}, and try again."
        ) from None
    return branches


def fetch(base: Base) -> str:
    """Fetch the default branch and the request's. Returns the latter's tip, if the remote has it."""
    branches = _fetch_from(base, base.remote)
    default = branches.default
    # A fork has the request's branch, and its upstream the default branch that counts.
    if base.home != base.remote:
        default = _fetch_from(base, base.home).default
    if default and default != default_branch(base):
        remote_refs = f"refs/remotes/{base.home}"
        base.git.locking("symbolic-ref", f"{remote_refs}/HEAD", f"{remote_refs}/{default}")
    # The tracking ref outlives the branch, so only the remote's own list tells that it is gone.
    if branch_of(base) not in branches.names:
        return ""
    return base.git.resolve(f"refs/remotes/{base.remote}/{branch_of(base)}")


def _has_landed(base: Base, batch: Batch, there: dict[str, str], reviewed: dict[str, str]) -> bool:
    """Is a file of the batch `there`, as it was sent or as it was `reviewed`?"""
    with_evidence = {owner(path) for path in batch.files if layout.is_evidence(path)}
    for path, blob in written(batch.files).items():
        # Another clone may have landed the same lesson, but only this one has its evidence.
        if layout.is_lesson(path) and owner(path) in with_evidence:
            continue
        if path in there and there[path] in (blob, reviewed.get(path)):
            return True
    return base.git.is_ancestor(batch.commit, base.proposals.default_commit())


def _finish_pushing(base: Base, tip: str, on_default: dict[str, str]) -> None:
    """Find out whether a `pr` that was killed, or lost its connection, has pushed."""
    unsure = pushed(base, "pushing")
    if unsure is None:
        return
    # A file that an earlier push has brought says nothing about this one.
    earlier = sent_files(base)
    new = {path: blob for path, blob in unsure.files.items() if path not in earlier}
    there = base.files_in(tip) if tip else on_default
    is_on_branch = base.git.is_ancestor(unsure.commit, tip)
    if is_on_branch or _has_landed(base, unsure._replace(files=new), there, {}):
        record(base, unsure)
    record(base, None, "pushing")


def _is_merged(base: Base, batch: Batch, tip: str, trees: list[dict[str, str]]) -> bool:
    """Has the request landed in one of some states of the default branch?"""
    reviewed = base.files_in(tip) if tip else {}
    return any(_has_landed(base, batch, files, reviewed) for files in trees)


def _follow_request(
    base: Base, batch: Batch, tip: str, is_merged: bool, taken: incoming.Taken
) -> None:
    """Take in what reviewers did, and record whether the request is still open."""
    # A request that was closed and deleted has no verdict, and its lessons stay proposed.
    if tip or is_merged:
        files = incoming.from_review(base, batch.commit, batch.files, tip, taken)
        batch = batch._replace(files=files)
    if is_merged:
        incoming.note_landed(base, batch.files)
    if tip and not is_merged:
        record(base, batch._replace(commit=tip))
    else:
        record(base, Batch(tip, {}, batch.base), "closed")
        record(base, None)


def _waiting_ids(base: Base) -> set[str]:
    return {entry.lesson.id for entry in Catalog(base).waiting()}


def _purged_commits(base: Base) -> set[str]:
    """Where the remote's default branch has been before a force push."""
    name = default_branch(base)
    if not name:
        return set()
    return merge.lost_tips(base.git, f"refs/remotes/{base.home}/{name}")


def reconcile(base: Base, tip: str) -> Reconciled:
    """Bring the proposals in step with what was fetched. `tip` is that of the request's branch."""
    on_default = base.on_default_branch()
    _finish_pushing(base, tip, on_default)
    approved = layout.lesson_ids(base, on_default)
    waited = _waiting_ids(base)
    purged = _purged_commits(base)
    # What has landed and was then forced away is not to be proposed again.
    if purged:
        settle(base, purged)

    taken = incoming.Taken()
    is_closed = False
    is_overtaken = False
    if batch := pushed(base):
        sent = set(layout.lesson_paths(written(batch.files), owners(base, batch.files)))
        waited |= sent
        trees = [on_default, *(base.files_in(commit) for commit in purged)]
        is_merged = _is_merged(base, batch, tip, trees)
        if not is_merged:
            is_closed = not tip
            is_overtaken = bool(tip and sent & approved)
        _follow_request(base, batch, tip, is_merged, taken)
    incoming.from_default(base, taken)
    settle(base)

    waiting = _waiting_ids(base)
    return {
        "closed": is_closed,
        "refresh_pr": is_overtaken,
        "rejected": taken.rejected,
        "edited": taken.edited,
        "clashed": taken.clashed,
        "landed": sorted((waited & approved) - waiting),
        "waiting": len(waiting),
    }


def _require_default_branch(base: Base, name: str) -> None:
    current = base.git.ask("symbolic-ref", "--quiet", "--short", "HEAD")
    if current not in (name, base.settings.branch):
        raise MemkbError(
            f"{base.root} is not on its default branch. Switch to {name} and sync again."
        )


def _exchange(base: Base, result: SyncedBase) -> None:
    """Join the remote's branch and push, and note in the result how that went."""
    git = base.git
    name = default_branch(base) or base.settings.branch
    _require_default_branch(base, name)
    ref = f"refs/remotes/{base.remote}/{name}"
    for attempt in range(1, _PUSH_ATTEMPTS + 1):
        theirs = git.resolve(ref)
        if theirs:
            result["overridden"] += join.join(base, ref)
        # This approves nothing, but commits the evidence, rejections and counts that wait.
        decide.approve(base, [], with_counts=True)
        if git.resolve("HEAD") == theirs:
            return
        join.require_no_secrets(base, theirs)
        # A plain push would undo a purge that has taken place since the fetch.
        lease = f"--force-with-lease=refs/heads/{name}:{theirs}"
        try:
            git.run("push", "--quiet", lease, base.remote, f"HEAD:refs/heads/{name}")
        except GitError:
            if attempt == _PUSH_ATTEMPTS:
                raise
            # Somebody else may have pushed in between.
            fetch(base)
        else:
            result["pushed"] = True
            return


def _is_memkbs_to_push(base: Base) -> bool:
    """Is it a repository of its own, in which lessons are approved by commits?"""
    is_own_repository = not base.prefix and not base.settings.project
    return bool(base.remote) and is_own_repository and base.settings.review == "local"


def _sync_base(base: Base) -> SyncedBase:
    with base.writing():
        base.proposals.repair()
        tip = fetch(base) if base.remote else ""
        result: SyncedBase = {
            "path": base.root,
            "remote": base.remote,
            "pushed": False,
            "overridden": [],
            **reconcile(base, tip),
        }
        if _is_memkbs_to_push(base):
            _exchange(base, result)
            settle(base)
        result["waiting"] = len(Catalog(base).waiting())
    return result


def sync(bases: list[Base]) -> SyncResult:
    return {"bases": [_sync_base(base) for base in bases]}
