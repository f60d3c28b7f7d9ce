"""Where memkb stands: the bases in reach, the project, and which base takes a write."""

import os
from functools import cached_property

from memkb.env import paths, project
from memkb.env.bases import base_roots, is_base, project_base
from memkb.errors import MemkbError
from memkb.store.base import Base
from memkb.transcripts.events import Session


def key_at(folder: str) -> str:
    """The key of the project in a folder: the pinned one, if its base has one."""
    if root := project_base(folder):
        return Base(root).settings.project or project.project_key(folder)
    return project.project_key(folder)


def _key_of_removed(folder: str, branch: str) -> str:
    """The key of a folder that is gone, as a worktree soon is."""
    if repository := project.repository_of_removed(folder, branch):
        return key_at(repository)
    return project.kept_key_of_removed(folder) or project.path_key(folder)


def _key_of_session(session: Session) -> str:
    folder = session.cwd
    # A relative path, or one of another platform, says nothing about this machine.
    is_local = os.path.isabs(folder)
    exists = is_local and os.path.isdir(folder)
    # A folder that is gone may have been another repository than the one above it.
    if is_local and paths.find_repo(folder) and (exists or not session.remote):
        return key_at(folder)
    if session.remote:
        return project.normalise_remote(session.remote)
    if exists:
        return project.path_key(os.path.realpath(folder))
    if is_local:
        return _key_of_removed(folder, session.branch)
    if folder:
        return project.path_key(folder)
    return ""


def _holds_code(repo: paths.Repo) -> bool:
    """Whether a repository is a project, and not just a base for many projects."""
    return not is_base(repo.root) or bool(Base(repo.root).settings.project)


class Workspace:
    """A folder to work from, with what the user has chosen."""

    def __init__(self, cwd: str, named: str = "", chosen: str = "") -> None:
        self.cwd = cwd
        self.named = named  # the one base to use, if the user chose
        self.chosen = chosen  # the project key, if the user chose

    @property
    def roots(self) -> list[str]:
        return base_roots(self.cwd, self.named)

    @property
    def bases(self) -> list[Base]:
        """The bases that exist. They are made afresh each time, as a pull may change their settings."""
        found = [Base(root, alone=bool(self.named)) for root in self.roots if is_base(root)]
        if self.named and not found:
            raise MemkbError(
                f"{self.roots[0]} is no knowledge base. Check the path, or run `memkb init` with it."
            )
        return found

    def first_base(self) -> Base:
        bases = self.bases
        if not bases:
            raise MemkbError(
                "There is no knowledge base here yet. Run `memkb init`, or `memkb start`."
            )
        return bases[0]

    @cached_property
    def project(self) -> str:
        """The key of the project that the user works on."""
        if self.chosen:
            return project.clean_key(self.chosen)
        bases = self.bases
        # Outside any repository, a base's pinned key says more than the folder's path.
        if bases and bases[0].settings.project and paths.find_repo(self.cwd) is None:
            return bases[0].settings.project
        return key_at(self.cwd)

    @cached_property
    def focus(self) -> str:
        """The project to narrow lists to: none outside a code repository, or in a named base."""
        if self.chosen:
            return self.project
        repo = paths.find_repo(self.cwd)
        if self.named or repo is None or not _holds_code(repo):
            return ""
        return self.project

    def project_of(self, session: Session) -> str:
        """The project that a transcript belongs to, or nothing if it does not say."""
        if self.chosen:
            return self.project
        return _key_of_session(session)

    def target(self, key: str = "", create: bool = True) -> Base:
        """The base that takes a project's lessons: never another project's, unless the user said so."""
        # `bases` refuses a named base that does not exist, while the personal one need not yet.
        base = self.bases[0] if self.named else Base(self.roots[0])
        pinned = base.settings.project
        is_another_projects = key and pinned and pinned.lower() != key.lower()
        if is_another_projects and not self.chosen:
            if self.named:
                raise MemkbError(
                    f"it belongs to {key}, and the base to {pinned}; "
                    f"to file it here, pass --project {pinned}"
                )
            return personal(create)
        if create and not base.exists:
            return personal()
        return base


def personal(create: bool = True) -> Base:
    """The user's own base, made on first use."""
    base = Base(paths.personal_base())
    if base.exists or not create:
        return base
    from memkb.store import setup

    return setup.create(base.root).base
