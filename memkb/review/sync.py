"""Bring a base in step with its remote: fetch, take in what reviewers did, and push an own repository."""

import json
from dataclasses import asdict
from typing import NamedTuple

from memkb.env import paths
from memkb.errors import MemkbError
from memkb.review import decide, join, takein
from memkb.store import merge
from memkb.store.base import Base
from memkb.store.catalog import Catalog, owner, owners
from memkb.store.git import GitError
from memkb.store.proposals import BRANCH, Files
from memkb.util.types import Json


class Batch(NamedTuple):
    """What this clone has pushed for review, and the default branch's commit that it was put on."""

    commit: str
    files: Files
    base: str = ""


def branch_of(base: Base) -> str:
    return f"{BRANCH}-{base.clone_id}"


def _batch_path(base: Base, state: str) -> str:
    return base.shared_path(f"{state}-{paths.file_name(base.prefix)}")


def pushed(base: Base, state: str = "pushed") -> Batch | None:
    """`pushed` is the open one, `pushing` one that may not have arrived, and `closed` the last before."""
    try:
        return Batch(**json.loads(paths.read_text(_batch_path(base, state))))
    except (ValueError, TypeError):
        return None


def sent_files(base: Base) -> Files:
    """Those of the open request, if there is one."""
    batch = pushed(base)
    return batch.files if batch else {}


def record(base: Base, batch: Batch | None, state: str = "pushed") -> None:
    paths.write_atomic(
        _batch_path(base, state), json.dumps(batch._asdict()).encode() if batch else b""
    )


def default_branch(base: Base) -> str:
    """Its name on the remote, or nothing if the remote has none yet."""
    far = f"refs/remotes/{base.home}/"
    return next(
        (
            ref.removeprefix(far)
            for ref in base.default_refs
            if ref.startswith(far) and base.git.resolve(ref)
        ),
        "",
    )


def _fetch_from(base: Base, remote: str) -> tuple[str, set[str]]:
    """Fetch a remote's default branch and this clone's. Returns the former's name, and all branches."""
    git = base.git
    try:
        listing = git.run("ls-remote", "--symref", remote, "HEAD", "refs/heads/*")
        heads = {line.partition("\trefs/heads/")[2] for line in listing.split("\n")} - {""}
        stated = listing.partition("ref: refs/heads/")[2].partition("\t")[0]
        default = next(
            (name for name in (stated, base.settings.branch, "main", "master") if name in heads), ""
        )
        if names := heads & {default, branch_of(base)}:
            refspecs = (f"+refs/heads/{n}:refs/remotes/{remote}/{n}" for n in sorted(names))
            git.run("fetch", "--quiet", "--no-tags", remote, *refspecs)
    except GitError as error:
        raise MemkbError(
            f"{error}\nNothing was changed. Check that you can reach {remote}, and try again."
        ) from None
    return default, heads


def fetch(base: Base) -> str:
    """Fetch the default branch and this clone's PR branch. Returns the latter's tip, if it exists."""
    git, own = base.git, branch_of(base)
    default, heads = _fetch_from(base, base.remote)
    if base.home != base.remote:
        default = _fetch_from(base, base.home)[0]
    if default and default != default_branch(base):
        far = f"refs/remotes/{base.home}"
        git.locking("symbolic-ref", f"{far}/HEAD", f"{far}/{default}")
    return git.resolve(f"refs/remotes/{base.remote}/{own}") if own in heads else ""


def _has_landed(base: Base, batch: Batch, there: dict[str, str], reviewed: dict[str, str]) -> bool:
    """Another clone may have landed the same id, so something of this clone's own must be there."""
    proved = {owner(path) for path in batch.files if path.startswith("evidence/")}
    for path, blob in batch.files.items():
        is_shared = path.startswith("lessons/") and owner(path) in proved
        if blob and not is_shared and there.get(path, "") in (blob, reviewed.get(path)):
            return True
    return base.git.is_ancestor(batch.commit, base.proposals.default_commit())


