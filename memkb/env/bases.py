"""Which bases does a folder have? Hooks import this."""

import os
import re

from memkb.env import paths, project, published, variables

_BY_PULL_REQUEST = re.compile(rb"""(?im)^[^#\w\n]*review *= *["']pr["']""")


def prefix_of(repo: paths.Repo, root: str) -> str:
    """A base's folder within its repository: `kb/`, or nothing."""
    return (root[len(repo.root) + 1 :].replace(os.sep, "/") + "/").lstrip("/")


def is_checked_out(root: str) -> bool:
    return os.path.isfile(os.path.join(root, paths.SETTINGS))


def is_base(root: str) -> bool:
    """In the work tree, or else on the default branch: a checkout may be older than its base."""
    if is_checked_out(root):
        return True
    repo = paths.find_repo(root) if root != paths.personal_base() else None
    return repo is not None and prefix_of(repo, root) in published.settings(repo)


def candidates(repo: paths.Repo, cwd: str) -> list[str]:
    """Where a folder's base may lie, nearest first. In a monorepo, each part may have its own."""
    folders = [os.path.realpath(cwd)]
    while folders[-1] != repo.root:
        folders.append(os.path.dirname(folders[-1]))
    return [path for folder in folders for path in (folder, os.path.join(folder, "kb"))]


def made_here(repo: paths.Repo) -> str:
    """The file that lists the bases that `init` has made in a clone."""
    return os.path.join(repo.common_dir, "memkb", "bases")


def _only_one(repo: paths.Repo) -> str | None:
    """A base in another folder serves the whole repository, if it is its only one."""
    own = {
        prefix
        for prefix, text in published.settings(repo).items()
        if f'"{project.project_key(repo.root)}"'.encode()
        in text  # or it is a test's, or an example
    }
    prefixes = own | set(paths.read_text(made_here(repo)).splitlines())
    roots = [os.path.normpath(os.path.join(repo.root, prefix)) for prefix in prefixes]
    found = list(filter(is_base, roots))
    return found[0] if len(found) == 1 else None


def project_base(cwd: str) -> str | None:
    if (repo := paths.find_repo(cwd)) is None:
        return None
    near = candidates(repo, cwd)
    checked_out = next(filter(is_checked_out, near), None)
    there = published.settings(repo) if project.remotes(repo) or not checked_out else {}
    shared = next((root for root in near if prefix_of(repo, root) in there), None)
    if shared and _BY_PULL_REQUEST.search(there[prefix_of(repo, shared)].replace(b"\0", b"")):
        return shared  # or any branch could bring a base of its own
    return checked_out or shared or _only_one(repo)


def base_roots(cwd: str, named: str | None = None) -> list[str]:
    """The bases to read from `cwd`. The first takes the writes. They need not exist yet."""
    if named := named or variables.base():
        root = os.path.realpath(os.path.join(cwd, os.path.expanduser(named)))
        inner = os.path.join(root, "kb")
        return [inner if not is_checked_out(root) and is_base(inner) else root]
    mirror = paths.mirror_base() if variables.server_url() else None
    return list(dict.fromkeys(filter(None, [project_base(cwd), paths.personal_base(), mirror])))
