"""Find the words in which a working command differs from the one that failed."""

import difflib
import re
from typing import NamedTuple

_MOST_PIECES = 2000  # comparing more takes too long
# Slashes part words too, so that a path is compared by its parts. A quote is a word of its own.
_GAP = re.compile(r"""([\s/\\=,;()]+|(?=["'])|(?<=["']))""")


class DiffPiece(NamedTuple):
    """A word of a command, or what stands between two."""

    text: str
    is_changed: bool = False


class Comparison(NamedTuple):
    failed: list[DiffPiece]
    worked: list[DiffPiece]


class _Command:
    """A command's words, and the places of those that the other command lacks."""

    def __init__(self, text: str) -> None:
        self.pieces: list[str] = _GAP.split(text)
        self.words = self.pieces[::2]
        self._gaps = [*self.pieces[1::2], ""]  # each follows the word of its number
        self.unmatched: set[int] = set()

    def unmatched_words(self) -> set[str]:
        return {self.words[place] for place in self.unmatched if self.words[place]}

    def marked(self, changed: set[str]) -> list[DiffPiece]:
        pieces = []
        for place, (word, gap) in enumerate(zip(self.words, self._gaps, strict=True)):
            pieces.append(DiffPiece(word, place in self.unmatched and word in changed))
            pieces.append(DiffPiece(gap))
        return pieces


def compare(failed: str, worked: str, fix: str = "") -> Comparison:
    """Both commands, with what differs between them marked. `fix` has the words of the known fix."""
    old = _Command(failed)
    new = _Command(worked)
    if len(old.pieces) + len(new.pieces) > _MOST_PIECES:
        return Comparison([DiffPiece(failed)], [DiffPiece(worked)])

    matcher = difflib.SequenceMatcher(None, old.words, new.words, autojunk=False)
    for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if operation != "equal":
            old.unmatched.update(range(old_start, old_end))
            new.unmatched.update(range(new_start, new_end))

    removed = old.unmatched_words()
    added = new.unmatched_words()
    # A word that has only moved is no change, unless the order is all that differs.
    changed = (removed ^ added) or removed
    # If some of the words are the fix, the others changed by the way.
    changed = changed.intersection(_GAP.split(fix)) or changed
    return Comparison(old.marked(changed), new.marked(changed))