def _finish_pushing(base: Base, tip: str, there: dict[str, str]) -> None:
    """`pr` was killed, or lost its connection, and may have pushed or not."""
    if not (sent := pushed(base, "pushing")):
        return
    earlier = sent_files(base)
    new = sent._replace(files={p: blob for p, blob in sent.files.items() if p not in earlier})
    seen = base.files_in(tip) if tip else there
    if base.git.is_ancestor(sent.commit, tip) or _has_landed(base, new, seen, {}):
        record(base, sent)
    record(base, None, "pushing")


def reconcile(base: Base, tip: str) -> Json:
    """Judge the pushed batch by content, so that merge, squash and rebase all count alike."""
    _finish_pushing(base, tip, there := base.on_default_branch())
    batch = pushed(base)
    live = {name for path, name in owners(base, there).items() if path.startswith("lessons/")}
    before = {entry.lesson.id for entry in Catalog(base).waiting()}
    result: Json = {"closed": False, "refresh_pr": False}
    taken = takein.Taken()
    name = default_branch(base)
    purged = merge.lost_tips(base.git, f"refs/remotes/{base.home}/{name}") if name else set()
    if purged:  # what landed there and was forced away is not to be proposed again
        decide.settle(base, purged)
    if batch:
        reviewed = base.files_in(tip) if tip else {}
        landings = (there, *map(base.files_in, purged))
        merged = any(_has_landed(base, batch, files, reviewed) for files in landings)
        ids = owners(base, batch.files)
        sent = {
            ids[path] for path, blob in batch.files.items() if blob and path.startswith("lessons/")
        }
        if tip or merged:
            files = takein.from_review(base, batch.commit, batch.files, tip, taken)
            batch = batch._replace(files=files)
        if merged:
            takein.note_landed(base, batch.files)
        if merged or not tip:
            record(base, Batch(tip, {}, batch.base), "closed")
        record(base, batch._replace(commit=tip) if tip and not merged else None)
        result |= {
            "closed": not (tip or merged),
            "refresh_pr": bool(tip and not merged and sent & live),
        }
        before |= sent
    takein.from_default(base, taken)
    decide.settle(base)
    after = {entry.lesson.id for entry in Catalog(base).waiting()}
    return result | asdict(taken) | {"landed": sorted(before & live - after), "waiting": len(after)}


def _exchange(base: Base, name: str) -> Json:
    """Join the remote's branch, and push."""
    git, overridden = base.git, []
    if git.ask("symbolic-ref", "--quiet", "--short", "HEAD") not in (name, base.settings.branch):
        raise MemkbError(
            f"{base.root} is not on its default branch. Switch to {name} and sync again."
        )
    for attempts_left in (2, 1, 0):
        if theirs := git.resolve(ref := f"refs/remotes/{base.remote}/{name}"):
            overridden += join.join(base, ref)
        decide.approve(base, [], with_counts=True)
        if git.resolve("HEAD") == theirs:
            return {"overridden": overridden}
        join.require_no_secrets(base, theirs)
        try:
            lease = (
                f"--force-with-lease=refs/heads/{name}:{theirs}"  # it may have been purged just now
            )
            git.run("push", "--quiet", lease, base.remote, f"HEAD:refs/heads/{name}")
            break
        except GitError:
            if not attempts_left:
                raise
            fetch(base)  # someone else pushed in between
    return {"overridden": overridden, "pushed": True}


def sync(base: Base) -> Json:
    result: Json = {"path": base.root, "remote": base.remote, "pushed": False, "overridden": []}
    with base.writing():
        base.proposals.repair()
        result |= reconcile(base, fetch(base) if base.remote else "")
        own_repository = not base.prefix and not base.settings.project
        if base.remote and own_repository and base.settings.review == "local":
            result |= _exchange(base, default_branch(base) or base.settings.branch)
            decide.settle(base)
        result["waiting"] = len(Catalog(base).waiting())
    return result
