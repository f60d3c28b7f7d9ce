"""Project keys: one name for a project in every clone, worktree and fork. Hooks import this."""

import os

from memkb.env import paths
from memkb.errors import MemkbError


def normalise_remote(url: str) -> str:
    """`git@github.com:Acme/shop.git` and its HTTPS form both become `github.com/acme/shop`."""
    scheme, found, rest = url.strip().rpartition("://")
    if scheme == "file" or (not found and (":" not in rest[2:] or rest.startswith(("/", ".")))):
        return path_key(rest.rstrip("/\\").removesuffix(".git"))
    if found:
        host, _, path = rest.partition("/")
    else:
        host, _, path = rest.rpartition("@")[2].partition(":")
    host = host.rpartition("@")[2].partition(":")[0]
    return f"{host}/{path.partition('?')[0].strip('/').removesuffix('.git')}".lower()


def clean_key(key: str) -> str:
    """A key as people type it: a clone URL is as good as its normalised form."""
    key = key.strip()
    if not key.isprintable() or len(key) > 500:
        raise MemkbError(
            "A project key is one short line, such as github.com/acme/shop. Correct it."
        )
    return normalise_remote(key) if "://" in key or key.startswith(("git@", "/")) else key


def path_key(path: str) -> str:
    """A folder as a key, with no user name in it."""
    path = path.replace("\\", "/").rstrip("/") or "/"
    home = os.path.realpath(os.path.expanduser("~")).replace("\\", "/")
    if len(home) > 1 and (path + "/").startswith(home + "/"):
        return "~" + path[len(home) :]
    parts = path.split("/")
    if len(parts) > 2 and parts[1] in ("home", "Users"):
        return "/".join(["~", *parts[3:]])
    return path


def remotes(repo: paths.Repo) -> dict[str, str]:
    """The URL of each remote, `origin` first."""
    found: dict[str, str] = {}
    name = ""
    for line in paths.read_text(os.path.join(repo.common_dir, "config")).splitlines():
        key, _, value = (part.strip() for part in line.partition("="))
        if key.startswith("["):
            name = key.split('"')[1] if key.startswith('[remote "') else ""
        elif name and key.lower() == "url":
            found.setdefault(name, value.strip('"'))
    return dict(sorted(found.items(), key=lambda item: item[0] != "origin"))


def ask_git(git_dir: str, *arguments: str) -> bytes:
    """Nothing if git says no. GitPython is too slow to load for a hook."""
    import subprocess

    command = ["git", f"--git-dir={git_dir}", *arguments]
    env = os.environ | {"GIT_LITERAL_PATHSPECS": "0"}
    try:
        return subprocess.run(
            command, cwd=git_dir, env=env, stdin=subprocess.DEVNULL, capture_output=True
        ).stdout
    except OSError:
        return b""


def _name_of(repo: paths.Repo) -> str:
    """The same for all its worktrees, until the repository is made anew."""
    born = paths.modified(os.path.join(repo.common_dir, "description"))
    return paths.file_name(f"{os.stat(repo.common_dir).st_ino, born}{repo.common_dir}")


def _root_commit(repo: paths.Repo) -> str:
    """Finding it walks all history, so the answer is kept."""
    memo = paths.user_dir("cache", "roots", _name_of(repo))
    if not (known := paths.read_text(memo)):
        known = (
            ask_git(repo.git_dir, "rev-list", "--max-parents=0", "--first-parent", "HEAD")
            .decode()
            .strip()
        )
        if known:
            paths.remember(memo, known)
    return known


def _remote_key(repo: paths.Repo) -> str:
    """Git is asked about a short name such as `gh:acme/shop`, for which `insteadOf` gives the URL."""
    name, url = next(iter(remotes(repo).items()), ("", ""))
    key = url and normalise_remote(url)
    is_short = ":" in url[2:] and "://" not in url and "." not in key.partition("/")[0]
    if not is_short or os.path.isdir(paths.history_dir(key)):  # an earlier release has used it
        return key
    return normalise_remote(os.fsdecode(ask_git(repo.git_dir, "remote", "get-url", name)) or url)


def _memo(name: str) -> str:
    return paths.user_dir("data", "projects", name)


def keep_key(folder: str) -> None:
    """Lessons have been filed under its key, which must so outlast a new remote, or the worktree."""
    repo = paths.find_repo(folder) if os.path.isdir(folder) else None
    for name in (_name_of(repo), paths.file_name(repo.root)) if repo else ():
        if paths.read_text(_memo(name)) != (key := project_key(folder)):
            paths.remember(_memo(name), key)


def project_key(folder: str) -> str:
    """The one kept, else the remote, the root commit or the real path. A pinned key is the caller's job."""
    repo = paths.find_repo(folder)
    if repo is None:
        return path_key(os.path.realpath(folder))
    main_tree = repo.root if repo.common_dir == repo.git_dir else os.path.dirname(repo.common_dir)
    kept = paths.read_text(_memo(_name_of(repo)))
    return kept or _remote_key(repo) or _root_commit(repo)[:16] or path_key(main_tree)


def _was_worktree_of(sibling: str, gone: str, branch: str) -> bool:
    git_dir = os.path.join(sibling, ".git")
    records = os.path.join(git_dir, "worktrees", os.path.basename(gone), "gitdir")
    if paths.read_text(records) == os.path.join(gone, ".git"):
        return True
    is_named_after = gone.startswith(sibling) and gone[len(sibling) :][:1] in ("-", "_", ".")
    has_branch = branch and os.path.isfile(os.path.join(git_dir, "refs", "heads", branch))
    is_on_default = branch in ("main", "master")  # which the main work tree has, so it was a clone
    return os.path.isdir(git_dir) and not is_on_default and bool(is_named_after or has_branch)


def successor(folder: str, branch: str) -> tuple[str, str]:
    """For a worktree that is gone: the repository beside it that it was of, and its kept key."""
    kept, gone = "", folder
    while not os.path.isdir(parent := os.path.dirname(gone)) and parent != gone:
        kept, gone = kept or paths.read_text(_memo(paths.file_name(gone))), parent
    kept = kept or paths.read_text(_memo(paths.file_name(gone)))
    names = os.listdir(parent) if os.access(parent, os.R_OK) else []
    siblings = (os.path.join(parent, name) for name in sorted(names, key=len, reverse=True))
    return next((each for each in siblings if _was_worktree_of(each, gone, branch)), ""), kept
