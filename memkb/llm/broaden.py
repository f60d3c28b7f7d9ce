"""Level 2: a model reads approved lessons, and its entries become broader lessons or a digest."""

from collections.abc import Iterator
from urllib.parse import quote

from memkb.errors import MemkbError
from memkb.lesson.candidate import Candidate, Evidence
from memkb.lesson.model import Lesson
from memkb.llm import grounding, loop
from memkb.llm.extract import TITLE_CHARS
from memkb.store.queries import Query
from memkb.transcripts.reader import span_hash
from memkb.util import markdown
from memkb.util.text import count, one_line
from memkb.util.types import Json

_FACT_CHARS = 300
_LEAST_LESSONS = 2  # under a broader one


def _shown(lesson: Lesson) -> str:
    facts = {
        "seen": str(lesson.seen),
        "tip": lesson.tip,
        "failed": lesson.failed,
        "error": lesson.error,
        "worked": lesson.worked,
        "cause": lesson.cause,
    }
    shown = f"[{lesson.id}] {lesson.title}\n"
    for name, text in facts.items():
        if text:
            shown += f"{name}: {one_line(text, _FACT_CHARS)}\n"
    return f"{shown}\n"


class Synthesis:
    """A project's approved lessons, to which questions can be put."""

    def __init__(self, project: str, approved: list[Lesson], level_two: set[str]) -> None:
        """`level_two` has the ids of the queries whose own lessons are not read again."""
        self._project = project
        self._approved = approved
        self._lessons: dict[str, Lesson] = {}
        # The most seen come first, because the model may stop before the end.
        for lesson in sorted(approved, key=lambda lesson: (-lesson.seen, lesson.id)):
            if lesson.query not in level_two:
                self._lessons[lesson.id] = lesson
        if len(self._lessons) < _LEAST_LESSONS:
            raise MemkbError(
                f"{project} has {count(len(self._lessons), 'approved lesson')}, "
                "and a synthesis needs two or more. Approve some first."
            )

    def ask(self, judge: loop.ChunkJudge, query: Query) -> loop.LoopResult:
        """Put one question to the lessons."""
        least = 1 if query.digest else _LEAST_LESSONS
        return loop.run(
            judge,
            query,
            self._chunks(judge.endpoint.chunk),
            lambda entry: grounding.is_in_lessons(entry, self._lessons, least),
        )

    def candidates(self, query: Query, outcome: loop.LoopResult) -> list[Candidate]:
        """A lesson for each entry, or for a digest one lesson with them all."""
        if not query.digest:
            return [self._candidate(entry["title"], [entry], query) for entry in outcome.entries]
        # A digest replaces the earlier ones, so one that lacks some chunks is not proposed.
        if outcome.unjudged or not outcome.entries:
            return []
        digest = self._candidate(f"Digest of {self._project}", outcome.entries, query)
        digest.meta["supersedes"] = [each.id for each in self._approved if each.query == query.id]
        return [digest]

    def _chunks(self, chunk_tokens: int) -> Iterator[str]:
        chunk = ""
        for lesson in self._lessons.values():
            chunk += _shown(lesson)
            if len(chunk) >= loop.CHARS_PER_TOKEN * chunk_tokens:
                yield chunk
                chunk = ""
        if chunk:
            yield chunk

    def _section(self, entry: Json, query: Query) -> str:
        heading = "Prevention"
        if query.digest:
            heading = markdown.escape(entry["title"])
        lines = [f"## {heading}", "", " ".join(entry["note"].split()), ""]
        for name in dict.fromkeys(entry["lessons"]):
            lesson = self._lessons[name]
            target = quote(lesson.path.removeprefix("lessons/"))
            lines.append(f"- [{markdown.escape(lesson.title)}]({target})")
        return "\n".join(lines)

    def _candidate(self, title: str, entries: list[Json], query: Query) -> Candidate:
        """One lesson that links to those under it. Its evidence lists them as they stood."""
        cited: set[str] = set()
        for entry in entries:
            cited.update(entry["lessons"])
        ids = sorted(cited)
        under = [self._lessons[name] for name in ids]
        listing = [f"{lesson.id}: {lesson.title}" for lesson in under]
        evidence = Evidence(
            body=markdown.fenced("\n".join(listing)),
            source="lessons",
            lines=(1, len(under)),
            sha256=span_hash(listing),
            client="synthesize",
            at=max(lesson.created for lesson in under),
        )
        meta = {
            "title": one_line(title, TITLE_CHARS),
            "query": query.id,
            "scope": "repo",
            "key": self._project,
            "tier": "llm",
            # It points an agent to the lessons under it, so it is as risky as they are.
            "risk": next((lesson.risk for lesson in under if lesson.risk), ""),
        }
        body = "\n\n".join(self._section(entry, query) for entry in entries)
        # The id comes from the lessons that it rests on, as the model's wording varies.
        identity = "\n".join([query.id, *ids])
        return Candidate(meta, body, evidence, session=query.id, identity=identity)
