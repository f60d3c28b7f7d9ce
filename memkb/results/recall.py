"""What `context`, `search`, `export` and `rebuild` return."""

from typing import Literal, NotRequired, TypedDict

from memkb.results.review import UnreadFile


class ContextItem(TypedDict):
    """A lesson or a section of the reference docs, as an agent is given it."""

    id: str
    kind: Literal["lesson", "reference"]
    tier: int  # 1 for an exact match, 2 for a ranked lesson, 3 for reference docs
    score: float
    title: str
    text: str  # the fullest wording that fits the budget
    path: str
    origin: str | None  # the notes that it was imported from


class Explanation(TypedDict):
    """Why a candidate was returned or dropped."""

    id: str
    tier: int
    score: float
    returned: bool
    why: str


class ContextAnswer(TypedDict):
    """What an agent should know about a task or an error. It is empty if nothing fits."""

    items: list[ContextItem]
    tokens: int  # of `text`
    text: str  # all the items, within memkb's marker
    explain: NotRequired[list[Explanation]]  # if asked for


class ContextResult(ContextAnswer):
    """The answer of `context`, and the sources that could not be read for it."""

    warnings: list[UnreadFile]


class SearchHit(TypedDict):
    """A lesson that `search` lists."""

    id: str
    title: str
    tier: int  # 1 for an exact match, 2 for a ranked lesson
    score: float
    why: str
    tool: str
    category: str
    tags: list[str]
    scope: str
    key: str
    snippet: str  # the line that has most of the query's terms
    highlights: list[list[int]]  # the start and the end of each of them in `snippet`
    path: str
    origin: str | None  # the notes that it was imported from
    evidence: list[str]  # paths within its base
    superseded_by: str | None  # the id of the lesson that takes its place


class SearchResult(TypedDict):
    """The lessons that `search` lists, best first, and the files that could not be read."""

    hits: list[SearchHit]
    warnings: list[UnreadFile]


class ExportResult(TypedDict):
    """What `export` made, and the files that it wrote."""

    format: str
    exported: int  # lessons
    files: list[str]
    text: str  # empty for skills, which are several files


class IndexedBase(TypedDict):
    """A base whose indexes are in step with its files."""

    path: str
    lessons: int
    semantic: bool  # its lessons have embeddings too
    warnings: list[UnreadFile]


class RebuildResult(TypedDict):
    """The bases whose indexes `rebuild` made again."""

    bases: list[IndexedBase]
