"""Level 1: a model reads a transcript in chunks, and its grounded entries become candidates."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from memkb.env import forgotten
from memkb.learn.sightings import session_name
from memkb.lesson.candidate import Candidate, Evidence
from memkb.llm import grounding, loop
from memkb.llm.grounding import ModelClaim, ran
from memkb.store.queries import Query
from memkb.transcripts.events import Event
from memkb.transcripts.reader import Transcript, span_hash
from memkb.util import markdown
from memkb.util.text import ends, one_line, visible
from memkb.util.types import Json

TITLE_CHARS = 150
_TIP_CHARS = 300
_QUOTE_CHARS = 1000
_ERROR_CHARS = 500
_CITABLE_ITEMS = 300  # the latest ones, which a new entry may cite
_ITEM_TEXTS_PER_CHUNK = 5  # so that no one text or output fills a chunk
_LEAST_ITEM_CHARS = 200
_LINES_BEFORE_ERROR = 8
_LINES_FROM_ERROR = 12
_EXCERPT_LINE_CHARS = 600
_COMMANDS_NAMED = 3  # in an incident
_DATE_CHARS = len("2026-01-31")


class ModelLesson(NamedTuple):
    """A lesson that a model has found, and the calls that show it."""

    candidate: Candidate
    error: str
    failed: list[str]
    worked: list[str]


class Extraction(NamedTuple):
    """What came of one question to one transcript."""

    outcome: loop.LoopResult
    findings: list[ModelLesson]


class _Section(NamedTuple):
    """One heading of a lesson, with its text in the lesson and its fuller text in the evidence."""

    heading: str
    text: str
    proof: str
    language: str


def _shown(item: Event) -> str:
    if item.kind == "shell":
        return f"$ {item.text}\n({item.status})\n{item.output}"
    if item.kind in ("user", "assistant"):
        return f"{item.kind}: {item.text}"
    return f"(used the {item.text} tool)"


class _Reader:
    """Cuts events into chunks of numbered items, and checks entries against what it has shown."""

    def __init__(self, events: Iterable[Event], chunk_tokens: int) -> None:
        self._events = events
        self._chunk_chars = loop.CHARS_PER_TOKEN * chunk_tokens
        self._redactor = forgotten.redactor()
        self._items: OrderedDict[int, Event] = OrderedDict()
        # A claim is kept from the moment of its check, as its items may be gone by the end.
        self._claims: list[tuple[Json, ModelClaim]] = []

    def chunks(self) -> Iterator[str]:
        parts = []
        filled = 0
        for number, event in enumerate(self._events, 1):
            item = self._as_item(event)
            self._items[number] = item
            part = f"[#{number}] {_shown(item)}".strip()
            parts.append(part)
            filled += len(part)
            if filled >= self._chunk_chars:
                yield "\n\n".join(parts)
                parts = []
                filled = 0
                while len(self._items) > _CITABLE_ITEMS:
                    self._items.popitem(last=False)
        if parts:
            yield "\n\n".join(parts)

    def _as_item(self, event: Event) -> Event:
        """An event as the model sees it: redacted, shortened, and with no output but a shell's."""
        output = event.output if event.kind == "shell" else ""
        # Redaction comes first, as a cut through a secret would leave a part that no pattern knows.
        text, output = self._redactor.redact(event.text, output)
        most = max(self._chunk_chars // _ITEM_TEXTS_PER_CHUNK, _LEAST_ITEM_CHARS)
        return Event(
            kind=event.kind,
            text=ends(visible(text), most),
            lines=event.lines,
            output=ends(visible(output), most),
            status=event.status,
            at=event.at,
        )

    def is_grounded(self, entry: Json) -> bool:
        claim = grounding.in_transcript(entry, self._items)
        if claim:
            self._claims.append((entry, claim))
        return claim is not None

    def claim_of(self, entry: Json) -> ModelClaim:
        """The claim of an entry that has been found to be grounded."""
        # The model may have sent it again with its keys in another order, which is still equal.
        return next(claim for known, claim in self._claims if known == entry)


def _whole_line(error: str, output: str) -> str:
    """The error's whole line, which is what the rules quote, so that the signatures agree."""
    for line in output.split("\n"):
        if error in line:
            return line.strip()[:_ERROR_CHARS]
    return error[:_ERROR_CHARS]


def _excerpt(error: str, output: str) -> str:
    """Some twenty lines around the error."""
    lines = output.split("\n")
    at = next((number for number, line in enumerate(lines) if error in line), 0)
    around = lines[max(0, at - _LINES_BEFORE_ERROR) : at + _LINES_FROM_ERROR]
    return "\n".join(line[:_EXCERPT_LINE_CHARS] for line in around).strip("\n")


def _calls_of(command: str, claim: ModelClaim) -> list[Event]:
    """The cited calls that ran a command."""
    if not command:
        return []
    return [call for call in claim.cited if ran(command, call)]


def _sections(claim: ModelClaim) -> list[_Section]:
    if not claim.failed:
        # A message may hold anything, so even the evidence keeps only the quotation.
        speaker = next(event.kind for event in claim.cited if claim.quote in event.text)
        quote = claim.quote[:_QUOTE_CHARS]
        return [_Section(f"The {speaker}'s words", quote, quote, "text")]
    failure = next(call for call in _calls_of(claim.failed, claim) if claim.error in call.output)
    success = _calls_of(claim.worked, claim)[-1]
    error = _whole_line(claim.error, failure.output)
    return [
        _Section("Failed", claim.failed, failure.text, "sh"),
        _Section("Error", error, _excerpt(error, failure.output), "text"),
        _Section("Worked", claim.worked, success.text, "sh"),
    ]


def _candidate(
    claim: ModelClaim, transcript: Transcript, source: str, project: str, query: Query
) -> Candidate:
    body = []
    proof = []
    for section in _sections(claim):
        body.append(f"## {section.heading}\n\n{markdown.fenced(section.text, section.language)}")
        proof.append(f"## {section.heading}\n\n{markdown.fenced(section.proof, section.language)}")

    session = transcript.session
    at = claim.cited[0].at
    firsts, lasts = zip(*(event.lines for event in claim.cited), strict=True)
    lines = (min(firsts), max(lasts))
    digest = span_hash(transcript.span(lines))
    evidence = Evidence("\n\n".join(proof), source, lines, digest, session.client, at)

    name = session.id or source
    if session.client == "shell":
        # A person's shell has no sessions, so each day counts as one.
        name = at[:_DATE_CHARS]
    identity = ""
    if not claim.failed:
        # With no error to take a signature from, the id comes from the quotation.
        identity = f"{query.id}\n{claim.quote}"
    meta = {
        "title": one_line(claim.title, TITLE_CHARS),
        "tip": one_line(" ".join(claim.note.split()), _TIP_CHARS),
        "tier": "llm",
        "query": query.id,
        "scope": "repo",
        "key": project,
    }
    return Candidate(meta, "\n\n".join(body), evidence, session_name(name), identity)


def _lines_that_ran(command: str, claim: ModelClaim) -> list[str]:
    return [call.text for call in _calls_of(command, claim)[:_COMMANDS_NAMED]]


def read(judge: loop.ChunkJudge, path: Path, project: str, query: Query) -> Extraction:
    """Put one question to one transcript."""
    transcript = Transcript(path)
    reader = _Reader(transcript.events(), judge.endpoint.chunk)
    outcome = loop.run(judge, query, reader.chunks(), reader.is_grounded)
    findings = []
    for entry in outcome.entries:
        claim = reader.claim_of(entry)
        candidate = _candidate(claim, transcript, path.name, project, query)
        failed = _lines_that_ran(claim.failed, claim)
        worked = _lines_that_ran(claim.worked, claim)
        findings.append(ModelLesson(candidate, claim.error, failed, worked))
    return Extraction(outcome, findings)
