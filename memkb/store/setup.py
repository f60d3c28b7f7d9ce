"""Make a base, or add what an existing one lacks."""

import json
import os
from collections.abc import Sequence
from importlib import resources
from typing import NamedTuple, get_args

from memkb.env import config, paths, project
from memkb.env.bases import USUAL_FOLDER, is_checked_out, made_here, project_base
from memkb.errors import MemkbError
from memkb.store import head
from memkb.store.base import Base
from memkb.store.git import Commit, Git
from memkb.store.workflows import WORKFLOWS, filled_in, workflow_path
from memkb.util.encoding import decode

_ATTRIBUTES = ".gitattributes"


class Created(NamedTuple):
    """A base, and the files that it lacked, by their paths in the repository."""

    base: Base
    files: list[str]


def template(name: str) -> str:
    """The text of a file in memkb/templates."""
    return resources.files("memkb").joinpath("templates", name).read_text("utf-8")


def _new_repository(folder: str) -> paths.Repo:
    from filelock import FileLock

    repo = paths.Repo(folder, os.path.join(folder, ".git"))
    os.makedirs(os.path.join(repo.git_dir, "memkb"), exist_ok=True)
    # Hooks of several agents may make the personal base at once, and git does not allow that.
    with FileLock(os.path.join(repo.git_dir, "memkb", "lock")):
        if not os.path.isdir(os.path.join(repo.git_dir, "objects")):
            git = Git(repo)
            git.locking("init", "--quiet", "-b", git.ask("config", "init.defaultBranch") or "main")
    return repo


def _project_repository(folder: str) -> paths.Repo | None:
    repo = paths.find_repo(folder)
    # One that is the home folder holds dotfiles, and the folders below it are no part of it.
    if repo and repo.root == paths.home():
        return None
    return repo


def usual_root(cwd: str) -> str:
    """Where `init` puts a project base: `kb/` in the repository, which it makes if need be."""
    if os.path.realpath(cwd) == paths.home():
        raise MemkbError(
            "Your home folder is no project. Run `memkb init` in one, or name a folder."
        )
    repo = _project_repository(cwd) or _new_repository(os.path.realpath(cwd))
    return project_base(cwd) or os.path.join(repo.root, USUAL_FOLDER)


def _check_request(root: str, review: str, workflows: Sequence[str]) -> None:
    if review not in ("", *get_args(config.Review)) or not set(workflows).issubset(WORKFLOWS):
        raise MemkbError("`review` is local or pr, and a workflow is check or pages.")
    if os.path.isfile(root):
        raise MemkbError(f"{root} is a file. Name a folder for the base.")
    if paths.is_in_user_cache(root):
        raise MemkbError(f"{root} is in memkb's cache, which may be deleted. Name another folder.")


def _likely_default_branch(base: Base) -> str:
    """The name of the default branch, for a base whose settings do not state it."""
    if not base.exists:
        # The user may well be on a branch of their own.
        for name in project.USUAL_BRANCHES:
            if base.git.resolve(f"refs/heads/{name}"):
                return name
    return base.git.ask("symbolic-ref", "--quiet", "--short", "HEAD")


def _toml_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _first_files(base: Base, key: str, branch: str, review: str) -> dict[str, str]:
    settings = template("memkb.toml").format(
        format=config.FORMAT,
        project=f"project = {_toml_string(key)}\n" if key else "",
        branch=_toml_string(branch or "main"),
        review=review or "local",
    )
    return {
        base.prefix + paths.SETTINGS: settings,
        base.prefix + "queries/default.yaml": template("default.yaml"),
        base.prefix + _ATTRIBUTES: template("gitattributes"),
    }


def _missing_files(
    base: Base, key: str, review: str, workflows: Sequence[str], source: str
) -> dict[str, bytes]:
    """The files to add. One that is already there is never replaced."""
    branch = _likely_default_branch(base)
    wanted = {}
    if not base.exists:
        wanted = _first_files(base, key, branch, review)
    for name in workflows:
        wanted[workflow_path(name)] = filled_in(
            name,
            template(f"workflow-{name}.yml"),
            base.prefix,
            base.settings.branch or branch,
            source,
        )
    missing = {}
    for path, text in wanted.items():
        if not os.path.lexists(os.path.join(base.git.repo.root, path)):
            missing[path] = text.encode()
    return missing


def _with_review(base: Base, review: str) -> bytes | None:
    """The base's settings with another kind of review, or None if they need no change."""
    import tomlkit

    document = tomlkit.parse(decode(base.read_own(paths.SETTINGS)))
    key = next((key for key in document if key.lower() == "review"), "review")
    if not review or str(document.get(key, "local")).lower() == review:
        return None
    document[key] = review
    return document.as_string().encode()


def _with_generated_marks(base: Base) -> bytes | None:
    """The .gitattributes that an earlier release wrote, with the lines that it lacks, or None."""
    text = decode(base.read_own(_ATTRIBUTES))
    if not text or "team/**" in text:
        return None
    marks = [line for line in template("gitattributes").splitlines() if "-generated" in line]
    return "\n".join([text.rstrip(), *marks, ""]).encode()


def _setup_commit(base: Base, missing: dict[str, bytes], review: str) -> Commit:
    """The commit that adds the missing files and updates the others. It may change nothing."""
    if not base.exists:
        return Commit("Start a memkb knowledge base", missing)
    subject = "Add workflows for the knowledge base"
    if not is_checked_out(base.root):
        return Commit(subject, missing)
    changes = dict(missing)
    if settings := _with_review(base, review):
        subject = f'Review lessons with review = "{review}"'
        changes[base.prefix + paths.SETTINGS] = settings
    if attributes := _with_generated_marks(base):
        if not changes:
            subject = "Mark generated files"
        changes[base.prefix + _ATTRIBUTES] = attributes
    return Commit(subject, changes)


def _note_unusual_folder(base: Base) -> None:
    """Let the whole clone find a base that lies where none is looked for."""
    file = made_here(base.git.repo)
    listed = paths.read_text(file).splitlines()
    if base.prefix not in ("", f"{USUAL_FOLDER}/", *listed):
        paths.write_atomic(file, "\n".join([*listed, base.prefix]).encode())


def create(
    root: str, key: str = "", review: str = "", workflows: Sequence[str] = (), source: str = ""
) -> Created:
    """Make the base at `root`, if there is none. `review` also changes one that exists."""
    _check_request(root, review, workflows)
    repo = _project_repository(root)
    if repo is None or root == paths.personal_base():
        _new_repository(root)
    else:
        key = key or project.project_key(repo.root)
    base = Base(root)
    with base.writing():
        missing = _missing_files(base, key, review, workflows, source)
        commit = _setup_commit(base, missing, review)
        if commit.changes:
            head.commit(base.git, commit)
        _note_unusual_folder(base)
    # Git keeps no empty folder, and people need this one for the lessons that they write by hand.
    lessons = os.path.join(root, "lessons")
    if is_checked_out(root) and not os.path.lexists(lessons):
        os.makedirs(lessons, exist_ok=True)
    # The first object has the settings as they were before the commit.
    return Created(Base(root), sorted(missing))
