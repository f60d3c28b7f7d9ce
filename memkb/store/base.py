"""One knowledge base: its settings, its files, its repository and its lock."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property

from memkb.env import config, paths, project, published
from memkb.env.bases import is_base, is_checked_out, prefix_of
from memkb.errors import MemkbError
from memkb.store.files import Files, GitTree, WorkTree
from memkb.store.git import Commit, Git
from memkb.store.proposals import FOLDERS, REF, SPARE, Proposals

LOCK_SECONDS = 120
_CLONE_ID_BYTES = 4


def written(files: Mapping[str, str | None]) -> dict[str, str]:
    """The blob of each file, without the files that are to be deleted."""
    return {path: blob for path, blob in files.items() if blob}


class Base:
    """The base in the folder `root`, which need not exist yet. Its settings are read once."""

    def __init__(self, root: str, alone: bool = False) -> None:
        self.root = root
        self.alone = alone  # the user named it, so no other base may be read
        self.repo: paths.Repo | None = None
        # A copy in the cache is no part of a repository that happens to lie above it.
        if not paths.is_in_user_cache(root):
            self.repo = paths.find_repo(root)
        self.cache = paths.cache_dir(root)
        self.settings = config.cached_settings(root, self._published_settings(), self.cache)
        self.work_tree = WorkTree(root)
        self._holds_lock = False

    def _published_settings(self) -> bytes | None:
        """Its memkb.toml on the default branch, where that may count for more than the work tree's."""
        if self.repo is None:
            return None
        if is_checked_out(self.root) and not self.remote:
            return None
        return published.settings(self.repo).get(self.prefix)

    @property
    def exists(self) -> bool:
        return is_base(self.root)

    @property
    def is_personal(self) -> bool:
        return self.root == paths.personal_base()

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
        """The remote that this clone pushes to, or nothing."""
        if self.repo is None:
            return ""
        return project.main_remote(self.repo)

    @cached_property
    def upstream(self) -> str:
        """The remote that takes pull requests."""
        if self.repo is None:
            return ""
        urls = project.remotes(self.repo)
        if "upstream" not in urls:
            return self.remote
        # A fork that has named the project after itself has gone its own way.
        if project.normalise_remote(urls[self.remote]) == self.settings.project.lower():
            return self.remote
        return "upstream"

    @property
    def home(self) -> str:
        """The remote whose default branch counts."""
        if self.settings.review == "pr":
            return self.upstream
        return self.remote

    def shared_path(self, *parts: str) -> str:
        """A place for memkb's own records that all worktrees share and no clone copies."""
        return os.path.join(self.git.repo.common_dir, "memkb", *parts)

    @cached_property
    def clone_id(self) -> str:
        """A random name for this clone, made on first use."""
        path = self.shared_path("clone-id")
        if not paths.read_text(path):
            paths.write_atomic(path, os.urandom(_CLONE_ID_BYTES).hex().encode())
        return paths.read_text(path)

    @property
    def identity(self) -> str:
        """This base's name in the journal, which is the same from any worktree."""
        return f"{self.clone_id}/{self.prefix}"

    @property
    def default_refs(self) -> list[str]:
        """The refs that may be the default branch, likeliest first."""
        return published.default_refs(self.git.repo, self.settings.branch, self.home)

    @property
    def proposals(self) -> Proposals:
        return Proposals(self.git, self.prefix, self.default_refs)

    @property
    def adopted_path(self) -> str:
        """The file that lists the proposals which this clone's agents may use before their merge."""
        return self.shared_path("adopted-" + paths.file_name(self.prefix))

    @property
    def _ref_files(self) -> list[str]:
        """The files that decide what the base's branches hold."""
        refs = [REF, SPARE, *self.default_refs]
        return [*published.ref_files(self.git.repo, refs), self.adopted_path]

    @property
    def watched(self) -> list[str]:
        """A few paths of which one changes on every pull, checkout or fetch that matters."""
        # Hooks tell by the first path whether a table is that of this folder.
        own = [os.path.join(self.root, paths.SETTINGS), os.path.join(self.root, "lessons")]
        if self.repo is None:
            return own
        if self.settings.review == "pr":
            return own + self._ref_files
        head = [os.path.join(self.repo.git_dir, name) for name in ("HEAD", "logs/HEAD")]
        return own + head + published.ref_files(self.repo, self.default_refs)

    def files_in(self, commit: str) -> dict[str, str]:
        """The blob of each of the base's files in a commit."""
        tree = self.git.tree(commit, *(self.prefix + folder for folder in FOLDERS))
        return {path.removeprefix(self.prefix): blob for path, blob in tree.items()}

    def on_default_branch(self) -> dict[str, str]:
        return self.files_in(self.proposals.default_commit())

    def default_or_merged_into(self) -> str:
        """The tip of the default branch, or else the commit that HEAD merges something into."""
        if default := self.proposals.default_commit():
            return default
        # A CI job may have no default branch, but only the merge into it that it is to test.
        if self.git.resolve("HEAD^2"):
            return self.git.resolve("HEAD^1")
        return ""

    @property
    def local_default(self) -> str:
        """The ref of this clone's own default branch, or nothing."""
        for ref in self.default_refs:
            if ref.startswith("refs/heads/") and self.git.resolve(ref):
                return ref
        return ""

    def _work_tree_counts(self) -> bool:
        if self.repo is None:
            return True
        if self.settings.review != "local" or not is_checked_out(self.root):
            return False
        # Checking the proposals out to look at them approves nothing.
        return paths.read_text(os.path.join(self.repo.git_dir, "HEAD")) != f"ref: {REF}"

    def _landed_blobs(self) -> dict[str, str]:
        return self.files_in(self.default_or_merged_into())

    def _landed_and_adopted_blobs(self) -> dict[str, str]:
        blobs: dict[str, str | None] = dict(self.on_default_branch())
        if adopted := set(paths.read_text(self.adopted_path).splitlines()):
            for path, blob in self.proposals.pending().items():
                if path in adopted:
                    blobs[path] = blob
        return written(blobs)

    def approved(self, landed: bool = False) -> Files:
        """The files that count: the work tree's, or with `review = "pr"` the default branch's.

        With `landed`, they are the team's, without the proposals that this clone uses early.
        """
        if self._work_tree_counts():
            return self.work_tree
        if landed:
            return GitTree(self.git, self._landed_blobs, self._ref_files)
        return GitTree(self.git, self._landed_and_adopted_blobs, self._ref_files)

    def _proposed_blobs(self) -> dict[str, str]:
        return written(self.proposals.pending())

    def proposed(self) -> GitTree:
        """The files that wait on the proposals branch."""
        return GitTree(self.git, self._proposed_blobs, self._ref_files)

    def read_own(self, path: str) -> bytes:
        """A settings file from the work tree, or nothing if there is none."""
        data = self.work_tree.read([path])[path]
        if isinstance(data, FileNotFoundError | NotADirectoryError):
            return b""
        if isinstance(data, OSError):
            raise MemkbError(f"{os.path.join(self.root, path)} cannot be read: {data.strerror}.")
        return data

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the repository's one memkb lock. The system frees it when its holder dies."""
        if self._holds_lock:
            yield
            return
        # Only writers need these, and a prompt's hook has no time to load them.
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
        self._holds_lock = True
        try:
            head.recover(self.git)
            yield
            if self.is_personal:
                self.git.pack()
        finally:
            self._holds_lock = False
            lock.release()

    def commit(self, change: Commit, replaces: frozenset[str] = frozenset()) -> str:
        """Commit paths of the base on the user's HEAD, as `head.commit` does."""
        from memkb.store import head

        if not is_checked_out(self.root):
            raise MemkbError(
                f"This checkout is older than the base in {self.root}, so nothing can be committed "
                "there. Merge the default branch into it, or use another checkout."
            )
        replaced = frozenset(self.prefix + path for path in replaces)
        return head.commit(self.git, change.under(self.prefix), replaced)
