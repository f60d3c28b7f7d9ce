"""The gated loop, after GRU-Mem: read chunk by chunk, and change a small memory only on a yes."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from memkb import llm
from memkb.env import paths
from memkb.llm.client import Endpoint, ModelClient, NoAnswer
from memkb.util.redact import redact
from memkb.util.text import tokens
from memkb.util.types import Json

_THINKING = 1024  # tokens that a reply may use beside the memory
_TAGS = ("think", "check", "update", "next")
_REPLY = re.compile(
    r"\s*(?:<think>((?:(?!</think>).)*)</think>\s*)?<check>\s*(yes|no)\s*</check>\s*"
    r"<update>((?:(?!</update>).)*)</update>\s*<next>\s*(continue|end)\s*</next>\s*",
    re.DOTALL,
)


@dataclass(frozen=True)
class Decision:
    memory: list[Json] | None  # None on a no
    end: bool


def parse(reply: str) -> Decision:
    """Strict, but for `think`, which servers of reasoning models move out of the text."""
    found = _REPLY.fullmatch(reply)
    if not found:
        raise NoAnswer("the reply is not in the four tags", reply)
    if found[2] == "no":
        return Decision(None, found[4] == "end")
    try:
        entries = [json.loads(line) for line in found[3].split("\n") if line.strip()]
    except (ValueError, RecursionError):
        entries = []
    if not entries or not all(
        isinstance(each, dict) and isinstance(each.get("title"), str) and each["title"].strip()
        for each in entries
    ):
        raise NoAnswer("the update is not one JSON object with a title on each line", reply)
    return Decision(entries, found[4] == "end")


class ChunkJudge:
    """Asks the model, or with no client only adds up the cost. Decisions are kept by content."""

    def __init__(self, endpoint: Endpoint, client: ModelClient | None, keep: bool = True) -> None:
        self.endpoint, self.client, self._keep = endpoint, client, keep
        self.stopped = False
        self.estimates: list[tuple[int, int]] = []  # the most tokens in and out, for each request

    def decide(self, system: str, user: str, budget: int) -> Decision:
        digest = hashlib.sha256(
            "\0".join([self.endpoint.model, system, user]).encode("utf-8", "replace")
        ).hexdigest()
        path = paths.user_dir("state", "decisions", digest[:2], digest[2:32])
        try:
            return parse(paths.read_text(path))
        except NoAnswer:
            if self.client is None:
                self.estimates.append((tokens(system + user) + budget, 2 * budget + _THINKING))
                return Decision(None, False)
        if self.stopped:
            raise NoAnswer("the run was stopped")
        try:
            reply = self.client.ask(system, user, 2 * budget + _THINKING)
            decision = parse(reply)
        except NoAnswer as failure:
            llm.trace(system, user, failure.text, "unjudged", str(failure))
            raise
        llm.trace(
            system, user, reply, "no" if decision.memory is None else "yes", "end" * decision.end
        )
        if self._keep:
            paths.write_atomic(path, redact(reply).encode("utf-8", "replace"), 0o600)
        return decision


@dataclass
class Outcome:
    entries: list[Json] = field(default_factory=list)
    chunks: int = 0
    updates: int = 0
    ungrounded: int = 0
    unjudged: Counter[str] = field(default_factory=Counter)  # by reason


def _text(memory: list[Json]) -> str:
    return "\n".join(json.dumps(entry, ensure_ascii=False) for entry in memory)


def _as_data(text: str) -> str:
    """No text can close the tag that it stands in, or pass for a reply."""
    return re.sub(rf"<(?=/?(?:{'|'.join(_TAGS)}|chunk|memory|question)>)", "‹", text)


def run(
    judge: ChunkJudge,
    entry_format: str,
    question: str,
    budget: int,
    chunks: Iterable[str],
    is_grounded: Callable[[Json], bool],
    exit_gate: bool,
) -> Outcome:
    """One function for every level. When the memory is full, its oldest entries are set aside."""
    system = llm.prompt("loop.md").replace("{entry_format}", llm.prompt(entry_format).strip())
    outcome, memory = Outcome(), list[Json]()
    for chunk in chunks:
        parts = {"question": question, "memory": _text(memory), "chunk": chunk}
        user = "\n\n".join(f"<{tag}>\n{_as_data(text)}\n</{tag}>" for tag, text in parts.items())
        try:
            decision = judge.decide(system, user, budget)
        except NoAnswer as failure:
            outcome.unjudged[str(failure)] += 1
            continue
        outcome.chunks += 1
        if decision.memory is not None:
            offered = [
                entry
                for n, entry in enumerate(decision.memory)
                if entry not in (*outcome.entries, *decision.memory[:n])
            ]
            sound = [entry for entry in offered if entry in memory or is_grounded(entry)]
            outcome.ungrounded += len(offered) - len(sound)
            outcome.updates += any(entry not in memory for entry in sound)
            memory = (
                sound
                if len(sound) == len(offered)
                else [*memory, *(e for e in sound if e not in memory)]
            )
            while tokens(_text(memory)) > budget:
                outcome.entries.append(memory.pop(0))
        if decision.end and exit_gate:
            break
    outcome.entries += memory
    return outcome
