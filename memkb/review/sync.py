"""Bring a base in step with its remote: fetch, take in what reviewers did, and push an own repository."""

import json
from dataclasses import dataclass

from memkb.env import paths
from memkb.errors import MemkbError
from memkb.lesson.model import Lesson
from memkb.review import decide
from memkb.store import head
from memkb.store.base import Base
from memkb.store.catalog import Catalog, Entry, owner
from memkb.store.git import Commit, GitError
from memkb.store.proposals import BRANCH, FOLDERS
from memkb.store.table import Table
from memkb.util.types import Json


@dataclass(frozen=True)
class Batch:
    """What this clone last pushed for review."""

    commit: str
    files: dict[str, str | None]


def branch_of(base: Base) -> str:
    return f"{BRANCH}-{base.clone_id}"


def _batch_path(base: Base) -> str:
    return base.shared_path("pushed-" + paths.file_name(base.prefix))


def pushed(base: Base) -> Batch | None:
    try:
        return Batch(**json.loads(paths.read_text(_batch_path(base))))
    except (ValueError, TypeError):
        return None


def record(base: Base, batch: Batch | None) -> None:
    paths.write_atomic(_batch_path(base), json.dumps(vars(batch)).encode() if batch else b"")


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


def _has_landed(base: Base, batch: Batch, there: dict[str, str], reviewed: dict[str, str]) -> bool:
    """Another clone may have landed the same id, so something of this clone's own must be there."""
    proved = {owner(path) for path in batch.files if path.startswith("evidence/")}
    for path, blob in batch.files.items():
        is_shared = path.startswith("lessons/") and owner(path) in proved
        if blob and not is_shared and there.get(path, "") in (blob, reviewed.get(path)):
            return True
    return base.git.ask("merge-base", batch.commit, base.proposals.default_commit()) == batch.commit


def _take_in(
    base: Base, batch: Batch, verdict: dict[str, str], there: dict[str, str]
) -> tuple[Batch, list[str], list[str]]:
    """Do to the proposals what reviewers did to the batch. `verdict` holds the files as they left them.

    Returns what is left of the batch, and the ids that were removed and edited.
    """
    pending, table = base.proposals.pending(), Table(base, proposed=True)
    kept = {owner(path): path for path in (*there, *verdict) if path.startswith("lessons/")}
    left, drop, edits, removed = dict(batch.files), set(), {}, list[Lesson]()
    for path, blob in batch.files.items():
        now = (
            kept.get(owner(path), path)
            if path.startswith("lessons/") and path not in verdict
            else path
        )
        if blob is None and path in verdict:  # a retirement was undone
            drop |= {path, f"rejected/{owner(path)}.md"}
        elif blob and now in verdict and (now, verdict[now]) != (path, blob) and path in pending:
            drop |= {path} - {now}
            edits[now] = verdict[now]
        elif blob and now not in verdict and now not in there:
            drop.add(path)
            removed += filter(None, [table.at(path) if path.startswith("lessons/") else None])
    for lesson in removed:
        decide.reject(Entry(base, lesson, "proposed", "new"), "removed in review")
    if drop or edits:
        base.proposals.rewrite(
            drop, [Commit("Revise: take in the edits made in review", edits)] * bool(edits)
        )
    left = {path: blob for path, blob in left.items() if path not in drop} | edits
    return (
        Batch(batch.commit, left),
        [each.id for each in removed],
        [owner(path) for path in edits if path.startswith("lessons/")],
    )


def reconcile(base: Base, tip: str) -> Json:
    """Judge the pushed batch by content, so that merge, squash and rebase all count alike."""
    batch, there = pushed(base), base.on_default_branch()
    live = {owner(path) for path in there if path.startswith("lessons/")}
    before = {entry.lesson.id for entry in Catalog(base).waiting()}
    result: Json = {"rejected": [], "edited": [], "closed": False, "refresh_pr": False}
    if batch:
        reviewed = _blobs(base, tip) if tip else {}
        merged = _has_landed(base, batch, there, reviewed)
        sent = {
            owner(path)
            for path, blob in batch.files.items()
            if blob and path.startswith("lessons/")
        }
        if tip or merged:
            batch, result["rejected"], result["edited"] = _take_in(
                base, batch, reviewed if tip else there, there
            )
        record(base, Batch(tip, batch.files) if tip and not merged else None)
        result |= {
            "closed": not (tip or merged),
            "refresh_pr": bool(tip and not merged and sent & live),
        }
        before |= sent
    decide.settle(base)
    after = {entry.lesson.id for entry in Catalog(base).waiting()}
    return result | {"landed": sorted(before & live - after), "waiting": len(after)}


def _join(base: Base, theirs: str) -> list[str]:
    """Merge the remote's branch into HEAD, file by file. Where edits clash, the remote wins."""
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
    changes: dict[str, bytes | str | None] = {path: new for path, (_, new) in incoming.items()}
    for path in (
        path
        for path in {*mine, *incoming}
        if path.startswith("rejected/") and (mine | incoming)[path][1]
    ):
        if (lesson := f"lessons/{owner(path)}.md") in mine and mine[lesson][
            1
        ] is None:  # retired here
            changes[lesson] = None
    lost = []
    for path in sorted(mine.keys() & incoming.keys()):
        (was, own), other = mine[path], changes[path]
        if isinstance(other, str) and own and own != other:
            texts = git.read(filter(None, [was, own, other]))
            if was and (united := git.merge_texts(texts[was], texts[own], texts[other])):
                changes[path] = united
            elif (
                not was and b"\nid:" not in texts[own] and path.startswith("lessons/")
            ):  # two by hand
                changes[f"{path.removesuffix('.md')}-{base.clone_id}.md"] = own
            elif was or b"(../evidence/" not in texts[own]:  # else both learned the same lesson
                lost.append(path)
    head.commit(git, Commit(f"Merge the lessons of {base.remote}", changes, merges=[theirs]))
    return lost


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
                decide.approve(base, [])
                try:
                    if base.git.resolve("HEAD") != theirs:
                        base.git.run("push", "--quiet", base.remote, f"HEAD:refs/heads/{name}")
                        result["pushed"] = True
                    break
                except GitError:
                    if not attempts_left:
                        raise
                    fetch(base)  # someone else pushed in between
            decide.settle(base)
        result["waiting"] = len(Catalog(base).waiting())
    return result
