"""Which approved lessons an export holds, and in what order."""

from memkb.lesson import trust, worth
from memkb.lesson.model import Lesson
from memkb.lesson.scope import Situation
from memkb.review import lookup
from memkb.review.cost import Costs
from memkb.review.replay import Past
from memkb.store.workspace import Workspace

_FOR_AGENTS = ("agents-md", "skills")  # formats
_TOLD_BY_FOLDER = ("repo", "language", "runtime")  # scopes


def _costliest_first(lessons: list[Lesson], project: str) -> list[Lesson]:
    costs = Costs(Past().of(project)).of_all(lessons)
    standings = trust.of(*(lesson.id for lesson in lessons))

    def weight(lesson: Lesson) -> float:
        return worth.weight(lesson.card, costs.get(lesson.id), standings[lesson.id].guards)

    return sorted(lessons, key=weight, reverse=True)


def _is_out_of_place(lesson: Lesson, situation: Situation) -> bool:
    return lesson.scope in _TOLD_BY_FOLDER and lesson.place not in situation.places


def to_export(space: Workspace, situation: Situation, format: str) -> list[Lesson]:
    lessons = []
    superseded: set[str] = set()
    for entry in lookup.local_entries(space, "approved"):
        # What instructs agents follows the scope of recall.
        if format in _FOR_AGENTS and _is_out_of_place(entry.lesson, situation):
            continue
        lessons.append(entry.lesson)
        superseded.update(entry.lesson.supersedes)
    current = [lesson for lesson in lessons if lesson.id not in superseded]
    current.sort(key=lambda lesson: (-lesson.seen, lesson.id))
    # This format is cut to a budget, so what is worth most must come first.
    if format == "agents-md":
        return _costliest_first(current, space.project)
    return current
