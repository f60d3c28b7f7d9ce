"""The git operations that memkb needs, run through GitPython.

Objects, history and settings are read with git's own commands. GitPython's object layer (`Commit`,
`iter_commits`, `odb`) cannot read a SHA-256 repository, and is three to four times slower in bulk.
Its `config_reader` misses what the environment sets, such as `GIT_CONFIG_GLOBAL`.
"""

import io
import os
import time
from collections.abc import Iterable, Sequence
from functools import cached_property
from types import ModuleType
from typing import NamedTuple

from memkb.env.paths import Repo
from memkb.errors import MemkbError
from memkb.store import fast_import
from memkb.store.fast_import import Commit as Commit

NOBODY = "memkb <memkb@localhost>"
_LOCK_WAIT_SECONDS = (0.05, 0.15, 0.4, 1.0)
_PACK_WHEN = ("gc.auto=500", "gc.autoPackLimit=20", "gc.pruneExpire=1.hour.ago")

# NUL is taken: it parts the changes that follow each commit's fields.
_NEXT_COMMIT = "\x01"
_NEXT_FIELD = "\x02"
_LOG_FORMAT = "%x01%H%x02%an <%ae> %ad%x02%cn <%ce> %cd%x02%P%x02%B%x02"
# Each of these overrides a setting with which the user could change what the log shows.
_PLAIN_LOG = (
    *("--date=raw", "--no-show-signature", "--no-abbrev"),
    *("--no-renames", "--root", "--no-follow"),
)


class GitError(MemkbError):
    """A git command has failed."""


class LockedError(GitError):
    """One of git's lock files is in the way, so the same command may work a moment later."""


class UntrustedRepositoryError(GitError):
    """Git refuses the whole repository, as another user owns it."""


class BlobChange(NamedTuple):
    """A path's blob before and after. It is None where there is no such file."""

    old: str | None
    new: str | None


class Logged(NamedTuple):
    """A commit that was made. Its people are given as `Name <mail> seconds zone`."""

    sha: str
    author: str
    message: str
    changes: dict[str, BlobChange]
    committer: str
    parents: list[str]


def is_regular_file(mode: str) -> bool:
    """Whether a mode is that of a file, and not of a link or a submodule."""
    return mode.startswith("100")


def _gitpython() -> ModuleType:
    """GitPython, which is slow to load, and refuses to load without git."""
    try:
        import git
    except ImportError:
        raise MemkbError("git was not found. Install git and put it on PATH.") from None
    return git


def _blob_or_none(sha: str) -> str | None:
    """Git writes a missing blob as all zeros."""
    if sha.strip("0"):
        return sha
    return None


def _parse_changes(raw_diff: str) -> dict[str, BlobChange]:
    fields = raw_diff.split("\0")
    changes = {}
    for info, path in zip(fields[::2], fields[1::2], strict=False):
        match info.split():
            case [_old_mode, _new_mode, old, new, _status]:
                changes[path] = BlobChange(_blob_or_none(old), _blob_or_none(new))
    return changes


