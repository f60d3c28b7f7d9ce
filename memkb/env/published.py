"""What a repository's default branch says of its bases, whatever is checked out. Hooks import this."""

import functools
import json
import os

from memkb.env import paths, project

_MAX_BASES = 20


def default_refs(repo: paths.Repo, branch: str = "", upstream: str = "") -> list[str]:
    """The refs that may be the default branch, likeliest first. A fork names its `upstream`."""
    names = list(dict.fromkeys(filter(None, [branch, "main", "master"])))
    refs = []
    for remote in dict.fromkeys(filter(None, [upstream, next(iter(project.remotes(repo)), "")])):
        far = f"refs/remotes/{remote}/"
        stated = paths.read_text(os.path.join(repo.common_dir, far, "HEAD"))
        refs += [stated.removeprefix("ref: ") or f"{far}HEAD", *(far + name for name in names)]
    return refs + [f"refs/heads/{name}" for name in names]


def ref_files(repo: paths.Repo, refs: list[str]) -> list[str]:
    """The files of which one changes when one of some refs does."""
    return [
        os.path.join(repo.common_dir, n) for n in ("packed-refs", "reftable/tables.list", *refs)
    ]


def _ask_git(git_dir: str, refs: tuple[str, ...]) -> dict[str, str]:
    for ref in refs:
        if project.ask_git(git_dir, "rev-parse", "--verify", "--quiet", ref):
            anywhere = f":(top,glob)**/{paths.SETTINGS}"
            names = project.ask_git(
                git_dir, "grep", "-lza", "--no-color", "-e", "", ref, "--", anywhere
            )
            return {
                os.fsdecode(name)
                .removeprefix(f"{ref}:")
                .removesuffix(paths.SETTINGS): project.ask_git(
                    git_dir, "cat-file", "blob", os.fsdecode(name)
                ).decode("latin-1")
                for name in names.split(b"\0")[:-1][:_MAX_BASES]
            }
    return {}


@functools.lru_cache(16)
def _remembered(git_dir: str, refs: tuple[str, ...], state: str) -> dict[str, str]:
    memo = paths.user_dir("cache", "settings", paths.file_name(git_dir))
    known, _, text = paths.read_text(memo).partition("\n")
    if known == state and text.endswith("}"):
        return dict(json.loads(text))
    found = _ask_git(git_dir, refs)
    if os.path.isdir(paths.user_dir("state")):  # a dry run leaves a new user's home as it was
        paths.remember(memo, f"{state}\n{json.dumps(found)}")
    return found


def settings(repo: paths.Repo) -> dict[str, bytes]:
    """Each memkb.toml of the default branch, by its base's folder: `kb/`, or nothing."""
    refs = default_refs(repo)
    found = _remembered(repo.common_dir, tuple(refs), paths.fingerprint(ref_files(repo, refs)))
    return {prefix: text.encode("latin-1") for prefix, text in found.items()}
