"""Text as people and tools really produce it: encodings, control codes, dates and sizes."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from memkb.errors import FormatError

MIB = 1 << 20
MAX_NOTE_BYTES = 10 * MIB
MAX_DEPTH = 200
_USUAL_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252", "cp932", "gb18030"]
_OWN_ENCODINGS = [*_USUAL_ENCODINGS, "latin_1"]  # the last takes any bytes, as a pipe may bring
_FOREIGN_ENCODINGS = [*_USUAL_ENCODINGS, "utf_16_le", "utf_16_be", "euc_kr", "cp950"]
_SAMPLE_CHARS = 1 << 16

_ANSI = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|[()][0-9A-Z]|[=>])"
HIDDEN = (
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"(?<!\d)(?:(?P<y>(?:19|20)\d\d)(?:[-/.年](?P<m>\d\d?)[-/.月](?P<d>\d\d?)|(?P<m2>[01]\d)"
    r"(?P<d2>[0-3]\d))|(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark)(?P<y2>(?:19|20)\d\d)"
    rf"|(?P<words>\d\d?(?:st|nd|rd|th)?[ -]{_MONTH},?[ -]\d{{4}}"
    rf"|\b{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}))(?!\d)"
)


class SavedText(NamedTuple):
    """A file's text, with what it takes to write it back as it was saved."""

    text: str
    encoding: str


def as_saved(data: bytes, is_foreign: bool = False) -> SavedText:
    """The one place in which the bytes of a file become text.

    With no sample of the text to judge by, valid UTF-8 is always read as UTF-8, which a base's own
    files need. A foreign file, such as someone's notes, is judged by how its text looks, as only
    that tells more encodings apart.
    """
    from charset_normalizer import from_bytes

    best = from_bytes(
        data,
        steps=1,
        chunk_size=_SAMPLE_CHARS if is_foreign else 0,
        cp_isolation=_FOREIGN_ENCODINGS if is_foreign else _OWN_ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if best is None:
        raise FormatError("it is not text in an encoding that memkb knows; save it as UTF-8")
    if best.encoding == "utf_8" and best.bom:
        return SavedText(str(best), "utf_8_sig")
    return SavedText(str(best), "utf_8" if best.encoding == "ascii" else best.encoding)


def decode(data: bytes, is_foreign: bool = False) -> str:
    """The text of a lesson, a note or a settings file, with any line ending."""
    if len(data) > MAX_NOTE_BYTES:
        raise FormatError("it is larger than the limit of 10 MiB; split it")
    return as_saved(data, is_foreign).text.replace("\r\n", "\n").replace("\r", "\n")


def plain(text: str) -> str:
    """Terminal output without colours and carriage returns."""
    if "\x1b" in text:
        text = re.sub(_ANSI, "", text)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def visible(text: str) -> str:
    """Spell out characters that could steer a terminal or hide from a reviewer."""
    if text.isascii() and text.replace("\n", "").isprintable():
        return text  # most runs then never compile the pattern
    return re.sub(HIDDEN, lambda found: f"<U+{ord(found[0]):04X}>", text)


def ends(text: str, size: int) -> str:
    """The head and the tail of a long text, cut between lines or words where there are any."""
    if len(text) <= size:
        return text
    head, tail = text[: size // 2], text[-size // 2 :]
    head = head.rpartition("\n")[0] or head.rpartition(" ")[0]
    tail = tail.partition("\n")[2] or tail.partition(" ")[2]
    return f"{head}\n…\n{tail}"


def one_line(text: str, size: int) -> str:
    text = " ".join(text[: size * 4].split())
    if len(text) <= size:
        return text
    head = text[: size - 1]
    return (head.rpartition(" ")[0] if " " in head[size // 2 :] else head) + "…"


def tokens(text: str) -> int:
    """About what a model counts: four ASCII characters, or one other character, to a token."""
    narrow = len(text.encode("ascii", "ignore"))
    return -(-narrow // 4) + len(text) - narrow


def slug(text: str, size: int = 40) -> str:
    words = re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")
    return words if len(words) <= size else words[: size + 1].rpartition("-")[0] or words[:size]


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")


def timestamp(value: object) -> str:
    """ISO text or epoch (milli)seconds as UTC to the second, or nothing."""
    try:
        if isinstance(value, str):
            moment = datetime.fromisoformat(value.strip().upper().removesuffix(" UTC"))
            if value.endswith("Z") and value[10:11] == "T" and len(value) >= 20:
                return value[:19] + "Z"
        elif isinstance(value, int | float):
            moment = datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
        else:
            return ""
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError, OSError):
        return ""
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def find_date(text: str) -> str:
    """The first date in `text` as YYYY-MM-DD, or nothing. `01/02/2026` is not guessed at."""
    for found in re.finditer(_DATE, text[:2000], re.IGNORECASE):
        try:
            if found["words"]:
                from dateutil import parser

                return parser.parse(found["words"]).date().isoformat()
            if found["y"]:
                parts = found["y"], found["m"] or found["m2"], found["d"] or found["d2"]
            elif found["mark"] == "." or int(found["a"]) > 12 or found["a"] == found["b"]:
                parts = found["y2"], found["b"], found["a"]
            elif int(found["b"]) > 12:
                parts = found["y2"], found["a"], found["b"]
            else:
                continue
            return datetime(int(parts[0]), int(parts[1]), int(parts[2])).date().isoformat()
        except ValueError:
            continue
    return ""
