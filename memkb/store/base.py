"""One knowledge base: its settings, its files, its repository and its lock."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from memkb.env import config, project, published
from memkb.env.bases import is_base, is_checked_out, prefix_of
from memkb.env.paths import (
    SETTINGS,
    cache_dir,
    file_name,
    find_repo,
    personal_base,
    read_text,
    user_dir,
    write_atomic,
)
from memkb.errors import MemkbError
from memkb.store.files import Files, GitTree, WorkTree
from memkb.store.git import Commit, Git
from memkb.store.proposals import FOLDERS, REF, SPARE, Proposals

LOCK_SECONDS = 120


class Base:
    def __init__(self, root: str, alone: bool = False) -> None:
        self.root = root
        self.alone = alone  # the user named it, so no other base may be read
        is_a_copy = root.startswith(os.path.join(os.path.realpath(user_dir("cache")), ""))
        self.repo = None if is_a_copy else find_repo(root)
        is_shared = self.repo and (self.remote or not is_checked_out(root))
        there = published.settings(self.repo) if self.repo and is_shared else {}
        self.cache = cache_dir(root)
        on_default_branch = there.get(self.prefix) if there else None
        self.settings = config.cached_settings(root, on_default_branch, self.cache)
        self.work_tree = WorkTree(root)
        self._held = False

    @property
    def exists(self) -> bool:
        return is_base(self.root)

    @property
    def is_personal(self) -> bool:
        return self.root == personal_base()

    @cached_property
    def git(self) -> Git:
        if self.repo is None:
            raise MemkbError(f"{self.root} is in no git repository. Run `memkb init {self.root}`.")
        return Git(self.repo)

    @cached_property
    def prefix(self) -> str:
        """The base's folder within its repository: `kb/`, or nothing."""
        return prefix_of(self.git.repo, self.root)

    @property
    def remote(self) -> str:
        return next(iter(project.remotes(self.repo)), "") if self.repo else ""

    @cached_property
    def upstream(self) -> str:
        """The remote that takes requests. A fork that has named the project after itself is its own."""
        urls = project.remotes(self.repo) if self.repo else {}
        own = project.normalise_remote(urls.get(self.remote, ""))
        is_a_fork = "upstream" in urls and own != self.settings.project.lower()
        return "upstream" if is_a_fork else self.remote

    @property
    def home(self) -> str:
        """The remote whose default branch counts."""
        return self.upstream if self.settings.review == "pr" else self.remote

    def shared_path(self, *parts: str) -> str:
        """A place for memkb's own records that all worktrees share and no clone copies."""
        return os.path.join(self.git.repo.common_dir, "memkb", *parts)

    @cached_property
    def clone_id(self) -> str:
        path = self.shared_path("clone-id")
        if not read_text(path):
            write_atomic(path, os.urandom(4).hex().encode())
        return read_text(path)

    @property
    def identity(self) -> str:
        """Names this base in the journal, from any worktree."""
        return f"{self.clone_id}/{self.prefix}"

    @property
    def default_refs(self) -> list[str]:
        return published.default_refs(self.git.repo, self.settings.branch, self.home)

    @property
    def proposals(self) -> Proposals:
        return Proposals(self.git, self.prefix, self.default_refs)

    @property
    def adopted_path(self) -> str:
        """With `review = "pr"`: the proposals that this clone's agents may use before the merge."""
        return self.shared_path("adopted-" + file_name(self.prefix))

    @property
    def _ref_files(self) -> list[str]:
        refs = [REF, SPARE, *self.default_refs]
        return [*published.ref_files(self.git.repo, refs), self.adopted_path]

    @property
    def watched(self) -> list[str]:
        """A few paths of which one changes on every pull, checkout or fetch that matters."""
        paths = [os.path.join(self.root, name) for name in (SETTINGS, "lessons")]
        if self.repo is None:
            return paths
        if self.settings.review == "pr":
            return paths + self._ref_files
        own = [os.path.join(self.repo.git_dir, name) for name in ("HEAD", "logs/HEAD")]
        return paths + own + published.ref_files(self.repo, self.default_refs)

    def files_in(self, commit: str) -> dict[str, str]:
        tree = self.git.tree(commit, *(self.prefix + folder for folder in FOLDERS))
        return {path.removeprefix(self.prefix): blob for path, blob in tree.items()}

    def on_default_branch(self) -> dict[str, str]:
        return self.files_in(self.proposals.default_commit())

    def default_or_merged_into(self) -> str:
        """A CI job may have no default branch, but only the merge into it that it is to test."""
        if default := self.proposals.default_commit():
            return default
        return self.git.resolve("HEAD^1") if self.git.resolve("HEAD^2") else ""

    @property
    def local_default(self) -> str:
        """The ref of this clone's own default branch."""
        local = (ref for ref in self.default_refs if ref.startswith("refs/heads/"))
        return next(filter(self.git.resolve, local), "")

    def approved(self, landed: bool = False) -> Files:
        """The files that count: the work tree's, or with `review = "pr"` the default branch's.

        With `landed`, they are the team's, without the proposals that this clone uses early.
        """
        if self.repo is None:
            return self.work_tree
        on_proposals = read_text(os.path.join(self.repo.git_dir, "HEAD")) == f"ref: {REF}"
        is_here = is_checked_out(self.root) and not on_proposals  # looking at them approves nothing
        if self.settings.review == "local" and is_here:
            return self.work_tree

        def listing() -> dict[str, str]:
            tip = self.default_or_merged_into() if landed else self.proposals.default_commit()
            blobs: dict[str, str | None] = dict(self.files_in(tip))
            adopted = set(read_text(self.adopted_path).splitlines())
            if adopted and not landed:
                blobs |= {
                    path: blob for path, blob in self.proposals.pending().items() if path in adopted
                }
            return {path: blob for path, blob in blobs.items() if blob}

        return GitTree(self.git, listing, self._ref_files)

    def proposed(self) -> GitTree:
        def listing() -> dict[str, str]:
            return {path: blob for path, blob in self.proposals.pending().items() if blob}

        return GitTree(self.git, listing, self._ref_files)

    def read_own(self, path: str) -> bytes:
        """A settings file from the work tree, or nothing if there is none."""
        data = self.work_tree.read([path])[path]
        if isinstance(data, OSError) and not isinstance(
            data, FileNotFoundError | NotADirectoryError
        ):
            raise MemkbError(f"{os.path.join(self.root, path)} cannot be read: {data.strerror}.")
        return data if isinstance(data, bytes) else b""

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the repository's one memkb lock. The system frees it when its holder dies."""
        if self._held:
            yield
            return
        from filelock import FileLock, Timeout

        from memkb.store import head

        os.makedirs(self.shared_path(), exist_ok=True)
        lock = FileLock(self.shared_path("lock"))
        try:
            lock.acquire(timeout=LOCK_SECONDS)
        except Timeout:
            raise MemkbError(
                f"Another memkb has been writing to {self.root} for two minutes. "
                "Let it finish, or end it, and try again."
            ) from None
        self._held = True
        try:
            head.recover(self.git)
            yield
            if self.is_personal:
                self.git.pack()
        finally:
            self._held = False
            lock.release()

    def commit(self, change: Commit, replaces: frozenset[str] = frozenset()) -> str:
        """Commit paths of the base on the user's HEAD."""
        from memkb.store import head

        if not is_checked_out(self.root):
            raise MemkbError(
                f"This checkout is older than the base in {self.root}, so nothing can be committed "
                "there. Merge the default branch into it, or use another checkout."
            )
        placed = change._replace(
            changes={self.prefix + path: new for path, new in change.changes.items()}
        )
        return head.commit(self.git, placed, frozenset(self.prefix + path for path in replaces))
