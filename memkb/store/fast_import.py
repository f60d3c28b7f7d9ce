"""Commits to make, and the stream that makes them in one run of `git fast-import`.

Through GitPython's `IndexFile`, a commit in a base of 10,000 lessons takes 7 to 17 times as long.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

FILE_MODE = "100644"
_FOLDER_MODE = "040000"
_SCRATCH_REF = "refs/memkb/scratch"

Content = bytes | str | None  # of a file: new bytes, a blob's id, or None to delete it


class Commit(NamedTuple):
    """A commit to make."""

    message: str
    changes: Mapping[str, Content]
    author: str = ""  # `Name <mail> seconds zone`; the user by default
    merges: Sequence[str] = ()
    tree: str = ""  # a commit or tree whose files to start from, in place of the parent's

    def under(self, prefix: str) -> "Commit":
        """The same commit, with its paths moved into a folder."""
        return self._replace(changes={prefix + path: new for path, new in self.changes.items()})


def _line(text: str) -> bytes:
    return f"{text}\n".encode()


def _data(content: bytes) -> bytes:
    return _line(f"data {len(content)}") + content


def _change(path: str, content: Content) -> bytes:
    escaped = path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    if content is None:
        return _line(f'D "{escaped}"')
    if isinstance(content, str):
        return _line(f'M {FILE_MODE} {content} "{escaped}"')
    return _line(f'M {FILE_MODE} inline "{escaped}"') + _data(content)


def stream(
    parent: str, commits: Sequence[Commit], committer: str, tree_of: Callable[[str], str]
) -> Iterator[bytes]:
    """The input that writes a chain of commits on `parent`, if any, and prints the last one's id."""
    for mark, commit in enumerate(commits, 1):
        yield _line(f"commit {_SCRATCH_REF}")
        yield _line(f"mark :{mark}")
        yield _line(f"author {commit.author or committer}")
        yield _line(f"committer {committer}")
        yield _data(_line(commit.message.strip()))
        if parent and mark == 1:
            yield _line(f"from {parent}")
        for other in commit.merges:
            yield _line(f"merge {other}")
        if commit.tree:
            yield _line(f'M {_FOLDER_MODE} {tree_of(commit.tree)} ""')
        for path in sorted(commit.changes):
            yield _change(path, commit.changes[path])
    yield _line(f"\nget-mark :{len(commits)}")
    # Commits must be made on a branch. Once that is reset, git never writes it.
    yield _line(f"reset {_SCRATCH_REF}\n")
    yield _line("done")
