"""Project keys: one name for a project in every clone, worktree and fork. Hooks import this."""

import os

from memkb.env import answers, gitconfig, paths
from memkb.errors import MemkbError

USUAL_BRANCHES = ("main", "master")
_MAX_KEY_CHARS = 500
_COMMIT_KEY_CHARS = 16
_DRIVE_CHARS = len("C:")


def _names_a_host(address: str) -> bool:
    """Whether an address with no scheme is `host:path`. The colon of a Windows drive does not count."""
    return ":" in address[_DRIVE_CHARS:] and not address.startswith(("/", "."))


def normalise_remote(url: str) -> str:
    """A remote's key: `git@github.com:Acme/shop.git` and its HTTPS form give `github.com/acme/shop`."""
    scheme, has_scheme, address = url.strip().rpartition("://")
    if scheme == "file" or not (has_scheme or _names_a_host(address)):
        return path_key(address.rstrip("/\\").removesuffix(".git"))
    if has_scheme:
        login_host_port, _, path = address.partition("/")
        host = login_host_port.rpartition("@")[2].partition(":")[0]
    else:
        host, _, path = address.rpartition("@")[2].partition(":")
    path = path.partition("?")[0].strip("/").removesuffix(".git")
    return f"{host}/{path}".lower()


def clean_key(key: str) -> str:
    """The key that a person means by what they typed, which may be a clone's URL."""
    key = key.strip()
    if not key.isprintable() or len(key) > _MAX_KEY_CHARS:
        raise MemkbError(
            "A project key is one short line, such as github.com/acme/shop. Correct it."
        )
    if "://" in key or key.startswith(("git@", "/")):
        return normalise_remote(key)
    return key


def path_key(path: str) -> str:
    """A folder as a key, with no user name in it."""
    path = path.replace("\\", "/").rstrip("/") or "/"
    home = paths.home().replace("\\", "/")
    if home != "/" and f"{path}/".startswith(f"{home}/"):
        return "~" + path.removeprefix(home)
    match path.split("/"):
        case [_, "home" | "Users", _user, *below]:
            return "/".join(["~", *below])
    return path


def remotes(repo: paths.Repo) -> dict[str, str]:
    """The URL of each remote, without credentials, and `origin` first."""
    return gitconfig.read(repo)["remotes"]


def main_remote(repo: paths.Repo) -> str:
    """The name `origin`, or else that of the first remote, or nothing."""
    return next(iter(remotes(repo)), "")


def _clone_name(repo: paths.Repo) -> str:
    """A name that all of a clone's worktrees share, until the clone is made anew."""
    # A new clone in the same place may get the same inode, but git writes it a new description.
    born = paths.modified(os.path.join(repo.common_dir, "description"))
    return paths.file_name(f"{os.stat(repo.common_dir).st_ino, born}{repo.common_dir}")


def _root_commit(repo: paths.Repo) -> str:
    """The first commit. Finding it walks all history, so the answer is kept."""
    memo = paths.user_dir("cache", "roots", _clone_name(repo))
    if known := paths.read_text(memo):
        return known
    question = ("rev-list", "--max-parents=0", "--first-parent", "HEAD")
    commit = answers.ask_git(repo.git_dir, *question).decode().strip()
    if commit:
        paths.remember(memo, commit)
    return commit


def _has_history(key: str) -> bool:
    """Whether the user has a history under a key, which the project must then keep."""
    return os.path.isdir(paths.history_dir(key))


def _remote_key(repo: paths.Repo, name: str, url: str) -> str:
    # Earlier releases took the URL as the config file spells it, with each backslash doubled.
    as_spelled = normalise_remote(url.replace("\\", "\\\\"))
    if _has_history(as_spelled):
        return as_spelled
    key = normalise_remote(url)
    host = key.partition("/")[0]
    if ":" in url[_DRIVE_CHARS:] and "://" not in url and "." not in host:
        # It may be a short name such as `gh:acme/shop`, for which `insteadOf` gives the URL.
        expanded = os.fsdecode(answers.ask_git(repo.git_dir, "remote", "get-url", name))
        return normalise_remote(expanded or url)
    return key


def _derived_key(repo: paths.Repo, urls: dict[str, str]) -> str:
    """The key of the first of some remotes, else of the root commit, else of the folder."""
    name = next(iter(urls), "")
    if urls.get(name):
        return _remote_key(repo, name, urls[name])
    if commit := _root_commit(repo):
        return commit[:_COMMIT_KEY_CHARS]
    if repo.common_dir == repo.git_dir:
        return path_key(repo.root)
    main_work_tree = os.path.dirname(repo.common_dir)
    return path_key(main_work_tree)


def _kept_key_file(name: str) -> str:
    return paths.user_dir("data", "projects", name)


def project_key(folder: str) -> str:
    """The key of the project in a folder. A key that a base has pinned is the caller's job."""
    repo = paths.find_repo(folder)
    if repo is None:
        return path_key(os.path.realpath(folder))
    if kept := paths.read_text(_kept_key_file(_clone_name(repo))):
        return kept
    config = gitconfig.read(repo)
    if config["included"]:
        # Earlier releases did not see the remotes of an included file.
        earlier = _derived_key(repo, config["own_remotes"])
        if _has_history(earlier):
            return earlier
    return _derived_key(repo, config["remotes"])


def keep_key(folder: str) -> None:
    """Make a folder's key outlast a new remote, or the worktree, as lessons are filed under it."""
    if not os.path.isdir(folder):
        return
    repo = paths.find_repo(folder)
    if repo is None:
        return
    key = project_key(folder)
    for name in (_clone_name(repo), paths.file_name(repo.root)):
        if paths.read_text(_kept_key_file(name)) != key:
            paths.remember(_kept_key_file(name), key)


def _removed_folders(folder: str) -> list[str]:
    """A folder that is gone, and then each one above it that is gone too."""
    removed = [folder]
    while True:
        parent = os.path.dirname(removed[-1])
        if os.path.isdir(parent) or parent == removed[-1]:
            return removed
        removed.append(parent)


def kept_key_of_removed(folder: str) -> str:
    """The key that was kept for the removed worktree that a folder lay in, or nothing."""
    for removed in _removed_folders(folder):
        if key := paths.read_text(_kept_key_file(paths.file_name(removed))):
            return key
    return ""


def _was_worktree_of(sibling: str, removed: str, branch: str) -> bool:
    git_dir = os.path.join(sibling, ".git")
    # Git keeps this record of a deleted worktree until it is pruned.
    record = os.path.join(git_dir, "worktrees", os.path.basename(removed), "gitdir")
    if paths.read_text(record) == os.path.join(removed, ".git"):
        return True
    if not os.path.isdir(git_dir):
        return False
    if branch in USUAL_BRANCHES:
        # The main work tree has that branch checked out, so the removed folder was a clone.
        return False
    if removed.startswith((f"{sibling}-", f"{sibling}_", f"{sibling}.")):
        return True
    return bool(branch) and os.path.isfile(os.path.join(git_dir, "refs", "heads", branch))


def repository_of_removed(folder: str, branch: str) -> str:
    """The repository beside a removed worktree that it belonged to, or nothing."""
    removed = _removed_folders(folder)[-1]
    parent = os.path.dirname(removed)
    if not os.access(parent, os.R_OK):
        return ""
    # The longest name comes first, so that `shop-api-fix` goes to `shop-api` and not to `shop`.
    for name in sorted(os.listdir(parent), key=len, reverse=True):
        sibling = os.path.join(parent, name)
        if _was_worktree_of(sibling, removed, branch):
            return sibling
    return ""
