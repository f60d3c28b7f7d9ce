"""Gather a site's lessons: those of the default branch, and what a preview lays over them."""

from memkb.lesson import formats
from memkb.lesson.candidate import Evidence
from memkb.lesson.model import Lesson
from memkb.publish.page import page_name
from memkb.publish.shown import ShownLesson, Status
from memkb.results.review import UnreadFile
from memkb.review import checkout, counts
from memkb.store.catalog import Catalog, owner, read_evidence
from memkb.store.files import Files
from memkb.store.rows import as_indexed


def _shown(lesson: Lesson, status: Status) -> ShownLesson:
    return ShownLesson(lesson, status, f"lesson/{page_name(lesson.id)}", reason=lesson.reason)


def _evidence_page(path: str) -> str:
    name = path.rpartition("/")[2][: -len(".md")]
    return f"evidence/{page_name(owner(path))}-{page_name(name)}"


class Gathering:
    """Starts with the lessons that have landed. Add a preview's changes, and then `finish`."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._base = catalog.base
        self._lessons: dict[str, ShownLesson] = {}
        self._sources: list[Files] = [catalog.approved.files]  # of evidence and of counts
        self.warnings: list[UnreadFile] = catalog.approved.warnings()
        self.notices: list[str] = []
        self._add_approved()
        self._add_retired()

    def _add_approved(self) -> None:
        for lesson in self._catalog.approved.lessons():
            first = self._lessons.get(lesson.id)
            if first is None:
                self._lessons[lesson.id] = _shown(lesson, "approved")
                continue
            # Two files of one name in two folders have one id. The second goes by its path.
            self.notices.append(
                f"{first.lesson.path} and {lesson.path} have one id. Give one an `id:`."
            )
            page = f"lesson/{page_name(lesson.path)}"
            self._lessons[lesson.path] = ShownLesson(lesson, "approved", page)

    def _add_retired(self) -> None:
        rejected = self._catalog.approved.lessons("rejected")
        retired = {lesson.id: _shown(lesson, "retired") for lesson in rejected if lesson.retired}
        self._lessons = retired | self._lessons

    def add_proposals(self) -> None:
        if not self._catalog.pending:
            return
        for entry in self._catalog.waiting():
            self._add_change(entry.change, entry.lesson, entry.lesson.reason)
        self._sources.append(self._catalog.pending.files)

    def add_checkout(self) -> None:
        """Add what the checkout does to the default branch's lessons."""
        if checkout.is_cut_off(self._base):
            self._add_checkout_unmarked()
        for difference in checkout.differences(self._base):
            lesson = as_indexed(difference.lesson, self._base.settings.project)
            self._add_change(difference.change, lesson, difference.reason)
        for path, error in checkout.unreadable(self._base).items():
            source = f"{self._base.root}/{path}"
            warning = UnreadFile(source=source, line=error.line, reason=str(error))
            if warning not in self.warnings:
                self.warnings.append(warning)
        self._sources.append(self._base.work_tree)

    def _add_checkout_unmarked(self) -> None:
        # With no commit in common, there is no telling which of its lessons are new.
        self.notices.append(f"Not every change is marked. {checkout.CUT_OFF}")
        for lesson in checkout.lessons(self._base):
            indexed = as_indexed(lesson, self._base.settings.project)
            self._lessons.setdefault(lesson.id, _shown(indexed, "proposed"))

    def _add_change(self, change: str, lesson: Lesson, reason: str) -> None:
        if change == "new":
            item = _shown(lesson, "proposed")
            item.mark = "new"
        elif change == "revise":
            item = _shown(lesson, "approved")
            item.mark = "changed"
        else:
            item = _shown(self._catalog.approved.find(lesson.id) or lesson, "approved")
            item.mark = "to retire"
            item.reason = reason
        self._lessons[lesson.id] = item

    def finish(self) -> dict[str, ShownLesson]:
        """The lessons by id, the most repeated first, with their evidence, figures and successors."""
        self._attach_evidence()
        known = counts.Counts(*self._sources)
        for item in self._lessons.values():
            item.figures = known.of(item.lesson, item.evidence.values())
        order = sorted(self._lessons, key=lambda name: (-self._lessons[name].seen, name))
        self._lessons = {name: self._lessons[name] for name in order}
        self._attach_successors()
        return self._lessons

    def _attach_evidence(self) -> None:
        found: dict[str, Evidence] = {}
        for files in self._sources:
            paths = files.stamps("evidence")
            unread = [path for path in paths if path not in found and formats.is_page(path)]
            found |= read_evidence(files, unread)
        for path in sorted(found, key=lambda path: (found[path].at, path)):
            if item := self._lessons.get(owner(path)):
                item.evidence[_evidence_page(path)] = found[path]

    def _attach_successors(self) -> None:
        for item in self._lessons.values():
            if item.status == "retired" or item.mark == "to retire":
                continue
            for name in item.lesson.supersedes:
                old = self._lessons.get(name)
                if old and old is not item:
                    old.successor = item
