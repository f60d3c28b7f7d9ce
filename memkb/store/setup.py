"""Make a base."""

import json
import os
from collections.abc import Sequence
from importlib import resources

from memkb.env import config, paths, project
from memkb.env.bases import is_checked_out, made_here, project_base
from memkb.errors import MemkbError
from memkb.store import head
from memkb.store.base import Base
from memkb.store.git import Commit, Git
from memkb.store.workflows import filled_in
from memkb.util.text import decode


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


def _project_repository(folder: str) -> paths.Repo | None:
    """One that is the home folder holds dotfiles, and the folders below it are no part of it."""
    repo = paths.find_repo(folder)
    return None if repo and repo.root == os.path.realpath(os.path.expanduser("~")) else repo


def _with_review(base: Base, review: str) -> dict[str, bytes]:
    """Its settings, if they are to change."""
    import tomlkit

    document = tomlkit.parse(decode(base.read_own(paths.SETTINGS)))
    key = next((key for key in document if key.lower() == "review"), "review")
    if not review or str(document.get(key, "local")).lower() == review:
        return {}
    document[key] = review
    return {base.prefix + paths.SETTINGS: document.as_string().encode()}


def _with_attributes(base: Base) -> dict[str, bytes]:
    """The .gitattributes of a base that an earlier release made, with the lines that it lacks."""
    text = decode(base.read_own(".gitattributes"))
    if not text or "team/**" in text:
        return {}
    lines = (line for line in template("gitattributes").splitlines() if "-generated" in line)
    return {base.prefix + ".gitattributes": "\n".join([text.rstrip(), *lines, ""]).encode()}


def usual_root(cwd: str) -> str:
    """Where `init` puts a project base: `kb/` in the repository, which it makes if need be."""
    if os.path.realpath(cwd) == os.path.realpath(os.path.expanduser("~")):
        raise MemkbError(
            "Your home folder is no project. Run `memkb init` in one, or name a folder."
        )
    repo = _project_repository(cwd) or _new_repository(os.path.realpath(cwd))
    return project_base(cwd) or os.path.join(repo.root, "kb")


def create(
    root: str, key: str = "", review: str = "", workflows: Sequence[str] = (), source: str = ""
) -> tuple[Base, list[str]]:
    """The base at `root`, and the files that it lacked. `review` also changes one that exists."""
    if review not in ("", "local", "pr") or not set(workflows) <= {"check", "pages"}:
        raise MemkbError("`review` is local or pr, and a workflow is check or pages.")
    if os.path.isfile(root):
        raise MemkbError(f"{root} is a file. Name a folder for the base.")
    if root.startswith(os.path.join(os.path.realpath(paths.user_dir("cache")), "")):
        raise MemkbError(f"{root} is in memkb's cache, which may be deleted. Name another folder.")
    repo = _project_repository(root)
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
            review=review or "local",
        )
        own = {
            paths.SETTINGS: settings,
            "queries/default.yaml": template("default.yaml"),
            ".gitattributes": template("gitattributes"),
        }
        files = {base.prefix + path: text for path, text in own.items() if not base.exists}
        for name in workflows:
            files[f".github/workflows/memkb-{name}.yml"] = filled_in(
                name,
                template(f"workflow-{name}.yml"),
                base.prefix,
                base.settings.branch or branch,
                source,
            )
        files = {
            path: text
            for path, text in files.items()
            if not os.path.lexists(os.path.join(repo.root, path))
        }
        changes = {path: text.encode() for path, text in files.items()}
        subject = (
            "Add workflows for the knowledge base"
            if base.exists
            else "Start a memkb knowledge base"
        )
        if is_checked_out(root) and (changed := _with_review(base, review)):
            changes, subject = changes | changed, f'Review lessons with review = "{review}"'
        if base.exists and is_checked_out(root) and (marked := _with_attributes(base)):
            changes, subject = changes | marked, subject if changes else "Mark generated files"
        if changes:
            head.commit(base.git, Commit(subject, changes))
        listed = paths.read_text(made_here(repo)).splitlines()
        if base.prefix not in ("", "kb/", *listed):
            paths.write_atomic(made_here(repo), "\n".join([*listed, base.prefix]).encode())
    if is_checked_out(root) and not os.path.lexists(os.path.join(root, "lessons")):
        os.makedirs(os.path.join(root, "lessons"), exist_ok=True)  # for lessons by hand
    return Base(root), sorted(files)
