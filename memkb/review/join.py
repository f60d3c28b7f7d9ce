"""For a base in a repository of its own: take in the remote's branch, and look over what would leave."""

from memkb.errors import MemkbError
from memkb.review import layout, scrub
from memkb.store import head, merge
from memkb.store.base import Base
from memkb.store.catalog import owners
from memkb.store.git import Commit, GitError
from memkb.store.merge import Clash
from memkb.store.proposals import FOLDERS, Files

_OWN_FOLDERS = tuple(f"{folder}/" for folder in FOLDERS)

# What the text of a file gives away without being parsed.
_IS_RETIRED = b"\nstatus: retired"
_STATES_ID = b"\nid:"
_LINKS_EVIDENCE = b"(../evidence/"


def _require_own_files(base: Base, clashes: list[Clash]) -> None:
    for clash in clashes:
        if not clash.path.startswith(_OWN_FOLDERS):
            raise MemkbError(
                f"{clash.path} was changed both here and on {base.remote}, and is no file of memkb's. "
                f"Nothing was changed. Run `git pull --rebase` in {base.root}, and then sync again."
            )


def _contradictions(base: Base, tree: str) -> Files:
    """The deletions that a merged tree needs where it both has a lesson and turns it down."""
    files = base.files_in(tree)
    ids = owners(base, files)
    lessons = layout.lesson_paths(files, ids)
    disputed = [path for path in files if layout.is_rejection(path) and ids[path] in lessons]
    texts = base.git.read(files[path] for path in disputed)
    deletions: Files = {}
    for path in disputed:
        # A retirement holds against an edit, and an approval against a rejection.
        if _IS_RETIRED in texts[files[path]]:
            deletions[lessons[ids[path]]] = None
        else:
            deletions[path] = None
    return deletions


def _is_namesake(clash: Clash, our_text: bytes) -> bool:
    """Have two people each written a lesson by hand, and given their files one name?"""
    is_added_twice = clash.theirs is not None and not clash.was
    return is_added_twice and layout.is_lesson(clash.path) and _STATES_ID not in our_text


def _loses_work(clash: Clash, our_text: bytes) -> bool:
    if clash.was or not clash.theirs:
        return True
    # Both have added the file. If it was made from transcripts, both have learned the same.
    is_page = layout.is_lesson(clash.path) or layout.is_reference(clash.path)
    return is_page and _LINKS_EVIDENCE not in our_text


def _resolve(base: Base, tree: str, clashes: list[Clash]) -> tuple[Files, list[str]]:
    """What memkb's own rules change in a merged tree, and the paths whose local edits have lost."""
    _require_own_files(base, clashes)
    changes = _contradictions(base, tree)
    lost = []
    texts = base.git.read(clash.ours for clash in clashes if clash.ours)
    for clash in clashes:
        if not clash.ours:
            continue
        if _is_namesake(clash, texts[clash.ours]):
            changes[f"{clash.path.removesuffix('.md')}-{base.clone_id}.md"] = clash.ours
        elif _loses_work(clash, texts[clash.ours]):
            lost.append(clash.path)
    return changes, lost


def _check_out(base: Base, commit: str) -> None:
    """Move the current branch and the work tree to a commit. Git refuses to overwrite any work."""
    git = base.git
    branch = git.run("symbolic-ref", "--short", "HEAD")
    try:
        git.locking("-c", "core.hooksPath=/dev/null", "checkout", "--quiet", "-B", branch, commit)
    except GitError as error:
        raise MemkbError(
            f"{error}\nNothing was changed. Commit or move those files, and sync again."
        ) from None


def join(base: Base, ref: str) -> list[str]:
    """Merge a remote branch into HEAD. Returns the paths in which a local edit has lost."""
    git = base.git
    head.ensure_idle(git)
    ours = git.resolve("HEAD")
    theirs = git.resolve(ref)
    if not ours:
        _check_out(base, theirs)
        return []

    subject = f"Merge the lessons of {base.remote}"
    lost: list[str] = []
    fork = git.ask("merge-base", ours, theirs)
    if purged := merge.abandoned(git, ref, ours):
        # A merge would bring back what was forced away, so only this clone's own commits stay.
        joined, clashes = merge.replay(git, purged, ours, theirs)
        changes, lost = _resolve(base, joined, clashes)
        if changes:
            joined = git.build(joined, [Commit(subject, changes)])
    elif fork == theirs:
        return []
    elif fork == ours:
        joined = theirs
    else:
        tree, clashes = merge.merge(git, fork, ours, theirs)
        changes, lost = _resolve(base, tree, clashes)
        joined = git.signed(git.build(ours, [Commit(subject, changes, merges=[theirs], tree=tree)]))
    _check_out(base, joined)
    return lost


def require_no_secrets(base: Base, theirs: str) -> None:
    """Look at each version of a file that a push would send, as people commit some by hand.

    `theirs` is the remote's commit, or nothing if the remote has none.
    """
    unpushed = ["HEAD"]
    undo = "update-ref -d HEAD"
    if theirs:
        unpushed.append(f"^{theirs}")
        undo = f"reset --soft {theirs[: scrub.SHA_CHARS]}"

    first_places: dict[str, tuple[str, str]] = {}  # the commit and the path of each blob
    for commit in base.git.log(*unpushed, "--", *FOLDERS):
        for path, (_, new) in commit.changes.items():
            if new:
                first_places.setdefault(new, (commit.sha[: scrub.SHA_CHARS], path))
    for blob, data in base.git.read(first_places).items():
        if scrub.has_secret(data):
            sha, path = first_places[blob]
            raise MemkbError(
                f"{path} holds what looks like a secret in commit {sha}, so nothing was pushed. "
                f"In {base.root}, run `git {undo}` and `memkb check --fix`, commit, and sync again."
            )
