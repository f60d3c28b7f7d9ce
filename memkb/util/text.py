"""Make text safe to show, and cut it to size."""

import re

MIB = 1 << 20
MAX_DEPTH = 200

_ANSI = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|[()][0-9A-Z]|[=>])"
HIDDEN = (
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)


def plain(text: str) -> str:
    """Terminal output without colours and carriage returns."""
    if "\x1b" in text:
        text = re.sub(_ANSI, "", text)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text


def visible(text: str) -> str:
    """Spell out characters that could steer a terminal or hide from a reviewer."""
    # Most runs then never compile the pattern.
    if text.isascii() and text.replace("\n", "").isprintable():
        return text
    return re.sub(HIDDEN, lambda found: f"<U+{ord(found[0]):04X}>", text)


def ends(text: str, size: int) -> str:
    """The head and the tail of a long text, cut between lines or words where there are any."""
    if len(text) <= size:
        return text
    head = text[: size // 2]
    tail = text[-size // 2 :]
    head = head.rpartition("\n")[0] or head.rpartition(" ")[0]
    tail = tail.partition("\n")[2] or tail.partition(" ")[2]
    return f"{head}\n…\n{tail}"


def one_line(text: str, size: int) -> str:
    """A text on one line of at most `size` characters, cut between words if that loses little."""
    # Most of a text may be white space, and the rest of a huge one need not be split.
    text = " ".join(text[: size * 4].split())
    if len(text) <= size:
        return text
    head = text[: size - 1]
    if " " in head[size // 2 :]:
        head = head.rpartition(" ")[0]
    return f"{head}…"


def tokens(text: str) -> int:
    """About what a model counts: four ASCII characters, or one other character, to a token."""
    narrow = len(text.encode("ascii", "ignore"))
    return -(-narrow // 4) + len(text) - narrow


def slug(text: str, size: int = 40) -> str:
    words = re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")
    if len(words) <= size:
        return words
    return words[: size + 1].rpartition("-")[0] or words[:size]


def count(number: int, noun: str) -> str:
    if number == 1:
        return f"1 {noun}"
    return f"{number} {noun}s"
