"""Bring a base in step with its remote: fetch, take in what reviewers did, and push an own repository."""

import json
from dataclasses import dataclass

from memkb import places, review
from memkb.catalog import Catalog, Entry, owner
from memkb.errors import MemkbError
from memkb.index.table import Table
from memkb.model import Json
from memkb.store import head
from memkb.store.base import Base
from memkb.store.git import Commit, GitError
from memkb.store.proposals import BRANCH, FOLDERS


@dataclass(frozen=True)
class Batch:
    """What this clone last pushed for review."""

    commit: str
    files: dict[str, str | None]


def branch_of(base: Base) -> str:
    return f"{BRANCH}-{base.clone_id}"


def _batch_path(base: Base) -> str:
    return base.shared_path("pushed-" + places.file_name(base.prefix))


def pushed(base: Base) -> Batch | None:
    try:
        return Batch(**json.loads(places.read_text(_batch_path(base))))
    except (ValueError, TypeError):
        return None


def record(base: Base, batch: Batch | None) -> None:
    places.write_atomic(_batch_path(base), json.dumps(vars(batch)).encode() if batch else b"")


def default_branch(base: Base) -> str:
    """Its name on the remote, or nothing if the remote has none yet."""
    far = f"refs/remotes/{base.remote}/"
    return next(
        (
            ref.removeprefix(far)
            for ref in base.default_refs
            if ref.startswith(far) and base.git.resolve(ref)
        ),
        "",
    )


def fetch(base: Base) -> str:
    """Fetch the default branch and this clone's PR branch. Returns the latter's tip, if it exists."""
    git, remote, own = base.git, base.remote, branch_of(base)
    try:
        listing = git.run("ls-remote", "--symref", remote, "HEAD", "refs/heads/*")
        heads = {line.partition("\trefs/heads/")[2] for line in listing.split("\n")} - {""}
        stated = listing.partition("ref: refs/heads/")[2].partition("\t")[0]
        default = next(
            (name for name in (stated, base.settings.branch, "main", "master") if name in heads), ""
        )
        if names := heads & {default, own}:
            git.run(
                "fetch",
                "--quiet",
                "--no-tags",
                remote,
                *(f"+refs/heads/{n}:refs/remotes/{remote}/{n}" for n in sorted(names)),
            )
    except GitError as error:
        raise MemkbError(
            f"{error}\nNothing was changed. Check that you can reach {remote}, and try again."
        ) from None
    if default and default != default_branch(base):
        git.locking(
            "symbolic-ref", f"refs/remotes/{remote}/HEAD", f"refs/remotes/{remote}/{default}"
        )
    return git.resolve(f"refs/remotes/{remote}/{own}") if own in heads else ""


def _blobs(base: Base, commit: str) -> dict[str, str]:
    tree = base.git.tree(commit, *(base.prefix + folder for folder in FOLDERS))
    return {path.removeprefix(base.prefix): blob for path, blob in tree.items()}


def reconcile(base: Base, tip: str) -> Json:
    """Judge the pushed batch by content, so that merge, squash and rebase all count alike."""
    batch, there = pushed(base), base.on_default_branch()
    live = {owner(path) for path in there if path.startswith("lessons/")}
    before = {entry.lesson.id for entry in Catalog(base).waiting()}
    sent = batch.files if batch else {}
    ours = {path for path in sent if path.startswith("lessons/") and sent[path]}
    reviewed = _blobs(base, tip) if tip else {}

    def has_landed(path: str) -> bool:
        """Another clone may have landed the same id, so this clone's own evidence must be there."""
        evidence = [each for each in sent if each.startswith(f"evidence/{owner(path)}/")]
        return owner(path) in live and (
            any(each in there for each in evidence)
            if evidence
            else there.get(path) in (sent[path], reviewed.get(path, ""))
        )

    others = (path for path in sent if path.startswith(("rejected/", "reference/")) and sent[path])
    merged = any(map(has_landed, ours)) or any(there.get(path) == sent[path] for path in others)
    missing = {
        path
        for path in ours
        if owner(path) not in live and (path not in reviewed if tip else merged)
    }
    pending = base.proposals.pending()
    edits = {
        path: reviewed[path]
        for path in sent
        if reviewed.get(path, sent[path]) != sent[path] and path in pending
    }
    if edits:
        base.proposals.add([Commit("Revise: take in the edits made in review", edits)])
    removed = []
    for lesson in filter(None, [Table(base, proposed=True).at(path) for path in sorted(missing)]):
        review.reject(Entry(base, lesson, "proposed", "new"), "removed in review")
        removed.append(lesson.id)
    if batch:
        left = {path: edits.get(path, blob) for path, blob in sent.items() if path not in missing}
        record(base, Batch(tip, left) if tip and not merged else None)
    review.settle(base)
    after = {entry.lesson.id for entry in Catalog(base).waiting()}
    landed = sorted((before | {owner(path) for path in ours}) & live - after)
    overtaken = bool(
        tip
        and not merged
        and any(owner(path) in live for path in ours if sent[path] not in there.values())
        and landed
    )
    return {
        "refresh_pr": overtaken,
        "landed": landed,
        "rejected": sorted(removed),
        "edited": sorted(owner(p) for p in edits if p.startswith("lessons/")),
        "waiting": len(after),
    }


def _join(base: Base, theirs: str) -> list[str]:
    """Merge the remote's branch into HEAD, file by file. Where both changed one, the remote wins."""
    git = base.git
    head.ensure_idle(git)
    ours = git.resolve("HEAD")
    fork = git.ask("merge-base", ours, theirs) if ours else ""
    if fork == theirs:
        return []
    if fork == ours:
        head.advance(git, ours, theirs)
        return []
    mine, incoming = git.diff(fork, ours), git.diff(fork, theirs)
    changes = {path: new for path, (_, new) in incoming.items()}
    for path in (
        path
        for path in {*mine, *incoming}
        if path.startswith("rejected/") and (mine | incoming)[path][1]
    ):
        if (lesson := f"lessons/{owner(path)}.md") in mine and mine[lesson][
            1
        ] is None:  # retired here
            changes[lesson] = None
    head.commit(git, Commit(f"Merge the lessons of {base.remote}", changes, merges=[theirs]))
    return sorted(
        path
        for path in mine.keys() & incoming.keys()
        if mine[path][0] and mine[path][1] != changes[path]
    )


def sync(base: Base) -> Json:
    result: Json = {"path": base.root, "remote": base.remote, "pushed": False, "overridden": []}
    with base.writing():
        result |= reconcile(base, fetch(base) if base.remote else "")
        own_repository = not base.prefix and not base.settings.project
        if base.remote and own_repository and base.settings.review == "local":
            name = default_branch(base) or base.settings.branch
            if base.git.ask("symbolic-ref", "--quiet", "--short", "HEAD") not in (
                name,
                base.settings.branch,
            ):
                raise MemkbError(
                    f"{base.root} is not on its default branch. Switch to {name} and sync again."
                )
            for attempts_left in (2, 1, 0):
                if theirs := base.git.resolve(f"refs/remotes/{base.remote}/{name}"):
                    result["overridden"] += _join(base, theirs)
                review.approve(base, [])
                try:
                    if base.git.resolve("HEAD") != theirs:
                        base.git.run("push", "--quiet", base.remote, f"HEAD:refs/heads/{name}")
                        result["pushed"] = True
                    break
                except GitError:
                    if not attempts_left:
                        raise
                    fetch(base)  # someone else pushed in between
            review.settle(base)
        result["waiting"] = len(Catalog(base).waiting())
    return result
