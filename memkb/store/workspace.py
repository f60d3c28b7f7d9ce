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
    root = project_base(folder)
    return (root and Base(root).settings.project) or project.project_key(folder)


class Workspace:
    def __init__(self, cwd: str, named: str = "", chosen: str = "") -> None:
        self.cwd = cwd
        self.named = named  # the one base to use, if the user chose
        self.chosen = chosen  # the project key, if the user chose

    @property
    def roots(self) -> list[str]:
        return base_roots(self.cwd, self.named)

    @property
    def bases(self) -> list[Base]:
        """The bases that exist. Made afresh each time, as a pull may change their settings."""
        found = [Base(root, bool(self.named)) for root in self.roots if is_base(root)]
        if self.named and not found:
            raise MemkbError(
                f"{self.roots[0]} is no knowledge base. Check the path, or run `memkb init` with it."
            )
        return found

    def first_base(self) -> Base:
        if not (bases := self.bases):
            raise MemkbError(
                "There is no knowledge base here yet. Run `memkb init`, or `memkb start`."
            )
        return bases[0]

    @cached_property
    def project(self) -> str:
        if self.chosen:
            return project.clean_key(self.chosen)
        repo = paths.find_repo(self.cwd)
        pinned = next(
            (base.settings.project for base in self.bases[:1] if base.settings.project), ""
        )
        return pinned if pinned and repo is None else key_at(self.cwd)

    @cached_property
    def focus(self) -> str:
        """The project to narrow lists to: none outside a code repository, or in a named base."""
        repo = paths.find_repo(self.cwd)
        in_code = repo and not (is_base(repo.root) and not Base(repo.root).settings.project)
        return self.project if self.chosen or (in_code and not self.named) else ""

    def project_of(self, session: Session) -> str:
        """The project that a transcript belongs to, or nothing if it does not say."""
        if self.chosen:
            return self.project
        if (
            os.path.isabs(session.cwd)
            and paths.find_repo(session.cwd)
            and (os.path.isdir(session.cwd) or not session.remote)
        ):
            return key_at(session.cwd)
        if session.remote:
            return project.normalise_remote(session.remote)
        here = os.path.isabs(session.cwd) and os.path.isdir(session.cwd)
        if os.path.isabs(session.cwd) and not here:
            sibling, kept = project.successor(session.cwd, session.branch)
            if sibling or kept:
                return key_at(sibling) if sibling else kept
        return (
            project.path_key(os.path.realpath(session.cwd) if here else session.cwd)
            if session.cwd
            else ""
        )

    def target(self, key: str = "", create: bool = True) -> Base:
        """The base that takes a project's lessons: never another project's, unless the user said so."""
        base = self.bases[0] if self.named else Base(self.roots[0])
        pinned = base.settings.project
        if key and pinned and pinned.lower() != key.lower() and not self.chosen:
            if self.named:
                raise MemkbError(
                    f"it belongs to {key}, and the base to {pinned}; to file it here, pass --project {pinned}"
                )
            base = Base(paths.personal_base())
        return personal() if create and not base.exists else base


def personal(create: bool = True) -> Base:
    """The user's own base, made on first use."""
    from memkb.store import setup

    base = Base(paths.personal_base())
    return base if base.exists or not create else setup.create(base.root)[0]
