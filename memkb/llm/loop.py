"""The gated loop, after GRU-Mem: read chunk by chunk, and change a small memory only on a yes.

A memory is a list of entries. Each is a JSON object of the model's own, with at least a title.
"""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from memkb import llm
from memkb.env import paths
from memkb.env.forgotten import redact
from memkb.llm.client import Endpoint, ModelClient, NoAnswer
from memkb.results.learning import ModelCost
from memkb.store.queries import Query
from memkb.util.text import tokens
from memkb.util.types import Json

# The levels of a standing query, by what it is asked of.
OF_TRANSCRIPTS = 1
OF_LESSONS = 2

CHARS_PER_TOKEN = 4
_THINKING_TOKENS = 1024  # that a reply may use beside the memory

_OUR_TAG = re.compile(r"<(?=/?(?:think|check|update|next|chunk|memory|question)>)")
# `think` is optional, because servers of reasoning models move it out of the text.
_REPLY = re.compile(
    r"""\s* (?: <think> (?:(?!</think>).)* </think> \s* )?
    <check> \s* (?P<check>yes|no) \s* </check> \s*
    <update> (?P<update>(?:(?!</update>).)*) </update> \s*
    <next> \s* (?P<next>continue|end) \s* </next> \s*""",
    re.DOTALL | re.VERBOSE,
)


@dataclass(frozen=True)
class ChunkDecision:
    """What a model made of one chunk."""

    memory: list[Json] | None  # None on a no
    end: bool


def _has_title(entry: object) -> bool:
    if not isinstance(entry, dict):
        return False
    title = entry.get("title")
    return isinstance(title, str) and bool(title.strip())


def parse(reply: str) -> ChunkDecision:
    """The decision in a reply. Anything but the four tags, once and in order, raises NoAnswer."""
    tags = _REPLY.fullmatch(reply)
    if not tags:
        raise NoAnswer("the reply is not in the four tags", reply)
    end = tags["next"] == "end"
    # The memory changes only on a yes, so after a no the update is not even read.
    if tags["check"] == "no":
        return ChunkDecision(None, end)
    try:
        entries = [json.loads(line) for line in tags["update"].split("\n") if line.strip()]
    except (ValueError, RecursionError):
        entries = []
    if not entries or not all(_has_title(entry) for entry in entries):
        raise NoAnswer("the update is not one JSON object with a title on each line", reply)
    return ChunkDecision(entries, end)


class ChunkJudge:
    """Asks a model about chunks, or with no client only adds up what that would cost."""

    def __init__(self, endpoint: Endpoint, client: ModelClient | None, keep: bool = True) -> None:
        self.endpoint = endpoint
        self.stopped = False
        self._client = client
        self._keep = keep  # whether replies are saved
        # Threads add to these, and an append, unlike a sum, needs no lock.
        self._most_tokens_in: list[int] = []
        self._most_tokens_out: list[int] = []

    def decide(self, system: str, user: str, budget: int) -> ChunkDecision:
        """The model's decision, for a memory of at most `budget` tokens. It may raise NoAnswer."""
        path = self._reply_path(system, user)
        if saved := _saved_decision(path):
            return saved
        most_tokens = 2 * budget + _THINKING_TOKENS
        if self._client is None:
            # In an estimate the memory stays empty, so its whole budget is counted.
            self._most_tokens_in.append(tokens(system + user) + budget)
            self._most_tokens_out.append(most_tokens)
            return ChunkDecision(None, end=False)
        if self.stopped:
            raise NoAnswer("the run was stopped")
        try:
            reply = self._client.ask(system, user, most_tokens)
            decision = parse(reply)
        except NoAnswer as failure:
            llm.trace(system, user, failure.text, "unjudged", str(failure))
            raise
        check = "no" if decision.memory is None else "yes"
        llm.trace(system, user, reply, check, "end" if decision.end else "")
        if self._keep:
            paths.write_atomic(path, redact(reply).encode("utf-8", "replace"), paths.PRIVATE_FILE)
        return decision

    def cost(self) -> ModelCost:
        """What the decisions so far have cost, or with no client would have."""
        if self._client:
            return self._client.spending()
        return {
            "model": self.endpoint.model,
            "requests": len(self._most_tokens_in),
            "most_tokens_in": sum(self._most_tokens_in),
            "most_tokens_out": sum(self._most_tokens_out),
            "cap": self.endpoint.max_tokens,
        }

    def _reply_path(self, system: str, user: str) -> str:
        """Where a reply is saved. The name comes from the request, so a repeat costs nothing."""
        request = "\0".join([self.endpoint.model, system, user])
        digest = hashlib.sha256(request.encode("utf-8", "replace")).hexdigest()
        return paths.user_dir("state", "decisions", digest[:2], digest[2:32])


