"""Merges that git works out in an index of their own, so that no work tree is left half done."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from memkb.env.paths import write_atomic
from memkb.store.git import Commit, Git, GitError

_BASE, _OURS, _THEIRS = "123"  # the stages of an entry that is not merged
_REFLOG_ENTRIES = 500


class Clash(NamedTuple):
    """A path that both sides changed, with its blobs. Theirs has won."""

    path: str
    was: str | None
    ours: str | None
    theirs: str | None


def united(
    git: Git, was: bytes, ours: bytes, theirs: bytes, *, favour_ours: bool = False
) -> bytes | None:
    """A text with both sides' edits, or None if they clash and neither side is favoured."""
    options = ["--ours"] if favour_ours else []
    with tempfile.TemporaryDirectory() as scratch:
        files = [os.path.join(scratch, stage) for stage in (_OURS, _BASE, _THEIRS)]
        for path, text in zip(files, (ours, was, theirs), strict=True):
            write_atomic(path, text)
        try:
            return git.raw("merge-file", "--stdout", *options, *files)
        except GitError:
            return None


def _united_blob(git: Git, stages: dict[str, tuple[str, str]]) -> str:
    """Nothing unless it is a plain file on all sides, and the edits do not clash."""
    if len(stages) < 3 or not all(mode.startswith("100") for mode, _ in stages.values()):
        return ""
    texts = git.read(blob for _, blob in stages.values())
    text = united(git, *(texts[stages[stage][1]] for stage in (_BASE, _OURS, _THEIRS)))
    return "" if text is None else git.store(text)


def _renames(git: Git, base: str, side: str) -> Iterator[tuple[str, str, tuple[str, str]]]:
    """Each old and new path, with the new mode and blob."""
    listing = git.raw("diff-tree", "-r", "-z", "--find-renames", "--diff-filter=R", base, side)
    fields = os.fsdecode(listing).split("\0")
    for info, old, new in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        yield old, new, (info.split()[1], info.split()[3])


def merge(git: Git, base: str, ours: str, theirs: str) -> tuple[str, list[Clash]]:
    """The tree with what both sides have changed since `base`, which may be empty."""
    with tempfile.TemporaryDirectory() as scratch:

        def on_index(*args: str, stdin: bytes = b"") -> str:
            index, whole = os.path.join(scratch, "index"), ("-c", "core.splitIndex=false")
            return os.fsdecode(git.raw(*whole, *args, stdin=stdin, GIT_INDEX_FILE=index))

        on_index("read-tree", "-m", "-i", "--aggressive", base or git.run("mktree"), ours, theirs)
        unmerged: dict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
        for entry in filter(None, on_index("ls-files", "--unmerged", "-z").split("\0")):
            info, _, path = entry.partition("\t")
            mode, blob, stage = info.split()
            unmerged[path][stage] = mode, blob
        entries, clashes = [], []
        for stage, side in ((_OURS, ours), (_THEIRS, theirs)) if base and unmerged else ():
            for old, new, moved in _renames(git, base, side):
                if old in unmerged and new not in unmerged:  # the other side has edited it
                    entries.append(f"0 {moved[1]}\t{old}\0")
                    unmerged[new] = unmerged.pop(old) | {stage: moved}
        for path, stages in unmerged.items():
            entries.append(f"0 {next(iter(stages.values()))[1]}\t{path}\0")
            was, own, other = (stages.get(stage, ("", None)) for stage in (_BASE, _OURS, _THEIRS))
            if not (both := _united_blob(git, stages)):
                clashes.append(Clash(path, was[1], own[1], other[1]))
            if other[1]:
                mode = own[0] if both and other[0] == was[0] else other[0]
                entries.append(f"{mode} {both or other[1]}\t{path}\0")
        on_index("update-index", "-z", "--index-info", stdin=os.fsencode("".join(entries)))
        return on_index("write-tree").strip(), clashes


def replay(git: Git, since: list[str], tip: str, onto: str) -> tuple[str, list[Clash]]:
    """What each commit that is below none of `since` changed, made again on another commit, under its author's name."""
    clashes = []
    for commit in git.log("--no-merges", tip, "--not", *since, onto, "--", changes=False):
        tree, more = merge(git, git.resolve(f"{commit.sha}^"), commit.sha, onto)
        clashes += more
        if git.diff(onto, tree):
            onto = git.build(onto, [Commit(commit.message, {}, commit.author, tree=tree)])
    return onto, clashes


def _places(git: Git, ref: str) -> set[str]:
    """Where a ref has been. The first place of all is only where its reflog's oldest entry starts."""
    logged = git.ask("rev-list", "--walk-reflogs", f"-n{_REFLOG_ENTRIES}", ref, "--").split()
    return {*logged, git.resolve(f"{ref}@{{{len(logged)}}}")} - {""}


def lost_tips(git: Git, ref: str) -> set[str]:
    """The commits that a ref has pointed at and no longer has, as after a force push."""
    places = _places(git, ref)
    return (
        places.intersection(git.ask("rev-list", *places, "--not", ref, "--").split())
        if places
        else places
    )


def abandoned(git: Git, ref: str, tip: str, known: str = "") -> list[str]:
    """Where `ref` has been, if `tip` has a commit that it has since lost.

    `known` is one such place, for a clone whose reflog does not say.
    """
    places = sorted({*_places(git, ref), known and git.resolve(known)} - {""})
    ahead, own = (git.run("rev-list", tip, "--not", ref, *more, "--") for more in ([], places))
    return places if ahead != own else []
