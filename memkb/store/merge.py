"""Merges that git works out in an index of their own, so that no work tree is left half done."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from memkb.env.paths import write_atomic
from memkb.store.git import Commit, Git, GitError, is_regular_file

# The stages at which git's index holds the versions of a path that is not merged.
_BASE = "1"
_OURS = "2"
_THEIRS = "3"
_REFLOG_ENTRIES = 500


class Clash(NamedTuple):
    """A path that both sides changed, with its blobs. Theirs has won."""

    path: str
    was: str | None
    ours: str | None
    theirs: str | None


class Merged(NamedTuple):
    """What a merge or a replay has made: the id of a tree or a commit, and its clashes."""

    sha: str
    clashes: list[Clash]


class _Version(NamedTuple):
    mode: str
    blob: str


class _Rename(NamedTuple):
    old_path: str
    new_path: str
    version: _Version


_Stages = dict[str, _Version]  # of one path; a side that has no such file is left out


class _ScratchIndex:
    """An index that is not the user's. Edits are collected, and made when the tree is written."""

    def __init__(self, git: Git, folder: str) -> None:
        self._git = git
        self._file = os.path.join(folder, "index")
        self._edits: list[str] = []

    def run(self, *args: str, stdin: bytes = b"") -> str:
        # A split index would leave its shared half in the user's git directory.
        whole = ("-c", "core.splitIndex=false")
        return os.fsdecode(self._git.raw(*whole, *args, stdin=stdin, GIT_INDEX_FILE=self._file))

    def unmerged(self) -> dict[str, _Stages]:
        found: dict[str, _Stages] = defaultdict(dict)
        for entry in self.run("ls-files", "--unmerged", "-z").split("\0")[:-1]:
            info, _, path = entry.partition("\t")
            mode, blob, stage = info.split()
            found[path][stage] = _Version(mode, blob)
        return found

    def put(self, path: str, version: _Version) -> None:
        self._edits.append(f"{version.mode} {version.blob}\t{path}\0")

    def remove(self, path: str, stages: _Stages) -> None:
        # Mode 0 removes all stages of a path. Git wants a blob with it, and any will do.
        some_version = next(iter(stages.values()))
        self.put(path, some_version._replace(mode="0"))

    def write_tree(self) -> str:
        self.run("update-index", "-z", "--index-info", stdin=os.fsencode("".join(self._edits)))
        return self.run("write-tree").strip()


def united(
    git: Git, was: bytes, ours: bytes, theirs: bytes, *, favour_ours: bool = False
) -> bytes | None:
    """A text with both sides' edits, or None if they clash and neither side is favoured."""
    arguments = ["merge-file", "--stdout"]
    if favour_ours:
        arguments.append("--ours")
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in (("ours", ours), ("was", was), ("theirs", theirs)):
            file = os.path.join(scratch, name)
            write_atomic(file, text)
            arguments.append(file)
        try:
            return git.raw(*arguments)
        except GitError:
            return None


def _united_version(git: Git, stages: _Stages) -> _Version | None:
    """The file with both sides' edits, if it is a plain file on all sides and they do not clash."""
    if stages.keys() != {_BASE, _OURS, _THEIRS}:
        return None
    if not all(is_regular_file(version.mode) for version in stages.values()):
        return None
    was = stages[_BASE]
    ours = stages[_OURS]
    theirs = stages[_THEIRS]
    texts = git.read([was.blob, ours.blob, theirs.blob])
    text = united(git, texts[was.blob], texts[ours.blob], texts[theirs.blob])
    if text is None:
        return None
    mode = ours.mode if theirs.mode == was.mode else theirs.mode
    return _Version(mode, git.store(text))


def _clash(path: str, stages: _Stages) -> Clash:
    blobs = {stage: version.blob for stage, version in stages.items()}
    return Clash(path, blobs.get(_BASE), blobs.get(_OURS), blobs.get(_THEIRS))


def _renames(git: Git, base: str, side: str) -> Iterator[_Rename]:
    listing = git.raw("diff-tree", "-r", "-z", "--find-renames", "--diff-filter=R", base, side)
    fields = os.fsdecode(listing).split("\0")
    for info, old_path, new_path in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        _old_mode, mode, _old_blob, blob, _status = info.split()
        yield _Rename(old_path, new_path, _Version(mode, blob))


def merge(git: Git, base: str, ours: str, theirs: str) -> Merged:
    """The tree with what both sides have changed since `base`, which may be empty."""
    with tempfile.TemporaryDirectory() as scratch:
        index = _ScratchIndex(git, scratch)
        # With no input, `mktree` gives the empty tree.
        index.run("read-tree", "-m", "-i", "--aggressive", base or git.run("mktree"), ours, theirs)
        unmerged = index.unmerged()
        if base and unmerged:
            # `read-tree` knows no renames. To it, one side deleted a file that the other edited.
            for stage, side in ((_OURS, ours), (_THEIRS, theirs)):
                for old_path, new_path, version in _renames(git, base, side):
                    if old_path in unmerged and new_path not in unmerged:
                        index.remove(old_path, unmerged[old_path])
                        unmerged[new_path] = unmerged.pop(old_path) | {stage: version}
        clashes = _settle(git, index, unmerged)
        return Merged(index.write_tree(), clashes)


def _settle(git: Git, index: _ScratchIndex, unmerged: dict[str, _Stages]) -> list[Clash]:
    """Give each path both sides' edits, or else their version. Returns those of the second kind."""
    clashes = []
    for path, stages in unmerged.items():
        index.remove(path, stages)
        version = _united_version(git, stages)
        if version is None:
            clashes.append(_clash(path, stages))
            version = stages.get(_THEIRS)
        if version:
            index.put(path, version)
    return clashes


def replay(git: Git, since: list[str], tip: str, onto: str) -> Merged:
    """Make the commits of `tip` again on `onto`, each under its author's name.

    Those that `since` or `onto` already has are left out, and so are those that change nothing.
    """
    clashes = []
    for commit in git.log("--no-merges", tip, "--not", *since, onto, "--", changes=False):
        merged = merge(git, git.resolve(f"{commit.sha}^"), commit.sha, onto)
        clashes += merged.clashes
        if git.diff(onto, merged.sha):
            onto = git.build(onto, [Commit(commit.message, {}, commit.author, tree=merged.sha)])
    return Merged(onto, clashes)


def _places(git: Git, ref: str) -> set[str]:
    """The commits that a ref has pointed at."""
    logged = git.reflog(ref, _REFLOG_ENTRIES)
    # The first place of all has no entry of its own. It is only where the oldest entry starts.
    first = git.resolve(f"{ref}@{{{len(logged)}}}")
    return {*logged, first} - {""}


def lost_tips(git: Git, ref: str) -> set[str]:
    """The commits that a ref has pointed at and no longer has, as after a force push."""
    places = _places(git, ref)
    if not places:
        return set()
    return places.intersection(git.ask("rev-list", *places, "--not", ref, "--").split())


def abandoned(git: Git, ref: str, tip: str, known: str = "") -> list[str]:
    """Where `ref` has been, if `tip` has a commit that it has since lost.

    `known` is one such place, for a clone whose reflog does not say.
    """
    places = _places(git, ref)
    if known and (commit := git.resolve(known)):
        places.add(commit)
    not_in_ref = git.run("rev-list", tip, "--not", ref, "--")
    never_in_ref = git.run("rev-list", tip, "--not", ref, *places, "--")
    if not_in_ref == never_in_ref:
        return []
    return sorted(places)
