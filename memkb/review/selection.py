"""Which approved lessons an export holds, and in what order."""

from memkb.lesson import trust, worth
from memkb.lesson.model import Lesson
from memkb.lesson.scope import Situation
from memkb.review import lookup
from memkb.review.cost import Costs
from memkb.review.replay import Past
from memkb.store.workspace import Workspace


def _costliest_first(lessons: list[Lesson], project: str) -> list[Lesson]:
    costs = Costs(Past().of(project)).of_all(lessons)
    standings = trust.of(*(lesson.id for lesson in lessons))
    return sorted(
        lessons, key=lambda e: -worth.weight(e.card, costs.get(e.id), standings[e.id].guards)
    )


def to_export(space: Workspace, situation: Situation, format: str) -> list[Lesson]:
    here = [e.lesson for e in lookup.entries(space, "approved") if lookup.is_local(space, e)]
    if format in ("agents-md", "skills"):  # these instruct agents, so they follow recall's scope
        placed = ("repo", "language", "runtime")
        here = [each for each in here if each.place in situation.places or each.scope not in placed]
    replaced = {name for each in here for name in each.supersedes}
    here = sorted((e for e in here if e.id not in replaced), key=lambda each: (-each.seen, each.id))
    return _costliest_first(here, space.project) if format == "agents-md" else here
