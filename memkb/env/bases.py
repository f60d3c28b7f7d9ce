"""Find the bases that a folder has. Hooks import this."""

import os
import re

from memkb.env import paths, project, published, variables

USUAL_FOLDER = "kb"
_REVIEW_IS_PR = rb"""(?im)^[^#\w\n]*review *= *["']pr["']"""


def prefix_of(repo: paths.Repo, root: str) -> str:
    """A base's folder within its repository: `kb/`, or nothing."""
    below = root[len(repo.root) + 1 :].replace(os.sep, "/")
    return f"{below}/".lstrip("/")


def is_checked_out(root: str) -> bool:
    return os.path.isfile(os.path.join(root, paths.SETTINGS))


def is_base(root: str) -> bool:
    """Whether a folder is a base, in the work tree or on the default branch."""
    if is_checked_out(root):
        return True
    if root == paths.personal_base():
        return False
    # A checkout may be older than its base.
    repo = paths.find_repo(root)
    return repo is not None and prefix_of(repo, root) in published.settings(repo)


def candidates(repo: paths.Repo, cwd: str) -> list[str]:
    """Where a folder's base may lie, nearest first. In a monorepo, each part may have its own."""
    roots = []
    folder = os.path.realpath(cwd)
    while True:
        roots += [folder, os.path.join(folder, USUAL_FOLDER)]
        if folder == repo.root:
            return roots
        folder = os.path.dirname(folder)


def made_here(repo: paths.Repo) -> str:
    """The file that lists the bases that `init` has made in a clone."""
    return os.path.join(repo.common_dir, "memkb", "bases")


def _only_base(repo: paths.Repo) -> str | None:
    """The repository's base if it has just one, which then serves all of it wherever it lies."""
    prefixes = set(paths.read_text(made_here(repo)).splitlines())
    for prefix, text in published.settings(repo).items():
        # A base that does not name this project belongs to a test or an example.
        if f'"{project.project_key(repo.root)}"'.encode() in text:
            prefixes.add(prefix)
    roots = [os.path.normpath(os.path.join(repo.root, prefix)) for prefix in prefixes]
    existing = [root for root in roots if is_base(root)]
    if len(existing) == 1:
        return existing[0]
    return None


def _is_reviewed_by_pull_request(settings: bytes) -> bool:
    """A hook has no time to load a TOML parser. Without its zero bytes, UTF-16 matches too."""
    return re.search(_REVIEW_IS_PR, settings.replace(b"\0", b"")) is not None


def project_base(cwd: str) -> str | None:
    """The root of the base that serves a folder of a repository."""
    repo = paths.find_repo(cwd)
    if repo is None:
        return None
    nearby = candidates(repo, cwd)
    checked_out = next((root for root in nearby if is_checked_out(root)), None)
    if checked_out and not project.remotes(repo):
        return checked_out
    on_default_branch = published.settings(repo)
    for root in nearby:
        settings = on_default_branch.get(prefix_of(repo, root))
        if settings is None:
            continue
        if _is_reviewed_by_pull_request(settings):
            # Otherwise any branch could escape review by bringing a base of its own.
            return root
        return checked_out or root
    return checked_out or _only_base(repo)


def _named_root(cwd: str, named: str) -> str:
    """The base that the user means by a path, which may be that of its repository."""
    root = os.path.realpath(os.path.join(cwd, os.path.expanduser(named)))
    inner = os.path.join(root, USUAL_FOLDER)
    if not is_checked_out(root) and is_base(inner):
        return inner
    return root


def base_roots(cwd: str, named: str | None = None) -> list[str]:
    """The bases to read from `cwd`. The first takes the writes. They need not exist yet."""
    if named := named or variables.base():
        return [_named_root(cwd, named)]
    roots = [project_base(cwd), paths.personal_base()]
    if variables.server_url():
        roots.append(paths.mirror_base())
    return [root for root in dict.fromkeys(roots) if root]
