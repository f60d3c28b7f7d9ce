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


def _root_commit(repo: paths.Repo) -> str:
    """Finding it walks all history, so the answer is kept until the repository is made anew."""
    born = (
        os.stat(repo.common_dir).st_ino,
        paths.modified(os.path.join(repo.common_dir, "description")),
    )
    memo = paths.user_dir("cache", "roots", paths.file_name(f"{born}{repo.common_dir}"))
    if known := paths.read_text(memo):
        return known
    import contextlib
    import subprocess

    ask = ["git", "rev-list", "--max-parents=0", "--first-parent", "HEAD"]
    with contextlib.suppress(OSError):
        known = subprocess.run(ask, cwd=repo.root, capture_output=True, text=True).stdout.strip()
        if known:
            paths.write_atomic(memo, known.encode())
    return known


def project_key(folder: str) -> str:
    """The remote, else the root commit, else the real path. A pinned key is the caller's job."""
    repo = paths.find_repo(folder)
    if repo is None:
        return path_key(os.path.realpath(folder))
    if urls := list(remotes(repo).values()):
        return normalise_remote(urls[0])
    main_tree = repo.root if repo.common_dir == repo.git_dir else os.path.dirname(repo.common_dir)
    return _root_commit(repo)[:16] or path_key(main_tree)
