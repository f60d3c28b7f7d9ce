"""Level 1: a transcript as chunks for a model, and its memories checked against that transcript."""

import re
from collections import OrderedDict
from collections.abc import Iterable, Iterator

from memkb.env import forgotten
from memkb.shell import parse, signature
from memkb.transcripts.events import Event
from memkb.util import markdown
from memkb.util.text import ends, one_line, visible
from memkb.util.types import Json

_KEPT = 300  # of the latest items, which a new memory may cite
_SHORTEST = 8  # characters of a quotation that proves anything


def quoted(entry: Json) -> list[str]:
    """What a memory's own words put in backticks, or set out as code."""
    words = f"{entry['title']}\n{entry.get('note', '')}"
    return [text.strip() for text in re.findall(r"`+([^`]+)`+", words)]


def _shown(event: Event) -> str:
    if event.kind == "shell":
        return f"$ {event.text}\n({event.status})\n{event.output}"
    return (
        f"{event.kind}: {event.text}"
        if event.kind in ("user", "assistant")
        else f"(used the {event.text} tool)"
    )


def _excerpt(output: str, line: str) -> str:
    """Some twenty lines around the error."""
    lines = output.split("\n")
    at = next((n for n, each in enumerate(lines) if line in each), 0)
    return "\n".join(each[:600] for each in lines[max(0, at - 8) : at + 12]).strip("\n")


class Reader:
    """Cuts events into chunks, and remembers the items that have been shown."""

    def __init__(self, events: Iterable[Event], chunk_tokens: int) -> None:
        self._events, self._size = events, 4 * chunk_tokens
        self._redactor = forgotten.redactor()
        self._items: OrderedDict[int, Event] = OrderedDict()
        self.proofs: dict[str, list[Event]] = {}  # the items that each grounded memory cites

    def chunks(self) -> Iterator[str]:
        parts, filled = [], 0
        for number, event in enumerate(self._events, 1):
            most = max(self._size // 5, 200)
            text, output = (
                ends(visible(each), most)
                for each in self._redactor.redact(
                    event.text, event.output * (event.kind == "shell")
                )
            )
            self._items[number] = Event(
                event.kind, text, event.lines, output, event.status, at=event.at
            )
            parts.append(f"[#{number}] {_shown(self._items[number])}".strip())
            filled += len(parts[-1])
            if filled >= self._size:
                yield "\n\n".join(parts)
                parts, filled = [], 0
                while len(self._items) > _KEPT:
                    self._items.popitem(last=False)
        if parts:
            yield "\n\n".join(parts)

    def is_grounded(self, entry: Json) -> bool:
        """Each command must have run, each error have been printed, in the items that it cites."""
        numbers, fields = (
            entry.get("items"),
            [entry.get(name) or "" for name in ("failed", "error", "worked", "quote", "note")],
        )
        if not (
            isinstance(numbers, list)
            and all(type(n) is int and n in self._items for n in numbers)
            and all(isinstance(f, str) for f in fields)
        ):
            return False
        cited = [self._items[number] for number in sorted(set(numbers))]
        failed, error, worked, quote = (field.strip() for field in fields[:4])
        if failed or error or worked:
            calls = [event for event in cited if event.kind == "shell"]
            first = next(
                (
                    n
                    for n, c in enumerate(calls)
                    if failed
                    and error
                    and ran(failed, c)
                    and error in c.output
                    and (c.status != "ok" or signature.sounds_wrong(error))
                ),
                len(calls),
            )
            if not any(
                worked
                and ran(worked, c)
                and c.status in ("ok", "unknown")
                and error not in c.output
                for c in calls[first + 1 :]
            ):
                return False
        elif len(quote) < _SHORTEST:
            return False
        spoken = [
            error,
            *(event.text for event in cited if event.kind != "tool"),
        ]  # no other output proves anything
        if not all(
            any(part in text for text in spoken) for part in [quote * (not failed), *quoted(entry)]
        ):
            return False
        self.proofs[str(entry)] = cited
        return True

    def write_up(self, entry: Json) -> tuple[Json, str, str, list[Event]]:
        """Front matter, body, evidence and the cited items. Of a message, only the quotation is kept."""
        cited, note = (
            self.proofs[str(entry)],
            " ".join(entry.get("note", "").split()) if entry.get("note") else "",
        )
        failed, error, worked, quote = (
            (entry.get(name) or "").strip() for name in ("failed", "error", "worked", "quote")
        )
        if failed:
            failure = next(event for event in cited if ran(failed, event) and error in event.output)
            whole = (line.strip() for line in failure.output.split("\n") if error in line)
            error = next(whole, error)[:500]  # as the rules quote it, so that the signatures agree
            success = next(event for event in reversed(cited) if ran(worked, event))
            parts = [
                ("Failed", failed, failure.text, "sh"),
                ("Error", error, _excerpt(failure.output, error), "text"),
                ("Worked", worked, success.text, "sh"),
            ]
        else:
            speaker = next(event.kind for event in cited if quote in event.text)
            parts = [(f"The {speaker}'s words", quote[:1000], quote[:1000], "text")]
        body, proof = (
            "\n\n".join(f"## {part[0]}\n\n{markdown.fenced(part[n], part[3])}" for part in parts)
            for n in (1, 2)
        )
        meta = {
            "title": one_line(entry["title"], 150),
            "tip": one_line(note, 300),
            "tier": "llm",
        }
        return meta, body, proof, cited


def ran(command: str, call: Event) -> bool:
    """Verbatim, and as whole steps: not as part of a longer one, or as text that `echo` was given."""
    steps = [layer.words for step in parse.split(call.text) for layer in (step, *step.layers)]
    return (
        call.kind == "shell"
        and command in call.text
        and all(step.words in steps for step in parse.split(command))
    )