def _saved_decision(path: str) -> ChunkDecision | None:
    try:
        return parse(paths.read_text(path))
    except NoAnswer:
        return None


@dataclass
class LoopResult:
    """The entries that one run of the loop ends with, and its counts."""

    entries: list[Json] = field(default_factory=list)
    chunks: int = 0  # that were judged
    updates: int = 0  # chunks that brought a new entry
    ungrounded: int = 0  # entries that the source does not bear out
    unjudged: Counter[str] = field(default_factory=Counter)  # chunks, by reason


def _as_text(memory: list[Json]) -> str:
    return "\n".join(json.dumps(entry, ensure_ascii=False) for entry in memory)


def _tagged(tag: str, text: str) -> str:
    # With its tags blunted, no text can close the one that it stands in, or pass for a reply.
    blunted = _OUR_TAG.sub("‹", text)
    return f"<{tag}>\n{blunted}\n</{tag}>"


def _updated(
    memory: list[Json],
    offered: list[Json],
    is_grounded: Callable[[Json], bool],
    outcome: LoopResult,
) -> list[Json]:
    """The memory after a yes. What is new or ungrounded is counted in `outcome`."""
    distinct: list[Json] = []
    for entry in offered:
        if entry not in outcome.entries and entry not in distinct:
            distinct.append(entry)
    sound = [entry for entry in distinct if entry in memory or is_grounded(entry)]
    new = [entry for entry in sound if entry not in memory]
    outcome.ungrounded += len(distinct) - len(sound)
    if new:
        outcome.updates += 1
    # An ungrounded entry may have been meant to replace a sound one, so nothing is dropped.
    if len(sound) < len(distinct):
        return memory + new
    return sound


def run(
    judge: ChunkJudge, query: Query, chunks: Iterable[str], is_grounded: Callable[[Json], bool]
) -> LoopResult:
    """Put a question to each chunk in turn, and return the grounded entries."""
    reads_transcript = query.level == OF_TRANSCRIPTS
    entry_format = llm.prompt("transcript_entry.md" if reads_transcript else "lesson_entry.md")
    system = llm.prompt("loop.md").replace("{entry_format}", entry_format.strip())
    question = _tagged("question", query.question)
    outcome = LoopResult()
    memory: list[Json] = []
    for chunk in chunks:
        user = "\n\n".join([question, _tagged("memory", _as_text(memory)), _tagged("chunk", chunk)])
        try:
            decision = judge.decide(system, user, query.budget)
        except NoAnswer as failure:
            outcome.unjudged[str(failure)] += 1
            continue
        outcome.chunks += 1
        if decision.memory is not None:
            memory = _updated(memory, decision.memory, is_grounded, outcome)
        # The oldest entries of a full memory are set aside, and still become proposals.
        while tokens(_as_text(memory)) > query.budget:
            outcome.entries.append(memory.pop(0))
        # A lesson may lie anywhere in a transcript, so there the exit gate is off.
        if decision.end and not reads_transcript:
            break
    outcome.entries += memory
    return outcome