class Git:
    """One repository. It keeps no process alive, so it may be held for any length of time."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo

    def _environment(self) -> dict[str, str]:
        # Inside a git hook these name another repository, or a temporary index.
        places = {
            "GIT_DIR": self.repo.git_dir,
            "GIT_WORK_TREE": self.repo.root,
            "GIT_INDEX_FILE": os.path.join(self.repo.git_dir, "index"),
        }
        corrected = {name: path for name, path in places.items() if name in os.environ}
        return corrected | {"GIT_LITERAL_PATHSPECS": "1"}

    def _error(self, command: str, stderr: str) -> GitError:
        """The one place that reads git's wording, as its exit status does not tell these apart."""
        message = f"git {command} failed in {self.repo.root}: {stderr}"
        if "dubious ownership" in stderr:
            return UntrustedRepositoryError(message)
        if ".lock" in stderr:
            return LockedError(message)
        return GitError(message)

    def raw(self, *args: str, stdin: bytes = b"", shielded: bool = False, **env: str) -> bytes:
        """Run git. A `shielded` run outlives a kill of memkb, so it leaves no lock file behind."""
        import tempfile

        runner = _gitpython().Git(self.repo.root)
        # GitPython takes a command's input only as a file.
        with tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            status, stdout, stderr = runner.execute(
                ["git", *args],
                istream=source,
                env=self._environment() | env,
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
                start_new_session=shielded,
            )
        if status:
            raise self._error(args[0], stderr.strip() or str(status))
        return bytes(stdout)

    def run(self, *args: str, stdin: bytes = b"") -> str:
        """Run git, and return its output as text."""
        return self.raw(*args, stdin=stdin).decode("utf-8", "replace").rstrip("\n")

    def ask(self, *args: str) -> str:
        """The answer to a question, or nothing if git answers it by failing."""
        try:
            return self.run(*args)
        except UntrustedRepositoryError:
            # Taken for a no, this would make the base look empty.
            raise
        except GitError:
            return ""

    def locking(self, *args: str, stdin: bytes = b"") -> None:
        """Run a command that takes one of git's locks, waiting a little for other users of it."""
        for seconds in _LOCK_WAIT_SECONDS:
            try:
                self.raw(*args, stdin=stdin, shielded=True)
                return
            except LockedError:
                time.sleep(seconds)
        self.raw(*args, stdin=stdin, shielded=True)

    def resolve(self, name: str) -> str:
        """The id of the commit that a name stands for, or nothing."""
        return self.ask("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")

    def is_ancestor(self, older: str, newer: str) -> bool:
        """Whether `newer` is `older` or descends from it. False if either is empty or unknown."""
        if not (older and newer):
            return False
        git = _gitpython()
        # Leaving the block ends any helper process that the `Repo` has started.
        with git.Repo(self.repo.root, expand_vars=False) as repository:
            repository.git.update_environment(**self._environment())
            try:
                return bool(repository.is_ancestor(older, newer))
            except git.GitCommandError:
                return False

    def reflog(self, ref: str, limit: int) -> list[str]:
        """The commits that a ref has pointed at, newest first."""
        return self.ask("rev-list", "--walk-reflogs", f"-n{limit}", ref, "--").split()

    def pack(self) -> None:
        """Tidy a repository that only memkb writes to, in which git would never think of it."""
        options = []
        for setting in _PACK_WHEN:
            options += ["-c", setting]
        self.ask(*options, "gc", "--auto", "--quiet")

    def move(self, ref: str, new: str, old: str) -> None:
        """Move a ref if it is still at `old`. Empty commits mean that the ref does not exist."""
        if new:
            self.locking("update-ref", "-m", "memkb", ref, new, old)
        else:
            self.locking("update-ref", "-m", "memkb", "-d", ref, old)

    def tree(self, commit: str, *folders: str) -> dict[str, str]:
        """The blob of each regular file under some folders. An empty `commit` has none."""
        if not commit:
            return {}
        blobs = {}
        for entry in self.run("ls-tree", "-r", "-z", commit, "--", *folders).split("\0"):
            info, _, path = entry.partition("\t")
            match info.split():
                case [mode, _type, blob] if is_regular_file(mode):
                    blobs[path] = blob
        return blobs

    def diff(self, old: str, new: str, *folders: str) -> dict[str, BlobChange]:
        """The paths that differ between two commits or trees. `old` may be empty."""
        if not old:
            return {path: BlobChange(None, blob) for path, blob in self.tree(new, *folders).items()}
        raw_diff = self.run("diff-tree", "-r", "-z", "--no-renames", old, new, "--", *folders)
        return _parse_changes(raw_diff)

    def log(self, *args: str, changes: bool = True) -> list[Logged]:
        """Commits, oldest first. Their `changes` take most of the time."""
        detail = "--raw" if changes else "--no-patch"
        options = (f"--format={_LOG_FORMAT}", *_PLAIN_LOG, detail, "-z", "--reverse")
        commits = []
        for record in self.run("log", *options, *args).split(_NEXT_COMMIT):
            match record.split(_NEXT_FIELD):
                case [sha, author, committer, parents, message, raw_diff]:
                    changed = _parse_changes(raw_diff.lstrip("\0\n"))
                    commit = Logged(sha, author, message, changed, committer, parents.split())
                    commits.append(commit)
        return commits

    def read(self, blobs: Iterable[str]) -> dict[str, bytes]:
        """The content of each of some objects, read by one process."""
        wanted = list(dict.fromkeys(blobs))
        if not wanted:
            return {}
        output = io.BytesIO(self.raw("cat-file", "--batch", stdin="\n".join(wanted).encode()))
        contents = {}
        for blob in wanted:
            # A line that ends in the size comes first, then the content, and then a newline.
            size = output.readline().split()[-1]
            if size == b"missing":
                raise GitError(f"git has no object {blob} in {self.repo.root}. Run `git fsck`.")
            contents[blob] = output.read(int(size))
            output.readline()
        return contents

    def store(self, data: bytes) -> str:
        """Write a blob, which no ref holds yet, and return its id."""
        return self.run("hash-object", "-w", "--stdin", stdin=data)

    @cached_property
    def user(self) -> str:
        """`Name <mail>` as the user has set it, or NOBODY."""
        # Without this option, git would make up an address from the machine's name.
        ident = self.ask("-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT")
        if not ident:
            return NOBODY
        return ident.rpartition(">")[0] + ">"

    def _tree_of(self, name: str) -> str:
        return self.run("rev-parse", f"{name}^{{tree}}")

    def build(self, parent: str, commits: Sequence[Commit]) -> str:
        """Write a chain of commits and return the last. No ref moves."""
        if not commits:
            return parent
        committer = f"{self.user} {int(time.time())} {time.strftime('%z') or '+0000'}"
        stream = fast_import.stream(parent, commits, committer, self._tree_of)
        return self.run("fast-import", "--quiet", "--done", stdin=b"".join(stream))

    def signed(self, commit: str) -> str:
        """The same commit with a signature, if the repository asks for signatures."""
        if self.ask("config", "--type=bool", "commit.gpgsign") != "true":
            return commit
        # fast-import cannot sign, so the commit is made once more.
        header, _, message = self.run("cat-file", "commit", commit).partition("\n\n")
        arguments = ["commit-tree", "-S"]
        for line in header.split("\n"):
            if line.startswith("parent "):
                arguments += ["-p", line.removeprefix("parent ")]
        name, _, email = self.user.rstrip(">").partition(" <")
        try:
            output = self.raw(
                *arguments,
                f"{commit}^{{tree}}",
                stdin=f"{message}\n".encode(),
                GIT_AUTHOR_NAME=name,
                GIT_AUTHOR_EMAIL=email,
                GIT_COMMITTER_NAME=name,
                GIT_COMMITTER_EMAIL=email,
            )
        except GitError as error:
            raise MemkbError(
                f"{error}\nNothing was changed. Repair commit signing and try again."
            ) from None
        return output.decode().strip()
