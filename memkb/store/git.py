"""The few git operations that memkb needs. None of them touches the index or the work tree."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from memkb.env.paths import Repo
from memkb.errors import MemkbError

NOBODY = "memkb <memkb@localhost>"
_SCRATCH = "refs/memkb/scratch"


class GitError(MemkbError):
    """git said no."""


class Commit(NamedTuple):
    """A commit to make. A path maps to new content, to a blob's id, or to None for deletion."""

    message: str
    changes: Mapping[str, bytes | str | None]
    author: str = ""  # `Name <mail> seconds zone`; the user by default
    merges: Sequence[str] = ()
    tree: str = ""  # a commit or tree whose files to start from, in place of the parent's


class Logged(NamedTuple):
    """A commit that was made. A path maps to its old and new blob; None where there is none."""

    sha: str
    author: str
    message: str
    changes: dict[str, tuple[str | None, str | None]]
    committer: str
    parents: list[str]


def _blob(sha: str) -> str | None:
    return sha if sha.strip("0") else None


class Git:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo

    def raw(self, *args: str, stdin: bytes = b"", shielded: bool = False, **env: str) -> bytes:
        """Run git. A `shielded` run outlives a kill of memkb, so it leaves no lock file behind."""
        import tempfile

        try:
            import git
        except ImportError:
            raise MemkbError("git was not found. Install git and put it on PATH.") from None

        own = {  # inside a git hook these name another repository, or a temporary index
            "GIT_DIR": self.repo.git_dir,
            "GIT_WORK_TREE": self.repo.root,
            "GIT_INDEX_FILE": os.path.join(self.repo.git_dir, "index"),
        }
        env = {name: path for name, path in own.items() if name in os.environ} | env
        env["GIT_LITERAL_PATHSPECS"] = "1"
        with tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            status, out, err = git.Git(self.repo.root).execute(
                ["git", *args],
                istream=source,
                env=env,
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
                start_new_session=shielded,
            )
        if status:
            raise GitError(f"git {args[0]} failed in {self.repo.root}: {err.strip() or status}")
        return bytes(out)

    def run(self, *args: str, stdin: bytes = b"") -> str:
        return self.raw(*args, stdin=stdin).decode("utf-8", "replace").rstrip("\n")

    def ask(self, *args: str) -> str:
        """The answer to a question that git may answer with no."""
        try:
            return self.run(*args)
        except GitError as error:
            if "dubious ownership" in str(error):
                raise
            return ""

    def locking(self, *args: str, stdin: bytes = b"") -> None:
        """Run a command that takes one of git's locks, waiting a little for other users of it."""
        for wait in (0.05, 0.15, 0.4, 1.0, 0):
            try:
                self.raw(*args, stdin=stdin, shielded=True)
                return
            except GitError as error:
                if not wait or ".lock" not in str(error):
                    raise
                time.sleep(wait)

    def resolve(self, name: str) -> str:
        return self.ask("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")

    def is_ancestor(self, older: str, newer: str) -> bool:
        return bool(older and newer) and self.ask("merge-base", older, newer) == older

    def pack(self) -> None:
        """For a repository that only memkb writes to, and in which git would so never do this."""
        limits = ("gc.auto=500", "gc.autoPackLimit=20", "gc.pruneExpire=1.hour.ago")
        self.ask(*(word for limit in limits for word in ("-c", limit)), "gc", "--auto", "--quiet")

    def move(self, ref: str, new: str, old: str) -> None:
        """Compare and swap. An empty `old` means that the ref must not exist yet."""
        self.locking("update-ref", "-m", "memkb", *([ref, new, old] if new else ["-d", ref, old]))

    def tree(self, commit: str, *folders: str) -> dict[str, str]:
        """The blob of each regular file under some folders."""
        listing = self.run("ls-tree", "-r", "-z", commit, "--", *folders) if commit else ""
        entries = (entry.partition("\t") for entry in listing.split("\0"))
        return {path: info.split()[2] for info, _, path in entries if info.startswith("100")}

    def diff(self, old: str, new: str, *folders: str) -> dict[str, tuple[str | None, str | None]]:
        """The old and the new blob of each path that differs. `old` may be empty."""
        if not old:
            return {path: (None, blob) for path, blob in self.tree(new, *folders).items()}
        fields = self.run("diff-tree", "-r", "-z", "--no-renames", old, new, "--", *folders).split(
            "\0"
        )
        return _changes(fields)

    def log(self, *args: str, changes: bool = True) -> list[Logged]:
        """Commits, oldest first. Their `changes` take most of the time."""
        fields = "%H%x02%an <%ae> %ad%x02%cn <%ce> %cd%x02%P%x02%B%x02"
        style = (f"--format=%x01{fields}", "--date=raw", "--no-show-signature")
        raw = ("--raw" if changes else "-s", "-z", "--no-abbrev", "--no-renames", "--root")
        found = []
        for record in self.run("log", *style, *raw, "--reverse", "--no-follow", *args).split(
            "\x01"
        ):
            if record.count("\x02") == fields.count("%x02"):
                sha, author, committer, parents, message, rest = record.split("\x02")
                changed = _changes(rest.lstrip("\0\n").split("\0"))
                found.append(Logged(sha, author, message, changed, committer, parents.split()))
        return found

    def read(self, blobs: Iterable[str]) -> dict[str, bytes]:
        wanted = list(dict.fromkeys(blobs))
        data = self.raw("cat-file", "--batch", stdin="\n".join(wanted).encode()) if wanted else b""
        found, at = {}, 0
        for blob in wanted:
            end = data.index(b"\n", at)
            if data[at:end].endswith(b" missing"):
                raise GitError(f"git has no object {blob} in {self.repo.root}. Run `git fsck`.")
            at = end + 1 + int(data[at:end].split()[2])
            found[blob], at = data[end + 1 : at], at + 1
        return found

    def store(self, data: bytes) -> str:
        """Write a blob, which no ref holds yet."""
        return self.run("hash-object", "-w", "--stdin", stdin=data)

    @cached_property
    def user(self) -> str:
        ident = self.ask("-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT")
        return ident.rpartition(">")[0] + ">" if ident else NOBODY

    def build(self, parent: str, commits: Sequence[Commit]) -> str:
        """Write a chain of commits and return the last. No ref moves."""
        if not commits:
            return parent
        me = f"{self.user} {int(time.time())} {time.strftime('%z') or '+0000'}"
        stream: list[bytes] = []
        for mark, commit in enumerate(commits, 1):
            message = commit.message.strip().encode() + b"\n"
            head = (
                f"commit {_SCRATCH}\nmark :{mark}\nauthor {commit.author or me}\ncommitter {me}\n"
            )
            stream += [head.encode(), b"data %d\n" % len(message), message]
            stream += [f"from {parent}\n".encode()] if parent and mark == 1 else []
            stream += [f"merge {other}\n".encode() for other in commit.merges]
            if commit.tree:
                stream.append(
                    f'M 040000 {self.run("rev-parse", commit.tree + "^{tree}")} ""\n'.encode()
                )
            for path, content in sorted(commit.changes.items()):
                name = (
                    '"' + path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
                )
                if content is None:
                    stream.append(f"D {name}\n".encode())
                elif isinstance(content, str):
                    stream.append(f"M 100644 {content} {name}\n".encode())
                else:
                    stream += [f"M 100644 inline {name}\ndata {len(content)}\n".encode(), content]
        stream.append(f"\nget-mark :{len(commits)}\nreset {_SCRATCH}\n\ndone\n".encode())
        return self.run("fast-import", "--quiet", "--done", stdin=b"".join(stream))

    def signed(self, commit: str) -> str:
        """The same commit with a signature, if the repository asks for signatures."""
        if self.ask("config", "--type=bool", "commit.gpgsign") != "true":
            return commit
        head, _, message = self.run("cat-file", "commit", commit).partition("\n\n")
        parents = [
            w for line in head.split("\n") if line.startswith("parent ") for w in ("-p", line[7:])
        ]
        name, _, email = self.user.rstrip(">").partition(" <")
        try:
            return (
                self.raw(
                    *("commit-tree", "-S", *parents, f"{commit}^{{tree}}"),
                    stdin=f"{message}\n".encode(),
                    GIT_AUTHOR_NAME=name,
                    GIT_AUTHOR_EMAIL=email,
                    GIT_COMMITTER_NAME=name,
                    GIT_COMMITTER_EMAIL=email,
                )
                .decode()
                .strip()
            )
        except GitError as error:
            raise MemkbError(
                f"{error}\nNothing was changed. Repair commit signing and try again."
            ) from None


def _changes(fields: list[str]) -> dict[str, tuple[str | None, str | None]]:
    pairs = zip((info.split() for info in fields[::2]), fields[1::2], strict=False)
    return {path: (_blob(info[2]), _blob(info[3])) for info, path in pairs if len(info) == 5}
