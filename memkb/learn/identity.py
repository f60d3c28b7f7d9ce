"""Tell which lesson a Candidate is: one that a base has already, or a new one with an id of its own."""

import functools
import hashlib
from collections import defaultdict

from memkb.env import paths
from memkb.lesson import formats, pattern, trigger
from memkb.lesson.candidate import Candidate, Failure
from memkb.lesson.model import Lesson
from memkb.lesson.rejection import Signature, marks
from memkb.shell import signature
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.store.table import Table
from memkb.util import markdown
from memkb.util.text import slug

_DIGEST_CHARS = 8
_ANY_PROJECT = ""  # the owner of a lesson whose scope is wider than one project


def digest(key: str, *content: str) -> str:
    """The hash that ends an id. It stays the same when the lesson's title changes."""
    text = "\0".join([key.lower(), *content])
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGEST_CHARS]


def _stem(title: str) -> str:
    """The words that start an id: the problem, without the fix that follows a semicolon."""
    problem, _, _ = title.partition(";")
    return slug(problem.replace(" has no ", " ")) or "lesson"


@functools.lru_cache(256)
def _parse(text: str) -> Lesson:
    """The result is kept, as the candidates of one finding share their text."""
    return formats.parse_lesson(text, "lessons/draft.md")


def _current_id(lesson: Lesson) -> str:
    return lesson.merged_into or lesson.id


class Identities:
    """The lessons of a base, rejected ones too, by all that makes a failure the same as theirs."""

    def __init__(self, catalog: Catalog | None) -> None:
        self.personal: set[str] = set()  # lessons about this machine, which no project needs again
        self.refused: set[str] = set()
        self._by_digest: dict[str, str] = {}
        self._by_mark: dict[str, dict[str, str]] = defaultdict(dict)  # the id, for each owner
        # Rules and teaching tell causes apart that share a signature, such as two wrong paths.
        self._by_sure_mark: dict[str, dict[str, str]] = defaultdict(dict)
        self._patterned: list[Lesson] = []
        self._taught: list[Lesson] = []
        if catalog:
            self._load(catalog)
            self._load_personal(catalog.base)

    def _load(self, catalog: Catalog) -> None:
        self.refused = catalog.refused_ids
        for lesson_id in self.refused:
            self._by_digest[lesson_id[-_DIGEST_CHARS:]] = lesson_id
        for table in catalog.tables:
            self._patterned += table.patterned()
            for lesson, mark in table.signed():
                self._remember(lesson, mark)

    def _load_personal(self, base: Base) -> None:
        """A project's base is read together with the global lessons of the personal base."""
        home = Base(paths.personal_base())
        if not base.settings.project or base.alone or not home.exists:
            return
        for lesson, mark in Table(home).signed():
            if lesson.scope == "global" and lesson.path.startswith("lessons/"):
                self._remember(lesson, mark)
                self.personal.add(lesson.id)

    def _remember(self, lesson: Lesson, mark: Signature) -> None:
        lesson_id = _current_id(lesson)
        owner = lesson.project.lower()
        self._by_digest[lesson.id[-_DIGEST_CHARS:]] = lesson_id
        if lesson.families and lesson.trigger:
            self._taught.append(lesson)
        # The record of a rejection has none of its lesson's text, and lists the marks instead.
        own_marks = marks(lesson, mark) if lesson.failed else lesson.failure
        is_told_apart = lesson.rule or (lesson.families and not lesson.failure)
        for each in own_marks:
            self._by_mark[each].setdefault(owner, lesson_id)
            if each.startswith("trigger") or not is_told_apart:
                self._by_sure_mark[each].setdefault(owner, lesson_id)

    @property
    def is_empty(self) -> bool:
        """Is there no lesson that `of_sighting` could find?"""
        return not (self._by_sure_mark or self._patterned or self._taught)

    def with_digest(self, ending: str) -> str:
        return self._by_digest.get(ending, "")

    def _knowing(self, draft: Lesson, mark: Signature, project: str, by_rules: bool) -> str:
        """The id of the lesson that knows a failure by its pattern or by a mark, or nothing."""
        for lesson in self._patterned:
            # The rules find their own lessons by digest, which tells causes apart better.
            if by_rules and lesson.rule and not lesson.by_model:
                continue
            if _is_for(lesson, project) and pattern.matches(lesson.error_pattern, draft.error):
                return _current_id(lesson)
        known = self._by_sure_mark if by_rules else self._by_mark
        for each in marks(draft, mark):
            if lesson_id := known[each].get(project) or known[each].get(_ANY_PROJECT):
                return lesson_id
        return ""

    def of_sighting(self, draft: Lesson, failure: Failure) -> str:
        """The id of the lesson that knows one sighting of the cause that `draft` is about, or nothing."""
        project = failure.project.lower()
        for lesson in self._taught:
            if _is_for(lesson, project) and trigger.fits(lesson.trigger or {}, failure.action):
                return _current_id(lesson)
        failed = str(failure.action)
        sighting = draft._replace(failed=failed, error=failure.error)
        mark = signature.signature(failed, failure.error)
        return self._knowing(sighting, mark, project, by_rules=True)

    def identify(self, candidate: Candidate) -> Lesson:
        """A candidate as a lesson, under the id that it has or is to have."""
        # It is compared with lessons that were read from files, so it is read as its file will be.
        draft = _parse(markdown.compose(candidate.meta, candidate.body))
        if not candidate.identity:
            return self._by_signature(draft)
        ending = digest(draft.key, candidate.identity)
        known = ""
        if candidate.failure:
            # The rules may have given the same cause another title since.
            known = self.with_digest(ending) or self.of_sighting(draft, candidate.failure)
        return draft._replace(id=known or f"{_stem(draft.title)}-{ending}")

    def _by_signature(self, draft: Lesson) -> Lesson:
        mark = signature.signature(draft.failed, draft.error)
        if known := self._knowing(draft, mark, draft.key.lower(), by_rules=False):
            return draft._replace(id=known)
        culprit = (draft.trigger or {}).get("has", [])
        draft = draft._replace(id=f"{_stem(draft.title)}-{digest(draft.key, *mark, *culprit)}")
        # A later candidate of this run may be the same failure under another title.
        self._remember(draft, mark)
        return draft


def _is_for(lesson: Lesson, project: str) -> bool:
    return lesson.project.lower() in (_ANY_PROJECT, project)
