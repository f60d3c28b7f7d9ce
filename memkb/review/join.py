"""For a base in a repository of its own: take in the remote's branch, and look over what would leave."""

from memkb.errors import MemkbError
from memkb.review import scrub
from memkb.store import head, merge
from memkb.store.base import Base
from memkb.store.catalog import owners
from memkb.store.git import Commit, GitError
from memkb.store.merge import Clash
from memkb.store.proposals import FOLDERS

_OURS = tuple(f"{folder}/" for folder in FOLDERS)


def _settled(
    base: Base, tree: str, clashes: list[Clash]
) -> tuple[dict[str, str | None], list[str]]:
    """What memkb's own rules change in a merged tree, and the paths whose local edits have lost."""
    if foreign := [clash.path for clash in clashes if not clash.path.startswith(_OURS)]:
        raise MemkbError(
            f"{foreign[0]} was changed both here and on {base.remote}, and is no file of memkb's. "
            f"Nothing was changed. Run `git pull --rebase` in {base.root}, and then sync again."
        )
    files = base.files_in(tree)
    ids, changes, lost = owners(base, files), dict[str, str | None](), []
    lessons = {ids[path]: path for path in files if path.startswith("lessons/")}
    both = [path for path in files if path.startswith("rejected/") and ids[path] in lessons]
    texts = base.git.read(
        [*(files[path] for path in both), *filter(None, (c.ours for c in clashes))]
    )
    for path in both:  # a retirement holds against an edit, and an approval against a rejection
        changes[lessons[ids[path]] if b"\nstatus: retired" in texts[files[path]] else path] = None
    for path, was, ours, theirs in clashes:
        if not (ours and theirs):
            lost += [path] * bool(ours)
        elif not was and b"\nid:" not in texts[ours] and path.startswith("lessons/"):  # two by hand
            changes[f"{path.removesuffix('.md')}-{base.clone_id}.md"] = ours
        elif was or (
            path.startswith(("lessons/", "reference/")) and b"(../evidence/" not in texts[ours]
        ):
            lost.append(path)  # or else both have learned the same
    return changes, lost


def join(base: Base, ref: str) -> list[str]:
    """Merge a remote branch into HEAD. After a force push there, only this clone's own commits stay."""
    git = base.git
    head.ensure_idle(git)
    ours, theirs = git.resolve("HEAD"), git.resolve(ref)
    purged = merge.abandoned(git, ref, ours) if ours else []
    fork = git.ask("merge-base", ours, theirs) if ours else ""
    if fork == theirs and not purged:
        return []
    new, lost, subject = theirs, list[str](), f"Merge the lessons of {base.remote}"
    if purged:
        new, clashes = merge.replay(git, purged, ours, theirs)
        changes, lost = _settled(base, new, clashes)
        new = git.build(new, [Commit(subject, changes)] if changes else [])
    elif fork != ours:
        tree, clashes = merge.merge(git, fork, ours, theirs)
        changes, lost = _settled(base, tree, clashes)
        new = git.signed(git.build(ours, [Commit(subject, changes, merges=[theirs], tree=tree)]))
    branch = git.run("symbolic-ref", "--short", "HEAD")
    try:
        git.locking("-c", "core.hooksPath=/dev/null", "checkout", "--quiet", "-B", branch, new)
    except GitError as error:
        raise MemkbError(
            f"{error}\nNothing was changed. Commit or move those files, and sync again."
        ) from None
    return lost


def require_no_secrets(base: Base, theirs: str) -> None:
    """In each version of a base's file that a push would send, as people commit some by hand."""
    commits = base.git.log("HEAD", *[f"^{theirs}"] * bool(theirs), "--", *FOLDERS)
    files = [(c.sha, path, new) for c in commits for path, (_, new) in c.changes.items() if new]
    contents = base.git.read(blob for _, _, blob in files)
    for sha, path, blob in files:
        if scrub.clean(text := contents[blob].decode("utf-8", "replace")) != text:
            since = f"reset --soft {theirs[:10]}" if theirs else "update-ref -d HEAD"
            raise MemkbError(
                f"{path} holds what looks like a secret in commit {sha[:10]}, so nothing was pushed. "
                f"In {base.root}, run `git {since}` and `memkb check --fix`, commit, and sync again."
            )
