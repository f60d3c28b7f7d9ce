"""Put lessons into the words of one reply, within its budget."""

from __future__ import annotations

from memkb.lesson import trust
from memkb.lesson.card import forms, name_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.lesson.model import Card
    from memkb.session.log import SessionLog

BUDGET_TOKENS = 400  # of the lessons in one reply
_BUDGET_CHARS = 4 * BUDGET_TOKENS


def tell(log: SessionLog, kind: str, cards: list[Card]) -> list[str]:
    """The fullest wording that still fits of each lesson. Each gets a mark of `kind` in the log."""
    texts = []
    room = _BUDGET_CHARS
    standings = trust.of(*map(name_of, cards))
    for card in cards:
        for text in forms(card, standings[name_of(card)], failed=False):
            if len(text) <= room:
                texts.append(text)
                room -= len(text)
                log.mark(kind, id=name_of(card))
                break
    return texts


def printable(text: str) -> str:
    """A text with a space for each character that could steer a terminal or hide from a reader."""
    unprintable = [char for char in set(text) if not char.isprintable() and char not in "\n\t"]
    return text.translate(dict.fromkeys(map(ord, unprintable), " "))
