"""Make a base."""

import contextlib
import json
import os
from collections.abc import Sequence
from importlib import resources

from memkb.env import config, paths, project
from memkb.errors import MemkbError
from memkb.store import head
from memkb.store.base import Base
from memkb.store.git import Commit, Git


def template(name: str) -> str:
    return resources.files("memkb").joinpath("templates", name).read_text("utf-8")


def _new_repository(folder: str) -> paths.Repo:
    """Hooks of several agents may make the personal base at once, and git does not allow that."""
    from filelock import FileLock

    os.makedirs(folder, exist_ok=True)
    repo = paths.Repo(folder, os.path.join(folder, ".git"))
    os.makedirs(os.path.join(repo.git_dir, "memkb"), exist_ok=True)
    with FileLock(os.path.join(repo.git_dir, "memkb", "lock")):
        if not os.path.isdir(os.path.join(repo.git_dir, "objects")):
            git = Git(repo)
            git.locking("init", "--quiet", "-b", git.ask("config", "init.defaultBranch") or "main")
    return repo


def usual_root(cwd: str) -> str:
    """Where `init` puts a project base: `kb/` in the repository, which it makes if need be."""
    if os.path.realpath(cwd) == os.path.realpath(os.path.expanduser("~")):
        raise MemkbError(
            "Your home folder is no project. Run `memkb init` in one, or name a folder."
        )
    repo = paths.find_repo(cwd) or _new_repository(os.path.realpath(cwd))
    return paths.project_base(cwd) or os.path.join(repo.root, "kb")


def create(
    root: str, key: str = "", review: str = "local", workflows: Sequence[str] = ()
) -> tuple[Base, list[str]]:
    """The base at `root`, and the files that it lacked."""
    if review not in ("local", "pr") or not set(workflows) <= {"check", "pages"}:
        raise MemkbError("`review` is local or pr, and a workflow is check or pages.")
    if os.path.isfile(root):
        raise MemkbError(f"{root} is a file. Name a folder for the base.")
    repo = paths.find_repo(root)
    if repo is None or root == paths.personal_base():
        repo = _new_repository(root)
    else:
        key = key or project.project_key(repo.root)
    base = Base(root)
    with base.writing():
        branch = base.git.ask("symbolic-ref", "--quiet", "--short", "HEAD")
        if not base.exists and (
            usual := next(
                (n for n in ("main", "master") if base.git.resolve(f"refs/heads/{n}")), ""
            )
        ):
            branch = usual
        settings = template("memkb.toml").format(
            format=config.FORMAT,
            project=f"project = {json.dumps(key, ensure_ascii=False)}\n" if key else "",
            branch=json.dumps(branch or "main", ensure_ascii=False),
            review=review,
        )
        own = {
            paths.SETTINGS: settings,
            "queries/default.yaml": template("default.yaml"),
            ".gitattributes": template("gitattributes"),
        }
        files = {base.prefix + path: text for path, text in own.items() if not base.exists}
        for name in workflows:
            text = template(f"workflow-{name}.yml").replace(
                "@BASE@", json.dumps(base.prefix.rstrip("/") or ".")
            )
            files[f".github/workflows/memkb-{name}.yml"] = text.replace(
                "@BRANCH@", json.dumps(base.settings.branch or branch)
            )
        files = {
            path: text
            for path, text in files.items()
            if not os.path.lexists(os.path.join(repo.root, path))
        }
        if files:
            subject = (
                "Add workflows for the knowledge base"
                if base.exists
                else "Start a memkb knowledge base"
            )
            head.commit(
                base.git, Commit(subject, {path: text.encode() for path, text in files.items()})
            )
    with contextlib.suppress(FileExistsError):
        os.mkdir(os.path.join(root, "lessons"))  # for lessons by hand
    return Base(root), sorted(files)
