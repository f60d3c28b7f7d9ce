"""Write an export to a file, and lose nothing that a person has written there."""

from pathlib import Path

from memkb.env import paths
from memkb.errors import MemkbError
from memkb.lesson import marker
from memkb.util.encoding import as_saved

_PERMISSIONS = 0o777
_NEW_FILE_MODE = 0o666


def is_export(path: Path) -> bool:
    """Did memkb write this whole file?"""
    return marker.is_export(as_saved(path.read_bytes()).text)


def write_whole(path: Path, text: str) -> None:
    """Replace an earlier export, but never a file that someone wrote."""
    if path.is_file() and path.stat().st_size and not is_export(path):
        raise MemkbError(
            f"{path} exists and is no export of memkb's, so it is left as it is. Name another file."
        )
    paths.write_atomic(path, text.encode())


def _with_block(path: Path, old: str, block: str) -> str:
    newline = "\r\n" if "\r\n" in old else "\n"
    block = block.rstrip("\n").replace("\n", newline)
    before, start, rest = old.partition(marker.BLOCK_START)
    if start:
        _, end, after = rest.partition(marker.BLOCK_END)
        if not end:
            raise MemkbError(
                f"{path} has {marker.BLOCK_START} but no {marker.BLOCK_END}. "
                "Restore it, or remove both."
            )
        return before + block + after
    if not old:
        return block + newline
    if not old.endswith("\n"):
        old += newline
    return old + newline + block + newline


def write_block(path: Path, text: str) -> None:
    """Put a marked block in place of the earlier one, or at the end. The rest keeps every byte."""
    data = b""
    mode = _NEW_FILE_MODE
    if path.exists():
        data = path.read_bytes()
        mode = path.stat().st_mode & _PERMISSIONS
    saved = as_saved(data)
    merged = _with_block(path, saved.text, text)
    # The path is resolved so that a link stays a link.
    paths.write_atomic(path.resolve(), merged.encode(saved.encoding, "xmlcharrefreplace"), mode)
