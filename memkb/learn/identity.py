"""Which lesson is a Candidate: one that a base has already, or a new one with an id of its own?"""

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

DRAFT_PATH = "lessons/draft.md"
_DIGEST_CHARS = 8


def _owner(lesson: Lesson) -> str:
    return lesson.project.lower()


def digest(key: str, *content: str) -> str:
    """How an id ends."""
    return hashlib.sha256("\0".join([key.lower(), *content]).encode()).hexdigest()[:_DIGEST_CHARS]


@functools.lru_cache(256)
def _draft(text: str) -> Lesson:
    return formats.parse_lesson(text, DRAFT_PATH)


class Identities:
    def __init__(self, catalog: Catalog | None) -> None:
        self.personal: set[str] = set()  # lessons about this machine, which no project needs again
        self._by_mark: dict[str, dict[str, str]] = defaultdict(dict)  # by owner, the id
        # Rules and teaching tell causes apart that share a signature, such as two wrong paths.
        self._by_sure_mark: dict[str, dict[str, str]] = defaultdict(dict)
        self._by_digest = {i[-_DIGEST_CHARS:]: i for i in catalog.refused_ids} if catalog else {}
        self._patterned: list[Lesson] = []
        self._taught: list[Lesson] = []
        for table in catalog.tables if catalog else ():
            self._patterned += table.patterned()
            for lesson, mark in table.signed():
                self.remember(lesson, mark)
        home = Base(paths.personal_base())
        if catalog and catalog.base.settings.project and home.exists and not catalog.base.alone:
            for lesson, mark in Table(home).signed():
                if lesson.place == "global:" and lesson.path.startswith("lessons/"):
                    self.remember(lesson, mark)
                    self.personal.add(lesson.id)

    def remember(self, lesson: Lesson, mark: Signature) -> None:
        lesson_id = lesson.merged_into or lesson.id
        self._by_digest[lesson.id[-_DIGEST_CHARS:]] = lesson_id
        if lesson.families and lesson.trigger:
            self._taught.append(lesson)
        for each in marks(lesson, mark) if lesson.failed else lesson.failure:
            self._by_mark[each].setdefault(_owner(lesson), lesson_id)
            is_told_apart = lesson.rule or (lesson.families and not lesson.failure)
            if each.startswith("trigger") or not is_told_apart:
                self._by_sure_mark[each].setdefault(_owner(lesson), lesson_id)

    @property
    def is_empty(self) -> bool:
        return not (self._by_sure_mark or self._patterned or self._taught)

    def with_digest(self, ending: str) -> str:
        return self._by_digest.get(ending, "")

    def _knowing(self, draft: Lesson, mark: Signature, project: str, by_rules: bool) -> str:
        """The lesson that knows a failure by its pattern or by a mark, if one does."""
        for lesson in self._patterned:
            is_asked = _owner(lesson) in ("", project) and (
                lesson.by_model or not (by_rules and lesson.rule)
            )
            if is_asked and pattern.matches(lesson.error_pattern, draft.error):
                return lesson.merged_into or lesson.id
        known = self._by_sure_mark if by_rules else self._by_mark
        ids = (known[each].get(project) or known[each].get("") for each in marks(draft, mark))
        return next(filter(None, ids), "")

    def of_sighting(self, draft: Lesson, failure: Failure) -> str:
        """The lesson that knows one sighting of the cause that `draft` is about, if one does."""
        project, failed = failure.project.lower(), str(failure.action)
        for lesson in self._taught:
            if _owner(lesson) in ("", project) and trigger.fits(
                lesson.trigger or {}, failure.action
            ):
                return lesson.merged_into or lesson.id
        sighting = draft._replace(failed=failed, error=failure.error)
        return self._knowing(sighting, signature.signature(failed, failure.error), project, True)

    def identify(self, candidate: Candidate) -> Lesson:
        """Its text, read, under the id that it has or is to have."""
        draft = _draft(markdown.compose(candidate.meta, candidate.body))
        stem = slug(draft.title.partition(";")[0].replace(" has no ", " ")) or "lesson"
        if candidate.identity:
            ending = digest(draft.key, candidate.identity)
            known = ""
            if candidate.failure:  # its title may have changed since
                known = self.with_digest(ending) or self.of_sighting(draft, candidate.failure)
            return draft._replace(id=known or f"{stem}-{ending}")
        mark = signature.signature(draft.failed, draft.error)
        if known := self._knowing(draft, mark, draft.key.lower(), False):
            return draft._replace(id=known)
        culprit = (draft.trigger or {}).get("has", [])
        draft = draft._replace(id=f"{stem}-{digest(draft.key, *mark, *culprit)}")
        self.remember(draft, mark)
        return draft
